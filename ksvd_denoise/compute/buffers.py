"""Arrays that vector code may safely run past the edges of."""

from typing import Any

import numpy as np

from .simd import STRIP, VECTOR_BYTES, WIDE

_LINE = 64  # bytes in a cache line, and in the widest vector


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def padded(*shape: int, dtype: Any = np.float32, zeroed: bool = True) -> np.ndarray:
    """An aligned array of at least `shape`: whole blocks of rows, each with at least STRIP spare columns.

    Rows are an odd number of cache lines apart, since a power of two would map a column to a few cache sets.
    """
    *leading, rows, columns = shape
    itemsize = np.dtype(dtype).itemsize
    row_bytes = (round_up((columns + STRIP) * itemsize, _LINE) // _LINE | 1) * _LINE
    full_shape = (*leading, round_up(rows, STRIP), row_bytes // itemsize)
    size = row_bytes
    for extent in full_shape[:-1]:
        size *= extent
    memory = (np.zeros if zeroed else np.empty)(size + _LINE, np.uint8)
    return np.ndarray(full_shape, dtype, memory, -memory.ctypes.data % _LINE)


def padded_wide(rows: int, columns: int, dtype: Any = np.float32, zeroed: bool = True) -> np.ndarray:
    """As `padded`, with rows that hold a whole number of wide vectors."""
    width = WIDE * VECTOR_BYTES // np.dtype(dtype).itemsize
    return padded(rows, round_up(columns, width), dtype=dtype, zeroed=zeroed)


def padded_copy(array: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    copy = padded(*array.shape, dtype=dtype)
    copy[..., : array.shape[-2], : array.shape[-1]] = array
    return copy
