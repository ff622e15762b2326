"""Measure the noise of a layer from a sample of its pixels."""

from collections.abc import Sequence

import numpy as np

from ...image.cutout import Cutout
from ..model import LayerNoise
from ..patches import spread_patches
from ..whiten.clipping import ramp
from ..whiten.colour import is_grey
from .features import SMALLEST, features_of
from .regressor import Reading, read_noise

# Noise that grows toward coarse scales is best removed with more than its level at the finest scale, and
# less at the coarsest: the level times its rise to these powers.
_RISE_POWERS = np.array([0.5, 0.0, -0.4])
_CHROMA_MARGINS = np.array([1, 1.2, 1.2])  # coarse colour holds little detail, and its blotches show
_SHOT_MARGIN = 1.03  # a detector that smears its counts shows a little less at the frequencies that are fitted
_MEDIAN_TO_SIGMA = 1.4826


def measure_layer(cutouts: Sequence[Cutout]) -> LayerNoise:
    """The noise found in the cutouts, which are the whole layer or a sample spread over it."""
    large = [cutout for cutout in cutouts if min(cutout.pixels.shape[:2]) >= SMALLEST]
    if not large:
        return white_layer(_thin_sigma(cutouts), cutouts)
    found = features_of([_inside_border(cutout) for cutout in large])
    if found is None:
        return white_layer(0, cutouts)

    reading = read_noise(found.values)
    unit = float(found.reference) * ramp(reading.clean, 0.9, 0.5)
    if unit == 0:
        return white_layer(0, cutouts)
    sigma, levels = _white_levels(reading) if reading.white > 0.5 else _coarse_levels(reading, found.blockiness)
    sigma, levels = unit * sigma, unit * levels
    if len(levels) < cutouts[0].pixels.shape[2]:
        levels = _as_rgb(levels)
    if not found.shot.belief:
        return LayerNoise(sigma, _frozen(levels))

    # With few photons, flat places read too quiet even after the transform, and the fit is the better guide.
    # With many, texture inflates the fit, and the regressor is.
    shot = found.shot
    trust = shot.belief**2 * ramp(shot.slope * shot.sigma, 0.1, 0.3) * ramp(reading.clean, 0.5, 0.1)
    gain = (_SHOT_MARGIN * shot.sigma / sigma) ** (trust * ramp(reading.white, 0.2, 0.5))
    return LayerNoise(gain * sigma, _frozen(gain * levels), shot.slope, shot.pivot, shot.floor)


def _inside_border(cutout: Cutout) -> Cutout:
    """The cutout without a frame of one value, so that a framed picture is read exactly as the bare one."""
    pixels, valid, limits = cutout
    edges = (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
    frame = next((edge[0] for edge in edges if (edge == edge[0]).all()), None)
    if frame is None:
        return cutout
    content = (pixels != frame).any(axis=2)
    rows, columns = np.flatnonzero(content.any(axis=1)), np.flatnonzero(content.any(axis=0))
    if min(len(rows), len(columns)) < SMALLEST:
        return cutout
    inside = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Cutout(pixels[inside], None if valid is None else valid[inside], limits)


def _white_levels(reading: Reading) -> tuple[float, np.ndarray]:
    return reading.sigma, np.tile([reading.sigma, reading.sigma / 2], (len(reading.levels), 1))


def _coarse_levels(reading: Reading, blockiness: float) -> tuple[float, np.ndarray]:
    rise = np.clip(reading.levels[:, 1:2] / reading.levels[:, :1], 1, 4)
    # A JPEG's blocks hide noise from the finer scales, and are to be removed as well.
    levels = reading.levels * rise ** (_RISE_POWERS + blockiness) / [1, 2, 4]
    levels[1:] *= _CHROMA_MARGINS
    return _rms(reading.deviations), levels


def _frozen(levels: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, levels.tolist()))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _as_rgb(grey_levels: np.ndarray) -> np.ndarray:
    """Three copies of a channel add up in luma, and leave no chroma."""
    return grey_levels * [[3**0.5], [0], [0]]


def white_layer(sigma: float, cutouts: Sequence[Cutout]) -> LayerNoise:
    """White noise of a known `sigma` in each channel."""
    levels = np.array([[sigma, sigma / 2]], np.float64)
    if cutouts[0].pixels.shape[2] == 3:
        levels = _as_rgb(levels) if is_grey(cutouts) else levels.repeat(3, axis=0)
    return LayerNoise(float(sigma), _frozen(levels))


def rough_sigma(cutouts: Sequence[Cutout]) -> float:
    """A quick reading that takes the noise for white."""
    patches = spread_patches(cutouts, 128)
    with np.errstate(all="ignore"):
        # Second differences both ways cancel most of the picture, and multiply white noise by 6.
        detail = np.abs(np.diff(np.diff(patches, 2, axis=2), 2, axis=3)).mean(axis=(1, 2, 3))
    detail = detail[np.isfinite(detail) & (detail > 0)]
    return float(np.median(detail) * np.sqrt(np.pi / 2) / 6) if len(detail) else 0.0


def _thin_sigma(cutouts: Sequence[Cutout]) -> float:
    """A white reading of cutouts too small for the regressor, from second differences along any side that has room."""
    details = []
    for pixels, valid, _ in cutouts:
        detail = np.where(True if valid is None else valid[..., None], pixels.astype(np.float64), np.nan)
        axes = [axis for axis in (0, 1) if detail.shape[axis] > 2]
        with np.errstate(all="ignore"):
            for axis in axes:
                detail = np.diff(detail, 2, axis=axis) / 6**0.5
        if axes:
            details.append(np.abs(detail[np.isfinite(detail)]))
    pooled = np.concatenate(details or [np.empty(0)])
    return _MEDIAN_TO_SIGMA * float(np.median(pooled)) if len(pooled) >= 16 else 0.0
