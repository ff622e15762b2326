"""What is found from samples alone, to serve many pictures: a noise model, and one dictionary."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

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
from .runs import fit_across, learn_across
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
    if first.image.sequence_place is not None and all(fitted := _on_middle_run(fit_across, first, threads, progress)):
        return Dictionary.joined([each.dictionary for each in fitted])
    images = [(in_memory(samples_of(request.image)), request.sigma) for request in requests]
    return learn_shared(images, len(images), first.settings, threads, progress)


def learn_with_depth(request: Request, threads: int | None = None, progress: Listener = ignore) -> Dictionary:
    """From a sequence, whichever way suits it, so that the planes of a video all get atoms of one shape."""
    return Dictionary.joined(_on_middle_run(learn_across, request, threads, progress))


def _on_middle_run(function: Callable[..., Any], request: Request, threads: int | None, progress: Listener) -> list:
    """For each layer, what a function gives in place of `fit_run`."""
    noise_tasks, chains = list_tasks(request)
    with Workers(threads) as workers:
        noises = (Task(task.function, in_memory(task.arguments)).run(request.sigma, workers) for task in noise_tasks)
        tasks = (Task(function, in_memory(chain.fit.arguments)) for chain in chains[len(chains) // 2])
        return [task.run(noise, workers, progress) for task, noise in zip(tasks, noises, strict=True)]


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
                    drawn[number].append(list(training_batches(whitened, plane, settings, 1 / count, key)))
                    number += 1
    if not drawn:
        return None
    with Workers(threads) as workers:
        return learn_planes(lambda plane: pool(drawn[plane]), len(drawn), settings, workers, progress)
