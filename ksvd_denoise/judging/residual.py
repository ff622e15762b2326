"""What the denoiser removed. It should look like noise: a shape in it is detail that was lost."""

import math

import numpy as np

from .layout import PLAIN, Layout, bands, exact_float, holds_data

MID_GREY = 128
LEVELS_PER_RMS = 32  # so that four deviations fit on either side of mid grey


def exact_residual(before: np.ndarray, after: np.ndarray, layout: Layout = PLAIN) -> np.ndarray:
    """`before - after` as floats in the picture's units: 0 where there is no data, and 1 in alpha."""
    residual = np.ones(before.shape, exact_float(before, after))
    noisy, denoised, mask = layout.samples(before), layout.samples(after), layout.mask(before)
    for band in bands(noisy.shape):
        layout.samples(residual)[band] = _difference(noisy[band], denoised[band], mask[band])[0]
    return residual


def visible_residual(before: np.ndarray, after: np.ndarray, layout: Layout = PLAIN) -> tuple[np.ndarray, float]:
    """The uint8 picture `128 + gain * (before - after)`, with opaque alpha, and the gain chosen for it."""
    noisy, denoised, mask = layout.samples(before), layout.samples(after), layout.mask(before)
    energy, count = 0.0, 0
    for band in bands(noisy.shape):
        removed, n_usable = _difference(noisy[band], denoised[band], mask[band])
        energy += float(np.square(removed, dtype=np.float64).sum())
        count += n_usable
    gain = LEVELS_PER_RMS / math.sqrt(energy / count) if energy else 1.0

    picture = np.full(before.shape, 255, np.uint8)
    for band in bands(noisy.shape):
        removed, _ = _difference(noisy[band], denoised[band], mask[band])
        layout.samples(picture)[band] = np.rint(MID_GREY + gain * removed).clip(0, 255)
    return picture, gain


def _difference(before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, int]:
    """The difference, 0 where there is no data, and how many samples hold data."""
    usable = holds_data(mask, before, after)
    removed = np.zeros(before.shape, exact_float(before, after))
    np.subtract(before, after, out=removed, where=usable, dtype=removed.dtype)
    return removed, int(np.count_nonzero(usable))
