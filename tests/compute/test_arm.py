"""The kernels use nothing that only x86 has. Their Arm code is emitted, not run."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIKE_ARM = {"KSVD_VECTOR_BYTES": "16", "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
SQUARE_ROOT = """
declare <4 x float> @{0}(<4 x float>)
define <4 x float> @root(<4 x float> %x) {{
  %y = call <4 x float> @{0}(<4 x float> %x)
  ret <4 x float> %y
}}
"""


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True)


def test_every_kernel_compiles_for_arm(tmp_path):
    # The cache is empty, since numba keeps no IR of what it loads.
    done = python("-m", "tests.compute.cross_compile", NUMBA_CACHE_DIR=str(tmp_path), **LIKE_ARM)
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_x86_intrinsic_does_not():
    program = "import sys; from tests.compute.cross_compile import emit_for_arm; emit_for_arm(sys.argv[1])"
    portable, x86 = (
        python("-c", program, SQUARE_ROOT.format(name)) for name in ("llvm.sqrt.v4f32", "llvm.x86.sse.rsqrt.ps")
    )
    assert portable.returncode == 0, portable.stderr
    assert x86.returncode != 0 and "x86" in x86.stderr
