"""Find the patches most like a reference patch, within a square around it."""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded, padded_copy, round_up
from ...compute.jit import step
from ...compute.registers import CANDIDATE_ROWS, patch_distances
from ..patches import Shape

# A key is a distance's bits with the candidate's row and column in the lowest ones, so no two keys are equal.
_COLUMN_BITS = 6
_POSITION = 1 << 2 * _COLUMN_BITS
UNREACHABLE = np.iinfo(np.int32).max
COLUMN_STEP = 2  # comparing every other column of a patch finds groups just as good
_WORD = 64  # keys whose comparisons fill one integer
_DOUBLING_OFFSET = 80  # pixels at which a distance counts double: near patches are more often true matches


class Search(NamedTuple):
    """One thread's memory for matching."""

    extent: int  # of the square: a multiple of 8, up to 64
    distances: np.ndarray  # (extent, extent)
    penalties: np.ndarray  # (2 extent, 2 extent) by offset from the centre
    keys: np.ndarray  # (extent ** 2,)
    members: np.ndarray  # (extent ** 2, 2) the result: the corners of the nearest patches


def make_search(extent: int) -> Search:
    offsets = np.arange(-extent, extent)
    penalties = padded_copy(1 + np.hypot(offsets[:, None], offsets) / _DOUBLING_OFFSET)
    keys = padded(1, round_up(extent**2, _WORD), dtype=np.int32)[0]
    return Search(extent, padded(extent, extent), penalties, keys, np.zeros((extent**2, 2), np.int64))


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
def _make_keys(search: Search, row_offset: int, column_offset: int) -> tuple[int, int]:
    """Turn distances into keys, for a reference at this offset in the square. Returns bounds on them."""
    extent = search.extent
    lowest = simd.filled(simd.load_strip(search.keys, 0), UNREACHABLE)
    highest = simd.filled(lowest, 0)
    search.distances[row_offset, column_offset] = search.distances[row_offset, column_offset ^ 1]
    for row in range(extent):
        for column in range(0, extent, simd.STRIP):
            penalty = simd.load_strip(search.penalties, (extent + row - row_offset, extent + column - column_offset))
            keys = keys_of(simd.load_strip(search.distances, (row, column)) * penalty, row, column)
            simd.store(search.keys, row * extent + column, keys)
            lowest, highest = simd.minimum(lowest, keys), simd.maximum(highest, keys)
    search.keys[row_offset * extent + column_offset] = first_key(row_offset, column_offset)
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
    middle = low + (high - low) // 4  # groups are a small part of the square
    while True:
        count = _count_below(keys, n_keys, middle)
        if count == size:
            return middle
        low, high = (middle + 1, high) if count < size else (low, middle - 1)
        middle = (low + high) // 2


@step
def list_least(
    keys: np.ndarray, n_keys: int, bounds: tuple[int, int], origin: tuple[int, int], size: int, members: np.ndarray
) -> None:
    """Fill members[:size] with the places of the least keys, counted from `origin`."""
    threshold, found = _threshold(keys, n_keys, size, bounds[0], bounds[1]), 0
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
def find_group(
    plane: np.ndarray, last: tuple[int, int], corner: tuple[int, int], side: int, size: int, search: Search
) -> None:
    """Fill search.members[:size] for the reference at `corner`. Corners run from (0, 0) to `last`."""
    extent, shape = search.extent, Shape(side, 1, 0)
    top, left = window_at(corner, extent, last)
    for row in range(0, extent, CANDIDATE_ROWS):
        for column in range(0, extent, simd.LANES):
            first = (top + row, left + column)
            patch_distances(plane, corner, first, shape, COLUMN_STEP, search.distances, (row, column))
    bounds = _make_keys(search, corner[0] - top, corner[1] - left)
    list_least(search.keys, extent * extent, bounds, (top, left), size, search.members)
