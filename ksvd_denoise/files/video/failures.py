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
            # Only we touch the files, so a system's error from FFmpeg is a figure of speech.
            detail = "" if isinstance(error, OSError) else f" ({str(error.strerror).lower()})"
            raise FileError(failure + detail) from error
