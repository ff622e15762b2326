"""On a first run, compile some stages in another process while this one compiles the rest.

numba compiles one kernel at a time in a process. The two meet in its cache on disk.
"""

import sys
from contextlib import suppress
from subprocess import DEVNULL, Popen

import numpy as np

from ...compute.buffers import padded_wide
from ...compute.jit import compiled_elsewhere
from ...compute.workers import Workers
from ...image.region import Region
from ...presets import Round, Settings
from ...progress import ignore
from ...restore.polish.network import run_network
from ...restore.pyramid import lend_low_frequencies
from ...restore.refine.rounds import refine
from ...restore.state import make_state
from ...sparse.codes import empty_codes
from ...sparse.update import Rule, sort_by_atom, update_atoms
from ..exiting import at_exit


def _pyramid(workers: Workers) -> None:
    lend_low_frequencies(np.ones((4, 4), np.float32), np.ones((2, 2), np.float32), 1)


def _update(workers: Workers) -> None:
    users = sort_by_atom(empty_codes(0, np.dtype(np.float32)), 1)
    update_atoms(padded_wide(1, 1), 1, users, padded_wide(1, 1), Rule())


def _refine(workers: Workers) -> None:
    state = make_state(np.zeros((1, 1, 16, 16)), np.ones((1, 1, 1), np.float32), Region(0, 0, 16, 16))
    refine(state, Round(8, 8, 8, 1.0, 0.0, 1.0), 0, workers, ignore)


def _polish(workers: Workers) -> None:
    run_network("grey", np.zeros((1, 2, 2, 2), np.int16), workers, ignore)


# By the module whose kernels each compiles, in the order in which a run needs them.
_TRIALS = {
    lend_low_frequencies.__module__: _pyramid,
    update_atoms.__module__: _update,
    refine.__module__: _refine,
    run_network.__module__: _polish,
}


def compile_ahead(settings: Settings, threads: int) -> None:
    needs = (settings.recipes[0].coarse_share, settings.iterations, settings.recipes[0].rounds, settings.polishes)
    names = [name for name, is_needed in zip(_TRIALS, needs, strict=True) if is_needed]
    n_helpers = min(threads - 1, len(names))
    for own in (names[number::n_helpers] for number in range(n_helpers)):
        with suppress(OSError):  # if the helper cannot start, or fails, its kernels are compiled here
            _start_helper(own)


def _start_helper(names: list[str]) -> None:
    line = [sys.executable, "-P", "-m", __name__, *names]  # -P: nothing is imported from the user's folder
    helper = Popen(line, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    at_exit.callback(helper.kill)
    compiled_elsewhere.update(dict.fromkeys(names, lambda: helper.poll() is None))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        _TRIALS[name](Workers(1))
