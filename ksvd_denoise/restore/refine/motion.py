"""Follow each place of each slice through the slices around it.

The patch that is followed is far larger than those of a group, so that noise cannot lead it astray.
"""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded, padded_copy
from ...compute.jit import kernel, step
from ...compute.registers import square_distances
from ...compute.simd import STRIP
from ...compute.workers import Workers
from ..patches import Shape
from ..state import State
from .matching import UNREACHABLE, keys_of, window_at

CELL_BITS = 3  # one place is followed for every 8x8 pixels
_SIDE, _COLUMN_STEP = 18, 3  # of the patch
_FARTHEST = 48  # pixels
_FIRST_SEARCH = 16  # pixels across, in the next slice
_DOUBLING_OFFSET = 15  # pixels from the expected place at which a distance counts double
_BEYOND = 2  # slices beyond the wanted ones that groups start from
LEAST_EXTENT = _SIDE + _FIRST_SEARCH - 1  # of a slice


class Motion(NamedTuple):
    # int8 (slices, others, rows, columns, 2): down and across to each of the slices from `first_other` on
    shifts: np.ndarray
    most_rows: int  # that anything moves
    span: tuple[int, int]  # the slices that groups start from: the others only supply members


@step
def first_other(front: int, n_others: int, n_slices: int) -> int:
    """The first of the slices around `front`. Near an end of the sequence, more lie on the other side."""
    return max(min(front - n_others // 2, n_slices - n_others), 0)


def standing_still(state: State, wanted: range, reach: int) -> Motion:
    depth = state.region.depth
    span = max(wanted.start - _BEYOND, 0), min(wanted.stop + _BEYOND, depth)
    return Motion(np.zeros((depth, min(2 * reach + 1, depth), 1, 1, 2), np.int8), 0, span)


def follow(state: State, wanted: range, reach: int, workers: Workers) -> Motion:
    """On the guide's first plane, through `reach` slices to either side."""
    region, offsets = state.region, np.arange(-2 * _FARTHEST - 16, 2 * _FARTHEST + 16)
    still = standing_still(state, wanted, reach)
    cells = ((extent - 1 >> CELL_BITS) + 1 for extent in (region.height, region.width))
    shifts = np.zeros((*still.shifts.shape[:2], *cells, 2), np.int8)
    penalties = padded_copy(1 + np.hypot(offsets[:, None], offsets) / _DOUBLING_OFFSET)

    def follow_from(front: int) -> None:
        search = _Search(state.guide[0], state.pitch, last, penalties, len(offsets) // 2, padded(STRIP, STRIP))
        _follow_from(search, front, shifts)

    last = (region.height - _SIDE, region.width - _SIDE)
    workers.map(follow_from, range(*still.span))
    return Motion(shifts, int(np.abs(shifts[..., 0]).max()), still.span)


class _Search(NamedTuple):
    plane: np.ndarray
    pitch: int
    last: tuple[int, int]
    penalties: np.ndarray  # by offset from the expected place,
    middle: int  # which is at this row and column
    distances: np.ndarray


@step
def _nearest_in(
    search: _Search, reference: tuple[int, int], other: int, square: tuple[int, int], expected: tuple[int, int]
) -> tuple[int, int, int]:
    """The least key in a square of the slice `other`, and its row and column."""
    first = (other * search.pitch + square[0], square[1])
    square_distances(search.plane, reference, first, Shape(_SIDE, 1, 0), _COLUMN_STEP, search.distances, (0, 0))
    top, left = search.middle + square[0] - expected[0], search.middle + square[1] - expected[1]
    least = simd.filled(keys_of(simd.load_strip(search.distances, (0, 0)), 0, 0), UNREACHABLE)
    for row in range(STRIP):
        # The small term lets the expected place win among equal patches.
        distances = simd.load_strip(search.distances, (row, 0)) + 1e-12
        keys = keys_of(distances * simd.load_strip(search.penalties, (top + row, left)), 0, row * STRIP)
        least = simd.minimum(least, keys)
    key = simd.smallest(least)
    return key, square[0] + (key >> 3 & 7), square[1] + (key & 7)


@step
def _bounded(shift: int) -> int:
    return min(max(shift, -_FARTHEST), _FARTHEST)


@kernel
def _follow_from(search: _Search, front: int, all_shifts: np.ndarray) -> None:
    shifts, last = all_shifts[front], search.last
    first = first_other(front, len(shifts), len(all_shifts))
    for row in range(shifts.shape[1]):
        for column in range(shifts.shape[2]):
            top = min(max((row << CELL_BITS) + (STRIP - _SIDE) // 2, 0), last[0])
            left = min(max((column << CELL_BITS) + (STRIP - _SIDE) // 2, 0), last[1])
            reference = (front * search.pitch + top, left)
            for direction, count in ((-1, front - first), (1, first + len(shifts) - 1 - front)):
                down = across = 0
                for steps in range(1, count + 1):
                    other = front + direction * steps
                    if steps == 1:
                        best = _first_step(search, reference, top, other, shifts[other - first], (row, column))
                    else:  # at the pace so far
                        down, across = (
                            _bounded(round(down * steps / (steps - 1))),
                            _bounded(round(across * steps / (steps - 1))),
                        )
                        expected = (top + down, left + across)
                        best = _nearest_in(search, reference, other, window_at(expected, STRIP, last), expected)
                    down, across = _bounded(best[1] - top), _bounded(best[2] - left)
                    shifts[other - first, row, column, 0], shifts[other - first, row, column, 1] = down, across


@step
def _first_step(
    search: _Search, reference: tuple[int, int], top: int, other: int, shifts: np.ndarray, cell: tuple[int, int]
) -> tuple[int, int, int]:
    """Search around the place itself and, for faster motion, around where the cells before it went."""
    here, best = (top, reference[1]), (UNREACHABLE + 0, top, reference[1])
    window = window_at(here, _FIRST_SEARCH, search.last)
    for number in range(6):
        square = (window[0] + (number >> 1) * STRIP, window[1] + (number & 1) * STRIP)
        if number >= 4:
            row, column = max(cell[0] - (number & 1), 0), max(cell[1] - 1 + (number & 1), 0)
            down, across = shifts[row, column, 0], shifts[row, column, 1]
            if max(abs(down), abs(across)) < _FIRST_SEARCH // 2 - 2:
                continue
            square = window_at((here[0] + down, here[1] + across), STRIP, search.last)
        found = _nearest_in(search, reference, other, square, here)
        if found[0] < best[0]:
            best = found
    return best
