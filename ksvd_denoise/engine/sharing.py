"""What is found from samples alone, to serve many pictures: a noise model, and one dictionary."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from ..compute.workers import Workers
from ..noise.model import NoiseModel
from ..noise.whiten.whitening import Whitening
from ..presets import Settings
from ..progress import Listener, ignore
from ..restore.dictionary import Dictionary
from ..restore.learning import learn_planes, pool
from ..sparse.ksvd import Batch
from .fit import Sigma, find_noise, training_batches
from .sampling import Sample


def noise_of(samples: list[Sample], sigma: Sigma, threads: int | None = None) -> NoiseModel:
    """From a sample of each layer."""
    with Workers(threads) as workers:
        noises = workers.map(lambda number: find_noise(sigma, number, samples[number], workers), range(len(samples)))
    return NoiseModel(tuple(noises))


def learn_shared(
    images: Iterable[tuple[list[Sample], Sigma]],
    count: int,
    settings: Settings,
    threads: int | None = None,
    progress: Listener = ignore,
) -> Dictionary | None:
    """From the samples of up to `count` images, which come one at a time and each give an equal share of patches."""
    drawn: defaultdict[int, list[list[Batch]]] = defaultdict(list)
    for key, (samples, sigma) in enumerate(images):
        planes = itertools.count()
        for sample, noise in zip(samples, noise_of(samples, sigma, threads).layers, strict=True):
            whitening = Whitening.fitted(noise, sample, settings.strength, settings.chroma)
            whitened, sigmas = list(map(whitening.forward, sample)), whitening.levels[:, 0]
            for plane in range(len(sigmas)):
                drawn[next(planes)].append(training_batches(whitened, sigmas, settings, plane, 1 / count, key))
    if not drawn:
        return None
    with Workers(threads) as workers:
        return learn_planes(lambda plane: pool(drawn[plane]), len(drawn), settings, workers, progress)
