"""Restore a tile's planes on each scale of the pyramid: code and average for a guide, then refine in rounds."""

from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.region import Region
from ..presets import Recipe, Settings
from ..progress import Advance, part
from ..sparse.atoms import lay_out
from ..sparse.coding import Goal
from .coding import MOST_ATOMS, Coder, code_and_average
from .dictionary import Dictionary
from .levels import CELL, grid_of
from .pyramid import halve, lend_low_frequencies
from .refine.rounds import refine
from .state import make_state

MARGIN = 48  # on each scale, in its own pixels: restored with the core, as far as it was read, and then dropped
_TYPICAL_SPAN = 215  # between the 1st and 99th percentile of a photo that runs from 0 to 255
_NOISE_LEVELS = (1.0, 120.0)
_SMALLEST_HALVED = 16  # pixels across
_COARSE_WORK = 0.2  # of restoring a scale and all below it
_NOISY_WEIGHT = 30  # over the noise level: how much the noisy pixel counts beside the patches that cover it
_MOST_NOISY_WEIGHT = 4  # one bright star makes the level look tiny, and its sky must still be denoised
_THINNEST_REFINED = 6  # pixels; in a thinner plane, groups would be mirror images of one patch and its noise


class Planes(NamedTuple):
    """A whitened tile, on one scale."""

    values: np.ndarray  # float32 (planes, depth, rows, columns), of `outer`
    outer: Region
    core: Region
    # (planes, scales, depth, rows, columns): maps of the sigma to remove, on this scale and on each coarser one.
    # One value may serve all over, and planes at the end that have no noise may be left out.
    levels: np.ndarray
    cell: int = CELL  # pixels for each value of a map


class Method(NamedTuple):
    """How planes are restored."""

    settings: Settings
    dictionary: Dictionary
    levels: np.ndarray  # (planes, scales) the typical ones
    noise_level: float  # which picks the recipe: see `noise_level_of`


def noise_level_of(sample: list[Planes], sigma: float) -> float:
    """Luma's sigma if the picture spanned 0 to 255. Its range is read from means, which noise widens little."""
    means = []
    for luma in (luma for planes in sample for luma in planes.values[0]):
        rows, columns = (np.arange(0, extent, 4 + extent // 64) for extent in luma.shape)
        spots = luma.take(rows[:, None] + np.arange(4), 0, mode="clip").mean(axis=1)
        means.append(spots.take(columns[:, None] + np.arange(4), 1, mode="clip").mean(axis=2).ravel())
    ordered = np.sort(np.concatenate(means))
    span = max(ordered[-1 - len(ordered) // 100] - ordered[len(ordered) // 100], 1e-9)
    return float(np.clip(_TYPICAL_SPAN * sigma / span, *_NOISE_LEVELS))


def restore_planes(planes: Planes, method: Method, workers: Workers, advance: Advance) -> None:
    """Denoise the core and its margin in place, slice by slice."""
    # Chroma with no noise, as in grey stored as RGB, takes no part.
    count = len(planes.levels) if planes.levels[1:].any() else 1
    recipe = method.settings.recipe_for(method.noise_level)
    if planes.levels.shape[1] > 2:  # noise that is not white has more in its low frequencies than patches can see
        recipe = recipe._replace(coarse_share=1.0)
    for front in range(planes.outer.depth):
        one = planes._replace(values=planes.values[:count, front : front + 1], levels=planes.levels[:count, :, front])
        _restore_pyramid(one, method, recipe, workers, part(advance, 1 / planes.outer.depth))


def _restore_pyramid(planes: Planes, method: Method, recipe: Recipe, workers: Workers, advance: Advance) -> None:
    """Restore a scale and, beside it, the coarser ones, which then lend it their low frequencies."""
    fine, shares = planes.values[:, 0], _coarse_shares(planes, recipe)
    if not shares.any() or min(fine.shape[1:]) < _SMALLEST_HALVED:
        _restore_scale(planes, method, recipe, workers, advance)
        return
    coarse = np.stack(workers.map(halve, list(fine)))
    halved = Planes(
        coarse[:, None], planes.outer.halved(), planes.core.halved(), planes.levels[:, 1:], planes.cell // 2
    )
    coarse_recipe, coarse_method = (
        recipe._replace(rounds=recipe.coarse_rounds),
        method._replace(levels=method.levels[:, 1:]),
    )
    steps = [
        partial(_restore_scale, planes, method, recipe, workers, part(advance, 1 - _COARSE_WORK)),
        partial(_restore_pyramid, halved, coarse_method, coarse_recipe, workers, part(advance, _COARSE_WORK)),
    ]
    workers.map(call, steps)
    workers.map(lambda at: lend_low_frequencies(fine[at], coarse[at], shares[at]), np.flatnonzero(shares).tolist())


def _coarse_shares(planes: Planes, recipe: Recipe) -> np.ndarray:
    """For each plane, of its low frequencies, the share that the next scale supplies."""
    return np.where(planes.levels[:, 1:].any(axis=(1, 2, 3)), recipe.coarse_share, 0)


def _restore_scale(planes: Planes, method: Method, recipe: Recipe, workers: Workers, advance: Advance) -> None:
    settings, coded = method.settings, np.flatnonzero(planes.levels[:, 0].any(axis=(1, 2))).tolist()
    if not coded:
        advance(1.0)
        return
    region = planes.core.grown(MARGIN, planes.outer)
    noisy = planes.values[:, 0, *region.within(planes.outer).spans[1:]]
    if min(region.height, region.width) < _THINNEST_REFINED:
        recipe = Recipe(recipe.up_to)
    least = max([settings.patch_size, *(each.search_side + each.side - 1 for each in recipe.rounds)])
    sigmas = grid_of(planes.levels[:, 0], planes.cell, region.within(planes.outer))
    state = make_state(_at_least(noisy, least), sigmas, region, refined=bool(recipe.rounds))
    advance = part(advance, 1 / (1 + len(recipe.rounds)))

    def code(plane: int) -> None:
        atoms = lay_out(method.dictionary.atoms[plane], workers, rounded=True)
        goal = Goal(settings.sparsity or MOST_ATOMS, settings.budget * settings.patch_size)
        coder = Coder(atoms, goal, recipe.spacing, min(_NOISY_WEIGHT / method.noise_level, _MOST_NOISY_WEIGHT))
        code_and_average(state, plane, coder, workers, part(advance, 1 / len(coded)))

    workers.map(code, coded)
    for number, round_ in enumerate(recipe.rounds):
        refine(state, round_, number, workers, advance)
    noisy[:] = state.guide[:, : region.height, : region.width]


def _at_least(planes: np.ndarray, extent: int) -> np.ndarray:
    """Planes too small for a patch or a search, mirrored out to that size."""
    missing = [max(extent - size, 0) for size in planes.shape[1:]]
    return np.pad(planes, [(0, 0), *((0, count) for count in missing)], "symmetric") if any(missing) else planes
