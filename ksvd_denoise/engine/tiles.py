"""Cut a layer into tiles, so that working memory does not follow the picture."""

import math
from itertools import pairwise
from typing import NamedTuple

from ..image.cutout import Cutout
from ..image.region import Region
from ..restore.levels import CELL
from ..restore.scales import MARGIN

TILE_SIDE = 1440  # at most
_READ_MARGIN = 160  # pixels around a tile that feed its coarse scales: 40 of the quarter scale's


class Tile(NamedTuple):
    """Its regions are counted from the layer's corner."""

    cutout: Cutout  # of `outer`
    outer: Region  # what it reads
    core: Region  # what it contributes

    @property
    def restored(self) -> Region:
        return self.core.grown(MARGIN, self.outer)


def tiles_of(layer: Cutout) -> list[Tile]:
    """Row after row."""
    bounds = layer.bounds
    cores = [
        bounds._replace(top=top, left=left, height=bottom - top, width=right - left)
        for top, bottom in pairwise(_cuts(bounds.height))
        for left, right in pairwise(_cuts(bounds.width))
    ]
    outers = [core.grown(_READ_MARGIN, bounds) for core in cores]
    return [Tile(layer.at(outer.spans), outer, core) for outer, core in zip(outers, cores, strict=True)]


def _cuts(extent: int) -> list[int]:
    count = math.ceil(extent / TILE_SIDE)
    return [aligned(extent * index / count) for index in range(count)] + [extent]


def aligned(position: float) -> int:
    """Keeps the grids of cells, of the pyramid and of a JPEG in step between tiles."""
    return int(position) // CELL * CELL
