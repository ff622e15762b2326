"""The noise levels that a run uses from place to place, read again for showing."""

from dataclasses import replace

import numpy as np

from ..image.image import Index, Layer
from ..noise.model import NoiseModel
from ..noise.treatment import Treatment, treatments_for
from ..restore.levels import CELL, GRID_STEP, grid_of
from .sampling import sample_of
from .tasks import Request
from .tiles import Tile, tiles_of


def noise_maps(request: Request, noise: NoiseModel, index: Index, layer: Layer) -> list[np.ndarray]:
    """For each noise of a slice's layer: the finest scale's levels, as in `LayerNoise`, before any `strength`.

    A map is (planes, rows, columns) and spans the slice. It has one row and column if the noise is even.
    """
    cutout, settings = request.image.cutout(index, layer), replace(request.settings, strength=1, chroma=1)
    maps = []
    for treatment, _ in treatments_for(noise.for_planes(layer.planes), sample_of([cutout]), settings):
        cells = _cells(treatment, tiles_of(cutout)) if treatment.maps else treatment.levels[:, 0, None, None]
        grid = grid_of(cells[:, None], CELL, cutout.bounds)[:, : -(-cutout.bounds.height // GRID_STEP)]
        maps.append(grid * np.float64(treatment.whitening.scale.unit))
    return maps


def _cells(treatment: Treatment, tiles: list[Tile]) -> np.ndarray:
    rows: dict[int, list[np.ndarray]] = {}
    for tile in tiles:
        _, planes = treatment.whiten(tile.cutout, tile.outer, tile.core)
        cells, core = planes.levels[:, 0, 0], tile.core.within(tile.outer)
        for axis, span in ((1, core.rows), (2, core.columns)):
            cells = cells.take(np.arange(span.start, span.stop, CELL) // CELL, axis, mode="clip")
        rows.setdefault(tile.core.top, []).append(cells)
    return np.block(list(rows.values()))
