"""Local means."""

import numpy as np

from .jit import kernel


def box_mean(planes: np.ndarray, radius: int) -> np.ndarray:
    """The mean of float32 (..., rows, columns) over the square around each pixel, with the edges repeated."""
    mean = np.zeros_like(planes)
    for index in np.ndindex(planes.shape[:-2]):
        _box_mean(planes[index], radius, np.empty(planes.shape[-1] + 2 * radius, np.float32), mean[index])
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


def local_mean(planes: np.ndarray, radius: int, missing: np.ndarray | None, otherwise: float = 0) -> np.ndarray:
    """As `box_mean`, over the pixels that hold data."""
    if missing is None:
        return box_mean(planes, radius)
    present = (~missing).astype(np.float32)
    return (box_mean(planes * present, radius) + np.float32(1e-6 * otherwise)) / (box_mean(present, radius) + 1e-6)
