"""Cut 8x8 patches from planes and take their cosine spectra. Patches run along the last axis."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...compute.jit import kernel
from ..patches import SIDE

VERTICAL, HORIZONTAL = np.divmod(np.arange(SIDE**2), SIDE)  # the two indices of each coefficient
FREQUENCY = VERTICAL + HORIZONTAL

_COSINES = np.cos(np.pi / SIDE * np.outer(np.arange(SIDE), np.arange(SIDE) + 0.5))
_COSINES /= np.linalg.norm(_COSINES, axis=1, keepdims=True)
_DOWN = np.kron(_COSINES, np.eye(SIDE)).astype(np.float32)
_ACROSS = np.kron(np.eye(SIDE), _COSINES).astype(np.float32)


def band(lowest: int, highest: int) -> np.ndarray:
    """Which coefficients have a frequency in this range."""
    return (lowest <= FREQUENCY) & (highest >= FREQUENCY)


def averaging(*selections: np.ndarray) -> np.ndarray:
    """Weights for `mix` that take the mean of each selection of coefficients."""
    return np.array([selection / selection.sum() for selection in selections], np.float32)


def cut_patches(planes: np.ndarray, stride: int) -> np.ndarray:
    """The patches on a grid, row after row, as (planes, 64, patches)."""
    count, height, width = planes.shape
    plane, row, column = planes.strides
    shape = (count, SIDE, SIDE, (height - SIDE) // stride + 1, (width - SIDE) // stride + 1)
    grid = as_strided(planes, shape, (plane, row, column, row * stride, column * stride))
    return grid.reshape(count, SIDE**2, -1)


def spectra_of(patches: np.ndarray) -> np.ndarray:
    """The orthonormal DCT of (planes, 64, patches)."""
    return mix(_ACROSS, mix(_DOWN, patches))


def mix(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`weights @ rows` in float32, for a stack of matrices `rows`.

    Unlike BLAS it skips zero weights, and rounds alike on any number of threads.
    """
    mixed = np.zeros((len(rows), len(weights), rows.shape[2]), np.float32)
    _mix(weights, np.ascontiguousarray(rows, np.float32), mixed)
    return mixed


@kernel
def _mix(weights: np.ndarray, rows: np.ndarray, mixed: np.ndarray) -> None:
    for plane in range(len(rows)):
        for output in range(len(weights)):
            target = mixed[plane, output]
            for row in range(weights.shape[1]):
                weight, source = weights[output, row], rows[plane, row]
                if weight != 0:
                    for index in range(len(target)):
                        target[index] += weight * source[index]
