"""FFmpeg's failures as a FileError."""

from collections.abc import Iterator
from contextlib import contextmanager

import av

from ..errors import FileError, explained


@contextmanager
def refusing(failure: str) -> Iterator[None]:
    """As `explained`, which would quote FFmpeg's error numbers and function names."""
    with explained(failure):
        try:
            yield
        except av.FFmpegError as error:
            raise FileError(f"{failure} ({str(error.strerror).lower()})") from error
