"""One round of non-local refinement: group similar patches, denoise each group, and average them back."""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded
from ...compute.jit import kernel, step
from ...compute.workers import Workers
from ...presets import Round
from ...progress import Advance
from ..averaging import (
    EXTRAS,
    SUMS,
    WEIGHTS,
    finish_in_bands,
    make_spread,
    mark_corners,
    paint_in_bands,
    spread_corners,
)
from ..levels import level_at
from ..patches import Shape, cut_centred, paste
from ..state import State
from .groups import Group, centre, fit_mixing, gather, make_group, mix, mix_evenly
from .matching import Search, find_group, make_search
from .motion import Motion
from .tracking import Trail, find_across, make_trail

_CHROMA_RIDGE = 1.15  # over that of luma
_GUIDE_WEIGHT = np.float32(15)  # half a flat patch: the guide counts where groups found few true matches
_NO_WEIGHT = np.float32(1e-9)  # where no group has been
_LEAST_NOISE = 1e-3  # of sigma: keeps the ridge above zero
_AHEAD = 32  # columns
_MOST_RUNS, _SPARE_BYTES = 4, 60_000_000


class _Rules(NamedTuple):
    """What a band needs to know of its round."""

    last: tuple[int, int]  # the corner of the bottom right patch
    ridges: np.ndarray  # for each plane, per unit of noise variance
    keep: float
    flat: float
    calm: float
    first_round: bool


def refine(
    state: State, round_: Round, number: int, workers: Workers, advance: Advance, motion: Motion | None = None
) -> None:
    """Run round `number`, counted from 0, on `state.guide` and `state.partial`. Groups are matched on plane 0.

    They reach across the slices if a `motion` is given.
    """
    region, shape = state.region, Shape(round_.side, min(round_.depth, state.region.depth), state.pitch)
    if motion:  # a few slices hold only so many candidates
        n_others = min(2 * round_.reach, region.depth - shape.depth)
        round_ = round_._replace(size=min(round_.size, (round_.search_side**2 + n_others * simd.STRIP**2) // 2))
    last = (region.height - shape.side, region.width - shape.side)
    # A different grid each round gains quality for nothing. These fractions never repeat.
    fronts = _grid(region.depth - shape.depth, shape.depth, region.front + int(number * 0.71 % 1 * shape.depth))
    fronts = fronts[(fronts + shape.depth > motion.span[0]) & (fronts < motion.span[1])] if motion else fronts
    tops = _grid(last[0], shape.side, region.top + int(number * 0.57 % 1 * shape.side))
    lefts = _grid(last[1], shape.side, region.left + int(number * 0.38 % 1 * shape.side))
    ridges = np.full(len(state.sigmas), round_.ridge * shape.depth * shape.side**2)
    ridges[1:] *= _CHROMA_RIDGE
    rules = _Rules(last, ridges, float(round_.keep), float(round_.flat), float(round_.calm), number == 0)
    bands = _bands(tops, round_.search_side + 2 * (motion.most_rows if motion else 0), shape.side)
    matched = state.guide[0] if rules.first_round else state.partial[0]

    def paint_run(run: np.ndarray) -> np.ndarray:
        own = state if run is runs[0] else state._replace(canvas=padded(len(ridges), 3, state.n_rows, region.width))

        def paint(band: int) -> None:
            group = workers.scratch(make_group, round_.size, shape)
            if motion:
                trail = workers.scratch(make_trail, round_)
                _paint_across(own, matched, (run, bands[band], lefts), rules, motion, trail, group)
            else:
                _paint(own, matched, bands[band], lefts, rules, workers.scratch(make_search, round_), group)
            advance(len(run) * len(bands[band]) / (len(fronts) * len(tops)))

        paint_in_bands(paint, len(bands), workers)
        return own.canvas

    def finish(top: int, bottom: int) -> None:
        _finish(state, (top, bottom), shape.side, make_spread(region.width, shape.side))

    # Small slices have too few bands to share out. Runs of them are then painted side by side, each on its own canvas.
    n_runs = min(_MOST_RUNS // max(len(bands) // 2, 1), 1 + _SPARE_BYTES // state.canvas.nbytes, len(fronts))
    runs = np.array_split(fronts, max(n_runs, 1))
    state.canvas.fill(0)
    for canvas in workers.map(paint_run, runs)[1:]:
        state.canvas[:, :, : canvas.shape[2]] += canvas
    finish_in_bands(finish, state.n_rows, workers)


def _grid(last: int, spacing: int, phase: int) -> np.ndarray:
    """Positions `spacing` apart, with the first and last pulled to 0 and `last`."""
    return np.arange(-(phase % spacing), last + spacing, spacing).clip(0, last)


def _bands(tops: np.ndarray, search_side: int, side: int) -> list[np.ndarray]:
    """Split rows of references so that the patches of a band never meet those of the next but one."""
    search_tops = (tops - search_side // 2).clip(0, tops[-1] + 1 - search_side).tolist()
    starts = [0]
    for index, search_top in enumerate(search_tops):
        reached = search_tops[max(starts[-1] - 1, 0)] + search_side + side - 1  # by the band before this one
        if search_top >= reached - (side + search_side // 2 if len(starts) == 1 else 0):
            starts.append(index)
    return np.split(tops, starts[1:])


@step
def _noise_left(noisy: np.ndarray, partial: np.ndarray, members: np.ndarray, group: Group, sigma: float) -> float:
    """The fraction of the noise still in a group, judged by how much has been taken from its patches."""
    squares = simd.filled(simd.load_strip(noisy, (0, 0)), 0)
    sampled, (side, depth, pitch) = range(0, group.size, 2), group.shape
    for member in sampled:
        top, left = members[member, 0] + (member // 2 % depth * pitch if depth > 1 else 0), members[member, 1]
        patch_squares = simd.filled(squares, 0)
        for row in range(top, top + side):
            removed = simd.load_strip(noisy, (row, left)) - simd.load_strip(partial, (row, left))
            patch_squares += removed * removed
        squares += patch_squares
    inside = simd.where(simd.lane_numbers(squares) < side, squares, simd.filled(squares, 0))
    n_pixels = len(sampled) * side * min(side, simd.STRIP)
    return 1 - np.sqrt(simd.total(inside) / n_pixels) / sigma


@step
def _sigma_of(sigmas: np.ndarray, members: np.ndarray, group: Group) -> float:
    """The RMS of the map at the members."""
    if sigmas.size == 1:
        return sigmas[0, 0]
    squares = np.float32(0)
    for member in range(group.size):
        squares += level_at(sigmas, members[member, 0], members[member, 1], group.shape) ** 2
    return np.sqrt(squares / np.float32(group.size))


@step
def _restore_group(state: State, plane: int, members: np.ndarray, rules: _Rules, group: Group) -> None:
    sigma, partial, canvas = _sigma_of(state.sigmas[plane], members, group), state.partial[plane], state.canvas[plane]
    left_in = 1.0 if rules.first_round else _noise_left(state.noisy[plane], partial, members, group, sigma)
    left_in = max(left_in, rules.keep + _LEAST_NOISE)
    ridge = rules.ridges[plane] * (left_in * sigma) ** 2

    gather(state.guide[plane], members, group)
    energy = centre(group)
    is_flat = energy < rules.flat * ridge
    if not is_flat:
        fit_mixing(group, energy, ridge)
    gather(partial, members, group)
    if is_flat:
        mix_evenly(group)
    else:
        mix(group)

    sums, kept = canvas[SUMS], np.float32(rules.keep / left_in)
    for turn in range(group.size):
        # Members are listed in runs along rows. One that overlaps the one before would wait for its stores.
        member = turn % 4 * (group.size // 4) + turn // 4
        top, left = members[member, 0], members[member, 1]
        paste(group.estimates, member, sums, (top, left), group.shape)
        mark_corners(canvas, top, left, group.shape, group.trust[0, member], kept)


@step
def _has_noise(state: State, top: int, left: int, shape: Shape) -> bool:
    found = False
    for plane in range(len(state.sigmas)):
        found |= level_at(state.sigmas[plane], top, left, shape) > 0
    return found


@step
def _is_spare(state: State, top: int, left: int, rules: _Rules, group: Group) -> bool:
    """Where nothing is to be seen, half as many groups do as well: those on the black squares of a chessboard."""
    side = group.shape.side
    if not rules.calm or ((state.region.top + top) // side + (state.region.left + left) // side) % 2 == 0:
        return False
    shape = Shape(side, 1, 0)
    energy = cut_centred(state.guide[0], (top, left), shape, np.float32(1), group.patches, 0)[1]
    return energy < rules.calm * (side * level_at(state.sigmas[0], top, left, shape)) ** 2


@step
def _restore_planes(state: State, corner: tuple[int, int], members: np.ndarray, rules: _Rules, group: Group) -> None:
    for plane in range(len(state.sigmas)):
        if level_at(state.sigmas[plane], corner[0], corner[1], group.shape) > 0:
            _restore_group(state, plane, members, rules, group)


@step
def _restore_flat(state: State, corner: tuple[int, int], members: np.ndarray, rules: _Rules, group: Group) -> None:
    """The same with a depth that is a constant, so that the compiler drops the loops over slices."""
    size, shape, patches, pairs, columns, mixing, trust, estimates, sweep = group
    flat = Group(size, Shape(shape.side, 1, 0), patches, pairs, columns, mixing, trust, estimates, sweep)
    _restore_planes(state, corner, members, rules, flat)


@step
def _prefetch(state: State, rows: tuple[int, int], column: int) -> None:
    """A band reads hundreds of rows at once, which is more than the processor can foresee."""
    for plane in range(len(state.sigmas)):
        for row in range(rows[0], rows[1]):
            for sheets in (state.noisy, state.guide, state.partial):
                simd.prefetch(sheets, (plane, row, column))
            for sheet in range(3):
                simd.prefetch(state.canvas, (plane, sheet, row, column))


@kernel
def _paint(
    state: State, matched: np.ndarray, tops: np.ndarray, lefts: np.ndarray, rules: _Rules, search: Search, group: Group
) -> None:
    reach = search.extent // 2
    first, n_rows = max(tops[0] - reach, 0), tops[-1] - tops[0] + search.extent + group.shape.side
    for left in lefts:  # down the band's few rows first, so that searches overlap in the cache
        for number, top in enumerate(tops):
            rows = (first + n_rows * number // len(tops), first + n_rows * (number + 1) // len(tops))
            _prefetch(state, rows, left + reach + _AHEAD)
            if _has_noise(state, top, left, group.shape) and not _is_spare(state, top, left, rules, group):
                find_group(matched, rules.last, (top, left), group.shape.side, search)
                _restore_flat(state, (top, left), search.members, rules, group)


@kernel
def _paint_across(
    state: State,
    matched: np.ndarray,
    grid: tuple[np.ndarray, np.ndarray, np.ndarray],
    rules: _Rules,
    motion: Motion,
    trail: Trail,
    group: Group,
) -> None:
    last = (state.region.depth - group.shape.depth, rules.last[0], rules.last[1])
    for left in grid[2]:
        for top in grid[1]:
            for front in grid[0]:  # through the slices first: their searches overlap most
                corner = (front * state.pitch + top, left)
                if _has_noise(state, corner[0], left, group.shape):
                    find_across(matched, last, (front, top, left), group.shape, motion, trail)
                    _restore_planes(state, corner, trail.members, rules, group)


@kernel
def _finish(state: State, rows: tuple[int, int], side: int, spread: np.ndarray) -> None:
    sigmas, width = state.sigmas, state.region.width
    for plane in range(len(sigmas)):
        for row in range(rows[0], rows[1]):
            spread_corners(state.canvas[plane], row, width, side, spread)
            sums, guide, partial = (state.canvas[plane, SUMS, row], state.guide[plane, row], state.partial[plane, row])
            for column in range(width):
                share = np.float32(1) / max(spread[WEIGHTS, column], _NO_WEIGHT)
                weight = spread[WEIGHTS, column]
                estimate = guide[column] + (sums[column] - weight * guide[column]) / (weight + _GUIDE_WEIGHT)
                guide[column] = estimate
                partial[column] = estimate + spread[EXTRAS, column] * share * (partial[column] - estimate)
