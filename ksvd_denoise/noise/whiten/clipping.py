"""Keep blacks black and whites white where noise was cut off at the end of the range.

Denoising finds the mean of the clipped samples, which lies inside the range even for pure black. The inverse
of a clipped Gaussian's mean takes it back. Everything here is in units of the noise's sigma.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np

from ...compute.jit import kernel
from ...compute.quantiles import median
from .step import Source, Step

_REACH = np.float32(3)  # further inside than this, clipping moves no mean
_MEAN_AT_LIMIT = np.float32(1 / math.sqrt(2 * math.pi))

# For true values at these depths inside the limit: the share of samples cut off, their mean and variance.
_DEPTH = np.linspace(-3, 4, 141)
_CUT = np.array([math.erfc(depth / math.sqrt(2)) / 2 for depth in _DEPTH])
_DENSITY = np.exp(-(_DEPTH**2) / 2) / math.sqrt(2 * math.pi)
_MEAN = _DEPTH * (1 - _CUT) + _DENSITY
_VARIANCE = (_DEPTH**2 + 1) * (1 - _CUT) + _DEPTH * _DENSITY - _MEAN**2


@dataclass(frozen=True)
class Clip(Step):
    """One end of the range, at which noise was cut off."""

    limit: float
    inward: float  # the noise's sigma there: positive at the black end, negative at the white end
    belief: float  # from 0 to 1

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        _unclip(planes.reshape(-1), np.array(astuple(self), np.float32))


def ramp(value: float, start: float, end: float) -> float:
    """0 at `start` and 1 at `end`, straight between them and level beyond."""
    return float(min(max((value - start) / (end - start), 0), 1))


def variance_left(cut: np.ndarray) -> np.ndarray:
    """The share of a Gaussian's variance that remains when the share `cut` of its samples is clipped."""
    return np.interp(cut, _CUT[::-1], _VARIANCE[::-1])


def find_clip(patches: np.ndarray, limit: float, inward: float) -> Clip:
    """Judge whether patches (rows of samples) near `limit` look like Gaussian noise cut off there."""
    means = (patches.mean(axis=1) - limit) / inward
    near = (means > 0.1) & (means < 1.5)
    if near.sum() < 2:
        return Clip(limit, inward, 0.0)
    depths, means = (patches[near] - limit) / inward, means[near]
    piled_up = np.mean(depths == 0) / np.interp(means, _MEAN, _CUT).mean()
    # Flat graphics pile up too, but do not scatter; photon counts do both, but in a few coarse steps.
    scatter = median(depths.var(axis=1) / np.interp(means, _MEAN, _VARIANCE))
    steps = 1 / depths[depths > 0].min()
    return Clip(limit, inward, ramp(piled_up, 0.3, 0.6) * ramp(scatter, 0.4, 0.7) * ramp(steps, 2.5, 4))


@kernel
def _unclip(samples: np.ndarray, clip: np.ndarray) -> None:
    limit, inward, belief = clip[0], clip[1], clip[2]
    for index in range(len(samples)):
        depth = (samples[index] - limit) / inward
        # A polynomial within 0.01 of the true excess, since a table would not vectorise.
        nearness = max(_REACH - depth, np.float32(0)) / (_REACH - _MEAN_AT_LIMIT)
        fourth = (nearness * nearness) * (nearness * nearness)
        excess = np.float32(_MEAN_AT_LIMIT / 2) * (fourth + fourth * fourth)
        samples[index] -= belief * inward * min(excess, depth)
