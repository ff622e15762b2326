# Each target makes the environment that it needs, in .venv-NAME, from Python 3.11 or later.

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := Scripts
else
PYTHON ?= python3
BIN := bin
endif

python = .venv-$(1)/$(BIN)/python
BENCHMARKS ?= quality peers release library command scale real_noise harm stages kernels sequences repair

.PHONY: demo test test-newest test-oldest lint samples pictures bench bench-vapoursynth atoms noise-weights polish-weights fuzz

demo: .venv-run/ready
	.venv-run/$(BIN)/ksvd-denoise sample_images/noisy/cat.png out/cat.png --force \
		--reference sample_images/clean/cat.png --report out/report.html
	@echo "Open out/report.html to compare before and after."

test: .venv-test/ready
	$(call python,test) -m pytest $(ARGS)

# The newest Python for which every dependency has a released wheel. It gets newer libraries too.
# It is taken from conda-forge, unless you name your own: make test-newest PYTHON_NEWEST=python3.14
NEWEST := 3.14
FETCHED_PYTHON := .venv-python$(NEWEST)/bin/python
PYTHON_NEWEST ?= $(FETCHED_PYTHON)
test-newest: .venv-newest/ready
	$(call python,newest) -m pytest --ignore tests/judging/browser $(ARGS)

# The lower bounds that pyproject.toml states, on the tests that lean on the libraries most.
test-oldest: .venv-oldest/ready
	$(call python,oldest) -m pytest $(or $(ARGS),tests/files tests/image tests/test_estimator.py)

lint: .venv-lint/ready
	$(call python,lint) -m ruff check .
	$(call python,lint) -m ruff format --check .
	$(call python,lint) -m mypy
	.venv-lint/$(BIN)/lint-imports --no-cache --no-logo

samples: .venv-run/ready
	$(call python,run) sample_images/derive.py

# The pictures in docs/images, but for the plot that `make bench-quality ARGS=table` draws.
pictures: .venv-bench/ready
	$(call python,bench) -m benchmarks.figures

# One benchmark alone, or a part of it: make bench-peers ARGS="spams --images 2"
bench: $(addprefix bench-,$(BENCHMARKS))

bench-%: .venv-bench/ready
	@$(call python,bench) -m benchmarks.$* $(ARGS)

# This peer has wheels for x86-64 and for Python 3.12 or later only, so it gets its own environment.
PYTHON312 ?= python3.12
bench-vapoursynth: .venv-bench/ready .venv-vapoursynth/ready
	@VAPOURSYNTH_PYTHON=$(call python,vapoursynth) $(call python,bench) -m benchmarks.peers vapoursynth $(ARGS)
	@VAPOURSYNTH_PYTHON=$(call python,vapoursynth) $(call python,bench) -m benchmarks.sequences vapoursynth $(ARGS)

atoms: .venv-train/ready
	$(call python,train) -m training.atoms

noise-weights: .venv-train/ready
	$(call python,train) -m training.noise $(ARGS)

polish-weights: .venv-train/ready
	$(call python,train) -m training.polish $(ARGS)

fuzz: $(addprefix fuzz-,png frames exif containers video)

FUZZ_SECONDS ?= 300
fuzz-%: .venv-fuzz/ready
	$(call python,fuzz) -m fuzz.run $* -max_total_time=$(FUZZ_SECONDS)

# An environment holds the project and the extra of its own name; "run" holds no extra.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(call python,$*) -m pip install --quiet --editable ".$(filter-out [run],[$*])"
	@echo ready > $@

$(FETCHED_PYTHON):
	@command -v micromamba > /dev/null || { echo "Install micromamba, or set PYTHON_NEWEST to a Python $(NEWEST)."; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-python$(NEWEST)" -c conda-forge python=$(NEWEST)

.venv-newest/ready: pyproject.toml $(filter $(FETCHED_PYTHON),$(PYTHON_NEWEST))
	$(PYTHON_NEWEST) -m venv --clear $(@D)
	$(call python,newest) -m pip install --quiet --editable ".[test]"
	@echo ready > $@

# pip cannot choose the lowest versions; uv can. The oldest Python has wheels of them all.
.venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(call python,oldest) -m pip install --quiet uv
	$(call python,oldest) -m uv pip install --quiet --python $(call python,oldest) \
		--resolution lowest-direct --editable ".[test]"
	@echo ready > $@

.venv-vapoursynth/ready:
	$(PYTHON312) -m venv $(@D)
	$(call python,vapoursynth) -m pip install --quiet numpy vapoursynth==77 vapoursynth-bm3dcpu==2.17
	@echo ready > $@
