"""The pipeline, as a list of tasks: find each layer's noise, fit each layer of each slice, restore each tile."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..compute.workers import Workers
from ..image.image import Image, Index, Layer
from ..image.region import Region
from ..presets import Settings
from ..restore.dictionary import Dictionary
from .fit import Fitted, Sigma, check_sigma, find_noise, fit_layer
from .sampling import sample_of, samples_of
from .tiles import tiles_of


@dataclass(frozen=True, eq=False)
class Request:
    """What is to be denoised, and how. Without a dictionary, each slice learns its own."""

    image: Image
    sigma: Sigma
    settings: Settings
    dictionary: Dictionary | None = None


class Task(NamedTuple):
    """A call that takes the result of the task before it, then these arguments, then what the runner supplies."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def run(self, previous: Any, workers: Workers, *supplied: Any) -> Any:
        return self.function(previous, *self.arguments, workers, *supplied)


class Chain(NamedTuple):
    """The tasks of one layer of one slice."""

    slice: Index
    layer: Layer
    fit: Task  # follows the layer's noise task
    restores: dict[Region, Task]  # each follows `fit`, and gives the pixels of its region


def list_tasks(request: Request) -> tuple[list[Task], list[list[Chain]]]:
    """A noise task for each layer, which follows the request's sigma; and for each slice, a chain for each layer."""
    image, given = request.image, request.dictionary
    check_sigma(image, request.sigma)

    def chain(index: Index, layer: Layer) -> Chain:
        cutout = image.cutout(index, layer)
        fit = Task(fit_layer, (sample_of([cutout]), request.settings, given and given.for_planes(layer.planes)))
        return Chain(index, layer, fit, {tile.core: Task(Fitted.restore, (tile,)) for tile in tiles_of(cutout)})

    noises = [
        Task(find_noise, (layer.planes, sample)) for layer, sample in zip(image.layers, samples_of(image), strict=True)
    ]
    return noises, [[chain(index, layer) for layer in image.layers] for index in image.slices]
