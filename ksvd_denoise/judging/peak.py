"""The full scale of a picture, which its dtype alone does not tell."""

import math

import numpy as np

from .layout import Layout, bands, holds_data

_DIMMEST_WHITE = 1 / 16  # floats that stay below this are on a scale of their own, not on 0 to 1


def peak_of(clean: np.ndarray, layout: Layout) -> float:
    """The range of the fewest bits (8, 10, 12...) that hold whole numbers; else 1, or the floats' span."""
    if layout.limits is not None:
        return float(layout.limits[1] - layout.limits[0])
    if clean.dtype.itemsize == 1:
        return 255.0
    low, high, whole = _extent(clean, layout)
    if clean.dtype.kind == "f" and low >= 0 and _DIMMEST_WHITE <= high <= 1:
        return 1.0
    if whole and (clean.dtype.kind != "f" or high - low < 2**16):  # all very large floats are whole
        bits = max(8, int(max(high, 0) - min(low, 0)).bit_length())
        return 2.0 ** (bits + bits % 2) - 1
    return (high - low) or abs(high)


def units_factor(clean: np.ndarray, image: np.ndarray, layout: Layout) -> float:
    """What brings `image` to the units of `clean`: 1, or the ratio of their dtypes' full scales."""
    ratio = _full_scale(clean) / _full_scale(image)
    if ratio == 1:
        return 1.0
    # The full scales are at least 255 times apart, so the brightness leaves no doubt which is meant.
    theirs, ours = _brightness(clean, layout), _brightness(image, layout)
    if not (theirs and ours):
        return 1.0
    return min(1.0, ratio, key=lambda factor: abs(math.log(factor * ours / theirs)))


def _full_scale(image: np.ndarray) -> float:
    return 2.0 ** (8 * image.dtype.itemsize) - 1 if image.dtype.kind in "iu" else 1.0


def _brightness(image: np.ndarray, layout: Layout) -> float:
    samples, mask = layout.samples(image), layout.mask(image)
    return abs(
        sum(
            float(samples[band].sum(where=holds_data(mask[band], samples[band]), dtype=np.float64))
            for band in bands(samples.shape)
        )
    )


def _extent(image: np.ndarray, layout: Layout) -> tuple[float, float, bool]:
    """The least and the greatest sample that holds data, and whether all are whole numbers."""
    samples, mask = layout.samples(image), layout.mask(image)
    low, high, whole = math.inf, -math.inf, True
    for band in bands(samples.shape):
        values = samples[band][holds_data(mask[band], samples[band])]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
            whole = whole and (values.dtype.kind != "f" or np.array_equal(values, np.rint(values)))
    return (low, high, whole) if low <= high else (0, 0, True)
