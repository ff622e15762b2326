"""Stand in for the pixels that hold no data."""

import numpy as np

from ...compute.filters import box_mean
from .step import Step


class Gaps(Step):
    def forward(self, planes: np.ndarray, missing: np.ndarray | None) -> None:
        if missing is not None:
            fill_missing(planes, missing)


def fill_missing(planes: np.ndarray, missing: np.ndarray) -> None:
    """Continue each plane smoothly into its missing pixels, which hold 0, so that no false edge is there."""
    for at in map(tuple, np.argwhere(missing.any(axis=(-2, -1)))):  # each slice with a gap
        weight = (~missing[at]).astype(np.float32)
        for plane in planes:
            np.copyto(plane[at], _nearby_mean(plane[at], weight), where=missing[at])


def _nearby_mean(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean around each pixel, from ever further away where nothing near has weight."""
    total, support = box_mean(weighted, 2), box_mean(weight, 2)
    empty = support == 0
    mean = total / (support + empty)
    if empty.any() and not empty.all():
        coarse = _nearby_mean(total[..., ::2, ::2].copy(), support[..., ::2, ::2].copy())
        height, width = mean.shape[-2:]
        np.copyto(mean, coarse.repeat(2, -2).repeat(2, -1)[..., :height, :width], where=empty)
    return mean
