"""Turn pixels into float32 planes of white noise with known levels, and denoised planes back into pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...image.cutout import Limits, Window
from ..estimate.spectra import SIDE
from ..model import LayerNoise
from ..patches import spread_blocks
from .brightness import is_sky, keep_dim_means, keep_star_flux, photon_step
from .clipping import Clip, find_clip, unclip
from .colour import to_luma_chroma, to_rgb
from .scale import fill_missing, from_planes, spread_values, to_planes
from .variance import destabilise, stabilise


class Transform:
    """The way from a slice's pixels to its planes and back, fixed by a sample so that all tiles agree.

    `levels[plane, scale]` is the noise to remove, in the planes' units. `coarseness` runs from 0,
    where the next scale holds only what white noise would leave, to 1, where it holds much more.
    """

    def __init__(
        self, noise: LayerNoise, windows: Sequence[Window], strength: float = 1.0, chroma: float = 1.0
    ) -> None:
        levels = np.array(noise.levels, np.float64) / (noise.sigma or 1.0)
        noise = replace(noise, sigma=_snapped(noise.sigma, windows[0].limits))
        self._unit = noise.sigma or 1.0
        self._slope, self._floor = noise.slope * self._unit, noise.floor
        self._centre = noise.pivot if noise.slope else _median(windows)
        self.coarseness = _coarseness(levels)
        self.levels = levels * strength
        self.levels[1:] *= chroma
        self._clips: list[Clip] = []
        self._has_stars, self._photon = bool(noise.slope) and noise.floor < 0.5, self._slope
        if noise.sigma and not noise.is_coarse:  # a camera has reshaped its samples past recognition
            self._read_samples(spread_blocks(windows, 1024).reshape(-1, SIDE**2), noise, strength)

    def _read_samples(self, patches: np.ndarray, noise: LayerNoise, strength: float) -> None:
        """Find what the inverse must take care of."""
        if not len(patches):
            return
        # The samples' own range, not their type's: that finds 12 bits in 16 too.
        ends = [(patches.max(), -1), (patches.min(), 1)]
        with np.errstate(all="ignore"):
            for end, sign in ends[:1] if noise.slope else ends:  # photon counts stop at 0 without being cut off
                limit, inward, belief = find_clip(patches, end, sign * float(noise.sigma_at(end)))
                if belief:  # noise that is left in is not averaged, and so not shifted by its clipping
                    belief *= min(strength, 1)
                    self._clips.append(Clip((limit - self._centre) / self._unit, inward / self._unit, belief))
            self._has_stars |= is_sky(patches, noise.sigma)
            if not self._clips:
                self._photon = photon_step(patches, self._slope)

    def forward(self, window: Window) -> np.ndarray:
        """Any tile of the slice as float32 (planes, height, width), with its missing pixels filled."""
        planes, missing = to_planes(window, self._centre, self._unit)
        if self._slope:
            stabilise(planes, self._slope, self._floor)
        if missing is not None:
            fill_missing(planes, missing)
        if len(planes) == 3:
            to_luma_chroma(planes)
        return planes

    def inverse(self, planes: np.ndarray, window: Window, out: np.ndarray) -> None:
        """Fill `out`, shaped like the window's pixels, from its denoised planes, which may be overwritten."""
        if not self.levels.any():
            np.copyto(out, window.pixels, casting="unsafe")
            return
        planes = np.ascontiguousarray(planes, np.float32)
        noisy, missing = to_planes(window, self._centre, self._unit)
        if len(planes) == 3:
            to_rgb(planes)
        if self._slope:
            destabilise(planes, noisy, self._slope, self._floor, missing)
        if self._has_stars or self._photon:
            self._keep_brightness(planes, noisy, missing)
        for clip in self._clips:
            unclip(planes, clip)
        kept = None if missing is None else window.pixels[missing]
        from_planes(planes, self._centre, self._unit, window, out)
        if kept is not None:
            out[missing] = kept

    def _keep_brightness(self, planes: np.ndarray, noisy: np.ndarray, missing: np.ndarray | None) -> None:
        present = np.float32(1) if missing is None else ~missing
        for result, original in zip(planes, noisy, strict=True):
            variance = np.maximum(1 + self._slope * result, min(self._floor, 1))
            if self._has_stars:
                keep_star_flux(result, (original - result) * present, variance)
            if self._photon:
                keep_dim_means(result, (original - result) * present, variance / self._photon**2)


def _snapped(sigma: float, limits: Limits | None) -> float:
    """A sigma within a thousandth of a whole 8-bit level is that level, so that 7.84% and 20 give one picture.

    Learning makes discrete choices, so even that small a difference would show in single pixels.
    """
    step = (limits[1] - limits[0]) / 255 if limits else 0
    whole = round(sigma / step) * step if step else sigma
    return whole if abs(whole - sigma) < 1e-3 * sigma else sigma


def _median(windows: Sequence[Window]) -> float:
    values = spread_values(windows)
    return float(values[len(values) // 2]) if len(values) else 0.0


def _coarseness(levels: np.ndarray) -> np.ndarray:
    finer, coarser = levels[:, :-1], levels[:, 1:]
    rise = np.divide(2 * coarser, finer, out=np.full_like(finer, 2), where=finer > 0)
    return np.log2(np.clip(rise, 1, 8)) / 3
