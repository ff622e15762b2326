"""Reading from a stream that may end too soon."""

from typing import BinaryIO

from .errors import CUT_SHORT, FileError

_PIECE = 1 << 26


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    """In pieces, so that a false length in a header reserves little memory."""
    pieces = []
    while size:
        pieces.append(stream.read(min(size, _PIECE)))
        if not pieces[-1]:
            raise FileError(CUT_SHORT)
        size -= len(pieces[-1])
    return b"".join(pieces)
