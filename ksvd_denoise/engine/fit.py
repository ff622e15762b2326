"""What the tasks do: find a layer's noise, fit to a sample all that its tiles share, and restore a tile."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import OptionError, check_number
from ..compute.workers import Workers
from ..image.cutout import slices_of
from ..image.image import Image
from ..noise.estimate.map import read_sample
from ..noise.estimate.measure import measure_layer, white_layer
from ..noise.estimate.reader import Reader
from ..noise.model import LayerNoise, NoiseModel
from ..noise.treatment import Treated, Treatment, treatments_for
from ..presets import Settings, Way
from ..progress import Advance, Listener, ignore, part
from ..restore.dictionary import Dictionary
from ..restore.learning import learn_planes, training_batches
from ..restore.scales import Method, noise_level_of, restore_planes
from .mending import without_outliers
from .sampling import Sample
from .tiles import Tile

Sigma = float | NoiseModel | None


class Fitted(NamedTuple):
    """For a layer, or for each of its channels if their noise keeps them apart."""

    parts: list[tuple[Treatment, list[Method]]]  # the methods are applied in turn
    dictionary: Dictionary

    @property
    def way(self) -> Way:
        return self.parts[0][1][0].way

    @property
    def sigma(self) -> float:
        """The typical noise, in the pixels' units."""
        return float(min(treatment.levels[0, 0] * treatment.whitening.scale.unit for treatment, _ in self.parts))

    def restore(self, tile: Tile, workers: Workers, advance: Advance = ignore, dtype: Any = None) -> np.ndarray:
        """The denoised pixels of the tile's core."""
        results = []
        for treatment, methods in self.parts:
            cutout, planes = treatment.whiten(tile.cutout, tile.outer, tile.core)
            for method in methods:
                restore_planes(planes, method, workers, part(advance, 1 / (len(self.parts) * len(methods))))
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


def find_noise(
    sigma: Sigma, planes: range, sample: Sample, workers: Workers, read: Reader = read_sample
) -> tuple[LayerNoise, ...]:
    """Given as a model or a sigma, or else measured."""
    if isinstance(sigma, NoiseModel):
        return sigma.for_planes(planes)
    if sigma is None:
        return measure_layer(without_outliers(sample), read)
    return (white_layer(float(sigma), slices_of(sample)),)


def fit_layer(
    noises: tuple[LayerNoise, ...],
    sample: Sample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener = ignore,
    read: Reader = read_sample,
) -> Fitted:
    """Fix how noise is made white and read from place to place and, unless a dictionary is given, learn one."""
    treated = treatments_for(noises, without_outliers(sample), settings, read)
    dictionary = dictionary.at_most(1) if dictionary else learn_from(treated, settings, workers, progress)
    return Fitted([(each[0], [method_for(each, settings, dictionary)]) for each in treated], dictionary)


def learn_from(treated: list[Treated], settings: Settings, workers: Workers, progress: Listener) -> Dictionary:
    planes = [(whitened, plane) for _, whitened in treated for plane in range(len(whitened[0].values))]
    return learn_planes(
        lambda number: training_batches(*planes[number], settings), len(planes), settings, workers, progress
    )


def method_for(treated: Treated, settings: Settings, dictionary: Dictionary) -> Method:
    treatment, whitened = treated
    own = dictionary.for_planes(range(treatment.channels.start, treatment.channels.stop))
    level = noise_level_of(whitened, treatment.levels[0, 0])
    return Method(settings, own, level, is_plain=treatment.is_plain, has_spots=treatment.has_spots)
