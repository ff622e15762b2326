"""What is found from samples alone, to serve many pictures: a noise model, and one dictionary."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ..compute.workers import Workers
from ..image.arrays import in_memory
from ..noise.model import NoiseModel
from ..noise.treatment import treatments_for
from ..presets import Settings
from ..progress import Listener, ignore
from ..restore.dictionary import Dictionary
from ..restore.learning import learn_planes, pool, training_batches
from ..sparse.ksvd import Batch
from .fit import Sigma, find_noise
from .mending import without_outliers
from .runs import fit_across
from .sampling import Sample, samples_of
from .tasks import Request, Task, list_tasks


def noise_of(samples: list[Sample], sigma: Sigma, threads: int | None = None) -> NoiseModel:
    """From a sample of each layer."""
    firsts = np.cumsum([0, *(sample[0].pixels.shape[-1] for sample in samples)]).tolist()
    planes = [range(*pair) for pair in pairwise(firsts)]
    with Workers(threads) as workers:
        noises = workers.map(lambda at: find_noise(sigma, planes[at], samples[at], workers), range(len(samples)))
    return NoiseModel(sum(noises, ()))


def learn_for(
    requests: Sequence[Request], threads: int | None = None, progress: Listener = ignore
) -> Dictionary | None:
    """One dictionary for all slices of these images. Its atoms have depth if the first is best denoised across them."""
    first = requests[0]
    if first.image.sequence_place is not None:
        noise_tasks, chains = list_tasks(first)
        with Workers(threads) as workers:
            noises = [
                task._replace(arguments=in_memory(task.arguments)).run(first.sigma, workers) for task in noise_tasks
            ]
            fitted = [
                Task(fit_across, in_memory(chain.fit.arguments)).run(noise, workers, progress)
                for noise, chain in zip(noises, chains[len(chains) // 2], strict=True)
            ]
        if all(fitted):
            return Dictionary.joined([each.dictionary for each in fitted if each])
    images = [(in_memory(samples_of(request.image)), request.sigma) for request in requests]
    return learn_shared(images, len(images), first.settings, threads, progress)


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
        noise, number = noise_of(samples, sigma, threads), 0
        for sample in samples:
            noises = noise.for_planes(range(number, number + sample[0].pixels.shape[-1]))
            for _, whitened in treatments_for(noises, without_outliers(sample), settings):
                for plane in range(len(whitened[0].values)):
                    drawn[number].append(training_batches(whitened, plane, settings, 1 / count, key))
                    number += 1
    if not drawn:
        return None
    with Workers(threads) as workers:
        return learn_planes(lambda plane: pool(drawn[plane]), len(drawn), settings, workers, progress)
