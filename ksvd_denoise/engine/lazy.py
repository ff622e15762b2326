"""Run the tasks as a Dask graph."""

from itertools import groupby
from typing import Any

import dask
import dask.array as da

from ..compute.workers import Workers
from ..image.axes import disarrange
from ..image.region import Region
from .tasks import Chain, Request, Task, list_tasks


def run_on_dask(request: Request, threads: int | None) -> Any:
    """A lazy array with the image's chunks. Dask supplies the threads, so a task takes one unless told otherwise."""
    image, (noise_tasks, chains) = request.image, list_tasks(request)
    n_threads = Workers(1 if threads is None else threads).threads

    def after(previous: Any, task: Task) -> Any:
        return dask.delayed(_run)(task, previous, n_threads)

    def layer_of(chain: Chain, noise: Any) -> Any:
        fitted = after(noise, chain.fit)

        def block(region: Region) -> Any:
            shape = (region.depth, region.height, region.width, len(chain.layer.planes))
            return da.from_delayed(after(fitted, chain.restores[region]).pixels, shape, image.array.dtype)

        rows = groupby(chain.restores, lambda region: region.top)
        return da.block([[[block(region)] for region in row] for _, row in rows])

    noises = [after(request.sigma, task) for task in noise_tasks]
    slices = [da.concatenate(list(map(layer_of, row, noises, strict=True)), axis=-1) for row in chains]
    if (place := image.sequence_place) is None:
        samples = da.concatenate(slices).reshape(image.samples.shape)
    else:
        samples = da.moveaxis(da.concatenate(slices).reshape(da.moveaxis(image.samples, place, -4).shape), -4, place)
    pixels = da.concatenate([samples, image.alpha_once_filled], axis=-1) if image.has_alpha else samples
    return disarrange(pixels, image.axes).rechunk(image.array.chunks)


def _run(task: Task, previous: Any, threads: int) -> Any:
    with Workers(threads) as workers:
        return task.run(previous, workers)
