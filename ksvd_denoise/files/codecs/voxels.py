"""The bare array that follows the header of a volume file."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from ..errors import CUT_SHORT, FileError
from .samples import in_native_order

_PIECE = 1 << 24  # gzip unpacks into a copy of what is asked for


def read_voxels(file: BinaryIO, shape: Sequence[int], dtype: np.dtype) -> tuple[np.ndarray, tuple[str, ...]]:
    """In this machine's byte order, and the loss of whatever follows them."""
    voxels = np.empty(shape, dtype)
    unread = voxels.reshape(-1).view(np.uint8).data
    while unread:
        count = file.readinto(unread[:_PIECE])  # type: ignore[attr-defined]
        if not count:
            raise FileError(CUT_SHORT)
        unread = unread[count:]
    has_more = False
    while piece := file.read(_PIECE):  # only at its end does gzip check the sum
        has_more |= bool(piece.strip(b"\0"))
    return in_native_order(voxels), ("the data after the voxels",) * has_more
