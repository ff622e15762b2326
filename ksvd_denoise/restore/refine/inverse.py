"""Invert a small positive-definite matrix by the sweep operator, eight pivots at a time.

Only the lower triangle is kept up to date, and nearly all the work is in matrix products.
"""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded
from ...compute.jit import step
from ...compute.registers import set_product, subtract_product, transpose_square
from ...compute.simd import STRIP

_ROW = 2 * STRIP  # a row of the pivot block, followed by the same row of its inverse factor


class Sweep(NamedTuple):
    """One thread's memory for inverting."""

    panel: np.ndarray  # (STRIP, size) the pivot rows
    whitened: np.ndarray  # (STRIP, size) the same, times the inverse Cholesky factor of the pivot block
    pivots: np.ndarray  # (STRIP * _ROW,) flat, so that every offset is a constant
    factor: np.ndarray  # (STRIP, STRIP)


def make_sweep(size: int) -> Sweep:
    return Sweep(padded(STRIP, size), padded(STRIP, size), padded(1, STRIP * _ROW)[0], padded(STRIP, STRIP))


@step
def _gather_panel(matrix: np.ndarray, first: int, size: int, panel: np.ndarray) -> None:
    for column in range(0, first + STRIP, STRIP):
        for row in range(STRIP):
            simd.store(panel, (row, column), simd.load_strip(matrix, (first + row, column)))
    for row in range(first + STRIP, size, STRIP):
        transpose_square(matrix, (row, first), panel, (0, row))


@step
def _unit(like: np.ndarray, lane: int) -> np.ndarray:
    offsets = simd.lane_numbers(like) - lane
    return simd.where(offsets * offsets < 1, 1, simd.filled(like, 0))


@step
def _factor_pivots(sweep: Sweep, first: int) -> None:
    """Eliminate on [pivot block | identity], which leaves the inverse Cholesky factor on the right."""
    pivots = sweep.pivots
    for row in range(STRIP):
        values = simd.load_strip(sweep.panel, (row, first))
        simd.store(pivots, row * _ROW, values)
        simd.store(pivots, row * _ROW + STRIP, _unit(values, row))
        # With the identity taken off the block, one product also sweeps the pivot rows and columns.
        simd.store(sweep.panel, (row, first), values - _unit(values, row))
    for pivot in range(STRIP):
        left, right = simd.load_strip(pivots, pivot * _ROW), simd.load_strip(pivots, pivot * _ROW + STRIP)
        reciprocal = np.float32(1) / pivots[pivot * _ROW + pivot]
        for row in range(STRIP):
            if row > pivot:
                ratio = pivots[pivot * _ROW + row] * reciprocal
                simd.store(pivots, row * _ROW, simd.load_strip(pivots, row * _ROW) - left * ratio)
                at = row * _ROW + STRIP
                simd.store(pivots, at, simd.load_strip(pivots, at) - right * ratio)
        simd.store(sweep.factor, (pivot, 0), right * np.sqrt(reciprocal))


@step
def negated_inverse(matrix: np.ndarray, size: int, sweep: Sweep) -> None:
    """Replace `matrix`, given by its lower triangle, with minus its whole inverse.

    `size` is a multiple of STRIP. For accuracy, no eigenvalue should be much above 1.
    """
    for first in range(0, size, STRIP):
        _gather_panel(matrix, first, size, sweep.panel)
        _factor_pivots(sweep, first)
        set_product(sweep.factor, sweep.panel, sweep.whitened, (0, STRIP, size, STRIP))
        for row in range(0, size, STRIP):
            subtract_product(sweep.whitened.T, sweep.whitened, matrix, (row, row + STRIP, row + STRIP, STRIP))
        for row in range(STRIP):
            values = simd.load_strip(matrix, (first + row, first))
            simd.store(matrix, (first + row, first), values - _unit(values, row) * 2)
    for row in range(STRIP, size, STRIP):
        for column in range(0, row, STRIP):
            transpose_square(matrix, (row, column), matrix, (column, row))
