"""Choose the patches that can tell about noise: not those in borders, flat graphics, holes or highlights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .spectra import SIDE, cut_patches

_TOLERATED = 0.15  # the spoiled share of a patch that still lets it count


class Piece(NamedTuple):
    """A cutout as float32 planes, with a map of its cells of 8x8 pixels."""

    planes: np.ndarray
    spoiled: np.ndarray  # for each cell, the share of samples that cannot show noise


def cell_shares(flags: np.ndarray) -> np.ndarray:
    """The share of each cell that is set in bool (planes, height, width)."""
    counts = _over_cells(np.add, flags.view(np.uint8))
    return counts.sum(axis=0, dtype=np.float32) / (len(flags) * SIDE**2)


def constant_cells(planes: np.ndarray) -> np.ndarray:
    """Which cells hold a single colour."""
    return (_over_cells(np.maximum, planes) == _over_cells(np.minimum, planes)).all(axis=0)


def _over_cells(operation: np.ufunc, planes: np.ndarray) -> np.ndarray:
    count, rows, columns = len(planes), planes.shape[1] // SIDE, planes.shape[2] // SIDE
    bands = planes[:, : rows * SIDE, : columns * SIDE].reshape(count, rows, SIDE, -1)
    lines = operation.reduce(bands, axis=2, dtype=planes.dtype)
    # numpy is slow to reduce a short last axis, so bring it to the front.
    cells = operation.reduce(lines.reshape(-1, SIDE).T.copy(), dtype=planes.dtype)
    return cells.reshape(count, rows, columns)


def usable_patches(pieces: Sequence[Piece], scale: int, count: int) -> np.ndarray:
    """About `count` little-spoiled patches, as (planes, 64, patches), of pieces halved `scale` times."""
    live_area = sum(np.count_nonzero(piece.spoiled < 1) for piece in pieces) * (SIDE >> scale) ** 2
    # An odd stride meets every phase of a JPEG's blocks.
    stride = max(int(np.sqrt(live_area / count)) | 1, 3 if scale < 2 else 2)
    patches = np.concatenate([cut_patches(piece.planes, stride) for piece in pieces], axis=2)
    if all(piece.spoiled.max() <= _TOLERATED for piece in pieces):
        return patches
    spoiled = np.concatenate([_spoiled_shares(piece, scale, stride) for piece in pieces])
    # Where nearly all are spoiled, as in a drawing or under a scattered mask, the best tenth must do.
    live = np.sort(spoiled[spoiled < 0.999])
    best_tenth = live[len(live) // 10] if len(live) else 1
    return patches.compress(spoiled <= max(_TOLERATED, best_tenth), axis=2)


def _spoiled_shares(piece: Piece, scale: int, stride: int) -> np.ndarray:
    """For each patch of the grid, the mean over the cells that it touches."""
    shares = piece.spoiled
    for size in piece.planes.shape[1:]:
        starts = np.arange(0, size - SIDE + 1, stride) << scale
        first = np.minimum(starts // SIDE, len(shares) - 1)
        last = np.minimum((starts + (SIDE << scale) - 1) // SIDE, len(shares) - 1)
        totals = shares.cumsum(axis=0, dtype=np.float64)
        shares = (totals[last] - totals[first] + shares[first]).T / (last - first + 1)
    return shares.ravel()
