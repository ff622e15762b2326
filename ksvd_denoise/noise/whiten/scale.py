"""Bring samples of any type, offset and scale into float32 and back, and stand in for missing ones."""

from collections.abc import Sequence

import numpy as np

from ...compute.jit import kernel
from ...image.cutout import Window

# Further than this many units from the centre, float32 cannot resolve one unit. Such pixels pass through.
_FARTHEST = 2.0**21


def spread_values(windows: Sequence[Window], count: int = 2048) -> np.ndarray:
    """About `count` samples that hold data, from all over the windows: float64, sorted."""
    area = sum(window.pixels.size for window in windows)
    for stride in (int(np.sqrt(area / count)) | 1, 1):
        values = np.concatenate([_values(window, stride) for window in windows])
        if len(values) >= count // 16:
            break
    return np.sort(values)


def _values(window: Window, stride: int) -> np.ndarray:
    pixels = window.pixels[::stride, ::stride]
    if window.valid is not None:
        pixels = pixels[window.valid[::stride, ::stride]]
    return pixels[np.isfinite(pixels)].astype(np.float64)


def _working_type(dtype: np.dtype, unit: float) -> type[np.floating]:
    return np.float32 if np.can_cast(dtype, np.float32) and 1e-30 < unit < 1e30 else np.float64


def to_planes(window: Window, centre: float, unit: float) -> tuple[np.ndarray, np.ndarray | None]:
    """(pixels - centre) / unit as float32 (channels, height, width), and where data is missing, if it is."""
    channels = np.moveaxis(window.pixels, 2, 0)
    with np.errstate(all="ignore"):  # whatever overflows is found missing below
        shifted = np.subtract(channels, centre, dtype=_working_type(channels.dtype, unit), order="C")
        shifted /= unit
        planes = shifted.astype(np.float32, copy=False)
    missing = None if window.valid is None else ~window.valid
    if not (planes.min() > -_FARTHEST and planes.max() < _FARTHEST):
        unusable = ~(np.abs(planes) < _FARTHEST).all(axis=0)
        missing = unusable if missing is None else missing | unusable
    if missing is None or not missing.any():
        return planes, None
    np.copyto(planes, 0, where=missing)
    return planes, missing


def from_planes(planes: np.ndarray, centre: float, unit: float, window: Window, out: np.ndarray) -> None:
    """Undo `to_planes` into `out`, rounding and clipping if it holds integers. `planes` is overwritten."""
    values = planes.astype(_working_type(window.pixels.dtype, unit), copy=False)
    with np.errstate(over="ignore"):
        values *= unit
        values += centre
    if out.dtype.kind != "f":
        np.rint(values, out=values)
    if out.dtype.kind != "f" or not np.can_cast(values.dtype, out.dtype):
        np.clip(values, *_storable_range(out.dtype, window), out=values)
    for channel, plane in enumerate(values):
        np.copyto(out[..., channel], plane, casting="unsafe")


def _storable_range(dtype: np.dtype, window: Window) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    low, high = window.limits or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # As a float, the largest 64-bit integer rounds up and would wrap around.
    return float(low), float(high) if high < 2**53 else float(np.nextafter(float(high), 0))


def fill_missing(planes: np.ndarray, missing: np.ndarray) -> None:
    """Continue each plane smoothly into its missing pixels, which hold 0, so that no false edge is there."""
    weight = (~missing).astype(np.float32)
    for plane in planes:
        np.copyto(plane, _nearby_mean(plane, weight), where=missing)


def _nearby_mean(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean around each pixel, from ever further away where nothing near has weight."""
    total, support = box_mean(weighted, 2), box_mean(weight, 2)
    empty = support == 0
    mean = total / (support + empty)
    if empty.any() and not empty.all():
        coarse = _nearby_mean(total[::2, ::2].copy(), support[::2, ::2].copy())
        height, width = mean.shape
        np.copyto(mean, coarse.repeat(2, 0).repeat(2, 1)[:height, :width], where=empty)
    return mean


def box_mean(plane: np.ndarray, radius: int) -> np.ndarray:
    """The mean of a float32 plane over the square around each pixel, with its edges repeated."""
    mean = np.zeros_like(plane)
    _box_mean(plane, radius, np.empty(plane.shape[1] + 2 * radius, np.float32), mean)
    return mean


@kernel
def _box_mean(plane: np.ndarray, radius: int, line: np.ndarray, mean: np.ndarray) -> None:
    # No running sums: their rounding would depend on where a tile begins.
    height, width = plane.shape
    share = np.float32(1 / (2 * radius + 1) ** 2)
    inner = line[radius:]
    for row in range(height):
        line[:] = 0
        for near in range(row - radius, row + radius + 1):
            source = plane[min(max(near, 0), height - 1)]
            for column in range(width):
                inner[column] += source[column]
        line[:radius] = inner[0]
        inner[width:] = inner[width - 1]
        target = mean[row]
        for offset in range(2 * radius + 1):
            shifted = line[offset:]
            for column in range(width):
                target[column] += share * shifted[column]
