"""What the denoiser removed. It should look like noise: a shape in it is detail that was lost."""

import math
from collections.abc import Iterator

import numpy as np

from ..image.image import Image
from ..image.runs import row_runs

MID_GREY = 128
LEVELS_PER_RMS = 32  # so that four deviations fit on either side of mid grey


def exact_residual(before: Image, after: np.ndarray) -> np.ndarray:
    """`before - after` as floats in the picture's units: 0 where there is no data, and 1 in alpha."""
    residual = before.like(np.ones(after.shape, np.result_type(np.float32, before.array, after)))
    for run, removed, _ in _differences(before, after):
        residual.samples[run] = removed
    return residual.array


def visible_residual(before: Image, after: np.ndarray) -> tuple[np.ndarray, float]:
    """The uint8 picture `128 + gain * (before - after)`, with opaque alpha, and the gain chosen for it."""
    energy, count = 0.0, 0
    for _, removed, usable in _differences(before, after):
        energy += float(np.square(removed, dtype=np.float64).sum())
        count += int(np.count_nonzero(usable))
    gain = LEVELS_PER_RMS / math.sqrt(energy / count) if energy else 1.0

    picture = before.like(np.full(after.shape, 255, np.uint8))
    for run, removed, _ in _differences(before, after):
        picture.samples[run] = np.rint(MID_GREY + gain * removed).clip(0, 255)
    return picture.array, gain


def _differences(before: Image, after: np.ndarray) -> Iterator[tuple[tuple, np.ndarray, np.ndarray]]:
    """For each run of rows: its index, the difference (0 where there is no data), and where there is data."""
    denoised = before.like(after).samples
    for run in row_runs(denoised.shape):
        usable = before.holds_data(run, denoised)
        removed = np.zeros(usable.shape, np.result_type(np.float32, before.array, after))
        np.subtract(before.samples[run], denoised[run], out=removed, where=usable, dtype=removed.dtype)
        yield run, removed, usable
