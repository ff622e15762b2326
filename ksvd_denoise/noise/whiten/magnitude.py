"""Undo the floor of magnitude images, such as MRI's, whose noise is Rician.

The magnitude of a complex signal with noise averages 1.25 sigmas even where there is no signal.
"""

from dataclasses import dataclass

import numpy as np

from ...compute.quantiles import quantile
from .step import Source, Step

_AIR_DEVIATION = (2 - np.pi / 2) ** 0.5  # in sigmas
_LEAST_EXPECTED = 10  # samples
_SIGNALS = np.linspace(0, 7, 71) ** 2
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
_MEANS = (np.hypot(np.add.outer(_SIGNALS, _NODES)[..., None], _NODES) * np.outer(_WEIGHTS, _WEIGHTS)).sum((1, 2)) / (
    2 * np.pi
)


@dataclass(frozen=True)
class Magnitude(Step):
    zero: float  # and sigma, in the planes' units
    sigma: float
    share: float  # of the correction

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        excess = np.interp((planes - self.zero) / self.sigma, _MEANS, _MEANS - _SIGNALS, right=0)
        planes -= (self.share * self.sigma * excess).astype(np.float32)


def rician_sigma(patches: np.ndarray) -> float:
    """The sigma, if grey patches (n, 1, 8, 8) show air with Rayleigh's noise and tissue with that sigma. Else 0."""
    if patches.shape[1] > 1 or len(patches) < 100 or patches.min() < 0:
        return 0.0
    means = patches.mean(axis=(1, 2, 3))
    air = patches[means <= 1.35 * quantile(means, 0.03)]
    if len(air) < len(patches) / 20 or not 0 < air.max() < np.inf or np.mean(air == 0) > 0.02:
        return 0.0
    sigma = float(air.max() * np.sqrt(np.square(air / air.max()).mean() / 2))
    # Photon counts, speckle and clipped noise each fail on the air's spread, its tail, or the tissue's noise.
    if abs(np.std(air / sigma) / _AIR_DEVIATION - 1) >= 0.06 or abs(_skew((air - air.mean()) / sigma) - 0.63) >= 0.2:
        return 0.0
    tissue = np.diff(np.diff(patches[means > 3 * sigma] / sigma, 2, axis=2), 2, axis=3) / 6
    level = quantile(np.sqrt(np.mean(tissue**2, axis=(1, 2, 3))), 0.4) if len(tissue) > 10 else 0
    return sigma if 0.75 < level < 1.15 else 0.0


def _skew(deviations: np.ndarray) -> float:
    squares = deviations * deviations
    return float(np.mean(squares * deviations) / (np.mean(squares) ** 1.5 or 1))


def has_rician_floor(patches: np.ndarray, sigma: float) -> bool:
    """For a picture with no air: whether its dark 4x4 patches shun zero, as only magnitudes do."""
    if patches.shape[1] > 1 or patches.min(initial=0) < 0:
        return False
    rows = patches.reshape(-1, 16) / sigma
    rows = rows[rows.mean(axis=1) < 3.5]
    means = rows.mean(axis=1)
    # Gaussian noise would have been cut off this often. The other is how often a magnitude is below half a sigma.
    cut_off = 16 * np.sum(np.exp(-(means**2) / 2) / (2.5 * means + 1.3))
    low = 16 * np.sum(0.125 * np.exp(-0.45 * np.interp(means, _MEANS, _SIGNALS) ** 2))
    if cut_off < _LEAST_EXPECTED or np.count_nonzero(rows == 0) > cut_off / _LEAST_EXPECTED:
        return False
    skew = _skew(rows - means[:, None])  # which speckle has far more of
    return bool(0.5 * low < np.count_nonzero(rows < 0.5) < 1.6 * low and skew < 0.42)
