"""Arrays that vector code may safely run past the edges of."""

import ctypes
import math
from typing import Any

import numpy as np

from .simd import STRIP, VECTOR_BYTES, WIDE

_LINE = 64  # bytes in a cache line, and in the widest vector
# glibc gives freed memory back to the system, to be faulted in again, until it has seen a larger block freed. That
# would cost a small picture a sixth of its time. This block is never touched.
np.empty(31 << 20, np.uint8)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned(count: int, dtype: Any = np.float32, zeroed: bool = False) -> np.ndarray:
    """A flat array that begins on a cache line."""
    memory = (np.zeros if zeroed else np.empty)(count * np.dtype(dtype).itemsize + _LINE, np.uint8)
    return np.ndarray(count, dtype, memory, -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % _LINE)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned(array.size, array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def padded(*shape: int, dtype: Any = np.float32, zeroed: bool = True) -> np.ndarray:
    """An aligned array of at least `shape`: whole blocks of rows, each with at least STRIP spare columns.

    Rows are an odd number of cache lines apart, since a power of two would map a column to a few cache sets.
    """
    *leading, rows, columns = shape
    itemsize = np.dtype(dtype).itemsize
    row_bytes = (round_up((columns + STRIP) * itemsize, _LINE) // _LINE | 1) * _LINE
    full_shape = (*leading, round_up(rows, STRIP), row_bytes // itemsize)
    return aligned(math.prod(full_shape), dtype, zeroed).reshape(full_shape)


def padded_wide(rows: int, columns: int, dtype: Any = np.float32, zeroed: bool = True) -> np.ndarray:
    """As `padded`, with rows that hold a whole number of wide vectors."""
    width = WIDE * VECTOR_BYTES // np.dtype(dtype).itemsize
    return padded(rows, round_up(columns, width), dtype=dtype, zeroed=zeroed)


def padded_copy(array: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    copy = padded(*array.shape, dtype=dtype)
    copy[..., : array.shape[-2], : array.shape[-1]] = array
    return copy
