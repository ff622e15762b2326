"""How the library tells its caller what it is doing. It never prints."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Progress(NamedTuple):
    """One step of a run. Callbacks may be called from any thread, and stop the run by raising."""

    stage: Literal["measure", "learn", "restore"]
    fraction: float  # of the stage; for "learn", of the iteration
    iteration: int = 0  # "learn" only, counted from 1
    iterations: int = 0  # the most that will run
    atoms_per_patch: float = 0.0  # known once the iteration's fraction is 1
    error: float = 0.0  # the residual's RMS per pixel, in units of sigma; likewise


Listener = Callable[[Progress], None]


def ignore(_: object) -> None:
    """The listener of a caller who does not listen."""
