"""Matrix products that, unlike BLAS, start no threads and round alike however many there are."""

import numpy as np

from ...compute.buffers import padded, padded_copy
from ...sparse.atoms import multiply


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32. `right` is a matrix, or a stack of as many as `left`."""
    if right.ndim > 2:
        return np.stack(list(map(product, left, right)))
    rows, (depth, columns) = left.reshape(-1, len(right)), right.shape
    operand, out = (padded(len(rows), width, zeroed=False) for width in (depth, columns))
    operand[: len(rows), :depth], operand[len(rows) :] = rows, 0
    multiply(operand, padded_copy(right), out, len(rows), columns, depth)
    return out[: len(rows), :columns].reshape(*left.shape[:-1], columns)


def cosines(side: int) -> np.ndarray:
    """The orthonormal DCT, a frequency to a row."""
    waves = np.cos(np.pi / side * np.outer(np.arange(side), np.arange(side) + 0.5))
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.float32)
