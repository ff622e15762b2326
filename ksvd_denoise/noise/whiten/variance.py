"""The generalised Anscombe transform, which evens out shot noise, and an inverse that keeps brightness.

Samples come centred and scaled so that their variance is max(1 + slope * x, floor). Afterwards it is 1.
"""

from dataclasses import dataclass

import numpy as np

from ...compute.jit import kernel
from .filters import box_mean
from .step import Source, Step

_BIAS_RADIUS = 6


@dataclass(frozen=True)
class Variance(Step):
    slope: float
    floor: float

    @property
    def _curve(self) -> tuple[np.float32, np.float32, np.float32]:
        """Slope and offset under the root, and the root below which the curve goes on straight."""
        # Going on straight keeps the curve invertible, and bounds how far the darkest noise is stretched.
        anscombe_term = 3 / 8 * self.slope**2
        knee = np.sqrt(max(anscombe_term / 2, self.floor))
        return np.float32(self.slope), np.float32(1 + anscombe_term), np.float32(knee)

    def forward(self, planes: np.ndarray, missing: np.ndarray | None = None) -> None:
        _stabilise(planes.reshape(-1), *self._curve)

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        """The inverse is convex, so averaging beneath it darkens: by the gap between the curve and its tangent at
        the result, taken at the noisy sample. The local mean of that gap is added back. Unlike a fixed unbiased
        inverse, this holds at any photon count, at any strength, and when the gain is misjudged.
        """
        for plane, original in zip(planes, source.noisy, strict=True):
            stabilised, gap = original.copy(), original.copy()
            self.forward(stabilised)
            _invert(plane.reshape(-1), stabilised.reshape(-1), gap.reshape(-1), *self._curve)
            if source.missing is None:
                plane += box_mean(gap, _BIAS_RADIUS)
            else:
                present = (~source.missing).astype(np.float32)
                support = np.maximum(box_mean(present, _BIAS_RADIUS), 1e-6)
                plane += box_mean(gap * present, _BIAS_RADIUS) / support


@kernel
def _stabilise(samples: np.ndarray, slope: np.float32, offset: np.float32, knee: np.float32) -> None:
    bend = (knee * knee - offset) / slope
    for index in range(len(samples)):
        curved = max(samples[index], bend)
        root = np.sqrt(max(offset + slope * curved, knee * knee))
        # 2 (root - sqrt(offset)) / slope, without its cancellation at small slopes
        samples[index] = (curved + curved) / (root + np.sqrt(offset)) + (samples[index] - curved) / knee


@kernel
def _invert(
    result: np.ndarray,
    stabilised: np.ndarray,
    gap: np.ndarray,
    slope: np.float32,
    offset: np.float32,
    knee: np.float32,
) -> None:
    """Invert `result` in place. `gap` comes in as the noisy samples."""
    half, middle = np.float32(0.5), np.sqrt(offset)
    bend = (knee - middle) / (half * slope)
    for index in range(len(result)):
        value = result[index]
        curved = max(value, bend)
        root = middle + half * slope * curved
        result[index] = half * curved * (root + middle) + (value - curved) * knee
        gap[index] -= result[index] + root * (stabilised[index] - value)
