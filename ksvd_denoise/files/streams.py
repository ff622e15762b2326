"""Reading from a stream that may end too soon, and cannot go back."""

from io import BufferedReader, RawIOBase
from typing import Any, BinaryIO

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


class _Resumed(RawIOBase):
    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        piece = piece or self._rest.read1(len(buffer))  # type: ignore[attr-defined]
        buffer[: len(piece)] = piece
        return len(piece)


def put_back(head: bytes, stream: BinaryIO) -> BinaryIO:
    """A buffered stream as it was before `head` was read. It waits for no more than is asked of it."""
    return BufferedReader(_Resumed(head, stream))
