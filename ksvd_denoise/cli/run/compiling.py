"""On a first run, compile the last stages in another process while this one compiles the first.

numba compiles one kernel at a time in a process. The two meet in its cache on disk.
"""

import sys
from contextlib import suppress
from subprocess import DEVNULL, Popen

import numpy as np

from ...compute.jit import compiled_elsewhere
from ...compute.workers import Workers
from ...image.region import Region
from ...presets import Round, Settings
from ...progress import ignore
from ...restore.polish.network import run_network
from ...restore.refine.rounds import refine
from ...restore.state import make_state
from ..exiting import at_exit


def _refine(workers: Workers) -> None:
    state = make_state(np.zeros((1, 1, 16, 16)), np.ones((1, 1, 1), np.float32), Region(0, 0, 16, 16))
    refine(state, Round(8, 8, 8, 1.0, 0.0, 1.0), 0, workers, ignore)


def _polish(workers: Workers) -> None:
    run_network("grey", np.zeros((1, 2, 2, 2), np.int16), workers, ignore)


_TRIALS = {refine.__module__: _refine, run_network.__module__: _polish}  # each reaches only its own module's kernels


def compile_ahead(settings: Settings, threads: int) -> None:
    needs = (settings.recipes[0].rounds, settings.polishes)
    modules = [module for module, is_needed in zip(_TRIALS, needs, strict=True) if is_needed]
    n_helpers = min(threads - 1, len(modules))
    for own in (modules[number::n_helpers] for number in range(n_helpers)):
        line = [sys.executable, "-P", "-m", __name__, *own]  # -P: nothing is imported from the user's folder
        with suppress(OSError):  # if the helper cannot start, or fails, its kernels are compiled here
            helper = Popen(line, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
            at_exit.callback(helper.kill)
            compiled_elsewhere.update(dict.fromkeys(own, helper.wait))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        _TRIALS[name](Workers(1))
