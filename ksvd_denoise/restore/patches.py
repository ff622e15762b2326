"""Move patches between padded planes and the rows of a padded matrix.

The slices of a sequence lie one below the other in a tall plane, so a row and a column locate any voxel.
"""

from typing import NamedTuple

import numpy as np

from ..compute import simd
from ..compute.buffers import padded, round_up
from ..compute.jit import Real, step
from ..compute.simd import STRIP


class Shape(NamedTuple):
    """Of a patch: a square, in each of `depth` slices that begin `pitch` rows apart."""

    side: int
    depth: int = 1
    pitch: int = 0


def pitch_of(height: int) -> int:
    """Whole rows of a grid of levels, and an odd number of them, so that slices fall in different cache sets."""
    return round_up(height, 4) | 4


def tall_copy(planes: np.ndarray) -> np.ndarray:
    """From (n_planes, depth, rows, columns), padded planes with one slice below the other."""
    count, depth, height, width = planes.shape
    tall = padded(count, depth * pitch_of(height), width)
    slices_in(tall, planes.shape[1:])[:] = planes
    return tall


def slices_in(tall: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The view of tall planes that `tall_copy` fills."""
    (depth, height, width), pitch = shape, pitch_of(shape[1])
    return tall[:, : depth * pitch].reshape(len(tall), depth, pitch, -1)[..., :height, :width]


@step
def length_of(shape: Shape) -> int:
    return shape.depth * shape.side * shape.side


@step
def cut(plane: np.ndarray, top: int, left: int, shape: Shape, rows: np.ndarray, row: int) -> None:
    """Copy a patch into rows[row], leaving zeros after it."""
    side = shape.side
    # A strip may spill past the patch's edge. In this order, a later store covers each spill.
    for slab in range(shape.depth):
        for column in range((side - 1) // STRIP * STRIP, -1, -STRIP):
            for line in range(side):
                strip = simd.load_strip(plane, (top + slab * shape.pitch + line, left + column))
                simd.store(rows, (row, (slab * side + line) * side + column), strip)
    simd.store(rows, (row, length_of(shape)), simd.filled(simd.load_strip(plane, (top, left)), 0))


@step
def paste(rows: np.ndarray, row: int, sums: np.ndarray, top: int, left: int, shape: Shape) -> None:
    """Add the patch in rows[row] to the plane `sums`."""
    side = shape.side
    for slab in range(shape.depth):
        for column in range(0, side, STRIP):
            inside = simd.lane_numbers(simd.load_strip(rows, (row, 0))) < side - column
            for line in range(side):
                strip = simd.load_strip(rows, (row, (slab * side + line) * side + column))
                strip = simd.where(inside, strip, simd.filled(strip, 0))
                at = (top + slab * shape.pitch + line, left + column)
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
def cut_centred(
    plane: np.ndarray, top: int, left: int, shape: Shape, rows: np.ndarray, row: int
) -> tuple[float, float]:
    """As `cut`, less the patch's mean. Returns the mean, and the energy that is left."""
    if shape.side == STRIP and shape.depth == 1:  # the same steps, which the compiler unrolls for the usual size
        cut(plane, top, left, Shape(STRIP, 1, 0), rows, row)
        return _remove_mean(rows, row, STRIP * STRIP)
    cut(plane, top, left, shape, rows, row)
    return _remove_mean(rows, row, length_of(shape))


@step
def scale_row(rows: np.ndarray, row: int, length: int, factor: Real) -> None:
    for start in range(0, length, simd.LANES):
        simd.store(rows, (row, start), simd.load(rows, (row, start)) * factor)
