"""Run the real command, as a user would."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from .protocol import ROOT

COMMAND = ("-m", "ksvd_denoise", "--force", "--quiet")

# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: int  # peak resident memory


def python(*arguments: object, stdin: bytes = b"", home: Path = ROOT, **variables: str) -> bytes:
    """`home` is the folder that holds the package."""
    # Users have compiled bytecode, and without it every start is slower.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, input=stdin, stdout=subprocess.PIPE, cwd=home, env=environment, check=True).stdout


def run(*arguments: object, **options: Any) -> bytes:
    return python(*COMMAND, *arguments, **options)


def cost(*arguments: object, home: Path = ROOT) -> Cost:
    """The time and memory of one run of the command. It needs Linux or macOS."""
    seconds, peak = python("-c", _MEASURE, *COMMAND, *arguments, home=home).split()
    return Cost(float(seconds), round(int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6))
