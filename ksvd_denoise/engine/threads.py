"""Run the tasks on this process's threads, with few tiles open at a time."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.region import Region
from ..noise.model import NoiseModel
from ..presets import Way
from ..progress import Listener, Progress, ignore, meter, part
from ..restore.dictionary import Dictionary
from .tasks import Chain, Request, list_tasks

_PIXELS_AT_ONCE = 2_200_000  # bounds working memory; further threads share the work inside a tile


class Outcome(NamedTuple):
    array: np.ndarray
    noise: NoiseModel
    dictionary: Dictionary | None  # the given one, or that of the first slice; None if there was no noise
    ways: tuple[Way, ...] = ()  # that a sequence was denoised in, the most used first
    marks: np.ndarray | None = None  # like the array: FILLED or REPAIRED where a pixel was mended, if any were to be


def run_on_threads(
    request: Request, threads: int | None = None, progress: Listener = ignore, dtype: Any = None
) -> Outcome:
    """Denoise into a new array, of the image's dtype unless another is given."""
    image, (noise_tasks, chains) = request.image, list_tasks(request)
    dictionary, ways = request.dictionary, Counter[Way]()
    out = image.like(np.empty(image.array.shape, dtype or image.array.dtype))
    marked = image.like(np.zeros(image.array.shape, np.uint8)) if image.mends else None
    first = chains[0][0]
    regions = list(first.restores)
    at_once = max(_PIXELS_AT_ONCE // (regions[0].depth * regions[0].height * regions[0].width), 1)
    n_tiles = len(chains) * len(image.layers) * len(regions)
    advance = part(meter(lambda done: progress(Progress("restore", done))), 1 / n_tiles)

    def run(chain: Chain) -> tuple[Way, Dictionary | None]:
        fitted = chain.fit.run(noises[chain.layer.number], workers, progress if chain is first else ignore)

        def restore(region: Region) -> None:
            pixels, marks = chain.restores[region].run(fitted, workers, advance, out.array.dtype)
            out.store(chain.sequence, chain.layer, region, pixels)
            if marked and marks.any():
                marked.store(chain.sequence, chain.layer, region, marks[..., None])

        workers.map(restore, list(chain.restores), at_once)
        return fitted.way, fitted.dictionary if any(chain is each for each in chains[0]) else None

    with Workers(threads) as workers:
        if request.sigma is None:
            progress(Progress("measure", 0.0))
        noises = workers.map(lambda task: task.run(request.sigma, workers), noise_tasks)
        noise = NoiseModel(sum(noises, ()))
        # Where noise was measured, the sample may have missed it.
        if not (image.mends or any(layer.sigma or layer.is_measured for layer in noise.layers)):
            np.copyto(out.array, image.array, casting="unsafe")
        else:
            found = workers.map(run, [chain for row in chains for chain in row], max(at_once // len(regions), 1))
            ways.update(way for way, _ in found if image.sequence_place is not None)
            dictionary = dictionary or (Dictionary.joined([each for _, each in found if each]) if noise.sigma else None)
            out.alpha[:] = image.alpha_once_filled
    progress(Progress("restore", 1.0))
    used = tuple(way for way, _ in ways.most_common())
    return Outcome(out.array, noise, dictionary, used, marked.array if marked else None)
