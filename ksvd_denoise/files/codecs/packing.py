"""Pixels as indices into a palette, and in fewer than eight bits."""

from typing import NamedTuple

import numpy as np

from ...image.runs import row_runs
from ..picture import Picture

PALETTE_LOSS = "the palette (the result has more than 256 colours)"


class Indexed(NamedTuple):
    indices: np.ndarray
    """uint8, (..., height, width, 1)"""
    palette: np.ndarray
    """uint8, (n, channels)"""

    @property
    def bits(self) -> int:
        return next(bits for bits in (1, 2, 4, 8) if len(self.palette) <= 2**bits)


def index(pixels: np.ndarray, preferred: np.ndarray | None = None) -> Indexed | None:
    """8-bit pixels exactly as indices, into `preferred` if it has them all. None beyond 256 colours."""
    used = np.empty(0, np.uint32)
    for run in row_runs(pixels.shape):
        used = np.union1d(used, _keys(pixels[run]))
        if len(used) > 256:
            return None
    if preferred is not None and np.isin(used, _keys(preferred)).all():
        palette = preferred
    else:
        palette = used.view(np.uint8).reshape(-1, 4)[:, : pixels.shape[-1]]
    keys, first = np.unique(_keys(palette), return_index=True)
    indices = np.empty((*pixels.shape[:-1], 1), np.uint8)
    for run in row_runs(pixels.shape):
        indices[run][..., 0] = first[np.searchsorted(keys, _keys(pixels[run]))]
    return Indexed(indices, palette)


def index_again(picture: Picture) -> Indexed | None:
    """The indices of a picture that came with a palette, if it still fits one."""
    return None if picture.palette is None else index(picture.pixels, picture.palette)


def _keys(colours: np.ndarray) -> np.ndarray:
    padded = np.zeros((*colours.shape[:-1], 4), np.uint8)
    padded[..., : colours.shape[-1]] = colours
    return padded.view(np.uint32)[..., 0]


def spread(levels: np.ndarray, bits: int) -> np.ndarray:
    """Grey of 1, 2 or 4 bits over 0 to 255."""
    return levels.astype(np.uint8, copy=False) * np.uint8(spread_step(bits))


def spread_step(bits: int) -> int:
    return 255 // (2**bits - 1)


def nearest_levels(grey: np.ndarray, bits: int) -> np.ndarray:
    """The inverse of `spread`."""
    return np.rint(np.arange(256) * (2**bits - 1) / 255).astype(np.uint8)[grey]


def pack_rows(values: np.ndarray, bits: int) -> np.ndarray:
    """(height, n) small values as bytes, the first in the highest bits, each row filled up with zeros."""
    per_byte = 8 // bits
    packed = np.zeros((len(values), -(-values.shape[1] // per_byte)), np.uint8)
    for place in range(per_byte):
        column = values[:, place::per_byte]
        packed[:, : column.shape[1]] |= column << (8 - bits * (place + 1))
    return packed
