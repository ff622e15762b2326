"""What coding and refinement work on."""

from typing import NamedTuple

import numpy as np

from ..compute.buffers import padded, padded_copy
from ..image.region import Region


class State(NamedTuple):
    """Padded planes of shape (n_planes, rows, columns)."""

    noisy: np.ndarray
    guide: np.ndarray  # the best estimate so far
    partial: np.ndarray  # the estimate with some of the noise left in, which the next round works on
    canvas: np.ndarray  # (n_planes, 3, rows, columns): see `averaging`
    sigmas: np.ndarray  # float32, a grid for each plane, from `levels.grid_of`; a place whose sigma is 0 is left alone
    region: Region  # grids of patches are anchored to the picture, so tiles agree where they overlap


def make_state(planes: np.ndarray, sigmas: np.ndarray, origin: Region, refined: bool = True) -> State:
    noisy, (count, height, width) = padded_copy(planes), planes.shape
    partial, canvas = padded_copy(planes) if refined else noisy, padded(count, 3, height, width, zeroed=False)
    return State(noisy, padded_copy(planes), partial, canvas, sigmas, Region(origin.top, origin.left, height, width))
