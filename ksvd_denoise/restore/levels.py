"""Noise levels from place to place, as the kernels look them up."""

import numpy as np

from ..compute.jit import step
from ..image.region import Region
from .patches import Shape, pitch_of

CELL = 32  # pixels for each value of a map, at full size
_SHIFT = 2
GRID_STEP = 1 << _SHIFT  # pixels for each value of a grid


def grid_of(levels: np.ndarray, cell: int, region: Region) -> np.ndarray:
    """For tall planes of a region, from maps (planes, depth, rows, columns) with `cell` pixels to a value.

    Their roots are interpolated: that leans toward the quieter cell as a logarithm does, and allows a level of 0.
    """
    if (levels == levels[:, :1, :1, :1]).all():
        return np.ascontiguousarray(levels[:, 0, :1, :1], np.float32)
    grid = np.sqrt(levels, dtype=np.float32)
    for axis, start, extent in ((-2, region.top, pitch_of(region.height)), (-1, region.left, region.width)):
        middles = np.arange(start, start + extent, GRID_STEP) + GRID_STEP / 2
        places = (middles / cell - 0.5).clip(0, grid.shape[axis] - 1)
        before, share = places.astype(int), (places % 1).astype(np.float32).reshape(-1, *[1] * (-1 - axis))
        grid = grid.take(before, axis) * (1 - share) + grid.take(before + 1, axis, mode="clip") * share
    return (grid * grid).reshape(len(grid), -1, grid.shape[-1])


@step
def level_at(grid: np.ndarray, top: int, left: int, shape: Shape) -> float:
    """At the middle of a patch. A grid of one value serves all over."""
    row, column = (top + shape.depth // 2 * shape.pitch + shape.side // 2) >> _SHIFT, (left + shape.side // 2) >> _SHIFT
    return grid[np.uint64(min(row, grid.shape[0] - 1)), np.uint64(min(column, grid.shape[1] - 1))]
