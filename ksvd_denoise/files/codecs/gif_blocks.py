"""The blocks that a GIF file is made of. Pillow passes over its metadata, and over damage between its frames."""

import struct
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from ..errors import FileError
from ..streams import read_exactly

TRAILER = b";"
KEEP, CLEAR, RESTORE = 1, 2, 3
"""What becomes of a frame when its time is over."""
COMMENT, APPLICATION = 0xFE, 0xFF
_CONTROL = 0xF9
_SCREEN = struct.Struct("<6sHHBxB")
_PLACE = struct.Struct("<4H")
_NO_CONTROL = bytes(4)


class Frame(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    disposal: int
    duration: int
    """In milliseconds."""
    file: bytes
    """A GIF file of this frame alone."""


class Extension(NamedTuple):
    label: int
    pieces: list[bytes]


@dataclass
class Blocks:
    width: int
    height: int
    is_square: bool
    """Whether its pixels are."""
    frames: list[Frame] = field(default_factory=list)
    extensions: list[Extension] = field(default_factory=list)


def read_blocks(data: bytes) -> Blocks:
    stream = BytesIO(data)
    _, width, height, flags, aspect = _SCREEN.unpack(read_exactly(stream, _SCREEN.size))
    palette, control = _read_palette(stream, flags), _NO_CONTROL
    blocks = Blocks(width, height, is_square=aspect in (0, 49))
    while (kind := read_exactly(stream, 1)) != TRAILER:
        if kind == b",":
            blocks.frames.append(_read_frame(stream, flags, palette, control))
            control = _NO_CONTROL
        elif kind == b"!":
            extension = Extension(read_exactly(stream, 1)[0], _read_pieces(stream))
            if extension.label == _CONTROL:
                control = (b"".join(extension.pieces) + _NO_CONTROL)[:4]
            else:
                blocks.extensions.append(extension)
        elif kind != b"\0":  # some writers end a block twice
            raise FileError("damaged GIF file (a block has no known kind)")
    if not blocks.frames:
        raise FileError("damaged GIF file (it has no frame)")
    return blocks


def joined(pieces: list[bytes]) -> bytes:
    """As they are stored: each after its length."""
    return b"".join(bytes([len(piece)]) + piece for piece in pieces)


def _read_palette(stream: BytesIO, flags: int) -> bytes:
    return read_exactly(stream, 6 << (flags & 7)) if flags & 0x80 else b""


def _read_pieces(stream: BytesIO) -> list[bytes]:
    return list(iter(lambda: read_exactly(stream, read_exactly(stream, 1)[0]), b""))


def _read_frame(stream: BytesIO, screen_flags: int, palette: bytes, control: bytes) -> Frame:
    left, top, width, height = _PLACE.unpack(read_exactly(stream, _PLACE.size))
    flags = read_exactly(stream, 1)
    coded = _read_palette(stream, flags[0]) + read_exactly(stream, 1) + joined(_read_pieces(stream))
    head = _SCREEN.pack(b"GIF89a", width, height, screen_flags, 0) + palette + b"!\xf9\x04" + control
    file = head + b"\0," + _PLACE.pack(0, 0, width, height) + flags + coded + b"\0" + TRAILER
    return Frame(left, top, width, height, control[0] >> 2 & 7, 10 * int.from_bytes(control[1:3], "little"), file)
