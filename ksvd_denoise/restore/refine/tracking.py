"""Find the patches most like a reference patch in its own slice, and along its way through the slices around."""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded
from ...compute.jit import step
from ...compute.registers import square_distances
from ...compute.simd import STRIP
from ...presets import Round
from ..patches import Shape
from .matching import UNREACHABLE, first_key, keys_of, list_least, window_at
from .motion import CELL_BITS, Motion, first_other

_MOST_SQUARES = 64  # that a key can tell apart


class Trail(NamedTuple):
    """One thread's memory for matching across slices, in squares of STRIP x STRIP candidates."""

    extent: int  # of the search in the reference's own slice
    column_step: int
    reach: int
    favour: float
    squares: np.ndarray  # (squares, 2) their corners in the tall plane
    distances: np.ndarray  # (squares * STRIP, STRIP)
    keys: np.ndarray
    members: np.ndarray  # (size, 2) the result: the corners of the nearest patches


def make_trail(round_: Round) -> Trail:
    squares, members = np.zeros((_MOST_SQUARES, 2), np.int64), np.zeros((round_.size, 2), np.int64)
    distances, keys = padded(_MOST_SQUARES * STRIP, STRIP), padded(1, _MOST_SQUARES * STRIP**2, dtype=np.int32)[0]
    rules = round_.search_side, round_.column_step, round_.reach, float(round_.favour)
    return Trail(*rules, squares, distances, keys, members)


@step
def _compare(plane: np.ndarray, reference: tuple[int, int], shape: Shape, trail: Trail, square: int) -> None:
    first = (trail.squares[square, 0], trail.squares[square, 1])
    square_distances(plane, reference, first, shape, trail.column_step, trail.distances, (square * STRIP, 0))


@step
def _make_keys(trail: Trail, n_squares: int) -> tuple[int, int]:
    lowest = simd.filled(simd.load_strip(trail.keys, 0), UNREACHABLE)
    highest = simd.filled(lowest, 0)
    for row in range(n_squares * STRIP):
        keys = keys_of(simd.load_strip(trail.distances, (row, 0)), row >> 3, (row & 7) * STRIP)
        simd.store(trail.keys, row * STRIP, keys)
        lowest, highest = simd.minimum(lowest, keys), simd.maximum(highest, keys)
    return simd.smallest(lowest), simd.largest(highest)


@step
def find_across(
    plane: np.ndarray,
    last: tuple[int, int, int],
    corner: tuple[int, int, int],
    shape: Shape,
    motion: Motion,
    trail: Trail,
) -> None:
    """Fill trail.members for the reference at `corner`: its slice, row and column, which run up to `last`."""
    (front, top, left), inner, shifts = corner, (last[1], last[2]), motion.shifts
    reference, across = (front * shape.pitch + top, left), trail.extent // STRIP
    window = window_at((top, left), trail.extent, inner)
    for square in range(across * across):
        trail.squares[square, 0] = front * shape.pitch + window[0] + square // across * STRIP
        trail.squares[square, 1] = window[1] + square % across * STRIP
        _compare(plane, reference, shape, trail, square)
    down, right = top - window[0], left - window[1]
    own, own_row, own_column = down // STRIP * across + right // STRIP, down % STRIP, right % STRIP
    trail.distances[own * STRIP + own_row, own_column] = trail.distances[own * STRIP + own_row, own_column ^ 1]

    row = min((top + shape.side // 2) >> CELL_BITS, shifts.shape[2] - 1)
    column = min((left + shape.side // 2) >> CELL_BITS, shifts.shape[3] - 1)
    n_others, n_squares = min(2 * trail.reach + 1, last[0] + 1), across * across
    first, first_followed = first_other(front, n_others, last[0] + 1), first_other(front, shifts.shape[1], len(shifts))
    for other in range(first, first + n_others):
        if other != front:
            followed = max(other - first_followed, 0)
            middle = (top + shifts[front, followed, row, column, 0], left + shifts[front, followed, row, column, 1])
            window = window_at(middle, STRIP, inner)
            trail.squares[n_squares, 0], trail.squares[n_squares, 1] = other * shape.pitch + window[0], window[1]
            _compare(plane, reference, shape, trail, n_squares)
            down, right = middle[0] - window[0], middle[1] - window[1]
            if 0 <= down < STRIP and 0 <= right < STRIP:
                trail.distances[n_squares * STRIP + down, right] *= trail.favour
            n_squares += 1

    bounds = _make_keys(trail, n_squares)
    trail.keys[(own * STRIP + own_row) * STRIP + own_column] = first_key(own, own_row * STRIP + own_column)
    list_least(trail.keys, n_squares * STRIP * STRIP, bounds, (0, 0), trail.members)
    for member in range(len(trail.members)):
        square, place = trail.members[member, 0], trail.members[member, 1]
        trail.members[member, 0] = trail.squares[square, 0] + (place >> 3)
        trail.members[member, 1] = trail.squares[square, 1] + (place & 7)
