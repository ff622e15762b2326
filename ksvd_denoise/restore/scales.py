"""Restore a tile's planes: on each scale, code and average for a guide and refine it in rounds; then polish."""

from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.region import Region
from ..presets import Recipe, Settings, Way
from ..progress import Advance, part
from ..sparse.atoms import lay_out
from .coding import Coder, code_and_average, goal_of
from .dictionary import Dictionary
from .levels import CELL, grid_of
from .patches import slices_in
from .polish.correcting import polish, polish_keeping_sums
from .polish.inputs import sigmas_of
from .pyramid import halve, lend_low_frequencies
from .refine.motion import LEAST_EXTENT, follow, standing_still
from .refine.rounds import refine
from .state import State, make_state

MARGIN = 40  # on each scale, in its own pixels: restored with the core, as far as it was read, and then dropped
MARGIN_ACROSS = 16  # across slices, where searches are narrower
_TYPICAL_SPAN = 215  # between the 1st and 99th percentile of a photo that runs from 0 to 255
_NOISE_LEVELS = (1.0, 120.0)
_SMALLEST_HALVED = 16  # pixels across
_SHARED_SCALES = 600_000  # pixels: a larger tile has work for all threads, and holds one scale in memory at a time
_COARSE_WORK = 0.2  # of restoring a scale and all below it
_POLISH_WORK = 0.3
_FULLY_TRUSTED = 9  # noise level: under fainter noise, the polish takes a picture's own grain for noise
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
    missing: np.ndarray | None = None  # of a sample: the gaps, which `values` has filled

    def slice_at(self, front: int) -> Planes:
        """A view, as a picture on its own."""
        at = slice(front - self.outer.front, front - self.outer.front + 1)
        outer, core = (region._replace(front=0, depth=1) for region in (self.outer, self.core))
        return Planes(self.values[:, at], outer, core, self.levels[:, :, at], self.cell)


class Method(NamedTuple):
    """How planes are restored."""

    settings: Settings
    dictionary: Dictionary
    noise_level: float  # which picks the recipe: see `noise_level_of`
    way: Way = "apart"
    gain: float = 1.0  # multiplies the levels
    is_plain: bool = True  # whether the noise was white and even to begin with
    has_spots: bool = False  # on a flat ground: the polish would brighten faint ones, so it must keep local sums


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
    """Denoise the core and its margin in place."""
    # Chroma with no noise, as in grey stored as RGB, takes no part.
    count = len(planes.levels) if planes.levels[1:].any() else 1
    planes = planes._replace(values=planes.values[:count], levels=planes.levels[:count] * method.gain)
    recipe = method.settings.recipe_for(method.noise_level, method.way, method.is_plain)
    if planes.levels.shape[1] > 2:  # noise that is not white has more in its low frequencies than patches can see
        recipe = recipe._replace(coarse_share=1.0)
    recipe = recipe._replace(trust=min(recipe.trust, method.noise_level / _FULLY_TRUSTED))
    parts = [planes] if method.way != "apart" else list(map(planes.slice_at, planes.core.fronts))
    is_polished = recipe.views and method.settings.polish and planes.levels[:, 0].any()
    share, advance = _POLISH_WORK if is_polished else 0, part(advance, 1 / len(parts))
    for each in parts:
        noisy = _restore_pyramid(each, method, recipe, workers, part(advance, 1 - share))
        if is_polished:
            region = _restored_region(each, recipe).within(each.outer)
            estimate, sigmas = each.values[:, *region.spans], sigmas_of(each.levels[:, 0, 0], each.cell, region)
            correct = polish_keeping_sums if method.has_spots else polish
            correct(estimate[:, 0], noisy[:, 0], sigmas, recipe, workers, part(advance, share))


def _restored_region(planes: Planes, recipe: Recipe) -> Region:
    region = planes.core.grown(MARGIN if recipe.way == "apart" else MARGIN_ACROSS, planes.outer)
    return region._replace(front=planes.outer.front, depth=planes.outer.depth)


def _restore_pyramid(planes: Planes, method: Method, recipe: Recipe, workers: Workers, advance: Advance) -> np.ndarray:
    """As `_restore_scale`. The coarser scales are restored beside it, and then lend it their low frequencies.

    Only rows and columns are halved, since noise is seldom shared between slices in the way it is between pixels.
    """
    fine, shares = planes.values, _coarse_shares(planes, recipe)
    if not shares.any() or min(fine.shape[2:]) < _SMALLEST_HALVED:
        return _restore_scale(planes, method, recipe, workers, advance)
    sheets = list(np.ndindex(fine.shape[:2]))
    coarse = np.stack(workers.map(lambda at: halve(fine[at]), sheets))
    coarse = coarse.reshape(*fine.shape[:2], *coarse.shape[1:])
    halved = Planes(coarse, planes.outer.halved(), planes.core.halved(), planes.levels[:, 1:], planes.cell // 2)
    coarse_recipe = recipe._replace(rounds=recipe.coarse_rounds)
    steps = [
        partial(_restore_scale, planes, method, recipe, workers, part(advance, 1 - _COARSE_WORK)),
        partial(_restore_pyramid, halved, method, coarse_recipe, workers, part(advance, _COARSE_WORK)),
    ]
    noisy, _ = workers.map(call, steps, at_once=1 if fine[0].size > _SHARED_SCALES else 2)
    workers.map(
        lambda at: lend_low_frequencies(fine[at], coarse[at], shares[at[0]]), [at for at in sheets if shares[at[0]]]
    )
    return noisy


def _coarse_shares(planes: Planes, recipe: Recipe) -> np.ndarray:
    """For each plane, of its low frequencies, the share that the next scale supplies."""
    return np.where(planes.levels[:, 1:].any(axis=(1, 2, 3, 4)), recipe.coarse_share, 0)


def _restore_scale(planes: Planes, method: Method, recipe: Recipe, workers: Workers, advance: Advance) -> np.ndarray:
    """Denoise the core and its margin in place. Returns what they held before."""
    region = _restored_region(planes, recipe)
    noisy = planes.values[:, *region.within(planes.outer).spans]
    if not planes.levels[:, 0].any():
        advance(1.0)
        return noisy
    if min(region.height, region.width) < _THINNEST_REFINED:
        recipe = Recipe(recipe.up_to)
    extents = [method.dictionary.patch_size, *(each.search_side + each.side - 1 for each in recipe.rounds)]
    large = _at_least(noisy, max(*extents, LEAST_EXTENT * (recipe.way == "tracks")))
    within = region.within(planes.outer)._replace(height=large.shape[2])
    state = make_state(large, grid_of(planes.levels[:, 0], planes.cell, within), region, refined=bool(recipe.rounds))
    wanted = planes.core.within(planes.outer).fronts
    advance = part(advance, 1 / (1 + len(recipe.rounds)))

    _make_guide(state, method, recipe, workers, advance)
    motion = None
    if recipe.rounds and recipe.way != "apart":
        reach = max(each.reach for each in recipe.rounds)
        motion = (
            follow(state, wanted, reach, workers) if recipe.way == "tracks" else standing_still(state, wanted, reach)
        )
    for number, round_ in enumerate(recipe.rounds):
        refine(state, round_, number, workers, advance, motion)
    own = np.s_[..., : region.height, : region.width]
    noisy[:] = slices_in(state.guide, large.shape[1:])[own]
    return slices_in(state.noisy, large.shape[1:])[own]


def _make_guide(state: State, method: Method, recipe: Recipe, workers: Workers, advance: Advance) -> None:
    dictionary = method.dictionary.at_most(state.region.depth)
    # Atoms with depth keep what stands still, and flat ones what moves.
    both = recipe.way == "tracks" and dictionary.patch_depth > 1
    dictionaries = [dictionary, dictionary.at_most(1)] if both else [dictionary]
    coded = np.flatnonzero(state.sigmas.any(axis=(1, 2))).tolist()
    noisy_weight = min(_NOISY_WEIGHT / method.noise_level, _MOST_NOISY_WEIGHT)

    def code(plane: int) -> None:
        for number, each in enumerate(dictionaries):
            goal = goal_of(replace(method.settings.for_depth(each.patch_depth), patch_size=each.patch_size))
            atoms = lay_out(each.atoms[plane], workers, rounded=True)
            coder = Coder(atoms, goal, recipe.spacing, noisy_weight, each.patch_depth, 1 / (1 + number))
            code_and_average(state, plane, coder, workers, part(advance, 1 / (len(coded) * len(dictionaries))))

    workers.map(code, coded)


def _at_least(planes: np.ndarray, extent: int) -> np.ndarray:
    """Planes too small for a patch or a search, mirrored out to that size."""
    missing = [max(extent - size, 0) for size in planes.shape[2:]]
    return np.pad(planes, [(0, 0), (0, 0), *((0, count) for count in missing)], "symmetric") if any(missing) else planes
