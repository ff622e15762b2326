"""Whether a video file is all there, by the sizes of its parts. FFmpeg plays what it finds, and says nothing."""

import os
import zlib
from typing import BinaryIO

from ..errors import CUT_SHORT, FileError
from ..streams import read_exactly

_SEGMENT, _CLUSTER, _CHECKSUM = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", b"\xbf\x84"
_PIECE = 1 << 20
_INCOMPLETE = f"{CUT_SHORT}, or a part of it is missing"


def check_boxes(file: BinaryIO) -> None:
    """For MP4 and MOV. Cameras append data of their own after the last box."""
    end, position, seen = file.seek(0, os.SEEK_END), 0, set()
    while position < end:
        file.seek(position)
        head = file.read(16)
        size, name = int.from_bytes(head[:4]), head[4:8]
        size = int.from_bytes(head[8:]) if size == 1 else size or end - position
        if not 8 <= size <= end - position:
            if b"moof" in seen or name in (b"moof", b"mdat"):  # in a fragmented file, any box may hold frames
                raise FileError(_INCOMPLETE)
            break
        seen.add(name)
        position += size
    if not {b"moov", b"mdat"} <= seen:
        raise FileError(_INCOMPLETE)


def check_elements(file: BinaryIO) -> None:
    """For Matroska and WebM. A live recording leaves sizes open, and then the elements inside must add up."""
    end, position = file.seek(0, os.SEEK_END), 0
    while position < end:
        file.seek(position)
        name, coded = _read_number(file), _read_number(file)
        open_size = (1 << 7 * len(coded)) - 1
        size, position = int.from_bytes(coded) & open_size, file.tell()
        if size == open_size:
            continue
        if position + size > end:
            raise FileError(_INCOMPLETE)
        if name == _SEGMENT:
            end = position + size
        elif name != _CLUSTER or _check_sum(file, size):  # without a sum, a cluster's blocks must add up
            position += size


def _check_sum(file: BinaryIO, size: int) -> bool:
    """Whether the element that follows begins with a checksum. One that is wrong is refused."""
    head, found = file.read(6), 0
    if size < 6 or not head.startswith(_CHECKSUM):
        return False
    for left in range(size - 6, 0, -_PIECE):
        found = zlib.crc32(file.read(min(left, _PIECE)), found)
    if found != int.from_bytes(head[2:], "little"):
        raise FileError("damaged video (a checksum is wrong)")
    return True


def _read_number(file: BinaryIO) -> bytes:
    """The zero bits with which it begins count its further bytes."""
    first = read_exactly(file, 1)
    if not first[0]:
        raise FileError(_INCOMPLETE)
    return first + read_exactly(file, 8 - first[0].bit_length())
