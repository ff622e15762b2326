"""Noise levels from place to place, as the kernels look them up."""

import numpy as np

from ..compute.jit import step
from ..image.region import Region

CELL = 32  # pixels for each value of a map, at full size
_SHIFT = 2  # a grid has a value for every 4x4 pixels


def grid_of(levels: np.ndarray, cell: int, region: Region) -> np.ndarray:
    """For a region of the planes that maps (..., rows, columns) cover, `cell` pixels to a value.

    Their roots are interpolated: that leans toward the quieter cell as a logarithm does, and allows a level of 0.
    """
    if levels.shape[-2:] == (1, 1):
        return np.ascontiguousarray(levels, np.float32)
    grid = np.sqrt(levels, dtype=np.float32)
    for axis, span in ((-2, region.rows), (-1, region.columns)):
        middles = np.arange(span.start, span.stop, 1 << _SHIFT) + (1 << _SHIFT) / 2
        places = (middles / cell - 0.5).clip(0, grid.shape[axis] - 1)
        before, share = places.astype(int), (places % 1).astype(np.float32).reshape(-1, *[1] * (-1 - axis))
        grid = grid.take(before, axis) * (1 - share) + grid.take(before + 1, axis, mode="clip") * share
    return grid * grid


@step
def level_at(grid: np.ndarray, top: int, left: int, side: int) -> float:
    """At the middle of a patch. A grid of one value serves all over."""
    row, column = (top + side // 2) >> _SHIFT, (left + side // 2) >> _SHIFT
    return grid[np.uint64(min(row, grid.shape[0] - 1)), np.uint64(min(column, grid.shape[1] - 1))]
