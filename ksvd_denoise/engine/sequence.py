"""Denoise frames that come one after another, in memory that does not grow with their number."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..image.image import Image
from ..progress import Listener, ignore
from .stream import Stream
from .tasks import Request
from .threads import Outcome
from .tiles import DEPTH_MARGIN, LEAST_RUN


def denoise_sequence(
    frames: Iterable[Image],
    request: Request,
    threads: int,
    progress: Listener = ignore,
    dtype: Any = None,
    shares_dictionary: bool = False,
) -> Iterator[Outcome]:
    """An outcome for each frame, in order. A bounded number of frames may be read ahead.

    The frames are alike in all but their pixels and `valid`. `request.image` is the first, which `frames` gives too.
    """
    held: list[Image] = []
    stream, coming, start = Stream(shares_dictionary), iter(frames), 0
    while True:
        full = start + LEAST_RUN + 2 * DEPTH_MARGIN  # so that the last run is not very short
        held += islice(coming, full - len(held))
        stop = start + LEAST_RUN if len(held) == full else len(held)
        if stop == start:
            return
        yield from stream.run_among(held[: stop + DEPTH_MARGIN], range(start, stop), request, threads, progress, dtype)
        held, start = held[max(stop - DEPTH_MARGIN, 0) :], min(DEPTH_MARGIN, stop)
