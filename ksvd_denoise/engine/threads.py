"""The way of the pixels: find the noise, prepare each layer from a sample, and restore it tile by tile."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.image import Index, Stack
from ..noise.model import NoiseModel
from ..presets import Settings
from ..progress import Listener, Progress, ignore, meter, part
from ..restore.dictionary import Dictionary
from ..restore.learning import Learned
from .fit import prepare, restore_tile
from .sampling import Sigma, dictionary_of, find_noise, learn_shared, measure, rough, sample_windows
from .tiles import Tile, tiles_of

__all__ = ["Outcome", "denoise_stack", "learn_shared", "measure", "rough"]

_PIXELS_AT_ONCE = 4_800_000  # bounds working memory; further threads share the work inside a tile


class Outcome(NamedTuple):
    pixels: np.ndarray
    noise: NoiseModel
    dictionary: Dictionary | None  # the given one, or that of the first slice; None if there was no noise


def denoise_stack(
    stack: Stack,
    sigma: Sigma,
    settings: Settings,
    *,
    dictionary: Dictionary | None = None,
    threads: int | None = None,
    progress: Listener = ignore,
    dtype: Any = None,
    out: np.ndarray | None = None,
) -> Outcome:
    """Denoise into `out`, or into a new array of `dtype`. Without a dictionary, each slice learns its own."""
    out = np.empty(stack.image.shape, dtype or stack.image.dtype) if out is None else out
    target, tiles = stack.arrange(out), tiles_of(stack.bounds)
    jobs = [(index, number) for index in stack.slices() for number in range(len(stack.layers))]
    at_once = max(_PIXELS_AT_ONCE // (tiles[0].restored.height * tiles[0].restored.width), 1)
    advance = part(meter(lambda done: progress(Progress("restore", done))), 1 / (len(jobs) * len(tiles)))
    if dictionary:
        settings = replace(settings, patch_size=dictionary.patch_size)

    def denoise_layer(job: tuple[Index, int]) -> list[Learned]:
        index, number = job
        layer = stack.layers[number]
        atoms = dictionary.atoms_for(layer) if dictionary else None
        listener = progress if job == jobs[0] else ignore
        plan = prepare(sample_windows(stack, layer, [index]), noise.layers[number], settings, atoms, workers, listener)

        def denoise_tile(tile: Tile) -> None:
            window = stack.window(index, layer, tile.outer)
            restore_tile(plan, window, tile, target[*index, *tile.core.slices, layer], workers, advance)

        workers.map(denoise_tile, tiles, at_once)
        return list(plan.learned) if index == jobs[0][0] else []

    with Workers(threads) as workers:
        if sigma is None:
            progress(Progress("measure", 0.0))
        noise = find_noise(stack, sigma, workers)
        if noise.sigma == 0:
            np.copyto(out, stack.image, casting="unsafe")
        else:
            learned = workers.map(denoise_layer, jobs, max(at_once // len(tiles), 1))
            dictionary = dictionary or dictionary_of([plane for layer in learned for plane in layer])
            if stack.has_alpha:
                target[..., 3] = stack.pixels[..., 3]
    progress(Progress("restore", 1.0))
    return Outcome(out, noise, dictionary)
