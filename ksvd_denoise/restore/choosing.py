"""Find out which way of denoising suits a run of slices, without knowing the truth.

With e drawn like the noise, y + e/2 and y - 2e hold noise that is independent (Pang et al.'s Recorrupted-to-
Recorrupted). So the way that takes the first closest to the second also comes closest to the truth.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.region import Region
from ..presets import Way, shortened
from ..progress import ignore
from .dictionary import Dictionary
from .scales import Method, Planes, restore_planes

_SIDE, _WIDER_SIDE, _DEPTH = 64, 128, 12  # of a box that is tried
_SHARE, _MOST_BOXES = 1 / 8, 4  # of the sample
_ADDED = 0.5  # of e
# Of the noise's variance, for which slices are not left apart. With no groups, all depends on atoms that are not yet
# learned, and the trial is less sure.
_LEAST_GAIN, _LEAST_GAIN_OF_ATOMS = 0.002, 0.02


class Lasting(NamedTuple):
    """The shares of the noise's variance that a slice has in common with the others."""

    still: float = 0.0  # with all,
    fixed: float = 0.0  # and as much of that as is a sensor's pattern, and not the scene's texture
    fading: float = 0.0  # of the rest, with the next, as after resampling or compression

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Such noise, of sigma 1, as (depth, rows, columns)."""
        noise = rng.standard_normal(shape, np.float32)
        for at in range(1, len(noise) if self.fading else 0):
            noise[at] = self.fading * noise[at - 1] + (1 - self.fading**2) ** 0.5 * noise[at]
        return (1 - self.still) ** 0.5 * noise + self.fixed**0.5 * rng.standard_normal(shape[1:], np.float32)

    def passes(self, across: Method, flat: Dictionary) -> list[Method]:
        """Across slices, what is fixed would pass for detail. So it is left to a second pass, slice by slice."""
        first = across._replace(gain=((1 - self.still) * (1 + self.fading)) ** 0.5)
        second = across._replace(way="apart", dictionary=flat.for_planes(range(3)), gain=self.fixed**0.5)
        return [first, second] if self.fixed else [first]


def choose_way(
    sample: list[Planes], own: slice, across: Method, flat: Dictionary, lasting: Lasting, workers: Workers
) -> Way:
    """For the slices `own` of a sample. Each way is tried on a few boxes of the first plane, with two rounds."""
    settings, rng = across.settings, np.random.default_rng(across.settings.seed)
    recipes = tuple(each._replace(rounds=shortened(each.rounds)) for each in settings.recipes)
    # The polish would make up for the missing rounds of `apart` alone.
    trial = across._replace(settings=replace(settings, recipes=recipes, polish=False))
    boxes = _boxes(sample, own)
    added = [lasting.draw(rng, box.values.shape[1:]) * _sigmas(box) for box in boxes]

    def error_of(task: tuple[Way, int]) -> float:
        way, box, noise = task[0], boxes[task[1]], added[task[1]]
        planes = box._replace(values=box.values + _ADDED * noise, levels=box.levels * (1 + _ADDED**2) ** 0.5)
        apart = [trial._replace(dictionary=flat.at_most(1))]
        for method in apart if way == "apart" else lasting.passes(trial._replace(way=way), flat):
            restore_planes(planes, method, workers, ignore)
        errors = (planes.values - box.values + noise / _ADDED)[0, box.core.spans[0]]
        return float(np.square(errors).sum(dtype=np.float64))

    ways = settings.ways
    errors = np.reshape(workers.map(error_of, list(product(ways, range(len(boxes))))), (len(ways), -1)).sum(axis=1)
    errors[ways.index("apart")] -= (_LEAST_GAIN if recipes[0].rounds else _LEAST_GAIN_OF_ATOMS) * sum(
        np.square(noise[box.core.spans[0]]).sum() for box, noise in zip(boxes, added, strict=True)
    )
    return min(ways, key=lambda way: errors[ways.index(way)])


def _boxes(sample: list[Planes], own: slice) -> list[Planes]:
    """Spread over the middle of the run, from among the places with noise and, of those, the more varied."""
    _, depth, height, width = sample[0].values.shape
    n_pixels = _SHARE * len(sample) * depth * height * width
    side = _WIDER_SIDE if n_pixels > _DEPTH * _WIDER_SIDE**2 else _SIDE  # wide enough for fast motion, if affordable
    slices = range(own.start, own.stop)
    varied = [at for at in slices if any(np.ptp(each.values[0, at]) for each in sample)] or list(slices)
    front = max(min(varied[len(varied) // 2] - _DEPTH // 2, depth - _DEPTH), 0)
    whole = Region(0, 0, min(side, height), min(side, width), 0, min(_DEPTH, depth))
    first = max(own.start - front, 0)
    core = whole._replace(front=first, depth=min(own.stop - front, whole.depth) - first)

    def box_at(planes: Planes, top: int, left: int) -> Planes:
        slices, rows, columns = whole._replace(top=top, left=left, front=front).spans
        levels, cell = planes.levels[:1, :2, slices], planes.cell
        if levels.shape[-2:] != (1, 1):
            levels = levels[..., top // cell :, left // cell :][..., : side // cell, : side // cell]
        return Planes(planes.values[:1, slices, rows, columns], whole, core, levels, cell)

    corners = list(product(*(range(0, max(extent - side, 0) + 1, side // 2) for extent in (height, width))))
    boxes = [box_at(planes, *corner) for planes in sample for corner in corners]
    boxes = [box for box in boxes if box.levels.any()] or boxes
    boxes.sort(key=lambda box: box.values[0, :, ::4, ::4].std())
    count = int(np.clip(n_pixels // (whole.depth * side**2), 1, min(_MOST_BOXES, len(boxes))))
    return [boxes[int(len(boxes) * ((number + 0.5) / count) ** 0.6)] for number in range(count)]


def _sigmas(box: Planes) -> np.ndarray:
    levels, (height, width) = box.levels[0, 0].astype(np.float32), box.values.shape[2:]
    if levels.shape[-2:] == (1, 1):
        return levels
    return levels.repeat(box.cell, -2).repeat(box.cell, -1)[:, :height, :width]
