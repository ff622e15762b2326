"""One round of non-local refinement: group similar patches, denoise each group, and average them back."""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.jit import kernel, step
from ...compute.workers import Workers
from ...presets import Round
from ...progress import Advance
from ..averaging import EXTRAS, SUMS, WEIGHTS, finish_in_bands, make_spread, paint_in_bands, spread_corners
from ..levels import level_at
from ..patches import paste
from ..state import State
from .groups import Group, centre, fit_mixing, gather, make_group, mix, mix_evenly
from .matching import Search, find_group, make_search

_CHROMA_RIDGE = 1.15  # over that of luma
_GUIDE_WEIGHT = np.float32(15)  # half a flat patch: the guide counts where groups found few true matches
_NO_WEIGHT = np.float32(1e-9)  # where no group has been, since there is no noise
_LEAST_NOISE = 1e-3  # of sigma: keeps the ridge above zero


class _Rules(NamedTuple):
    """What a band needs to know of its round."""

    last: tuple[int, int]  # the corner of the bottom right patch
    ridges: np.ndarray  # for each plane, per unit of noise variance
    keep: float
    flat: float
    first_round: bool


def refine(state: State, round_: Round, number: int, workers: Workers, advance: Advance) -> None:
    """Run round `number`, counted from 0, on `state.guide` and `state.partial`. Groups are matched on plane 0."""
    region, sigmas = state.region, state.sigmas
    last = (region.height - round_.side, region.width - round_.side)
    # A different grid each round gains quality for nothing. These fractions never repeat.
    tops = _grid(last[0], round_.side, region.top + int(number * 0.57 % 1 * round_.side))
    lefts = _grid(last[1], round_.side, region.left + int(number * 0.38 % 1 * round_.side))
    ridges = np.full(len(sigmas), round_.ridge * round_.side**2)
    ridges[1:] *= _CHROMA_RIDGE
    rules = _Rules(last, ridges, float(round_.keep), float(round_.flat), number == 0)
    bands = _bands(tops, round_.search_side, round_.side)
    matched = state.guide[0] if rules.first_round else state.partial[0]

    def paint(band: int) -> None:
        search, group = (
            workers.scratch(make_search, round_.search_side),
            workers.scratch(make_group, round_.size, round_.side),
        )
        _paint(state, matched, bands[band], lefts, rules, search, group)
        advance(len(bands[band]) / len(tops))

    def finish(top: int, bottom: int) -> None:
        spread = make_spread(region.width, round_.side)
        _finish(state, (top, bottom), round_.side, spread)

    state.canvas.fill(0)
    paint_in_bands(paint, len(bands), workers)
    finish_in_bands(finish, region.height, workers)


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
    sampled = range(0, group.size, 2)
    for member in sampled:
        top, left = members[member, 0], members[member, 1]
        patch_squares = simd.filled(squares, 0)
        for row in range(top, top + group.side):
            removed = simd.load_strip(noisy, (row, left)) - simd.load_strip(partial, (row, left))
            patch_squares += removed * removed
        squares += patch_squares
    inside = simd.where(simd.lane_numbers(squares) < group.side, squares, simd.filled(squares, 0))
    n_pixels = len(sampled) * group.side * min(group.side, simd.STRIP)
    return 1 - np.sqrt(simd.total(inside) / n_pixels) / sigma


@step
def _sigma_of(sigmas: np.ndarray, members: np.ndarray, group: Group) -> float:
    """The RMS of the map at the members."""
    if sigmas.size == 1:
        return sigmas[0, 0]
    squares = np.float32(0)
    for member in range(group.size):
        squares += level_at(sigmas, members[member, 0], members[member, 1], group.side) ** 2
    return np.sqrt(squares / np.float32(group.size))


@step
def _restore_group(state: State, plane: int, members: np.ndarray, rules: _Rules, group: Group) -> None:
    sigma, partial, canvas = _sigma_of(state.sigmas[plane], members, group), state.partial[plane], state.canvas[plane]
    left_in = 1.0 if rules.first_round else _noise_left(state.noisy[plane], partial, members, group, sigma)
    left_in = max(left_in, rules.keep + _LEAST_NOISE)
    ridge = rules.ridges[plane] * (left_in * sigma) ** 2

    gather(state.guide[plane], members, group)
    energy = centre(group)
    if energy < rules.flat * ridge:
        gather(partial, members, group)
        mix_evenly(group)
    else:
        fit_mixing(group, energy, ridge)
        gather(partial, members, group)
        mix(group)

    sums, kept = canvas[SUMS], np.float32(rules.keep / left_in)
    for member in range(group.size):
        top, left = members[member, 0], members[member, 1]
        paste(group.estimates, member, sums, top, left, group.side)
        canvas[WEIGHTS, top, left] += group.trust[0, member]
        canvas[EXTRAS, top, left] += group.trust[0, member] * kept


@kernel
def _paint(
    state: State, matched: np.ndarray, tops: np.ndarray, lefts: np.ndarray, rules: _Rules, search: Search, group: Group
) -> None:
    for left in lefts:  # down the band's few rows first, so that searches overlap in the cache
        for top in tops:
            is_matched = False
            for plane in range(len(state.sigmas)):
                if level_at(state.sigmas[plane], top, left, group.side) > 0:
                    if not is_matched:
                        find_group(matched, rules.last, (top, left), group.side, group.size, search)
                        is_matched = True
                    _restore_group(state, plane, search.members, rules, group)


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
