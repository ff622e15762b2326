"""Measure what is typical of a layer's noise, from a sample of its pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...image.cutout import Cutout, slices_of
from ..model import Curve, LayerNoise
from ..noiseless import without_noiseless
from ..patches import spread_patches
from ..whiten.colour import is_grey
from ..whiten.magnitude import has_rician_floor, rician_sigma
from .curve import Patches, are_unlike, fit_curve, floor_of_wide_range, read_patches
from .map import Reading, read_sample
from .reader import Reader
from .reading import evened, inside_frame, scale_for

_GREY_AS_RGB = np.array([[3**0.5], [0], [0]])  # three copies of a channel add up in luma, and leave no chroma
# Among few photons the noise dwarfs any texture, and the curve's own level is the surer reading. A detector that smears
# its counts shows a little less than there is at the frequencies that are fitted.
_FEW_PHOTONS, _NEAR_THE_FIT, _SHOT_MARGIN = 0.3, 1.4, 1.05


def measure_layer(sample: list[Cutout], read: Reader = read_sample) -> tuple[LayerNoise, ...]:
    """One noise; or one for each of red, green and blue, if they must be kept apart."""
    slices = [inside_frame(each) for each in slices_of([without_noiseless(cutout) for cutout in sample])]
    patches = read_patches(slices)
    if len(patches.brightness) == 3 and is_grey(slices_of(sample)):
        grey = [each.channels(slice(1)) for each in slices]
        noise = _measure(grey, read_patches(grey), read)
        return (replace(noise, levels=_frozen(_GREY_AS_RGB * noise.levels)),)
    if are_unlike(patches):
        channels = ([each.channels(slice(at, at + 1)) for each in sample] for at in range(3))
        return sum((measure_layer(channel, read) for channel in channels), ())
    return (_measure(slices, patches, read),)


def _measure(slices: list[Cutout], patches: Patches, read: Reader) -> LayerNoise:
    if (floor := floor_of_wide_range(patches)) is not None:
        return _white(floor, len(patches.brightness))
    curve = fit_curve(patches)
    if curve and rician_sigma(spread_patches(slices, 1024)):  # quieter in the air, but even beneath that
        curve = None
    scale = scale_for(slices, curve)
    reading = read(slices, [evened(each, scale, curve) for each in slices], bool(curve))
    return _with_floor(noise_from(reading, scale.unit, curve, len(patches.brightness)), slices)


def _with_floor(noise: LayerNoise, slices: Sequence[Cutout]) -> LayerNoise:
    if len(noise.levels) > 1 or noise.curve or not (noise.is_white and noise.sigma):
        return noise
    count = min(sum(each.pixels.size for each in slices) // 16 + 1, 6000)  # so that no two patches overlap
    return replace(noise, is_magnitude=has_rician_floor(spread_patches(slices, count, 4), noise.sigma))


def noise_from(reading: Reading | None, unit: float, curve: Curve | None, n_planes: int, lean: float = 0) -> LayerNoise:
    """`lean` is added to the log odds that the noise is white."""
    if reading is None or not reading.deviation:
        return LayerNoise(0.0, ((0.0,) * 3,) * n_planes, is_measured=True)
    if reading.white_odds + lean > 0:
        level = reading.white_level
        if curve and curve.slope > _FEW_PHOTONS and 1 / _NEAR_THE_FIT < level < _NEAR_THE_FIT:
            level = _SHOT_MARGIN
        return replace(_white(unit * level, n_planes), curve=curve, is_measured=True)
    return LayerNoise(unit * reading.deviation, _frozen(unit * reading.levels), curve, is_measured=True)


def white_layer(sigma: float, slices: Sequence[Cutout]) -> LayerNoise:
    """White noise of a known `sigma` in each channel."""
    n_planes = slices[0].pixels.shape[2]
    if n_planes == 3 and is_grey(slices):
        return LayerNoise(sigma, _frozen(_GREY_AS_RGB * [sigma, sigma / 2]))
    return _with_floor(_white(sigma, n_planes), slices)


def _white(sigma: float, n_planes: int) -> LayerNoise:
    return LayerNoise(sigma, ((sigma, sigma / 2),) * n_planes)


def _frozen(levels: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, levels.tolist()))


def rough_sigma(slices: Sequence[Cutout]) -> float:
    """A quick reading that takes the noise for white."""
    patches = spread_patches(slices, 128)
    with np.errstate(all="ignore"):
        # Second differences both ways cancel most of the picture, and multiply white noise by 6.
        detail = np.abs(np.diff(np.diff(patches, 2, axis=2), 2, axis=3)).mean(axis=(1, 2, 3))
    detail = detail[np.isfinite(detail) & (detail > 0)]
    return float(np.median(detail) * np.sqrt(np.pi / 2) / 6) if len(detail) else 0.0
