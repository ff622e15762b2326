"""What the tasks do: find a layer's noise, fit to a sample all that its tiles share, and restore a tile."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..checks import OptionError, check_number
from ..compute.workers import Workers
from ..image.cutout import slices_of
from ..image.image import Image
from ..noise.estimate.measure import measure_layer, white_layer
from ..noise.model import LayerNoise, NoiseModel
from ..noise.treatment import Treatment, treatments_for
from ..presets import Settings
from ..progress import Advance, Listener, ignore, part
from ..restore.dictionary import Dictionary
from ..restore.learning import learn_planes, training_batches
from ..restore.scales import Method, noise_level_of, restore_planes
from .sampling import Sample
from .tiles import Tile

Sigma = float | NoiseModel | None


class Fitted(NamedTuple):
    """For a layer, or for each of its channels if their noise keeps them apart."""

    parts: list[tuple[Treatment, Method]]
    dictionary: Dictionary

    def restore(self, tile: Tile, workers: Workers, advance: Advance = ignore, dtype: Any = None) -> np.ndarray:
        """The denoised pixels of the tile's core."""
        results = []
        for treatment, method in self.parts:
            cutout, planes = treatment.whiten(tile.cutout, tile.outer, tile.core)
            restore_planes(planes, method, workers, part(advance, 1 / len(self.parts)))
            # The inverse looks at neighbours too, so the margin is dropped last.
            restored = tile.restored.within(tile.outer).spans
            pixels = cutout.pixels[restored].astype(dtype or cutout.pixels.dtype, copy=False)
            if planes.levels.any():
                pixels = treatment.whitening.inverse(
                    planes.values[:, *restored], cutout.at(restored), tile.restored, dtype
                )
            results.append(pixels[tile.core.within(tile.restored).spans])
        return results[0] if len(results) == 1 else np.concatenate(results, axis=-1)


def check_sigma(image: Image, sigma: Sigma) -> None:
    if isinstance(sigma, NoiseModel):
        counts = [sum(len(noise.levels) for noise in sigma.for_planes(layer.planes)) for layer in image.layers]
        if counts != [len(layer.planes) for layer in image.layers] or sigma.n_planes != sum(counts):
            raise OptionError("sigma", "is a noise model for an image with other channels")
    elif sigma is not None:
        check_number("sigma", sigma)


def find_noise(sigma: Sigma, planes: range, sample: Sample, workers: Workers) -> tuple[LayerNoise, ...]:
    """Given as a model or a sigma, or else measured."""
    if isinstance(sigma, NoiseModel):
        return sigma.for_planes(planes)
    return measure_layer(sample) if sigma is None else (white_layer(float(sigma), slices_of(sample)),)


def fit_layer(
    noises: tuple[LayerNoise, ...],
    sample: Sample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener = ignore,
) -> Fitted:
    """Fix how noise is made white and read from place to place and, unless a dictionary is given, learn one."""
    treated = treatments_for(noises, sample, settings)
    planes = [(whitened, plane) for _, whitened in treated for plane in range(len(whitened[0].values))]
    dictionary = dictionary or learn_planes(
        lambda number: training_batches(*planes[number], settings), len(planes), settings, workers, progress
    )
    settings = replace(settings, patch_size=dictionary.patch_size)
    parts = []
    for treatment, whitened in treated:
        own = dictionary.for_planes(range(treatment.channels.start, treatment.channels.stop))
        parts.append(
            (treatment, Method(settings, own, treatment.levels, noise_level_of(whitened, treatment.levels[0, 0])))
        )
    return Fitted(parts, dictionary)
