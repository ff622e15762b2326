"""Denoise a plane by coding its patches and averaging them back (Elad and Aharon, 2006)."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from ..compute.jit import kernel, step
from ..compute.workers import Workers
from ..presets import Settings
from ..progress import Advance
from ..sparse.atoms import Atoms, Workspace, make_workspace
from ..sparse.coding import Goal
from ..sparse.pursuit import pursue, synthesise
from .averaging import (
    EXTRAS,
    SUMS,
    WEIGHTS,
    finish_in_bands,
    make_spread,
    mark_corners,
    paint_in_bands,
    spread_corners,
)
from .levels import level_at
from .patches import Shape, cut_centred, paste, scale_row
from .state import State

_BAND_ROWS = 32  # of one slice; no fewer than the largest patch has
_OPERATIONS_A_CALL = 10**9  # keeps Ctrl-C prompt with a large dictionary
# Above this many times the energy of its noise, float32 cannot resolve a patch's budget. The noise is then a
# thousandth of its contrast, and the patch is kept as it is.
BEYOND_PRECISION = 1e6
# Unless the user says otherwise. The work grows with the cube of a code's length, and a patch that needs more atoms
# has next to no noise to lose: it is kept as it is too.
MOST_ATOMS = 64


def goal_of(settings: Settings) -> Goal:
    """For noise of sigma 1."""
    length = settings.patch_depth * settings.patch_size**2
    return Goal(settings.sparsity or MOST_ATOMS, settings.budget * length**0.5, least_weight=settings.least_weight)


class Coder(NamedTuple):
    atoms: Atoms
    goal: Goal  # for noise of sigma 1
    spacing: int  # one patch in this many is coded
    noisy_weight: float  # of a noisy pixel in the average, beside 1 for each patch that could cover it
    depth: int = 1  # of a patch
    share: float = 1.0  # of the guide; the rest stays as it is


class _Rules(NamedTuple):
    """Which patches are coded, and how: one in `spacing` along each row, staggered by row and by slice."""

    shape: Shape
    last: tuple[int, int, int]  # slice, row and column at which a patch can begin
    spacing: int
    staggers: tuple[int, int]
    phase: int
    budget: float
    least_gain: float


def code_and_average(state: State, plane: int, coder: Coder, workers: Workers, advance: Advance) -> None:
    """Make a plane's guide from its noisy pixels."""
    atoms, goal, spacing, noisy_weight, depth, share = coder
    noisy, canvas, out, region = state.noisy[plane], state.canvas[plane], state.guide[plane], state.region
    side = isqrt(atoms.length // depth)
    spacing = min(spacing, side if depth == 1 else side * min(side, depth) // 2 + 1)
    staggers = (1 + spacing // 5, 1 + spacing // 3)
    phase = region.left + staggers[1] * region.top + staggers[0] * region.front
    last = (region.depth - depth, region.height - side, region.width - side)
    rules = _Rules(Shape(side, depth, state.pitch), last, spacing, staggers, phase, *goal.limits)
    band_rows = max(_BAND_ROWS // region.depth, side)
    n_bands = last[1] // band_rows + 1
    run = max(_OPERATIONS_A_CALL * spacing // (region.depth * region.width * atoms.n_atoms * atoms.length), 1)

    def paint(band: int) -> None:
        work = workers.scratch(make_workspace, atoms.n_atoms, atoms.length, goal.most_atoms(atoms), noisy.dtype)
        bottom = min((band + 1) * band_rows, last[1] + 1)
        for top in range(band * band_rows, bottom, run):
            _paint(noisy, state.sigmas[plane], (top, min(top + run, bottom)), rules, atoms, work, canvas)
        advance(1 / n_bands)

    def finish(top: int, bottom: int) -> None:
        spread = make_spread(region.width, side)
        _finish(canvas, noisy, (noisy_weight / spacing, 1.0 - share), (top, bottom), region.width, side, spread, out)

    canvas.fill(0)
    paint_in_bands(paint, n_bands, workers)
    finish_in_bands(finish, state.n_rows, workers)


@step
def _code_block(
    atoms: Atoms, work: Workspace, rules: _Rules, places: tuple[np.ndarray, np.ndarray], count: int, canvas: np.ndarray
) -> None:
    (corners, means), sums = places, canvas[SUMS]
    pursue(atoms, work, count, rules.least_gain)
    for patch in range(count):
        if not (work.counts[patch] == MOST_ATOMS and work.errors[patch] > work.budgets[patch] > 0):
            synthesise(atoms, work, patch, work.signals, patch, residual=False)
        weight = np.float32(1)
        if rules.least_gain:  # each atom lets about as much noise through
            weight /= np.float32(1 + work.counts[patch])
            scale_row(work.signals, patch, atoms.length, weight)
        paste(work.signals, patch, sums, (corners[patch, 0], corners[patch, 1]), rules.shape)
        mark_corners(canvas, corners[patch, 0], corners[patch, 1], rules.shape, weight, means[patch])


@kernel
def _paint(
    noisy: np.ndarray,
    sigmas: np.ndarray,
    rows: tuple[int, int],
    rules: _Rules,
    atoms: Atoms,
    work: Workspace,
    canvas: np.ndarray,
) -> None:
    shape, last, sums, waiting = rules.shape, rules.last, canvas[SUMS], 0
    corners, means = np.empty((len(work.counts), 2), np.int64), np.empty(len(work.counts), np.float32)
    for front in range(last[0] + 1):
        for row in range(rows[0], rows[1]):
            # Along an edge no other row fills the gaps. The first and last patch of a row are pulled inside.
            is_edge = front in (0, last[0]) and row in (0, last[1])
            spacing, top = min(rules.spacing, shape.side) if is_edge else rules.spacing, front * shape.pitch + row
            phase = rules.phase + rules.staggers[0] * front + rules.staggers[1] * row
            for position in range(-(phase % spacing), last[2] + spacing, spacing):
                left = min(max(position, 0), last[2])
                mean, energy = cut_centred(noisy, (top, left), shape, np.float32(1), work.signals, waiting)
                variance = level_at(sigmas, top, left, shape) ** 2
                if rules.budget * variance < energy <= BEYOND_PRECISION * atoms.length * variance:
                    work.budgets[waiting], work.energies[waiting] = rules.budget * variance, energy
                    corners[waiting, 0], corners[waiting, 1], means[waiting] = top, left, mean
                    waiting += 1
                    if waiting == len(corners):
                        _code_block(atoms, work, rules, (corners, means), waiting, canvas)
                        waiting = 0
                    continue
                if energy > rules.budget * variance:
                    paste(work.signals, waiting, sums, (top, left), shape)
                mark_corners(canvas, top, left, shape, np.float32(1), mean)
    _code_block(atoms, work, rules, (corners, means), waiting, canvas)


@kernel
def _finish(
    canvas: np.ndarray,
    noisy: np.ndarray,
    shares: tuple[float, float],
    rows: tuple[int, int],
    width: int,
    side: int,
    spread: np.ndarray,
    out: np.ndarray,
) -> None:
    share, kept = np.float32(shares[0]), np.float32(shares[1])
    for row in range(rows[0], rows[1]):
        spread_corners(canvas, row, width, side, spread)
        for column in range(width):
            sums = canvas[SUMS, row, column] + spread[EXTRAS, column] + share * noisy[row, column]
            coded = sums / (spread[WEIGHTS, column] + share)
            out[row, column] = coded + kept * (out[row, column] - coded)
