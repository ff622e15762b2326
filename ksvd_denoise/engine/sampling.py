"""A bounded sample of a layer, to measure and learn from."""

import math

from ..image.cutout import Cutout
from ..image.image import Image
from ..image.region import Region
from .tiles import aligned

Sample = list[Cutout]

_SIDE = 256
_PIXELS = 16 * _SIDE**2
_MOST_SLICES = 16
_RUN_SIDE, _RUN_PIXELS = 128, 3_000_000


def samples_of(image: Image) -> list[Sample]:
    """For each layer, a sample of slices that are spread over the image."""
    slices = image.slices
    count = min(len(slices), _MOST_SLICES)
    picks = [slices[int((number + 0.5) * len(slices) / count)] for number in range(count)]
    return [sample_of([image.cutout(index, layer) for index in picks]) for layer in image.layers]


def sample_of(cutouts: list[Cutout]) -> Sample:
    """About a megapixel of cutouts that have one size, through all of their slices."""
    regions = _regions(cutouts[0].bounds, _PIXELS // len(cutouts), _SIDE)
    return [cutout.at(region.spans) for cutout in cutouts for region in regions]


def sample_through(run: Cutout) -> Sample:
    """A few narrow columns through a run of slices."""
    return [run.at(region.spans) for region in _regions(run.bounds, _RUN_PIXELS // run.bounds.depth, _RUN_SIDE)]


def _regions(bounds: Region, n_pixels: int, side: int) -> list[Region]:
    """All of it if it is small, or else about `n_pixels` of it, in squares spread evenly over it."""
    if bounds.height * bounds.width <= 1.5 * n_pixels:
        return [bounds]
    height, width = min(side, bounds.height), min(side, bounds.width)
    count = max(n_pixels // (height * width), 1)
    n_rows = min(max(round(math.sqrt(count * bounds.height / bounds.width)), 1), count, bounds.height // height)
    n_columns = min(count // n_rows, bounds.width // width)
    return [
        bounds._replace(top=top, left=left, height=height, width=width)
        for top in _spread(bounds.height, height, n_rows)
        for left in _spread(bounds.width, width, n_columns)
    ]


def _spread(extent: int, size: int, count: int) -> list[int]:
    return [aligned((index + 0.5) * extent / count - size / 2) for index in range(count)]
