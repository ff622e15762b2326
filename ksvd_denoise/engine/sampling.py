"""What is found once for a whole stack, or for many, from a bounded sample: the noise, and shared atoms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..checks import OptionError, check_number
from ..compute.workers import Workers
from ..image.cutout import Window
from ..image.image import Index, Stack
from ..noise.estimate.measure import measure_layer, rough_sigma, white_layer
from ..noise.model import LayerNoise, NoiseModel
from ..presets import Settings
from ..progress import Listener, ignore
from ..restore.dictionary import Dictionary
from ..restore.learning import Learned, learn_atoms, pool
from ..sparse.ksvd import Batch
from .fit import Sample
from .tiles import SAMPLE_PIXELS, sample_of

Sigma = float | NoiseModel | None
_SAMPLED_SLICES = 16


def sample_windows(stack: Stack, layer: slice, slices: Sequence[Index] | None = None) -> list[Window]:
    """Windows spread over these slices, or over the whole stack."""
    slices = slices or stack.spread_slices(_SAMPLED_SLICES)
    regions = sample_of(stack.bounds, SAMPLE_PIXELS // len(slices))
    return [stack.window(index, layer, region) for index in slices for region in regions]


def check_sigma(stack: Stack, sigma: Sigma) -> None:
    if isinstance(sigma, NoiseModel):
        if [len(layer.levels) for layer in sigma.layers] != [layer.stop - layer.start for layer in stack.layers]:
            raise OptionError("sigma", "is a noise model for an image with other channels")
    elif sigma is not None:
        check_number("sigma", sigma)


def layer_noise(sigma: Sigma, number: int, windows: Sequence[Window]) -> LayerNoise:
    """The noise of a layer: given as a model or a sigma, or else measured."""
    if isinstance(sigma, NoiseModel):
        return sigma.layers[number]
    return measure_layer(windows) if sigma is None else white_layer(float(sigma), windows)


def find_noise(stack: Stack, sigma: Sigma, workers: Workers) -> NoiseModel:
    """One model for all slices, so that a stack does not flicker."""
    check_sigma(stack, sigma)

    def find(number: int) -> LayerNoise:
        return layer_noise(sigma, number, sample_windows(stack, stack.layers[number]))

    return NoiseModel(tuple(workers.map(find, range(len(stack.layers)))))


def measure(stack: Stack, threads: int | None = None) -> NoiseModel:
    with Workers(threads) as workers:
        return find_noise(stack, None, workers)


def rough(stack: Stack) -> float:
    """A quick reading of the noise as if it were white."""
    return float(np.median([rough_sigma(sample_windows(stack, layer)) for layer in stack.layers]))


def learn_shared(
    items: Iterable[tuple[Stack, Sigma]],
    count: int,
    settings: Settings,
    *,
    threads: int | None = None,
    progress: Listener = ignore,
) -> Dictionary:
    """One dictionary from `count` stacks, which are read one at a time and each give an equal share of patches."""
    drawn: defaultdict[int, list[list[Batch]]] = defaultdict(list)
    with Workers(threads) as workers:
        for key, (stack, sigma) in enumerate(items):
            for layer, noise in zip(stack.layers, find_noise(stack, sigma, workers).layers, strict=True):
                sample = Sample(sample_windows(stack, layer), noise, settings)
                for plane in range(sample.n_planes):
                    drawn[layer.start + plane].append(sample.draw(plane, settings, 1 / count, key))
        if not drawn:
            raise ValueError("there is no picture to learn from")

        def learn(plane: int) -> Learned:
            return learn_atoms(pool(drawn[plane]), settings, workers, ignore if plane else progress)

        return dictionary_of(workers.map(learn, sorted(drawn)))


def dictionary_of(planes: Sequence[Learned]) -> Dictionary:
    atoms, usage, errors, atoms_per_patch = zip(*planes, strict=True)
    return Dictionary(np.stack(atoms), np.stack(usage), errors, atoms_per_patch)
