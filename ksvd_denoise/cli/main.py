"""The process around the command."""

import ctypes
import gc
import os
import platform
import sys
from pathlib import Path
from typing import NoReturn

from .exiting import at_exit, run_and_exit

_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_GLIBC_OPTIONS = {
    -8: 1,  # M_ARENA_MAX: with a heap for each thread, each would keep the tiles that it has freed
    -3: 8 << 20,  # M_MMAP_THRESHOLD: a tile's planes would leave holes in the heap
    -1: 32 << 20,  # M_TRIM_THRESHOLD: a small picture's memory stays for the next
}


def main() -> NoReturn:
    # The engine has threads of its own; a BLAS that starts others only costs time and breaks --threads.
    os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    # The allocator hands blocks this large back at once. Pillow's usual ones would pile up in every thread.
    os.environ.setdefault("PILLOW_BLOCK_SIZE", "64m")
    if platform.libc_ver()[0] == "glibc":
        for option, value in _GLIBC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    # Imports make some 200,000 objects that stay. Searching them for garbage would be a tenth of the start.
    gc.set_threshold(300_000)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    run_and_exit(_command)


def _command() -> int:
    from ..files.atomic import abandon_writes
    from .command import run

    at_exit.callback(abandon_writes)
    return run(sys.argv[1:])
