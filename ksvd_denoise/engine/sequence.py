"""Denoise frames that come one after another, in memory that does not grow with their number."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..image.image import Image
from ..progress import Listener, ignore
from .stream import Stream
from .tasks import Request
from .threads import Outcome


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
    stream = Stream(shares_dictionary)
    for frame in frames:
        yield stream.run(replace(request, image=frame), threads, progress, dtype)
