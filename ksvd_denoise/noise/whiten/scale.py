"""Bring samples of any type, offset and scale into float32, and back."""

from typing import NamedTuple

import numpy as np

from ...image.cutout import Cutout
from .step import Source

# Further than this many units from the centre, float32 cannot resolve one unit. Such pixels pass through.
_FARTHEST = 2.0**21


class Scale(NamedTuple):
    """Planes are (pixels - centre) / unit, with the channels first."""

    centre: float
    unit: float

    def to_planes(self, cutout: Cutout) -> Source:
        """Missing pixels become 0."""
        channels = np.moveaxis(cutout.pixels, -1, 0)
        with np.errstate(all="ignore"):  # whatever overflows is found missing below
            shifted = np.subtract(channels, self.centre, dtype=self._working_type(cutout), order="C")
            shifted /= self.unit
            planes = shifted.astype(np.float32, copy=False)
        missing = None if cutout.valid is None else ~cutout.valid
        if not (planes.min() > -_FARTHEST and planes.max() < _FARTHEST):
            unusable = ~(np.abs(planes) < _FARTHEST).all(axis=0)
            missing = unusable if missing is None else missing | unusable
        if missing is None or not missing.any():
            return Source(planes, None)
        np.copyto(planes, 0, where=missing)
        return Source(planes, missing)

    def to_pixels(self, planes: np.ndarray, cutout: Cutout, missing: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
        """Within the range of the cutout's own, and rounded if `dtype` holds integers. `planes` is overwritten."""
        values = planes.astype(self._working_type(cutout), copy=False)
        with np.errstate(over="ignore"):
            values *= self.unit
            values += self.centre
        if dtype.kind != "f":
            np.rint(values, out=values)
        low, high = _storable_range(dtype, cutout)
        darkest, brightest = _range_of(cutout.pixels, missing)
        np.clip(values, np.fmax(darkest, low).item(), np.fmin(brightest, high).item(), out=values)
        pixels = np.empty(cutout.pixels.shape, dtype)
        for channel, plane in enumerate(values):
            np.copyto(pixels[..., channel], plane, casting="unsafe")
            if missing is not None:
                np.copyto(pixels[..., channel], cutout.pixels[..., channel], casting="unsafe", where=missing)
        return pixels

    def _working_type(self, cutout: Cutout) -> type[np.floating]:
        return np.float32 if np.can_cast(cutout.pixels.dtype, np.float32) and 1e-30 < self.unit < 1e30 else np.float64


def _range_of(pixels: np.ndarray, missing: np.ndarray | None) -> tuple[float, float]:
    # Channel by channel, since numpy is slow to spread a mask along a short last axis.
    present = [pixels] if missing is None or missing.all() else [each[~missing] for each in np.moveaxis(pixels, -1, 0)]
    return float(min(map(np.min, present))), float(max(map(np.max, present)))


def _storable_range(dtype: np.dtype, cutout: Cutout) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    low, high = cutout.limits or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # As a float, the largest 64-bit integer rounds up and would wrap around.
    return float(low), float(high) if high < 2**53 else float(np.nextafter(float(high), 0))
