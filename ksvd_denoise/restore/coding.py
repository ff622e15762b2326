"""Denoise a plane by coding its patches and averaging them back (Elad and Aharon, 2006)."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from ..compute.jit import kernel, step
from ..compute.workers import Workers
from ..progress import Advance
from ..sparse.atoms import Atoms, Workspace, make_workspace
from ..sparse.coding import Goal
from ..sparse.pursuit import pursue, synthesise
from .averaging import EXTRAS, SUMS, WEIGHTS, finish_in_bands, make_spread, paint_in_bands, spread_corners
from .levels import level_at
from .patches import cut_centred, paste
from .state import State

_BAND_ROWS = 32  # no fewer than the largest patch has
_OPERATIONS_A_CALL = 10**9  # keeps Ctrl-C prompt with a large dictionary
# Above this many times the energy of its noise, float32 cannot resolve a patch's budget. The noise is then a
# thousandth of its contrast, and the patch is kept as it is.
BEYOND_PRECISION = 1e6
# Unless the user says otherwise. The work grows with the cube of a code's length, and a patch that needs more atoms
# has next to no noise to lose: it is kept as it is too.
MOST_ATOMS = 64


class Coder(NamedTuple):
    atoms: Atoms
    goal: Goal  # for noise of sigma 1
    spacing: int  # one patch in this many is coded
    noisy_weight: float  # of a noisy pixel in the average, beside 1 for each patch that could cover it


class _Lattice(NamedTuple):
    """The patches that are coded: one in `spacing` along each row, staggered from row to row."""

    side: int
    spacing: int
    stagger: int
    phase: int


def code_and_average(state: State, plane: int, coder: Coder, workers: Workers, advance: Advance) -> None:
    """Make a plane's guide from its noisy pixels."""
    atoms, goal, spacing, noisy_weight = coder
    noisy, canvas, out, region = state.noisy[plane], state.canvas[plane], state.guide[plane], state.region
    side = isqrt(atoms.length)
    spacing = min(spacing, side)
    stagger = 1 + spacing // 3
    lattice = _Lattice(side, spacing, stagger, region.left + stagger * region.top)
    n_rows = region.height - side + 1
    n_bands = -(-n_rows // _BAND_ROWS)
    run = max(_OPERATIONS_A_CALL * spacing // (region.width * atoms.n_atoms * atoms.length), 1)
    sigmas, limits = state.sigmas[plane], (goal.max_error**2, BEYOND_PRECISION * side**2)

    def paint(band: int) -> None:
        work = workers.scratch(make_workspace, atoms.n_atoms, atoms.length, goal.most_atoms(atoms), np.float32)
        bottom = min((band + 1) * _BAND_ROWS, n_rows)
        for top in range(band * _BAND_ROWS, bottom, run):
            _paint(noisy, sigmas, region.width, (top, min(top + run, bottom)), lattice, atoms, work, limits, canvas)
        advance(1 / n_bands)

    def finish(top: int, bottom: int) -> None:
        spread = make_spread(region.width, side)
        _finish(canvas, noisy, noisy_weight / spacing, (top, bottom), region.width, side, spread, out)

    canvas.fill(0)
    paint_in_bands(paint, n_bands, workers)
    finish_in_bands(finish, region.height, workers)


@step
def _code_block(
    atoms: Atoms, work: Workspace, corners: np.ndarray, n_patches: int, side: int, sums: np.ndarray
) -> None:
    pursue(atoms, work, n_patches)
    for patch in range(n_patches):
        if not (work.counts[patch] == MOST_ATOMS and work.errors[patch] > work.budgets[patch] > 0):
            synthesise(atoms, work, patch, work.signals, patch, residual=False)
        paste(work.signals, patch, sums, corners[patch, 0], corners[patch, 1], side)


@kernel
def _paint(
    noisy: np.ndarray,
    sigmas: np.ndarray,
    width: int,
    rows: tuple[int, int],
    lattice: _Lattice,
    atoms: Atoms,
    work: Workspace,
    limits: tuple[float, float],
    canvas: np.ndarray,
) -> None:
    side, spacing, sums = lattice.side, lattice.spacing, canvas[SUMS]
    corners = np.empty((len(work.counts), 2), np.int64)
    (budget, ceiling), waiting = limits, 0
    for top in range(rows[0], rows[1]):
        # The first and last patch of a row are pulled inside, so that the borders are covered.
        for position in range(-((lattice.phase + lattice.stagger * top) % spacing), width - side + spacing, spacing):
            left = min(max(position, 0), width - side)
            mean, energy = cut_centred(noisy, top, left, side, work.signals, waiting)
            canvas[WEIGHTS, top, left] += 1
            canvas[EXTRAS, top, left] += mean
            variance = level_at(sigmas, top, left, side) ** 2
            if energy > ceiling * variance:
                paste(work.signals, waiting, sums, top, left, side)
            elif energy > budget * variance:
                work.budgets[waiting] = budget * variance
                work.energies[waiting], corners[waiting, 0], corners[waiting, 1] = energy, top, left
                waiting += 1
                if waiting == len(corners):
                    _code_block(atoms, work, corners, waiting, side, sums)
                    waiting = 0
    _code_block(atoms, work, corners, waiting, side, sums)


@kernel
def _finish(
    canvas: np.ndarray,
    noisy: np.ndarray,
    noisy_weight: float,
    rows: tuple[int, int],
    width: int,
    side: int,
    spread: np.ndarray,
    out: np.ndarray,
) -> None:
    share = np.float32(noisy_weight)
    for row in range(rows[0], rows[1]):
        spread_corners(canvas, row, width, side, spread)
        for column in range(width):
            sums = canvas[SUMS, row, column] + spread[EXTRAS, column] + share * noisy[row, column]
            out[row, column] = sums / (spread[WEIGHTS, column] + share)
