"""Cut a layer into tiles, so that working memory does not follow the picture."""

import math
from itertools import pairwise
from typing import NamedTuple

from ..image.cutout import Cutout
from ..image.region import Region
from ..restore.levels import CELL
from ..restore.scales import MARGIN

TILE_SIDE = 1024  # at most
_READ_MARGIN = 160  # pixels around a tile that feed its coarse scales: 40 of the quarter scale's
# A sequence is cut into runs of slices, and each run into narrower tiles.
_RUN_TILE_SIDE = 384
_RUN_TILE_SIDES = {1: 544, 3: _RUN_TILE_SIDE}  # by the number of channels: slices up to this size stay whole
_RUN_READ_MARGIN = 64
LEAST_RUN, _LONGEST_RUN, _RUN_PIXELS = 32, 256, 4_000_000  # small slices make longer runs, of so many pixels
DEPTH_MARGIN = 4  # slices before and after a run that are restored with it, and then dropped


class Tile(NamedTuple):
    """Its regions are counted from the layer's corner."""

    cutout: Cutout  # of `outer`
    outer: Region  # what it reads
    core: Region  # what it contributes

    @property
    def restored(self) -> Region:
        return self.core.grown(MARGIN, self.outer)

    def slice_at(self, front: int) -> Tile:
        """As the tile of a picture on its own."""
        at = front - self.outer.front
        outer, core = (region._replace(front=front, depth=1) for region in (self.outer, self.core))
        return Tile(self.cutout.at(slice(at, at + 1)), outer, core)


def runs_of(layer: Cutout) -> list[range]:
    bounds = layer.bounds
    longest = min(max(_RUN_PIXELS // (bounds.height * bounds.width), LEAST_RUN), _LONGEST_RUN)
    count = math.ceil(bounds.depth / longest)
    return [range(bounds.depth * number // count, bounds.depth * (number + 1) // count) for number in range(count)]


def tiles_of(layer: Cutout, run: range = range(1), depth_margin: int = DEPTH_MARGIN) -> list[Tile]:
    """Of a run of its slices, row after row."""
    bounds = layer.bounds
    side, margin = TILE_SIDE, _READ_MARGIN
    if bounds.depth > 1:
        side, margin = _RUN_TILE_SIDES[layer.pixels.shape[-1]], _RUN_READ_MARGIN
        side = side if max(bounds.height, bounds.width) <= side else min(side, _RUN_TILE_SIDE)
    front, back = max(run.start - depth_margin, 0), min(run.stop + depth_margin, bounds.depth)
    cores = [
        Region(top, left, bottom - top, right - left, run.start, len(run))
        for top, bottom in pairwise(_cuts(bounds.height, side))
        for left, right in pairwise(_cuts(bounds.width, side))
    ]
    outers = [core.grown(margin, bounds)._replace(front=front, depth=back - front) for core in cores]
    return [Tile(layer.at(outer.spans), outer, core) for outer, core in zip(outers, cores, strict=True)]


def _cuts(extent: int, side: int) -> list[int]:
    count = math.ceil(extent / side)
    return [aligned(extent * index / count) for index in range(count)] + [extent]


def aligned(position: float) -> int:
    """Keeps the grids of cells, of the pyramid and of a JPEG in step between tiles."""
    return int(position) // CELL * CELL
