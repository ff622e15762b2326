"""Even out noise that follows a curve, with an inverse that keeps brightness.

The transform is the integral of 1 / sigma. For photons that is Anscombe's root, and for speckle a logarithm. Below
the curve's start it goes on straight.
"""

from dataclasses import dataclass

import numpy as np

from ...compute.filters import local_mean
from ..model import Curve
from .step import Source, Step

_BIAS_RADIUS = 6
_LEAST_BEND = 1e-12  # makes the one formula serve a straight line too


@dataclass(frozen=True)
class Variance(Step):
    """For planes that count from the curve's start, in its unit."""

    curve: Curve

    @property
    def _terms(self) -> tuple[np.float32, np.float32, np.float32]:
        """The roots of the floor and of the bend, and half the slope."""
        _, _, floor, slope, bend = self.curve
        floor += 3 / 8 * slope**2  # Anscombe's allowance for few photons
        return np.float32(floor**0.5), np.float32(max(bend, _LEAST_BEND) ** 0.5), np.float32(slope / 2)

    def forward(self, planes: np.ndarray, missing: np.ndarray | None = None) -> None:
        floor, bend, half = self._terms
        for plane in planes:
            above = np.maximum(plane, 0)
            secant = 2 * half + bend * bend * above
            rise = above * (secant / (np.sqrt(floor * floor + above * secant) + floor) + bend)  # no cancellation
            plane[:] = np.log1p(rise * (bend / (bend * floor + half))) / bend + np.minimum(plane, 0) / floor

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        """The inverse is convex, so averaging beneath it darkens: by the gap between the curve and its tangent at
        the result, taken at the noisy sample. The local mean of that gap is added back. Unlike a fixed unbiased
        inverse, this holds at any photon count, at any strength, and when the gain is misjudged.
        """
        floor, bend, half = self._terms
        for plane, noisy in zip(planes, source.noisy, strict=True):
            evened = noisy.copy()
            self.forward(evened[None])
            sinh = np.sinh(np.maximum(plane, 0) * (bend / 2)) * (2 / bend)
            values = sinh * (floor * np.sqrt(1 + (bend / 2 * sinh) ** 2) + half / 2 * sinh)
            tangent = np.sqrt(floor * floor + values * (2 * half + bend * bend * values))
            values += np.minimum(plane, 0) * floor
            gap = (noisy - values) / tangent - (evened - plane)  # in sigmas, so that a bright neighbour adds no halo
            plane[:] = values + tangent * local_mean(gap * tangent, _BIAS_RADIUS, source.missing) / local_mean(
                tangent, _BIAS_RADIUS, source.missing, 1
            )
