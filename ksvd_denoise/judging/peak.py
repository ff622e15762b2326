"""The full scale of a picture, which its dtype alone does not tell."""

import math

import numpy as np

from ..image.image import Image
from ..image.runs import row_runs

_DIMMEST_WHITE = 1 / 16  # floats that stay below this are on a scale of their own, not on 0 to 1


def peak_of(clean: Image) -> float:
    """The range of the fewest bits (8, 10, 12...) that hold whole numbers; else 1, or the floats' span."""
    if clean.limits is not None:
        return float(clean.limits[1] - clean.limits[0])
    if clean.array.dtype.itemsize == 1:
        return 255.0
    low, high, whole = _extent(clean)
    if clean.array.dtype.kind == "f" and low >= 0 and _DIMMEST_WHITE <= high <= 1:
        return 1.0
    if whole and (clean.array.dtype.kind != "f" or high - low < 2**16):  # all very large floats are whole
        bits = max(8, int(max(high, 0) - min(low, 0)).bit_length())
        return 2.0 ** (bits + bits % 2) - 1
    return (high - low) or abs(high)


def units_factor(clean: Image, image: np.ndarray) -> float:
    """What brings `image` to the units of `clean`: 1, or the ratio of their dtypes' full scales."""
    ratio = _full_scale(clean.array) / _full_scale(image)
    if ratio == 1:
        return 1.0
    # The full scales are at least 255 times apart, so the brightness leaves no doubt which is meant.
    theirs, ours = _brightness(clean), _brightness(clean.like(image))
    if not (theirs and ours):
        return 1.0
    return min(1.0, ratio, key=lambda factor: abs(math.log(factor * ours / theirs)))


def _full_scale(image: np.ndarray) -> float:
    return 2.0 ** (8 * image.dtype.itemsize) - 1 if image.dtype.kind in "iu" else 1.0


def _brightness(image: Image) -> float:
    runs = row_runs(image.samples.shape)
    return abs(sum(float(image.samples[run].sum(where=image.holds_data(run), dtype=np.float64)) for run in runs))


def _extent(image: Image) -> tuple[float, float, bool]:
    """The least and the greatest sample that holds data, and whether all are whole numbers."""
    low, high, whole = math.inf, -math.inf, True
    for run in row_runs(image.samples.shape):
        values = image.samples[run][image.holds_data(run)]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
            whole = whole and (values.dtype.kind != "f" or np.array_equal(values, np.rint(values)))
    return (low, high, whole) if low <= high else (0, 0, True)
