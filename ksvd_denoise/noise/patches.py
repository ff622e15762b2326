"""A quick look at a layer through a few hundred blocks of 8x8 pixels."""

from collections.abc import Sequence

import numpy as np

from ..image.cutout import Window
from .estimate.spectra import SIDE


def spread_blocks(windows: Sequence[Window], count: int) -> np.ndarray:
    """Up to about `count` blocks that hold data throughout, as float64 (blocks, channels, 8, 8)."""
    area = sum(window.pixels.shape[0] * window.pixels.shape[1] for window in windows)
    stride = max(1, round(np.sqrt(area / SIDE**2 / count)))
    return np.concatenate([_whole_blocks(window, stride) for window in windows])


def _whole_blocks(window: Window, stride: int) -> np.ndarray:
    blocks = _cut(window.pixels, stride).astype(np.float64, order="C")
    blocks = blocks.reshape(-1, *blocks.shape[2:])
    whole = np.isfinite(blocks).all(axis=(1, 2, 3))
    if window.valid is not None:
        whole &= _cut(window.valid[..., None], stride).all(axis=(2, 3, 4)).ravel()
    return blocks if whole.all() else blocks[whole]


def _cut(pixels: np.ndarray, stride: int) -> np.ndarray:
    rows, columns = pixels.shape[0] // SIDE, pixels.shape[1] // SIDE
    grid = pixels[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE, pixels.shape[2])
    return grid[::stride, :, ::stride].transpose(0, 2, 4, 1, 3)
