"""Cut a picture into tiles to restore, and into a bounded sample to measure and learn from."""

import math
from itertools import pairwise
from typing import NamedTuple

from ..image.region import Region

TILE_SIDE = 1440  # at most
_READ_MARGIN = 144  # pixels around a tile that feed its coarse scales
_RESTORED_MARGIN = 48  # on each scale, in its own pixels: restored with the tile and then dropped
_ALIGNMENT = 16  # keeps the pyramid's and JPEG's grids in step between tiles
_SAMPLE_SIDE = 256
SAMPLE_PIXELS = 16 * _SAMPLE_SIDE**2


class Tile(NamedTuple):
    core: Region  # what it contributes
    outer: Region  # what it reads

    @property
    def restored(self) -> Region:
        return self.core.grown(_RESTORED_MARGIN, self.outer)

    def halved(self) -> "Tile":
        return Tile(self.core.halved(), self.outer.halved())


def tiles_of(bounds: Region) -> list[Tile]:
    cores = [
        Region(top, left, bottom - top, right - left)
        for top, bottom in pairwise(_cuts(bounds.height))
        for left, right in pairwise(_cuts(bounds.width))
    ]
    return [Tile(core, core.grown(_READ_MARGIN, bounds)) for core in cores]


def _cuts(extent: int) -> list[int]:
    count = math.ceil(extent / TILE_SIDE)
    return [_aligned(extent * index / count) for index in range(count)] + [extent]


def sample_of(bounds: Region, n_pixels: int = SAMPLE_PIXELS) -> list[Region]:
    """The whole picture if it is small, or else about `n_pixels` of it, in squares spread evenly over it."""
    if bounds.height * bounds.width <= 1.5 * n_pixels:
        return [bounds]
    height, width = min(_SAMPLE_SIDE, bounds.height), min(_SAMPLE_SIDE, bounds.width)
    count = max(n_pixels // (height * width), 1)
    n_rows = min(max(round(math.sqrt(count * bounds.height / bounds.width)), 1), count, bounds.height // height)
    n_columns = min(count // n_rows, bounds.width // width)
    return [
        Region(top, left, height, width)
        for top in _spread(bounds.height, height, n_rows)
        for left in _spread(bounds.width, width, n_columns)
    ]


def _spread(extent: int, size: int, count: int) -> list[int]:
    return [_aligned((index + 0.5) * extent / count - size / 2) for index in range(count)]


def _aligned(position: float) -> int:
    return int(position) // _ALIGNMENT * _ALIGNMENT
