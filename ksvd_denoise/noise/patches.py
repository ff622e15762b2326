"""A quick look at a layer through some of its small patches, or a few thousand of its samples."""

from collections.abc import Sequence

import numpy as np

from ..image.cutout import Cutout


def spread_patches(slices: Sequence[Cutout], count: int, side: int = 8) -> np.ndarray:
    """Up to about `count` patches that hold data throughout, as float64 (patches, channels, side, side)."""
    area = sum(each.pixels[..., 0].size if each.valid is None else np.count_nonzero(each.valid) for each in slices)
    stride = max(round(np.sqrt(area / count)), side // 2)
    return np.concatenate([_whole_patches(each, side, stride) for each in slices])


def _whole_patches(cutout: Cutout, side: int, stride: int) -> np.ndarray:
    if min(cutout.pixels.shape[:2]) < side:
        return np.empty((0, cutout.pixels.shape[2], side, side))

    def cut(array: np.ndarray) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(array, (side, side), (0, 1))[::stride, ::stride]

    patches = cut(cutout.pixels).astype(np.float64, order="C").reshape(-1, cutout.pixels.shape[2], side, side)
    whole = np.ones(len(patches), bool) if cutout.valid is None else cut(cutout.valid).all(axis=(2, 3)).ravel()
    if cutout.pixels.dtype.kind == "f" and not np.isfinite(patches).all():
        whole &= np.isfinite(patches).all(axis=(1, 2, 3))
    return patches if whole.all() else patches[whole]


def spread_values(slices: Sequence[Cutout], count: int = 2048) -> np.ndarray:
    """About `count` samples that hold data, from all over the slices: float64, sorted."""
    area = sum(each.pixels.size for each in slices)
    for stride in (int(np.sqrt(area / count)) | 1, 1):
        values = np.concatenate([_values(each, stride) for each in slices])
        if len(values) >= count // 16:
            break
    return np.sort(values)


def _values(cutout: Cutout, stride: int) -> np.ndarray:
    pixels = cutout.pixels[::stride, ::stride]
    if cutout.valid is not None:
        pixels = pixels[cutout.valid[::stride, ::stride]]
    return pixels[np.isfinite(pixels)].astype(np.float64)


def middle_and_spread(slices: Sequence[Cutout]) -> tuple[float, float]:
    """The median, and half the range without its outliers if anything else varies. The latter is never 0."""
    values = spread_values(slices)
    if not len(values):
        return 0.0, 1.0
    margin = len(values) // 50
    inner, whole = values[-1 - margin] / 2 - values[margin] / 2, values[-1] / 2 - values[0] / 2
    return float(values[len(values) // 2]), float(inner or whole or abs(values[0]) or 1)
