"""Between samples as a file stores them and as they are denoised: byte order, and a linear scale."""

import numpy as np


def in_native_order(stored: np.ndarray) -> np.ndarray:
    """In this machine's byte order. The bytes are swapped in place, so that a large array is not copied."""
    return stored if stored.dtype.isnative else stored.byteswap(inplace=True).view(stored.dtype.newbyteorder())


def to_physical(stored: np.ndarray, scale: float, zero: float) -> np.ndarray:
    """stored * scale + zero, in 32-bit floats where those still tell all the stored values apart."""
    is_exact_in_32 = stored.itemsize <= 2 and abs(zero) < abs(scale) * 2**19
    values: np.ndarray = stored.astype(np.float32 if is_exact_in_32 else np.float64)
    values *= scale
    values += zero
    return values


def from_physical(values: np.ndarray, scale: float, zero: float, dtype: np.dtype) -> np.ndarray:
    """The inverse, as floats that are rounded and clipped to fit `dtype`. NaN stays."""
    values = (values.astype(np.float64) - zero) / scale
    if dtype.kind == "f":
        return values
    limits = np.iinfo(dtype)
    return np.rint(np.clip(values, limits.min, np.nextafter(float(limits.max), 0)))  # as a float, the top may round up
