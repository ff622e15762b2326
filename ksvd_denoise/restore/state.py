"""What coding and refinement work on."""

from typing import NamedTuple

import numpy as np

from ..compute.buffers import aligned_copy, padded
from ..image.region import Region
from .patches import pitch_of, tall_copy


class State(NamedTuple):
    """Tall, padded planes of shape (n_planes, rows, columns)."""

    noisy: np.ndarray
    guide: np.ndarray  # the best estimate so far
    partial: np.ndarray  # the estimate with some of the noise left in, which the next round works on
    canvas: np.ndarray  # (n_planes, 3, rows, columns): see `averaging`
    sigmas: np.ndarray  # float32, a grid for each plane, from `levels.grid_of`; a place whose sigma is 0 is left alone
    region: Region  # grids of patches are anchored to the picture, so tiles agree where they overlap
    pitch: int  # rows from one slice to the next

    @property
    def n_rows(self) -> int:
        return (self.region.depth - 1) * self.pitch + self.region.height


def make_state(planes: np.ndarray, sigmas: np.ndarray, origin: Region, refined: bool = True) -> State:
    """For planes of shape (n_planes, depth, rows, columns)."""
    count, depth, height, width = planes.shape
    region, pitch = origin._replace(height=height, width=width, depth=depth), pitch_of(height)
    noisy, canvas = tall_copy(planes), padded(count, 3, depth * pitch, width, zeroed=False)
    return State(noisy, aligned_copy(noisy), aligned_copy(noisy) if refined else noisy, canvas, sigmas, region, pitch)
