"""Apply the network's correction to a slice."""

from functools import partial
from typing import Any

import numpy as np

from ...compute.filters import box_mean
from ...compute.jit import kernel
from ...compute.workers import Workers
from ...presets import Recipe
from ...progress import Advance, part
from ..levels import GRID_STEP
from .inputs import inputs_of
from .layers import ONE
from .network import run_network

_SPOT_RADIUS = 4
# The rows and columns by which a view moves the grid of places, the axes that it flips, and whether it transposes.
_VIEWS = [((0, 0), (), False), ((1, 1), (-1, -2), True), ((0, 1), (-1,), False), ((1, 0), (-1,), True)]


def polish(
    estimate: np.ndarray, noisy: np.ndarray, sigmas: np.ndarray, recipe: Recipe, workers: Workers, advance: Advance
) -> None:
    """Correct (planes, rows, columns) in place, by the mean over the recipe's views."""
    n_views, inputs = recipe.views, inputs_of(estimate, noisy, sigmas, workers)
    name = "grey" if len(estimate) == 1 else "camera" if recipe.only_real else "colour"
    for (down, right), flipped, is_transposed in _VIEWS[:n_views]:
        across = (-1, -2) if is_transposed else (-1, -1)
        moved = np.pad(inputs, [(0, 0), (0, 0), (down, down), (right, right)]) if down or right else inputs
        turned = np.ascontiguousarray(np.flip(moved, flipped).swapaxes(*across))
        found = run_network(name, turned, workers, part(advance, 1 / n_views))
        found = np.ascontiguousarray(np.flip(found.swapaxes(*across), flipped)[:, down:, right:])
        workers.map(partial(_add, found, sigmas, recipe.trust / (ONE * n_views), estimate), range(len(estimate)))


def polish_keeping_sums(estimate: np.ndarray, *arguments: Any) -> None:
    """As `polish`, less the local mean of its correction: it reshapes a spot, but adds no light to it."""
    before = estimate.copy()
    polish(estimate, *arguments)
    estimate -= box_mean(estimate - before, _SPOT_RADIUS)


@kernel
def _add(corrections: np.ndarray, sigmas: np.ndarray, unit: float, estimate: np.ndarray, plane: int) -> None:
    for row in range(estimate.shape[1]):
        line, correction, levels = estimate[plane, row], corrections[plane, row], sigmas[plane, row // GRID_STEP]
        for column in range(len(line)):
            line[column] += np.float32(correction[column]) * np.float32(unit) * levels[column]
