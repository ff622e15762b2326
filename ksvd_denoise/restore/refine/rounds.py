"""One round of non-local refinement: group similar patches, denoise each group, and average them back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.jit import kernel, step
from ...compute.workers import Workers
from ...image.region import Region
from ...presets import Round
from ..averaging import EXTRAS, SUMS, WEIGHTS, finish_in_bands, make_spread, paint_in_bands, spread_corners
from ..patches import paste
from .groups import Group, centre, fit_mixing, gather, make_group, mix, mix_evenly
from .matching import Search, find_group, make_search

_CHROMA_RIDGE = 1.15  # over that of luma
_GUIDE_WEIGHT = np.float32(15)  # half a flat patch: the guide counts where groups found few true matches
_LEAST_NOISE = 1e-3  # of sigma: keeps the ridge above zero


class State(NamedTuple):
    """Padded planes of shape (n_planes, rows, columns). Groups are matched on the first and solved for each."""

    noisy: np.ndarray
    guide: np.ndarray  # the best estimate so far
    partial: np.ndarray  # the estimate with some of the noise left in, which the next round works on
    canvas: np.ndarray  # (n_planes, 3, rows, columns)


class _Task(NamedTuple):
    """What a band needs to know of its round."""

    last: tuple[int, int]  # the corner of the bottom right patch
    sigmas: np.ndarray
    ridges: np.ndarray  # for each plane, per unit of noise variance
    keep: float
    flat: float
    first_round: bool


def refine(
    state: State,
    region: Region,
    sigmas: np.ndarray,
    plan: Round,
    number: int,
    workers: Workers,
    advance: Callable[[float], None],
) -> None:
    """Run round `number`, counted from 0, and update `state.guide` and `state.partial`."""
    last = (region.height - plan.side, region.width - plan.side)
    # A different grid each round gains quality for nothing. These fractions never repeat.
    tops = _grid(last[0], plan.side, region.top + int(number * 0.57 % 1 * plan.side))
    lefts = _grid(last[1], plan.side, region.left + int(number * 0.38 % 1 * plan.side))
    ridges = np.full(len(sigmas), plan.ridge * plan.side**2)
    ridges[1:] *= _CHROMA_RIDGE
    task = _Task(last, sigmas, ridges, float(plan.keep), float(plan.flat), number == 0)
    bands = _bands(tops, plan.window, plan.side)
    matched = state.guide[0] if task.first_round else state.partial[0]

    def paint(band: int) -> None:
        search, group = (workers.scratch(make_search, plan.window), workers.scratch(make_group, plan.size, plan.side))
        _paint(state, matched, bands[band], lefts, task, search, group)
        advance(len(bands[band]) / len(tops))

    def finish(top: int, bottom: int) -> None:
        spread = make_spread(region.width, plan.side)
        _finish(state, sigmas, (top, bottom), region.width, plan.side, spread)

    state.canvas.fill(0)
    paint_in_bands(paint, len(bands), workers)
    finish_in_bands(finish, region.height, workers)


def _grid(last: int, spacing: int, phase: int) -> np.ndarray:
    """Positions `spacing` apart, with the first and last pulled to 0 and `last`."""
    return np.arange(-(phase % spacing), last + spacing, spacing).clip(0, last)


def _bands(tops: np.ndarray, window: int, side: int) -> list[np.ndarray]:
    """Split rows of references so that the patches of a band never meet those of the next but one."""
    window_tops = (tops - window // 2).clip(0, tops[-1] + 1 - window).tolist()
    starts = [0]
    for index, window_top in enumerate(window_tops):
        reached = window_tops[max(starts[-1] - 1, 0)] + window + side - 1  # by the band before this one
        if window_top >= reached - (side + window // 2 if len(starts) == 1 else 0):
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
def _restore_group(state: State, plane: int, members: np.ndarray, task: _Task, group: Group) -> None:
    sigma, partial, canvas = task.sigmas[plane], state.partial[plane], state.canvas[plane]
    left_in = 1.0 if task.first_round else _noise_left(state.noisy[plane], partial, members, group, sigma)
    left_in = max(left_in, task.keep + _LEAST_NOISE)
    ridge = task.ridges[plane] * (left_in * sigma) ** 2

    gather(state.guide[plane], members, group)
    energy = centre(group)
    if energy < task.flat * ridge:
        gather(partial, members, group)
        mix_evenly(group)
    else:
        fit_mixing(group, energy, ridge)
        gather(partial, members, group)
        mix(group)

    sums, kept = canvas[SUMS], np.float32(task.keep / left_in)
    for member in range(group.size):
        top, left = members[member, 0], members[member, 1]
        paste(group.estimates, member, sums, top, left, group.side)
        canvas[WEIGHTS, top, left] += group.trust[0, member]
        canvas[EXTRAS, top, left] += group.trust[0, member] * kept


@kernel
def _paint(
    state: State, matched: np.ndarray, tops: np.ndarray, lefts: np.ndarray, task: _Task, search: Search, group: Group
) -> None:
    for left in lefts:  # down the band's few rows first, so that windows overlap in the cache
        for top in tops:
            find_group(matched, task.last, (top, left), group.side, group.size, search)
            for plane in range(len(task.sigmas)):
                if task.sigmas[plane] > 0:
                    _restore_group(state, plane, search.members, task, group)


@kernel
def _finish(state: State, sigmas: np.ndarray, rows: tuple[int, int], width: int, side: int, spread: np.ndarray) -> None:
    for plane in range(len(sigmas)):
        if sigmas[plane] == 0:
            continue
        for row in range(rows[0], rows[1]):
            spread_corners(state.canvas[plane], row, width, side, spread)
            sums, guide, partial = (state.canvas[plane, SUMS, row], state.guide[plane, row], state.partial[plane, row])
            for column in range(width):
                share = np.float32(1) / spread[WEIGHTS, column]
                estimate = (sums[column] + _GUIDE_WEIGHT * guide[column]) / (spread[WEIGHTS, column] + _GUIDE_WEIGHT)
                guide[column] = estimate
                partial[column] = estimate + spread[EXTRAS, column] * share * (partial[column] - estimate)
