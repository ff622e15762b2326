"""What is known about the noise of a picture: how it varies with brightness, scale and colour."""

from dataclasses import dataclass

import numpy as np

_REAL_CHANGE = 1.2  # estimates of the same noise in different frames stay within this factor


@dataclass(frozen=True)
class LayerNoise:
    """The noise of one grey channel or one RGB triple, in the picture's own units.

    At brightness x the variance is `sigma**2 * max(1 + slope * (x - pivot), floor)`. `levels[plane][scale]`
    is the white noise to remove, at the pivot's brightness, from luma and each chroma plane at each halving.
    """

    sigma: float
    levels: tuple[tuple[float, ...], ...]
    slope: float = 0.0
    pivot: float = 0.0
    floor: float = 0.001

    def sigma_at(self, brightness: np.ndarray) -> np.ndarray:
        """The standard deviation of a sample at each brightness."""
        variance = 1 + self.slope * (np.asarray(brightness, np.float64) - self.pivot)
        return self.sigma * np.sqrt(np.maximum(variance, self.floor))

    @property
    def is_coarse(self) -> bool:
        """Whether neighbouring pixels share their noise, as after demosaicing, resizing or JPEG."""
        return any(plane[1] != plane[0] / 2 for plane in self.levels)

    def resembles(self, other: "LayerNoise") -> bool:
        """Whether both could be readings of the same noise."""
        if len(self.levels) != len(other.levels):
            return False
        if not (self.sigma and other.sigma):
            return self.sigma == other.sigma
        brightness = np.array([self.pivot if self.slope else other.pivot])
        ratio = self.sigma_at(brightness)[0] / other.sigma_at(brightness)[0]
        return bool(1 / _REAL_CHANGE < ratio < _REAL_CHANGE)


@dataclass(frozen=True)
class NoiseModel:
    """The noise of a picture, layer by layer. `denoise` takes it in place of a sigma."""

    layers: tuple[LayerNoise, ...]

    @property
    def sigma(self) -> float:
        """The typical standard deviation of a sample, in the picture's own units."""
        return float(np.hypot.reduce([layer.sigma for layer in self.layers]) / np.sqrt(len(self.layers)))

    def describe(self) -> str:
        """The kind of noise, in a few words."""
        if self.sigma == 0:
            return "no noise"
        if any(layer.slope for layer in self.layers):
            return "shot noise"
        return "correlated noise" if any(layer.is_coarse for layer in self.layers) else "white noise"

    def steadied(self, previous: "NoiseModel | None") -> "NoiseModel":
        """For the next frame of a stream: the previous model, unless the noise has really changed."""
        if previous is None or len(previous.layers) != len(self.layers):
            return self
        return previous if all(map(LayerNoise.resembles, self.layers, previous.layers)) else self
