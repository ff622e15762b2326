"""The pipeline, as a list of tasks: find each layer's noise, fit each slice or run of slices, restore each tile."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.cutout import Cutout
from ..image.image import Image, Layer, Slices
from ..image.region import Region
from ..noise.estimate.map import read_sample
from ..noise.estimate.reader import RememberingReader
from ..presets import Settings
from ..progress import Advance, ignore
from ..restore.dictionary import Dictionary
from .fit import Fitted, Sigma, check_sigma, find_noise, fit_layer
from .mending import mend
from .runs import Apart, RunSample, fit_run
from .sampling import sample_of, sample_through, samples_of
from .tiles import Tile, runs_of, tiles_of


@dataclass(frozen=True, eq=False)
class Request:
    """What is to be denoised, and how. Without a dictionary, each slice or run of slices learns its own."""

    image: Image
    sigma: Sigma
    settings: Settings
    dictionary: Dictionary | None = None
    run: range | None = None  # if only these slices of a sequence are wanted; all the others are read with them


class Task(NamedTuple):
    """A call that takes the result of the task before it, then these arguments, then what the runner supplies."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def run(self, previous: Any, workers: Workers, *supplied: Any) -> Any:
        return self.function(previous, *self.arguments, workers, *supplied)


class Restored(NamedTuple):
    """A tile's core."""

    pixels: np.ndarray
    marks: np.ndarray | None  # of the pixels that were mended, if any were to be


class Chain(NamedTuple):
    """The tasks of one layer of one slice, or of a run of slices."""

    sequence: Slices
    layer: Layer
    fit: Task  # follows the layer's noise task
    restores: dict[Region, Task]  # each follows `fit`, and gives its region, `Restored`


def list_tasks(request: Request) -> tuple[list[Task], list[list[Chain]]]:
    """A noise task for each layer, which follows the request's sigma; and for each run, a chain for each layer."""
    image, given = request.image, request.dictionary
    check_sigma(image, request.sigma)
    read = RememberingReader() if len(image.slices) == 1 else read_sample

    def chains(index: Slices, layer: Layer) -> list[Chain]:
        cutout = image.cutout(index, layer)
        if request.run:
            return [chain(index, layer, cutout, tiles_of(cutout, request.run, cutout.bounds.depth))]
        return [chain(index, layer, cutout, tiles_of(cutout, run)) for run in runs_of(cutout)]

    def chain(index: Slices, layer: Layer, cutout: Cutout, tiles: list[Tile]) -> Chain:
        method, (_, outer, core) = (request.settings, given and given.for_planes(layer.planes)), tiles[0]
        if outer.depth == 1:
            fit = Task(partial(fit_layer, read=read), (sample_of([cutout]), *method))
        else:
            wide, narrow = sample_of([cutout.at(core.spans[0])]), sample_through(cutout.at(outer.spans[0]))
            fit = Task(fit_run, (RunSample(wide, narrow, core.within(outer).spans[0]), *method))
        return Chain(index, layer, fit, {tile.core: Task(_restore, (tile, request.settings)) for tile in tiles})

    samples = zip(image.layers, samples_of(image), strict=True)
    noises = [Task(partial(find_noise, read=read), (layer.planes, sample)) for layer, sample in samples]
    by_layer = ([chains(index, layer) for layer in image.layers] for index in image.sequences)
    return noises, [list(row) for layers in by_layer for row in zip(*layers, strict=True)]


def _restore(
    fitted: Fitted | Apart,
    tile: Tile,
    settings: Settings,
    workers: Workers,
    advance: Advance = ignore,
    dtype: Any = None,
) -> Restored:
    marks = None
    if tile.cutout.repairs or tile.cutout.holes is not None:
        cutout, marks = mend(tile.cutout, fitted.sigma, settings.filling_steps, workers)
        tile, marks = tile._replace(cutout=cutout), marks[tile.core.within(tile.outer).spans]
    return Restored(fitted.restore(tile, workers, advance, dtype), marks)
