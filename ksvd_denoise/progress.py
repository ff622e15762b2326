"""How the library tells its caller what it is doing. It never prints."""

import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

_ALMOST = 0.999  # a fraction of 1 is reported once, when the stage has really ended


class Progress(NamedTuple):
    """One step of a run. Callbacks may be called from any thread, and stop the run by raising."""

    stage: Literal["measure", "learn", "restore"]
    fraction: float  # of the stage; for "learn", of the iteration
    iteration: int = 0  # "learn" only, counted from 1
    iterations: int = 0  # the most that will run
    atoms_per_patch: float = 0.0  # known once the iteration's fraction is 1
    error: float = 0.0  # the residual's RMS per pixel, in units of sigma; likewise


Listener = Callable[[Progress], None]
Advance = Callable[[float], None]  # takes the share of a step that has just been done


def ignore(_: object) -> None:
    """The listener of a caller who does not listen."""


def meter(report: Callable[[float], None]) -> Advance:
    """A function that threads call with each share of work done, and that reports the running total."""
    lock, done = threading.Lock(), 0.0

    def advance(share: float) -> None:
        nonlocal done
        with lock:
            done += share
            report(min(done, _ALMOST))

    return advance


def part(advance: Advance, weight: float) -> Advance:
    """`advance` for a step that is `weight` of the whole."""
    return lambda share: advance(share * weight)
