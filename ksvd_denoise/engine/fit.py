"""Denoise one layer of one slice: prepare once from a sample, then restore any tile."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.cutout import Window
from ..noise.model import LayerNoise
from ..noise.whiten.whitening import Transform
from ..presets import Recipe, Settings
from ..progress import Listener, ignore, part
from ..restore.learning import Learned, draw_batches, learn_atoms, pool
from ..restore.pyramid import halve, lend_low_frequencies
from ..restore.scale import restore_scale
from ..sparse.atoms import lay_out
from ..sparse.ksvd import Batch
from .tiles import Tile

_TYPICAL_SPAN = 215  # between the 1st and 99th percentile of a photo that runs from 0 to 255
_NOISE_LEVELS = (1.0, 120.0)
_SMALLEST_HALVED = 16  # pixels across
_COARSE_WORK = 0.2  # of restoring a scale and all below it


class Sample:
    """Windows of a layer as planes of white noise."""

    def __init__(self, windows: Sequence[Window], noise: LayerNoise, settings: Settings) -> None:
        self.transform = Transform(noise, windows, settings.strength, settings.chroma)
        self.planes = [self.transform.forward(window) for window in windows]
        self.n_planes = len(self.transform.levels)

    def draw(self, plane: int, settings: Settings, share: float = 1.0, key: int = 0) -> list[Batch]:
        sigma, count = float(self.transform.levels[plane, 0]), len(self.planes)
        return pool(
            [
                draw_batches(planes[plane], sigma, share / count, settings, key * count + index)
                for index, planes in enumerate(self.planes)
            ]
        )

    def noise_level(self) -> float:
        """Luma's sigma if the picture spanned 0 to 255. Its range is read from means, which noise widens little."""
        means = []
        for luma, *_ in self.planes:
            rows, columns = (np.arange(0, extent, 4 + extent // 64) for extent in luma.shape)
            spots = luma.take(rows[:, None] + np.arange(4), 0, mode="clip").mean(axis=1)
            means.append(spots.take(columns[:, None] + np.arange(4), 1, mode="clip").mean(axis=2).ravel())
        ordered = np.sort(np.concatenate(means))
        span = max(ordered[-1 - len(ordered) // 100] - ordered[len(ordered) // 100], 1e-9)
        return float(np.clip(_TYPICAL_SPAN * self.transform.levels[0, 0] / span, *_NOISE_LEVELS))


class Plan(NamedTuple):
    """All that the tiles of a layer share."""

    settings: Settings
    transform: Transform
    noise_level: float
    atoms: Sequence[np.ndarray]  # for each plane
    learned: Sequence[Learned]  # empty if the atoms were given

    @property
    def recipe(self) -> Recipe:
        return self.settings.recipe_for(self.noise_level)


def prepare(
    windows: Sequence[Window],
    noise: LayerNoise,
    settings: Settings,
    atoms: Sequence[np.ndarray] | None,
    workers: Workers,
    progress: Listener = ignore,
) -> Plan:
    """Fix the transform and, unless `atoms` are given, learn a dictionary for each plane."""
    sample = Sample(windows, noise, settings)

    def learn(plane: int) -> Learned:
        return learn_atoms(sample.draw(plane, settings), settings, workers, ignore if plane else progress)

    learned = workers.map(learn, range(sample.n_planes)) if atoms is None else []
    return Plan(settings, sample.transform, sample.noise_level(), atoms or [each.atoms for each in learned], learned)


def restore_tile(
    plan: Plan, window: Window, tile: Tile, out: np.ndarray, workers: Workers, advance: Callable[[float], None] = ignore
) -> None:
    """Fill `out` with the denoised core of a tile, whose outer region is `window`."""
    planes = plan.transform.forward(window)
    # Chroma with no noise, as in grey stored as RGB, takes no part.
    n_planes = len(planes) if plan.transform.levels[1:].any() else 1
    _restore_pyramid(plan, planes[:n_planes], tile, 0, workers, advance)
    # The inverse looks at neighbours too, so the margin is dropped last.
    restored = tile.restored.within(tile.outer)
    valid = None if window.valid is None else window.valid[restored]
    pixels = np.empty((tile.restored.height, tile.restored.width, len(planes)), out.dtype)
    plan.transform.inverse(planes[:, *restored], Window(window.pixels[restored], valid, window.limits), pixels)
    out[:] = pixels[tile.core.within(tile.restored)]


def _restore_pyramid(
    plan: Plan, planes: np.ndarray, tile: Tile, scale: int, workers: Workers, advance: Callable[[float], None]
) -> None:
    """Restore a scale in place and, beside it, the coarser ones, which then lend it their low frequencies."""
    shares = _coarse_shares(plan, len(planes), scale)
    if not shares.any() or min(planes.shape[1:]) < _SMALLEST_HALVED:
        _restore_one_scale(plan, planes, tile, scale, workers, advance)
        return
    coarse = np.stack(workers.map(halve, list(planes)))
    steps = [
        partial(_restore_one_scale, plan, planes, tile, scale, workers, part(advance, 1 - _COARSE_WORK)),
        partial(_restore_pyramid, plan, coarse, tile.halved(), scale + 1, workers, part(advance, _COARSE_WORK)),
    ]
    workers.map(call, steps)
    workers.map(lambda at: lend_low_frequencies(planes[at], coarse[at], shares[at]), np.flatnonzero(shares).tolist())


def _restore_one_scale(
    plan: Plan, planes: np.ndarray, tile: Tile, scale: int, workers: Workers, advance: Callable[[float], None]
) -> None:
    sigmas = np.ascontiguousarray(plan.transform.levels[: len(planes), scale], np.float64)
    if not sigmas.any():
        advance(1.0)
        return
    recipe = plan.recipe._replace(rounds=plan.recipe.coarse_rounds) if scale else plan.recipe
    atoms = [lay_out(each, workers, rounded=True) for each in plan.atoms[: len(planes)]]
    noisy = planes[:, *tile.restored.within(tile.outer)]
    noisy[:] = restore_scale(
        noisy, tile.restored, sigmas, plan.noise_level, recipe, atoms, plan.settings, workers, advance
    )


def _coarse_shares(plan: Plan, n_planes: int, scale: int) -> np.ndarray:
    levels = plan.transform.levels[:n_planes]
    if scale + 1 == levels.shape[1]:
        return np.zeros(n_planes)
    least = plan.recipe.coarse_share
    shares = least + (1 - least) * plan.transform.coarseness[:n_planes, scale]
    return shares * levels[:, scale + 1 :].any(axis=1)
