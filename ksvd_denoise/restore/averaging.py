"""Average overlapping patches into a plane, in bands that give the same sums on any number of threads.

What is constant over a patch, such as its weight, is added at the patch's corner alone and spread over the
patch at the end, by one box filter for the whole plane.
"""

import threading
from collections.abc import Callable

import numpy as np

from ..compute import simd
from ..compute.buffers import padded
from ..compute.jit import Real, step
from ..compute.workers import Workers
from .patches import Shape

# The sheets of a canvas, an array of shape (3, rows, columns).
SUMS, WEIGHTS, EXTRAS = range(3)
_ROWS_TO_FINISH = 128


def paint_in_bands(paint: Callable[[int], None], n_bands: int, workers: Workers) -> None:
    """Call `paint` on each band, where a band's patches may reach into its two neighbours but no further.

    An odd band waits for the even bands beside it, so every pixel receives its terms in a fixed order.
    """
    done = [threading.Event() for _ in range(n_bands)]

    def paint_in_turn(band: int) -> None:
        try:
            if band % 2:
                for neighbour in done[band - 1 : band + 2 : 2]:
                    neighbour.wait()
            paint(band)
        finally:
            done[band].set()

    workers.map(paint_in_turn, [*range(0, n_bands, 2), *range(1, n_bands, 2)])


def finish_in_bands(finish: Callable[[int, int], None], height: int, workers: Workers) -> None:
    """Call `finish(top, bottom)` on runs of rows that cover the plane."""
    workers.map(lambda top: finish(top, min(top + _ROWS_TO_FINISH, height)), range(0, height, _ROWS_TO_FINISH))


@step
def mark_corners(canvas: np.ndarray, top: int, left: int, shape: Shape, weight: Real, extra: Real) -> None:
    for slab in range(shape.depth):
        canvas[WEIGHTS, top + slab * shape.pitch, left] += weight
        canvas[EXTRAS, top + slab * shape.pitch, left] += weight * extra


def make_spread(width: int, side: int) -> np.ndarray:
    """One row for each sheet of a canvas. That of SUMS is working memory."""
    return padded(3, width + side + simd.LANES)


@step
def spread_corners(canvas: np.ndarray, row: int, width: int, side: int, spread: np.ndarray) -> None:
    """Fill spread[WEIGHTS] and spread[EXTRAS] with the totals of the patches that cover each pixel of a row."""
    for sheet in (WEIGHTS, EXTRAS):
        for start in range(0, width, simd.LANES):
            column_sums = simd.load(canvas, (sheet, row, start))
            for above in range(max(row - side + 1, 0), row):
                column_sums += simd.load(canvas, (sheet, above, start))
            simd.store(spread, (SUMS, start + side - 1), column_sums)
        for start in range(0, width, simd.LANES):
            sums = simd.load(spread, (SUMS, start))
            for offset in range(1, side):
                sums += simd.load(spread, (SUMS, start + offset))
            simd.store(spread, (sheet, start), sums)
