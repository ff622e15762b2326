"""Give back the light that denoising takes from sparse photon counts and from the wings of stars.

Each function changes `result` in place by a local mean of `removed`, the noisy plane less the result (0 in holes).
Planes are float32, in units of the noise's sigma.
"""

from dataclasses import dataclass

import numpy as np

from .filters import box_mean
from .step import Source, Step

_CELL = 8
_CELL_REACH = 3
_FEW_PHOTONS = 6
_PEAK = 2.5  # sigmas above its surroundings at which a spot begins to count as a star
_WINGS = 4  # pixels


@dataclass(frozen=True)
class Light(Step):
    slope: float  # and floor, of the variance
    floor: float
    has_stars: bool
    photon: float  # see `photon_step`

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        present = np.float32(1) if source.missing is None else ~source.missing
        for result, original in zip(planes, source.noisy, strict=True) if self.has_stars or self.photon else ():
            variance = np.maximum(1 + self.slope * result, min(self.floor, 1))
            if self.has_stars:
                _keep_star_flux(result, (original - result) * present, variance)
            if self.photon:
                _keep_dim_means(result, (original - result) * present, variance / self.photon**2)


def is_sky(patches: np.ndarray, sigma: float) -> bool:
    """Whether most patches (rows of samples) lie at one level, near the darkest."""
    means = np.sort(patches.mean(axis=1))
    return bool(means[3 * len(means) // 4] - means[len(means) // 20] < 1.5 * sigma)


def photon_step(patches: np.ndarray, slope: float) -> float:
    """Roughly what one photon adds, in sigmas, or 0 if nothing suggests counted photons.

    That is the slope of the variance. A picture of one dim level shows no slope, but many empty pixels.
    """
    empty = (patches == patches.min()).mean(axis=1)
    sparse = np.mean((empty > 0.1) & (empty < 1))
    return max(slope, 1.0) if sparse > (0.8 if slope else 0.2) else slope


def _keep_dim_means(result: np.ndarray, removed: np.ndarray, photons: np.ndarray) -> None:
    """Averaging favours patches that are alike, and so, among few photons, the emptier ones."""
    # Level among the dim pixels, since weights that followed the result would bias the mean themselves.
    dimness = 1 / (1 + np.square(np.square(np.minimum(photons / _FEW_PHOTONS, 1e3))))
    weight = box_mean(_cell_sums(dimness), _CELL_REACH)
    if weight.max() > 0.1:
        shift = box_mean(_cell_sums(dimness * removed), _CELL_REACH) / (weight + 0.1)
        height, width = result.shape[-2:]
        result += dimness * box_mean(shift.repeat(_CELL, -2).repeat(_CELL, -1), _CELL // 2)[..., :height, :width]


def _cell_sums(plane: np.ndarray) -> np.ndarray:
    for axis in (-2, -1):
        plane = np.add.reduceat(plane, np.arange(0, plane.shape[axis], _CELL), axis)
    return plane


def _keep_star_flux(result: np.ndarray, removed: np.ndarray, variance: np.ndarray) -> None:
    """A star's faint wings are flattened into the sky, so around each one only the finest noise is removed."""
    height = (box_mean(result, 1) - box_mean(result, 2 * _WINGS)) / np.sqrt(variance)
    peaks = np.clip(height / _PEAK - 1, 0, 1)
    if peaks.any():
        around = np.minimum(box_mean(peaks, _WINGS) * (2 * _WINGS + 1) ** 2 / 2, 1)
        result += around * box_mean(box_mean(removed, 1), 1)
