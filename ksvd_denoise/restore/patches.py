"""Move square patches between padded planes and the rows of a padded matrix."""

import numpy as np

from ..compute import simd
from ..compute.jit import step
from ..compute.simd import STRIP


@step
def cut(plane: np.ndarray, top: int, left: int, side: int, rows: np.ndarray, row: int) -> None:
    """Copy a patch into rows[row], leaving zeros after it."""
    # A strip may spill past the patch's edge. In this order, a later store covers each spill.
    for column in range((side - 1) // STRIP * STRIP, -1, -STRIP):
        for line in range(side):
            simd.store(rows, (row, line * side + column), simd.load_strip(plane, (top + line, left + column)))
    simd.store(rows, (row, side * side), simd.filled(simd.load_strip(plane, (top, left)), 0))


@step
def paste(rows: np.ndarray, row: int, sums: np.ndarray, top: int, left: int, side: int) -> None:
    """Add the patch in rows[row] to the plane `sums`."""
    for column in range(0, side, STRIP):
        inside = simd.lane_numbers(simd.load_strip(rows, (row, 0))) < side - column
        for line in range(side):
            strip = simd.load_strip(rows, (row, line * side + column))
            strip = simd.where(inside, strip, simd.filled(strip, 0))
            at = (top + line, left + column)
            simd.store(sums, at, simd.load_strip(sums, at) + strip)


@step
def _remove_mean(rows: np.ndarray, row: int, length: int) -> tuple[float, float]:
    sums = squares = simd.filled(simd.load(rows, (row, 0)), 0)
    for start in range(0, length, simd.LANES):
        sums += simd.load(rows, (row, start))
    mean = simd.total(sums) / np.float32(length)
    whole = length // simd.LANES * simd.LANES
    for start in range(0, whole, simd.LANES):
        values = simd.load(rows, (row, start)) - mean
        simd.store(rows, (row, start), values)
        squares += values * values
    if whole < length:
        values = simd.load(rows, (row, whole))
        values = simd.where(simd.lane_numbers(values) < length - whole, values - mean, values)
        simd.store(rows, (row, whole), values)
        squares += values * values
    return mean, simd.total(squares)


@step
def cut_centred(plane: np.ndarray, top: int, left: int, side: int, rows: np.ndarray, row: int) -> tuple[float, float]:
    """As `cut`, less the patch's mean. Returns the mean, and the energy that is left."""
    if side == STRIP:  # the same steps, which the compiler unrolls into registers for the usual size
        cut(plane, top, left, STRIP, rows, row)
        return _remove_mean(rows, row, STRIP * STRIP)
    cut(plane, top, left, side, rows, row)
    return _remove_mean(rows, row, side * side)
