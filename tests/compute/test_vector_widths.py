"""The kernels' tests again, at the vector widths that this processor does not have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ksvd_denoise.compute import simd

TESTS = Path(__file__).parents[1]
KERNEL_TESTS = [*sorted(TESTS.glob("*/test_kernels.py")), TESTS / "restore/test_polish.py"]


@pytest.mark.parametrize("vector_bytes", sorted({16, 32, 64} - {simd.VECTOR_BYTES}))
def test_the_kernels_are_right_at_other_vector_widths(vector_bytes):
    assert len(KERNEL_TESTS) > 1
    command = [sys.executable, "-m", "pytest", "-q", *KERNEL_TESTS]
    environment = os.environ | {"KSVD_VECTOR_BYTES": str(vector_bytes)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
