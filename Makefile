# Each target makes the environment that it needs, in .venv-NAME, from Python 3.14 or later.

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := Scripts
else
PYTHON ?= python3
BIN := bin
endif

python = .venv-$(1)/$(BIN)/python
BENCHMARKS ?= quality peers release library command scale real_noise harm stages kernels sequences repair

.PHONY: demo test test-newest lint samples pictures bench atoms noise-weights polish-weights fuzz

demo: .venv-run/ready
	.venv-run/$(BIN)/ksvd-denoise sample_images/noisy/cat.png out/cat.png --force \
		--reference sample_images/clean/cat.png --report out/report.html
	@echo "Open out/report.html to compare before and after."

test: .venv-test/ready
	$(call python,test) -m pytest $(ARGS)

# Development is on the Python of .python-version, since h5py and some peers have no wheel for this one.
PYTHON_NEWEST ?= python3.15
test-newest: .venv-newest/ready
	$(call python,newest) -m pytest --ignore tests/judging/browser $(ARGS)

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

.venv-newest/ready: pyproject.toml
	$(PYTHON_NEWEST) -m venv --clear $(@D)
	$(call python,newest) -m pip install --quiet --editable ".[test]"
	@echo ready > $@
