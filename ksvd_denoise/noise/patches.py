"""A quick look at a layer through a few hundred patches of 8x8 pixels, or a few thousand samples."""

from collections.abc import Sequence

import numpy as np

from ..image.cutout import Cutout

SIDE = 8


def spread_patches(cutouts: Sequence[Cutout], count: int) -> np.ndarray:
    """Up to about `count` patches that hold data throughout, as float64 (patches, channels, 8, 8)."""
    area = sum(cutout.pixels.shape[0] * cutout.pixels.shape[1] for cutout in cutouts)
    stride = max(1, round(np.sqrt(area / SIDE**2 / count)))
    return np.concatenate([_whole_patches(cutout, stride) for cutout in cutouts])


def _whole_patches(cutout: Cutout, stride: int) -> np.ndarray:
    patches = _cut(cutout.pixels, stride).astype(np.float64, order="C")
    patches = patches.reshape(-1, *patches.shape[2:])
    whole = np.isfinite(patches).all(axis=(1, 2, 3))
    if cutout.valid is not None:
        whole &= _cut(cutout.valid[..., None], stride).all(axis=(2, 3, 4)).ravel()
    return patches if whole.all() else patches[whole]


def _cut(pixels: np.ndarray, stride: int) -> np.ndarray:
    rows, columns = pixels.shape[0] // SIDE, pixels.shape[1] // SIDE
    grid = pixels[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE, pixels.shape[2])
    return grid[::stride, :, ::stride].transpose(0, 2, 4, 1, 3)


def spread_values(cutouts: Sequence[Cutout], count: int = 2048) -> np.ndarray:
    """About `count` samples that hold data, from all over the cutouts: float64, sorted."""
    area = sum(cutout.pixels.size for cutout in cutouts)
    for stride in (int(np.sqrt(area / count)) | 1, 1):
        values = np.concatenate([_values(cutout, stride) for cutout in cutouts])
        if len(values) >= count // 16:
            break
    return np.sort(values)


def _values(cutout: Cutout, stride: int) -> np.ndarray:
    pixels = cutout.pixels[::stride, ::stride]
    if cutout.valid is not None:
        pixels = pixels[cutout.valid[::stride, ::stride]]
    return pixels[np.isfinite(pixels)].astype(np.float64)
