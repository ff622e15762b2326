"""Restore the planes of one scale: code and average for a guide, then refine in rounds."""

from collections.abc import Callable, Sequence

import numpy as np

from ..compute.buffers import padded, padded_copy
from ..compute.workers import Workers
from ..image.region import Region
from ..presets import Recipe, Settings
from ..progress import part
from ..sparse.atoms import Atoms
from ..sparse.coding import Goal
from .coding import code_and_average
from .refine.rounds import State, refine

_NOISY_WEIGHT = 30  # over the noise level: how much the noisy pixel counts beside the patches that cover it
_MOST_NOISY_WEIGHT = 4  # one bright star makes the level look tiny, and its sky must still be denoised
_THINNEST_REFINED = 6  # pixels; in a thinner plane, groups would be mirror images of one patch and its noise


def restore_scale(
    planes: np.ndarray,
    region: Region,
    sigmas: np.ndarray,
    noise_level: float,
    recipe: Recipe,
    atoms: Sequence[Atoms],
    settings: Settings,
    workers: Workers,
    advance: Callable[[float], None],
) -> np.ndarray:
    """Denoise float32 `planes`, each with white noise of its sigma. A sigma of 0 leaves its plane alone."""
    _, height, width = planes.shape
    if min(height, width) < _THINNEST_REFINED:
        recipe = Recipe(recipe.up_to)
    planes = _at_least(planes, _least_extent(settings, recipe))
    region = region._replace(height=planes.shape[1], width=planes.shape[2])
    noisy = padded_copy(planes)
    guide, canvas = padded_copy(planes), padded(len(planes), 3, *planes.shape[1:], zeroed=False)
    advance = part(advance, 1 / (1 + len(recipe.rounds)))

    def code(plane: int) -> None:
        goal = Goal(settings.sparsity, settings.budget * settings.patch_size * float(sigmas[plane]))
        code_and_average(
            noisy[plane],
            region,
            float(sigmas[plane]),
            atoms[plane],
            goal,
            recipe.spacing,
            min(_NOISY_WEIGHT / noise_level, _MOST_NOISY_WEIGHT),
            canvas[plane],
            guide[plane],
            workers,
            part(advance, 1 / np.count_nonzero(sigmas)),
        )

    workers.map(code, np.flatnonzero(sigmas).tolist())
    if recipe.rounds:
        state = State(noisy, guide, padded_copy(planes), canvas)
        for number, plan in enumerate(recipe.rounds):
            refine(state, region, sigmas, plan, number, workers, advance)
    return guide[:, :height, :width]


def _least_extent(settings: Settings, recipe: Recipe) -> int:
    return max([settings.patch_size, *(plan.window + plan.side - 1 for plan in recipe.rounds)])


def _at_least(planes: np.ndarray, extent: int) -> np.ndarray:
    """Planes too small for a patch or a search window, mirrored out to that size."""
    missing = [max(extent - size, 0) for size in planes.shape[1:]]
    return np.pad(planes, [(0, 0), *((0, count) for count in missing)], "symmetric") if any(missing) else planes
