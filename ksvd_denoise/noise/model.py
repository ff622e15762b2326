"""What is known about a camera's noise, apart from any picture: a curve against brightness, and typical levels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_REAL_CHANGE = 1.2  # estimates of the same noise in different frames stay within this factor


class Curve(NamedTuple):
    """At t = max(brightness - start, 0) / unit, the variance is in proportion to floor + slope t + bend t².

    The three terms are read noise, photons and speckle. Their sum is 1 at the picture's mean brightness.
    """

    start: float
    unit: float  # the noise that the fit found there
    floor: float
    slope: float
    bend: float = 0.0

    def variance_at(self, brightness: np.ndarray) -> np.ndarray:
        above = np.maximum(np.asarray(brightness, np.float64) - self.start, 0) / self.unit
        return self.floor + above * (self.slope + self.bend * above)


@dataclass(frozen=True)
class LayerNoise:
    """The noise of one grey channel or one RGB triple, in the picture's own units.

    `levels[plane][scale]` is the typical white noise to remove from luma and each chroma plane at each halving, where
    the curve is 1. If it `is_measured`, the levels are read again from each picture, place by place.
    """

    sigma: float
    levels: tuple[tuple[float, ...], ...]
    curve: Curve | None = None
    is_measured: bool = False
    is_magnitude: bool = False  # of a complex signal, as in MRI, which makes the noise Rician

    def sigma_at(self, brightness: np.ndarray) -> np.ndarray:
        """The typical standard deviation of a sample at each brightness."""
        return self.sigma * np.sqrt(self.curve.variance_at(brightness) if self.curve else np.ones(np.shape(brightness)))

    @property
    def is_white(self) -> bool:
        """Whether it is also even, once the curve is allowed for. Only then are two scales enough."""
        return len(self.levels[0]) == 2

    @property
    def is_coarse(self) -> bool:
        """Whether neighbouring pixels share their noise, as after demosaicing, resizing or JPEG."""
        return any(plane[1] > 0.6 * plane[0] for plane in self.levels)

    def resembles(self, other: LayerNoise) -> bool:
        """Whether both could be readings of the same noise."""
        if len(self.levels) != len(other.levels):
            return False
        if not (self.sigma and other.sigma):
            return self.sigma == other.sigma
        curve = self.curve or other.curve
        brightness = np.array(_where_it_is_one(curve) if curve else 0.0)
        return bool(1 / _REAL_CHANGE < self.sigma_at(brightness) / other.sigma_at(brightness) < _REAL_CHANGE)


def _where_it_is_one(curve: Curve) -> float:
    rest = max(1 - curve.floor, 0)
    return curve.start + curve.unit * 2 * rest / (curve.slope + (curve.slope**2 + 4 * curve.bend * rest) ** 0.5 or 1)


@dataclass(frozen=True)
class NoiseModel:
    """The noise of a picture, layer by layer. `denoise` takes it in place of a sigma.

    Red, green and blue are three layers here if their noise is too unlike to be removed together.
    """

    layers: tuple[LayerNoise, ...]

    @property
    def sigma(self) -> float:
        """The typical standard deviation of a sample, in the picture's own units."""
        return float(np.hypot.reduce([layer.sigma for layer in self.layers]) / np.sqrt(len(self.layers)))

    @property
    def n_planes(self) -> int:
        return sum(len(layer.levels) for layer in self.layers)

    def describe(self) -> str:
        """The kind of noise, in a few words."""
        if self.sigma == 0:
            return "no noise"
        if curves := [layer.curve for layer in self.layers if layer.curve]:
            above = (_where_it_is_one(curves[0]) - curves[0].start) / curves[0].unit
            return "speckle" if curves[0].bend * above**2 > 0.25 else "shot noise"
        if any(layer.is_coarse for layer in self.layers):
            return "correlated noise"
        return "white noise" if all(layer.is_white for layer in self.layers) else "uneven noise"

    def for_planes(self, planes: range) -> tuple[LayerNoise, ...]:
        firsts = np.cumsum([0, *(len(layer.levels) for layer in self.layers)])
        return tuple(layer for layer, first in zip(self.layers, firsts, strict=False) if first in planes)

    def steadied(self, previous: NoiseModel | None) -> NoiseModel:
        """For the next frame of a stream: the previous model, unless the noise has really changed."""
        if previous is None or len(previous.layers) != len(self.layers):
            return self
        return previous if all(map(LayerNoise.resembles, self.layers, previous.layers, strict=True)) else self
