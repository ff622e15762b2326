"""Find the patches most like a reference patch, within a square around it.

The candidates are dealt out in turn to several times as many lots as the group has members, and only the nearest of
each lot is ranked. That is far less work, and makes groups that are as good.
"""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import aligned, padded, padded_copy, round_up
from ...compute.jit import step
from ...compute.registers import CANDIDATE_ROWS, patch_distances
from ...presets import Round
from ..patches import Shape

# A key is a distance's bits with the candidate's row and column in the lowest ones, so no two keys are equal.
_COLUMN_BITS = 6
_POSITION = 1 << 2 * _COLUMN_BITS
UNREACHABLE = np.iinfo(np.int32).max
_LOTS_A_MEMBER = 6  # at least
# Blanks after each row. With a power of two of lots, the candidates along an edge then fall into different ones.
_SKEW = 3
_WORD = 64  # keys whose comparisons fill one integer


class Search(NamedTuple):
    """One thread's memory for matching."""

    extent: int  # of the square: a multiple of 8, up to 64
    column_step: int
    distances: np.ndarray  # (extent, extent)
    penalties: np.ndarray  # (2 extent, 2 extent) by offset from the centre
    keys: np.ndarray  # of the candidates, row by row
    least: np.ndarray  # (lots,)
    members: np.ndarray  # (size, 2) the result: the corners of the nearest patches


def make_search(round_: Round) -> Search:
    extent, n_lots = round_.search_side, max(1 << (_LOTS_A_MEMBER * round_.size).bit_length(), _WORD)
    offsets = np.arange(-extent, extent, dtype=np.float32)
    penalties = padded_copy(1 + np.sqrt(offsets[:, None] ** 2 + offsets**2) / round_.doubling)
    keys = aligned(round_up(extent * (extent + _SKEW) + simd.LANES, n_lots), np.int32)
    keys.fill(UNREACHABLE)
    least, members = aligned(n_lots, np.int32), np.zeros((round_.size, 2), np.int64)
    return Search(extent, round_.column_step, padded(extent, extent), penalties, keys, least, members)


@step
def keys_of(distances: np.ndarray, row: int, column: int) -> np.ndarray:
    """For a strip of distances, the first of which is at this place. Each of the two must be below 64."""
    bits = simd.magnitude_bits(distances)
    return (bits & -_POSITION) + simd.lane_numbers(bits) + ((row << _COLUMN_BITS) + column)


@step
def first_key(row: int, column: int) -> int:
    """The reference is always in its own group, even among equal patches: that covers every pixel."""
    return (row << _COLUMN_BITS) + column - _POSITION


@step
def _make_keys(search: Search, row_offset: int, column_offset: int) -> None:
    """Turn distances into keys, for a reference at this offset in the square."""
    extent, blank = search.extent, simd.filled(simd.load(search.keys, 0), UNREACHABLE)
    search.distances[row_offset, column_offset] = search.distances[row_offset, column_offset ^ 1]
    for column in range((extent - 1) // simd.LANES * simd.LANES, -1, -simd.LANES):  # a later store covers each spill
        inside = simd.lane_numbers(blank) < extent - column
        for row in range(extent):
            penalty = simd.load(search.penalties, (extent + row - row_offset, extent + column - column_offset))
            keys = keys_of(simd.load(search.distances, (row, column)) * penalty, row, column)
            simd.store(search.keys, row * (extent + _SKEW) + column, simd.where(inside, keys, blank))


@step
def _least_of_each_lot(search: Search) -> tuple[int, int]:
    """Returns bounds on them."""
    lowest, n_lots = simd.filled(simd.load_wide(search.keys, 0), UNREACHABLE), len(search.least)
    highest = simd.filled(lowest, 0)
    for start in range(0, n_lots, simd.WIDE * simd.LANES):
        least = simd.load_wide(search.keys, start)
        for turn in range(start + n_lots, len(search.keys), n_lots):
            least = simd.minimum(least, simd.load_wide(search.keys, turn))
        simd.store(search.least, start, least)
        lowest, highest = simd.minimum(lowest, least), simd.maximum(highest, least)
    return simd.smallest(lowest), simd.largest(highest)


@step
def _count_below(keys: np.ndarray, n_keys: int, threshold: int) -> int:
    counts = simd.filled(simd.load_wide(keys, 0), 0)
    for start in range(0, n_keys, simd.WIDE * simd.LANES):
        counts = simd.where(simd.load_wide(keys, start) < threshold, counts + 1, counts)
    return simd.total(counts)


@step
def _threshold(keys: np.ndarray, n_keys: int, size: int, lowest: int, highest: int) -> int:
    """A value with exactly `size` keys below it, by bisection."""
    low, high = lowest - 1, highest + 1
    middle = low + (high - low) // 4  # a group is a small part of the keys
    while True:
        count = _count_below(keys, n_keys, middle)
        if count == size:
            return middle
        low, high = (middle + 1, high) if count < size else (low, middle - 1)
        middle = (low + high) // 2


@step
def list_least(
    keys: np.ndarray, n_keys: int, bounds: tuple[int, int], origin: tuple[int, int], members: np.ndarray
) -> None:
    """Fill `members` with the places of the least keys, counted from `origin`."""
    threshold, found = _threshold(keys, n_keys, len(members), bounds[0], bounds[1]), 0
    for start in range(0, n_keys, _WORD):
        below = 0
        for lane in range(0, _WORD, simd.LANES):
            below |= simd.mask_bits(simd.load(keys, start + lane) < threshold) << lane
        while below:
            position = keys[start + simd.lowest_bit(below)] & (_POSITION - 1)
            members[found, 0] = origin[0] + (position >> _COLUMN_BITS)
            members[found, 1] = origin[1] + (position & ((1 << _COLUMN_BITS) - 1))
            found += 1
            below &= below - 1


@step
def window_at(middle: tuple[int, int], extent: int, last: tuple[int, int]) -> tuple[int, int]:
    """The corner of a square of candidates around `middle`, pushed in so that none begins past `last`."""
    top, left = max(middle[0] - extent // 2, 0), max(middle[1] - extent // 2, 0)
    return min(top, last[0] + 1 - extent), min(left, last[1] + 1 - extent)


@step
def find_group(plane: np.ndarray, last: tuple[int, int], corner: tuple[int, int], side: int, search: Search) -> None:
    """Fill search.members for the reference at `corner`. Corners run from (0, 0) to `last`."""
    extent, shape, least = search.extent, Shape(side, 1, 0), search.least
    top, left = window_at(corner, extent, last)
    for row in range(0, extent, CANDIDATE_ROWS):
        for column in range(0, extent, simd.LANES):
            first = (top + row, left + column)
            patch_distances(plane, corner, first, shape, search.column_step, search.distances, (row, column))
    down, right = corner[0] - top, corner[1] - left
    _make_keys(search, down, right)
    bounds = _least_of_each_lot(search)
    least[(down * (extent + _SKEW) + right) % len(least)] = first_key(down, right)
    list_least(least, len(least), bounds, (top, left), search.members)
