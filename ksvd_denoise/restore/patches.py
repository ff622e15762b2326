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
def _is_usual(shape: Shape) -> bool:
    """For this shape, a step is called with constants, so that the compiler unrolls it."""
    return shape.side == STRIP and shape.depth == 1


@step
def _inside(strip: np.ndarray, count: int) -> np.ndarray:
    """With zeros after its first `count` pixels."""
    return simd.where(simd.lane_numbers(strip) < count, strip, simd.filled(strip, 0))


@step
def _cut_scaled(
    plane: np.ndarray, corner: tuple[int, int], shape: Shape, scaling: tuple[Real, Real], rows: np.ndarray, row: int
) -> float:
    """Set rows[row] to a patch less an offset, times a factor, with zeros after it. Returns its energy."""
    (top, left), (offset, factor), side = corner, scaling, shape.side
    squares = zero = simd.filled(simd.load_strip(plane, corner), 0)
    # A strip may spill past the patch's edge. In this order, a later store covers each spill.
    for slab in range(shape.depth):
        for column in range((side - 1) // STRIP * STRIP, -1, -STRIP):
            for line in range(side):
                strip = (simd.load_strip(plane, (top + slab * shape.pitch + line, left + column)) - offset) * factor
                simd.store(rows, (row, (slab * side + line) * side + column), strip)
                squares += _inside(strip * strip, side - column)
    simd.store(rows, (row, length_of(shape)), zero)
    return simd.total(squares)


@step
def _mean(plane: np.ndarray, corner: tuple[int, int], shape: Shape) -> float:
    sums = simd.filled(simd.load_strip(plane, corner), 0)
    for slab in range(shape.depth):
        for column in range(0, shape.side, STRIP):
            for line in range(shape.side):
                strip = simd.load_strip(plane, (corner[0] + slab * shape.pitch + line, corner[1] + column))
                sums += _inside(strip, shape.side - column)
    return simd.total(sums) / np.float32(length_of(shape))


@step
def cut(plane: np.ndarray, corner: tuple[int, int], shape: Shape, rows: np.ndarray, row: int) -> None:
    """Copy a patch into rows[row], leaving zeros after it."""
    unchanged = (np.float32(0), np.float32(1))
    if _is_usual(shape):
        _cut_scaled(plane, corner, Shape(STRIP, 1, 0), unchanged, rows, row)
    else:
        _cut_scaled(plane, corner, shape, unchanged, rows, row)


@step
def _cut_centred(
    plane: np.ndarray, corner: tuple[int, int], shape: Shape, factor: Real, rows: np.ndarray, row: int
) -> tuple[float, float]:
    mean = _mean(plane, corner, shape)  # from the plane: a vector that spans fresh stores would wait for them
    return mean, _cut_scaled(plane, corner, shape, (mean, factor), rows, row)


@step
def cut_centred(
    plane: np.ndarray, corner: tuple[int, int], shape: Shape, factor: Real, rows: np.ndarray, row: int
) -> tuple[float, float]:
    """As `cut`, less the patch's mean and times `factor`. Returns the mean, and the energy of the result."""
    if _is_usual(shape):
        return _cut_centred(plane, corner, Shape(STRIP, 1, 0), factor, rows, row)
    return _cut_centred(plane, corner, shape, factor, rows, row)


@step
def _paste(rows: np.ndarray, row: int, sums: np.ndarray, corner: tuple[int, int], shape: Shape) -> None:
    side = shape.side
    for slab in range(shape.depth):
        for column in range(0, side, STRIP):
            for line in range(side):
                strip = _inside(simd.load_strip(rows, (row, (slab * side + line) * side + column)), side - column)
                at = (corner[0] + slab * shape.pitch + line, corner[1] + column)
                simd.store(sums, at, simd.load_strip(sums, at) + strip)


@step
def paste(rows: np.ndarray, row: int, sums: np.ndarray, corner: tuple[int, int], shape: Shape) -> None:
    """Add the patch in rows[row] to the plane `sums`."""
    if _is_usual(shape):
        _paste(rows, row, sums, corner, Shape(STRIP, 1, 0))
    else:
        _paste(rows, row, sums, corner, shape)


@step
def scale_row(rows: np.ndarray, row: int, length: int, factor: Real) -> None:
    for start in range(0, length, simd.LANES):
        simd.store(rows, (row, start), simd.load(rows, (row, start)) * factor)
