"""Local means and sums."""

import numpy as np

from .jit import kernel


def box_mean(planes: np.ndarray, radius: int) -> np.ndarray:
    """The mean of floats (..., rows, columns) over the square around each pixel, with the edges repeated."""
    mean = np.zeros_like(planes)
    for index in np.ndindex(planes.shape[:-2]):
        _box_mean(planes[index], radius, np.empty(planes.shape[-1] + 2 * radius, planes.dtype), mean[index])
    return mean


@kernel
def _box_mean(plane: np.ndarray, radius: int, line: np.ndarray, mean: np.ndarray) -> None:
    # No running sums: their rounding would depend on where a tile begins.
    height, width = plane.shape
    share = plane.dtype.type(1 / (2 * radius + 1) ** 2)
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


def local_mean(planes: np.ndarray, radius: int, missing: np.ndarray | None, otherwise: float = 0) -> np.ndarray:
    """As `box_mean`, over the pixels that hold data."""
    if missing is None:
        return box_mean(planes, radius)
    present = (~missing).astype(np.float32)
    return (box_mean(planes * present, radius) + np.float32(1e-6 * otherwise)) / (box_mean(present, radius) + 1e-6)


def block_sums(values: np.ndarray, sides: tuple[int, int]) -> np.ndarray:
    """Of (..., rows, columns), in float32, over blocks that may be cut short at the bottom and on the right."""
    *leading, height, width = values.shape
    whole = height // sides[0] * sides[0]
    bands = [values[..., :whole, :].reshape(*leading, -1, sides[0], width), values[..., None, whole:, :]]
    lines = np.concatenate([band.sum(axis=-2, dtype=np.float32) for band in bands if band.size], axis=-2)
    return np.add.reduceat(lines, np.arange(0, width, sides[1]), axis=-1)
