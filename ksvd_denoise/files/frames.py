"""Cutting a stream into pictures, each as soon as its last byte has arrived."""

from collections.abc import Iterator
from typing import BinaryIO

from .codecs import pnm
from .codecs.png_chunks import SIGNATURE, read_frame
from .errors import FileError, explained
from .formats import HEAD_SIZE, MAX_PIXELS, Format, identify
from .reading import recognise
from .streams import put_back, read_exactly

_LONGEST_TRAILER = 1 << 24


def peek_at_format(stream: BinaryIO) -> tuple[Format | None, BinaryIO]:
    """The format of a buffered stream, and the whole stream. For frames it is None, since to know more is to wait."""
    with explained("cannot be read"):
        head = stream.read(2)
        head += b"" if _starts_frame(head) else stream.read(HEAD_SIZE)
    return identify(head), put_back(head, stream)


def split_frames(stream: BinaryIO, max_pixels: int = MAX_PIXELS) -> Iterator[bytes]:
    """The bytes of each PNG or PNM frame in a buffered stream, for `read`. Any other format is one frame.

    An empty stream, a frame that is cut short and one over the limit raise a FileError.
    """
    with explained("cannot be read"):
        start = stream.read(2)
        if not _starts_frame(start):
            head = start + stream.read(HEAD_SIZE)
            recognise(head)
            yield head + stream.read()
            return
        count = 0
        while _starts_frame(start):
            frame = _read_frame(start, stream, max_pixels)
            yield frame
            count += 1
            start = pnm.next_magic(stream)
        if start and not (count == 1 and frame.startswith(SIGNATURE) and _is_trailer(start, stream)):
            raise FileError(f"what follows frame {count} is not a PNG or PNM frame")


def _starts_frame(start: bytes) -> bool:
    return start == SIGNATURE[:2] or start in pnm.MAGICS


def _read_frame(start: bytes, stream: BinaryIO, max_pixels: int) -> bytes:
    if start in pnm.MAGICS:
        header = pnm.read_header(start, stream, max_pixels)
        return header.raw + pnm.read_raster(header, stream)
    recognise(start + read_exactly(stream, len(SIGNATURE) - len(start)))
    return read_frame(stream, max_pixels)


def _is_trailer(start: bytes, stream: BinaryIO) -> bool:
    """Some programs leave bytes of their own after a PNG. They are no lost frame."""
    rest = start + stream.read(_LONGEST_TRAILER)
    return len(rest) < _LONGEST_TRAILER and SIGNATURE not in rest and not SIGNATURE.startswith(rest) and rest != b"P"
