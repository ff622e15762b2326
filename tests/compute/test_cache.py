"""The kernel cache saves time, and can cost nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
from ksvd_denoise.compute.jit import kernel

@kernel
def double(x):
    return 2 * x

assert double(21) == 42
print("loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def call(**variables):
        places = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(Path(__file__).parents[2])}
        environment = os.environ | places | variables
        return subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment, text=True).strip()

    return call


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_empty_file_is_replaced(run, tmp_path, pattern):
    run()
    [path] = tmp_path.rglob(pattern)
    path.write_bytes(b"")
    assert [run(), run()] == ["compiled", "loaded"]


def test_files_that_can_be_neither_read_nor_replaced(run, tmp_path):
    run()
    for path in list(tmp_path.rglob("*.nb?")):
        path.unlink()
        path.mkdir()  # stops root too, as permissions would not
    assert run() == "compiled"


def test_two_processors_share_no_file(run, tmp_path):
    assert [run(), run(NUMBA_CPU_NAME="generic"), run()] == ["compiled", "compiled", "loaded"]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
