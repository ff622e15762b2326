"""The steps from a layer's pixels to its planes, chosen from a sample so that all tiles agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...compute.quantiles import quantile
from ...image.cutout import Cutout
from ...image.region import Region
from ...presets import Settings
from ..model import LayerNoise
from ..patches import spread_patches
from .brightness import Light, is_spots_on_a_ground, photon_step
from .clipping import Clip, find_clip
from .evening import evening_steps
from .magnitude import Magnitude, rician_sigma
from .scale import Scale
from .step import Source, Step

_FEW_COUNTS = 4  # of sigma: up to here, rounding a flat result to whole numbers would move a noticeable share of light


@dataclass(frozen=True)
class Amount(Step):
    """Put back an even share of what was removed."""

    share: float

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        planes += np.float32(1 - self.share) * (source.noisy - planes)


class Whitening(NamedTuple):
    scale: Scale
    steps: list[Step]  # undone in the opposite order
    keeps_sums: bool = False  # when it rounds

    @classmethod
    def fitted(cls, noise: LayerNoise, scale: Scale, slices: Sequence[Cutout], settings: Settings) -> Whitening:
        steps: list[Step] = [Amount(settings.amount)] if settings.amount < 1 else []
        evening, patches = evening_steps(noise.curve, slices[0].pixels.shape[2]), spread_patches(slices, 1024)
        if not (noise.sigma and len(patches)):
            return cls(scale, steps + evening)
        # Noise that is left in is not averaged, and so not shifted by a limit or a floor.
        share, planes = min(settings.strength, 1), (patches.reshape(-1, *patches.shape[2:]) - scale.centre) / scale.unit
        sigma, curve = noise.sigma / scale.unit, noise.curve
        with np.errstate(all="ignore"):
            if not curve and (rician := rician_sigma(patches) or noise.sigma * noise.is_magnitude):
                return cls(scale, [*steps, Magnitude(-scale.centre / scale.unit, rician / scale.unit, share), *evening])
            # A camera has reshaped its samples past recognition.
            clips = [] if noise.is_coarse else _clips(planes, noise, scale, share)
            photon = sigma**2 * curve.slope if curve else 0
            photon = photon if clips or noise.is_coarse else photon_step(planes, sigma, photon)
            has_spots = (bool(curve) or photon < sigma) and is_spots_on_a_ground(planes, sigma)  # not lone photons
        is_rough = not settings.recipes[0].rounds
        light = [Light(sigma, curve, has_spots, photon, is_rough)] if has_spots or photon or curve else []
        keeps_sums = light and noise.sigma_at(quantile(patches.mean(axis=(1, 2, 3)), 0.25)) < _FEW_COUNTS
        return cls(scale, [*steps, *clips, *light, *evening], bool(keeps_sums))

    def forward(self, cutout: Cutout) -> Source:
        """Any part of the layer as float32 (planes, depth, rows, columns)."""
        planes, missing = self.scale.to_planes(cutout)
        for step in self.steps:
            step.forward(planes, missing)
        return Source(planes, missing)

    def inverse(self, planes: np.ndarray, cutout: Cutout, region: Region, dtype: Any = None) -> np.ndarray:
        """The pixels of a cutout that lies at `region`, from its denoised planes, which may be overwritten."""
        planes, source = np.ascontiguousarray(planes, np.float32), self.scale.to_planes(cutout)
        for step in reversed(self.steps):
            step.inverse(planes, source)
        dtype = np.dtype(dtype or cutout.pixels.dtype)
        if self.keeps_sums and dtype.kind != "f":
            planes += _dither(region) / np.float32(self.scale.unit)
        return self.scale.to_pixels(planes, cutout, source.missing, dtype)


def _clips(patches: np.ndarray, noise: LayerNoise, scale: Scale, share: float) -> list[Clip]:
    """At the ends of the samples' own range, not their type's: that finds 12 bits in 16 too."""
    ends = [(patches.min(), 1), (patches.max(), -1)][bool(noise.curve) :]  # counts stop at 0 without being cut off
    rows = patches.reshape(len(patches), -1)
    found = (
        find_clip(rows, end, sign * float(noise.sigma_at(scale.centre + end * scale.unit)) / scale.unit)
        for end, sign in ends
    )
    return [Clip(clip.limit, clip.inward, clip.belief * share) for clip in found if clip.belief]


def _dither(region: Region) -> np.ndarray:
    """Offsets within half a count that are spread evenly in any neighbourhood, by Roberts' R2 sequence."""
    slices, rows, columns = np.ogrid[region.spans]
    offsets = (slices * 0.618034 + rows * 0.569840291 + columns * 0.754877666) % 1 - 0.5
    return (offsets * 0.9999).astype(np.float32)  # so that a whole number stays itself
