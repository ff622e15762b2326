"""Matrix products that, unlike BLAS, start no threads and round alike however many there are."""

import numpy as np

from ...compute.buffers import padded
from ...compute.jit import kernel, step
from ...compute.registers import BLOCK_ROWS, set_product


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32. `right` is a matrix, or a stack of as many as `left`."""
    depth, columns = right.shape[-2:]
    rights = np.ascontiguousarray(right, np.float32).reshape(-1, depth, columns)
    out = np.empty((len(rights), left.size // (len(rights) * depth), columns), np.float32)
    lefts = np.ascontiguousarray(left, np.float32).reshape(*out.shape[:2], depth)
    _multiply(lefts, rights, out, (padded(BLOCK_ROWS, depth), padded(depth, columns), padded(BLOCK_ROWS, columns)))
    return out.reshape(*left.shape[:-1], columns)


@step
def _copy(source: np.ndarray, first: int, target: np.ndarray, top: int, extent: tuple[int, int]) -> None:
    for row in range(extent[0]):
        line, copy = source[first + row], target[top + row]
        for column in range(extent[1]):
            copy[column] = line[column]


@kernel
def _multiply(lefts: np.ndarray, rights: np.ndarray, outs: np.ndarray, work: tuple[np.ndarray, ...]) -> None:
    """Through padded copies in `work`, a few rows at a time."""
    n_rows, depth, columns = outs.shape[1], rights.shape[1], rights.shape[2]
    for number in range(len(outs)):
        _copy(rights[number], 0, work[1], 0, (depth, columns))
        for top in range(0, n_rows, BLOCK_ROWS):
            count = min(BLOCK_ROWS, n_rows - top)
            _copy(lefts[number], top, work[0], 0, (count, depth))
            set_product(work[0], work[1], work[2], (0, count, columns, depth))
            _copy(work[2], 0, outs[number], top, (count, columns))


def cosines(side: int) -> np.ndarray:
    """The orthonormal DCT, a frequency to a row."""
    waves = np.cos(np.pi / side * np.outer(np.arange(side), np.arange(side) + 0.5))
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.float32)
