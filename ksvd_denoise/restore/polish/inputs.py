"""What the network is shown. It is in units of each place's sigma and has no brightness, so any scale will do."""

import numpy as np

from ...compute.buffers import round_up
from ...compute.filters import box_mean
from ...compute.jit import kernel
from ...compute.workers import Workers
from ...image.region import Region
from ..levels import GRID_STEP, grid_of
from .layers import ONE

_RADIUS = 4
_MOST = np.float32(8 * ONE)
_ROWS = 64  # that are prepared at once


def sigmas_of(levels: np.ndarray, cell: int, region: Region) -> np.ndarray:
    """From maps (planes, rows, columns), each pixel's sigma in a region, with one row for every GRID_STEP."""
    grid = grid_of(levels[:, None], cell, region)
    shape = (len(grid), *(-(-extent // GRID_STEP) for extent in (region.height, region.width)))
    return np.broadcast_to(grid[:, : shape[1]], shape).repeat(GRID_STEP, 2)


def inputs_of(estimate: np.ndarray, noisy: np.ndarray, sigmas: np.ndarray, workers: Workers) -> np.ndarray:
    """int16 (planes, 2, rows, columns), in whole places: the estimate's detail, compressed, and what was removed."""
    n_planes, height, width = estimate.shape
    inputs = np.zeros((n_planes, 2, round_up(height, 2), round_up(width, 2)), np.int16)

    def prepare(top: int) -> None:
        first, rows = max(top - _RADIUS, 0), slice(top, top + _ROWS)
        for plane in range(n_planes):
            near = np.ascontiguousarray(estimate[plane, first : rows.stop + _RADIUS])
            own, removed = slice(top - first, top - first + _ROWS), noisy[plane, rows] - estimate[plane, rows]
            _encode(near[own] - box_mean(near, _RADIUS)[own], removed, sigmas[plane], top, inputs[plane])

    workers.map(prepare, range(0, height, _ROWS))
    return inputs


@kernel
def _encode(details: np.ndarray, removed: np.ndarray, sigmas: np.ndarray, top: int, out: np.ndarray) -> None:
    one = np.float32(ONE)
    for row in range(len(details)):
        levels, first, second = sigmas[(top + row) // GRID_STEP], out[0, top + row], out[1, top + row]
        for column in range(details.shape[1]):
            scale = np.float32(1) / levels[column] if levels[column] > 0 else np.float32(0)
            detail = details[row, column] * scale
            # Nearly an arcsinh over the range that matters, and far quicker.
            detail *= one / np.sqrt(np.float32(1) + abs(detail) * np.float32(0.7))
            first[column] = np.int32(np.rint(min(max(detail, -_MOST), _MOST)))
            second[column] = np.int32(np.rint(min(max(removed[row, column] * scale * one, -_MOST), _MOST)))
