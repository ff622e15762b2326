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


def samples_of(image: Image) -> list[Sample]:
    """For each layer, a sample of slices that are spread over the image."""
    slices = image.slices
    count = min(len(slices), _MOST_SLICES)
    picks = [slices[int((number + 0.5) * len(slices) / count)] for number in range(count)]
    return [sample_of([image.cutout(index, layer) for index in picks]) for layer in image.layers]


def sample_of(cutouts: list[Cutout]) -> Sample:
    """About a megapixel of cutouts that have one size."""
    regions = _regions(cutouts[0].bounds, _PIXELS // len(cutouts))
    return [cutout.at(region.spans) for cutout in cutouts for region in regions]


def _regions(bounds: Region, n_pixels: int) -> list[Region]:
    """All of it if it is small, or else about `n_pixels` of it, in squares spread evenly over it."""
    if bounds.height * bounds.width <= 1.5 * n_pixels:
        return [bounds]
    height, width = min(_SIDE, bounds.height), min(_SIDE, bounds.width)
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
