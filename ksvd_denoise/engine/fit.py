"""What the tasks do: find a layer's noise, fit to a sample all that its tiles share, and restore a tile."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..checks import OptionError, check_number
from ..compute.workers import Workers
from ..image.cutout import slices_of
from ..image.image import Image
from ..noise.estimate.measure import measure_layer, white_layer
from ..noise.model import LayerNoise, NoiseModel
from ..noise.whiten.whitening import Whitening
from ..presets import Settings
from ..progress import Advance, Listener, ignore
from ..restore.dictionary import Dictionary
from ..restore.learning import draw_batches, learn_planes, pool
from ..restore.scales import Method, Planes, noise_level_of, restore_planes
from ..sparse.ksvd import Batch
from .sampling import Sample
from .tiles import Tile

Sigma = float | NoiseModel | None


class Fitted(NamedTuple):
    whitening: Whitening
    method: Method

    def restore(self, tile: Tile, workers: Workers, advance: Advance = ignore, dtype: Any = None) -> np.ndarray:
        """The denoised pixels of the tile's core."""
        planes = self.whitening.forward(tile.cutout)
        restore_planes(Planes(planes, tile.outer, tile.core, self.whitening.levels), self.method, workers, advance)
        # The inverse looks at neighbours too, so the margin is dropped last.
        restored = tile.restored.within(tile.outer).spans
        pixels = self.whitening.inverse(planes[:, *restored], tile.cutout.at(restored), dtype)
        return pixels[tile.core.within(tile.restored).spans]


def check_sigma(image: Image, sigma: Sigma) -> None:
    if isinstance(sigma, NoiseModel):
        if [len(layer.levels) for layer in sigma.layers] != [len(layer.planes) for layer in image.layers]:
            raise OptionError("sigma", "is a noise model for an image with other channels")
    elif sigma is not None:
        check_number("sigma", sigma)


def find_noise(sigma: Sigma, number: int, sample: Sample, workers: Workers) -> LayerNoise:
    """The noise of the layer of this number: given as a model or a sigma, or else measured."""
    if isinstance(sigma, NoiseModel):
        return sigma.layers[number]
    return measure_layer(slices_of(sample)) if sigma is None else white_layer(float(sigma), slices_of(sample))


def fit_layer(
    noise: LayerNoise,
    sample: Sample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener = ignore,
) -> Fitted:
    """Fix the whitening and, unless a dictionary is given, learn one."""
    whitening = Whitening.fitted(noise, sample, settings.strength, settings.chroma)
    whitened, sigmas = list(map(whitening.forward, sample)), whitening.levels[:, 0]
    batches_of = partial(training_batches, whitened, sigmas, settings)
    dictionary = dictionary or learn_planes(batches_of, len(sigmas), settings, workers, progress)
    noise_level = noise_level_of([luma for planes in whitened for luma in planes[0]], sigmas[0])
    return Fitted(whitening, Method(replace(settings, patch_size=dictionary.patch_size), dictionary, noise_level))


def training_batches(
    whitened: list[np.ndarray], sigmas: np.ndarray, settings: Settings, plane: int, share: float = 1.0, key: int = 0
) -> list[Batch]:
    """Patches from one plane of a whitened sample. `share` and `key` are those of `draw_batches`."""
    slices, sigma = [values for planes in whitened for values in planes[plane]], float(sigmas[plane])
    keyed = enumerate(slices, key * len(slices))
    return pool([draw_batches(values, sigma, share / len(slices), settings, each) for each, values in keyed])
