"""How one slice's noise is treated: the steps that make it white, and the levels that are then left in it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..image.cutout import Cutout, Limits, slices_of
from ..image.region import Region
from ..presets import Settings
from ..restore.scales import Planes
from .estimate.map import Context, map_of, read_sample
from .estimate.measure import noise_from
from .estimate.reader import Reader
from .estimate.reading import evened, scale_for
from .model import LayerNoise
from .noiseless import without_noiseless
from .patches import spread_values
from .whiten.brightness import Light
from .whiten.colour import is_grey
from .whiten.step import Source
from .whiten.variance import Variance
from .whiten.whitening import Whitening

# A slice is taken to have its stack's noise unless it clearly has another, so that nothing flickers.
_SAME_LEVEL = 1.08
_SAME_KIND = 2.0  # log odds
_STEADYING_REACH, _WAVERING = 3, 1.4  # slices; between two readings of the same noise
_LEAST_GAIN = 1e-8  # float32 could not show what less removes, and the squares of far less vanish in it


class Maps(NamedTuple):
    """How noise that is not the same all over is read from place to place."""

    context: Context | None
    gains: np.ndarray  # (planes, 1): from the noise that is read to what is removed
    known: tuple[tuple[int, ...], np.ndarray] | None = None  # the shape and the levels of a sample that is one piece

    def levels(self, cutout: Cutout, source: Source) -> np.ndarray:
        if self.known and self.known[0] == cutout.pixels.shape:  # the sample was the whole slice, and so is this tile
            return self.known[1]
        pairs = zip(slices_of([cutout]), _slices(source, len(self.gains)), strict=True)
        return self.stacked([map_of(*pair, self.context) for pair in pairs])

    def stacked(self, maps: list[np.ndarray]) -> np.ndarray:
        return _steadied(np.stack(np.broadcast_arrays(*maps), axis=2)) * self.gains[..., None, None, None]


class Treatment(NamedTuple):
    channels: slice  # of the layer
    whitening: Whitening
    levels: np.ndarray  # (planes, scales): the typical noise to remove, in the planes' units
    is_measured: bool = False
    maps: Maps | None = None  # None if `levels` serve all over

    @property
    def is_plain(self) -> bool:
        """Whether the noise was white and even to begin with."""
        return not (self.maps or any(isinstance(step, Variance) for step in self.whitening.steps))

    @property
    def has_spots(self) -> bool:
        """Whether the picture is spots on a flat ground, such as stars."""
        return any(isinstance(step, Light) and step.has_spots for step in self.whitening.steps)

    def whiten(self, cutout: Cutout, outer: Region, core: Region) -> tuple[Cutout, Planes]:
        """A tile's own channels, less the pixels that must stay as they are; and their planes."""
        cutout = cutout.channels(self.channels)
        cutout = without_noiseless(cutout) if self.is_measured else cutout
        source = self.whitening.forward(cutout)
        levels = self.even_levels(outer.depth)
        if source.missing is not None and source.missing.all():
            levels = 0 * levels
        elif self.maps:
            levels = self.maps.levels(cutout, source)
        return cutout, Planes(source.noisy, outer, core, levels)

    def even_levels(self, depth: int) -> np.ndarray:
        return np.broadcast_to(self.levels[..., None, None, None], (*self.levels.shape, depth, 1, 1))


Treated = tuple[Treatment, list[Planes]]  # and the sample after that treatment


def treatments_for(
    noises: tuple[LayerNoise, ...], sample: list[Cutout], settings: Settings, read: Reader = read_sample
) -> list[Treated]:
    """For each noise of a layer."""
    treated = []
    for number, noise in enumerate(noises):
        channels = slice(number, number + len(noise.levels))
        treat = partial(_for_measured_noise, read=read) if noise.is_measured else _for_given_noise
        treated.append(treat(noise, channels, [cutout.channels(channels) for cutout in sample], settings))
    return treated


def _gains(settings: Settings, n_planes: int) -> np.ndarray:
    gains = settings.strength * np.array([[1], [settings.chroma], [settings.chroma]])[:n_planes]
    return np.where(gains < _LEAST_GAIN, 0.0, gains)


def _for_given_noise(noise: LayerNoise, channels: slice, sample: list[Cutout], settings: Settings) -> Treated:
    slices, sigma = slices_of(sample), _snapped(noise.sigma, sample[0].limits)
    scale = scale_for(slices, noise.curve)
    scale = scale if noise.curve else scale._replace(unit=sigma or 1)
    whitening = Whitening.fitted(replace(noise, sigma=sigma), scale, slices, settings)
    levels = np.divide(noise.levels, noise.sigma or 1) * (sigma / scale.unit) * _gains(settings, len(noise.levels))
    treatment = Treatment(channels, whitening, levels)
    return treatment, [_planes(whitening.forward(each), treatment.even_levels(len(each.pixels))) for each in sample]


def _for_measured_noise(
    noise: LayerNoise, channels: slice, sample: list[Cutout], settings: Settings, read: Reader
) -> Treated:
    """Of `noise`, the curve is kept. The levels are this slice's own."""
    noisy = [without_noiseless(cutout) for cutout in sample]
    slices, n_planes = slices_of(noisy), 1 if is_grey(slices_of(sample)) else len(noise.levels)
    scale = scale_for(slices if len(spread_values(slices)) else slices_of(sample), noise.curve)
    sources = [evened(cutout, scale, noise.curve) for cutout in noisy]
    reading = read(slices, [each for source in sources for each in _slices(source, n_planes)], bool(noise.curve))
    own = noise_from(reading, scale.unit, noise.curve, n_planes, _SAME_KIND if noise.is_white else -_SAME_KIND)
    if (
        own.is_white
        and noise.is_white
        and noise.levels[0][0] / _SAME_LEVEL < own.sigma < noise.levels[0][0] * _SAME_LEVEL
    ):
        own = replace(noise, levels=noise.levels[:n_planes])
    elif n_planes < len(noise.levels):
        own = replace(own, sigma=own.sigma / 3**0.5)  # luma adds up the three copies
    own, gains = replace(own, is_magnitude=noise.is_magnitude and own.is_white), _gains(settings, n_planes)
    treatment = Treatment(
        channels, Whitening.fitted(own, scale, slices, settings), gains * own.levels / scale.unit, True
    )
    levels = [treatment.even_levels(len(cutout.pixels)) for cutout in sample]
    if not own.is_white:
        maps = Maps(reading and reading.context, gains)
        if reading:
            found = iter(reading.maps)
            levels = [maps.stacked([next(found) for _ in cutout.pixels]) for cutout in sample]
            maps = maps._replace(known=(sample[0].pixels.shape, levels[0]) if len(sample) == 1 else None)
        treatment = treatment._replace(maps=maps)
    return treatment, list(map(_planes, sources, levels, strict=True))


def _steadied(levels: np.ndarray) -> np.ndarray:
    """Each level as the mean of those like it in the slices around. Unlike ones are real changes."""
    sums, counts = levels.copy(), np.ones_like(levels)
    for lag in range(1, min(_STEADYING_REACH + 1, levels.shape[2])):
        early, late = np.s_[:, :, :-lag], np.s_[:, :, lag:]
        alike = np.maximum(levels[early], levels[late]) < _WAVERING * np.minimum(levels[early], levels[late])
        for one, other in ((early, late), (late, early)):
            sums[one] += alike * levels[other]
            counts[one] += alike
    return sums / counts


def _planes(source: Source, levels: np.ndarray) -> Planes:
    _, depth, height, width = source.noisy.shape
    whole = Region(0, 0, height, width, 0, depth)
    return Planes(source.noisy, whole, whole, levels, missing=source.missing)


def _slices(source: Source, n_planes: int) -> list[Source]:
    planes, missing = source
    return [Source(planes[:n_planes, at], None if missing is None else missing[at]) for at in range(planes.shape[1])]


def _snapped(sigma: float, limits: Limits | None) -> float:
    """A sigma within a thousandth of a whole 8-bit level is that level, so that 7.84% and 20 give one picture.

    Learning makes discrete choices, so even that small a difference would show in single pixels.
    """
    step = (limits[1] - limits[0]) / 255 if limits else 0
    whole = round(sigma / step) * step if step else sigma
    return whole if abs(whole - sigma) < 1e-3 * sigma else sigma
