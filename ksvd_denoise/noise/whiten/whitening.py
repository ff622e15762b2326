"""The steps from a layer's pixels to its planes, chosen from a sample so that all tiles agree."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...image.cutout import Cutout, Limits, slices_of
from ..model import LayerNoise
from ..patches import SIDE, spread_patches, spread_values
from .brightness import Light, is_sky, photon_step
from .clipping import Clip, find_clip
from .colour import Colour
from .gaps import Gaps
from .scale import Scale
from .step import Step
from .variance import Variance


class Whitening(NamedTuple):
    scale: Scale
    steps: list[Step]  # undone in the opposite order
    levels: np.ndarray  # (planes, scales): the noise to remove, in the planes' units

    @classmethod
    def fitted(cls, noise: LayerNoise, sample: list[Cutout], strength: float = 1, chroma: float = 1) -> "Whitening":
        levels = np.array(noise.levels, np.float64) / (noise.sigma or 1.0) * strength
        levels[1:] *= chroma
        noise, slices = replace(noise, sigma=_snapped(noise.sigma, sample[0].limits)), slices_of(sample)
        scale = Scale(noise.pivot if noise.slope else _median(slices), noise.sigma or 1.0)
        readable = noise.sigma and not noise.is_coarse  # a camera has reshaped its samples past recognition
        patches = spread_patches(slices, 1024).reshape(-1, SIDE**2) if readable else np.empty(0)
        with np.errstate(all="ignore"):
            clips = _clips(patches, noise, scale, strength) if len(patches) else []
            light = _light(patches, noise, is_clipped=bool(clips))
        variance = [Variance(noise.slope * scale.unit, noise.floor)] if noise.slope else []
        return cls(scale, [*clips, light, *variance, Gaps(), *[Colour()] * (len(levels) == 3)], levels)

    def forward(self, cutout: Cutout) -> np.ndarray:
        """Any part of the layer as float32 (planes, depth, rows, columns)."""
        planes, missing = self.scale.to_planes(cutout)
        for step in self.steps:
            step.forward(planes, missing)
        return planes

    def inverse(self, planes: np.ndarray, cutout: Cutout, dtype: Any = None) -> np.ndarray:
        """The cutout's pixels from its denoised planes, which may be overwritten."""
        dtype = np.dtype(dtype or cutout.pixels.dtype)
        if not self.levels.any():
            return cutout.pixels.astype(dtype)
        planes, source = np.ascontiguousarray(planes, np.float32), self.scale.to_planes(cutout)
        for step in reversed(self.steps):
            step.inverse(planes, source)
        pixels = self.scale.to_pixels(planes, cutout, dtype)
        if source.missing is not None:
            pixels[source.missing] = cutout.pixels[source.missing]
        return pixels


def _clips(patches: np.ndarray, noise: LayerNoise, scale: Scale, strength: float) -> list[Clip]:
    """At the ends of the samples' own range, not their type's: that finds 12 bits in 16 too."""
    ends = [(patches.min(), 1), (patches.max(), -1)][bool(noise.slope) :]  # counts stop at 0 without being cut off
    found = (find_clip(patches, end, sign * float(noise.sigma_at(end))) for end, sign in ends)
    # Noise that is left in is not averaged, and so not shifted by its clipping.
    return [
        Clip((clip.limit - scale.centre) / scale.unit, clip.inward / scale.unit, clip.belief * min(strength, 1))
        for clip in found
        if clip.belief
    ]


def _light(patches: np.ndarray, noise: LayerNoise, is_clipped: bool) -> Light:
    slope = noise.slope * noise.sigma
    has_stars = (bool(slope) and noise.floor < 0.5) or (len(patches) > 0 and is_sky(patches, noise.sigma))
    photon = photon_step(patches, slope) if len(patches) and not is_clipped else slope
    return Light(slope, noise.floor, has_stars, photon)


def _snapped(sigma: float, limits: Limits | None) -> float:
    """A sigma within a thousandth of a whole 8-bit level is that level, so that 7.84% and 20 give one picture.

    Learning makes discrete choices, so even that small a difference would show in single pixels.
    """
    step = (limits[1] - limits[0]) / 255 if limits else 0
    whole = round(sigma / step) * step if step else sigma
    return whole if abs(whole - sigma) < 1e-3 * sigma else sigma


def _median(slices: list[Cutout]) -> float:
    values = spread_values(slices)
    return float(values[len(values) // 2]) if len(values) else 0.0
