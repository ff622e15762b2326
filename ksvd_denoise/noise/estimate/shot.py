"""Find shot noise: white noise whose variance rises in a straight line with brightness."""

from typing import NamedTuple

import numpy as np

from ..whiten.clipping import ramp, variance_left
from .spectra import FREQUENCY, SIDE, averaging, band, mix, spectra_of

_BINS = 16
_FEWEST = 10  # patches in a bin
_BANDS = averaging(band(1, 4) | (FREQUENCY == 6), band(8, 14), band(5, 7) & (FREQUENCY != 6), band(11, 14))


class ShotFit(NamedTuple):
    """variance = sigma**2 * max(1 + slope * (x - pivot), floor), where the slope is already scaled by belief."""

    belief: float = 0.0
    sigma: float = 1.0
    slope: float = 0.0
    pivot: float = 0.0
    floor: float = 1.0


class _Bins(NamedTuple):
    """Means over the flattest patches at each brightness."""

    size: np.ndarray
    brightness: np.ndarray
    variance: np.ndarray
    middle: np.ndarray  # the energy at middle frequencies, which white noise shares with the highest
    highest: np.ndarray
    black: np.ndarray  # the share of samples at the lowest value


def fit_shot_noise(patches: np.ndarray, lowest: float, highest: float) -> ShotFit:
    """Fit (channels, 64, patches) of a picture whose samples run from `lowest` to `highest`."""
    spectra = spectra_of(patches)
    brightness = spectra[:, 0].ravel() / SIDE
    energies = mix(_BANDS, spectra * spectra).transpose(1, 0, 2).reshape(len(_BANDS), -1)
    black, white = ((patches == end).sum(axis=1, dtype=np.uint8).ravel() for end in (lowest, highest))
    readings = np.vstack([energies[0], brightness, energies[1:], black / SIDE**2])
    bins = _flattest_by_brightness(readings[:, white <= 1])
    if len(bins.size) < 3:
        return ShotFit()

    gain, offset, weights = _robust_line(bins)
    pivot = float(brightness.mean(dtype=np.float64))
    line, variance = gain * bins.brightness + offset, gain * pivot + offset
    if gain <= 0 or variance <= 0:
        return ShotFit()
    # The line may plunge to zero where there is still noise: if the true curve bends, or just by chance.
    missed = bins.variance[line < bins.variance / 3]
    least = min(missed.min(), variance) if line[0] < bins.variance[0] / 3 else line[0] / 2
    line = np.maximum(line, least)

    step = float(patches.min(where=patches > lowest, initial=highest)) - lowest
    belief = _belief(bins, line, weights, is_counted=variance < (2.5 * step) ** 2)
    floor = 1 + belief * (least / variance - 1)
    return ShotFit(belief, float(np.sqrt(variance)), float(belief * gain / variance), pivot, float(floor))


def _flattest_by_brightness(readings: np.ndarray) -> _Bins:
    """Rows: roughness, then the fields of a bin. Roughness comes from other frequencies than those read."""
    if readings.shape[1] < 3 * _FEWEST:
        return _Bins(*np.empty((6, 0)))
    readings = readings[:, readings[0].argsort()]
    ordered = np.sort(readings[1])
    darkest, brightest = ordered[_FEWEST // 2], ordered[-_FEWEST]
    # Bins narrow toward the dark, where most of a micrograph lies and the variance changes fastest.
    edges = darkest + (brightest - darkest) * np.linspace(0, 1, _BINS + 1)[1:-1] ** 2
    index = edges.searchsorted(readings[1]).astype(np.uint8)
    sizes = np.bincount(index, minlength=_BINS)
    taken = np.maximum(0.3 * sizes, np.minimum(sizes, _FEWEST)).astype(int)
    starts = np.cumsum(sizes) - sizes
    totals = np.zeros((5, len(index) + 1))
    np.cumsum(readings[1:, index.argsort(kind="stable")], axis=1, out=totals[:, 1:])
    means = (totals[:, starts + taken] - totals[:, starts]) / np.maximum(taken, 1)
    filled = (sizes >= _FEWEST) & (means[3] > 1e-14)
    return _Bins(taken[filled], *means[:, filled])


def _robust_line(bins: _Bins) -> tuple[float, float, np.ndarray]:
    """Gain and offset with the least relative misfit, and how far each bin was trusted."""
    # Texture shows as a falling spectrum, and a bin that has it reads too high.
    texture = np.maximum(bins.middle / bins.highest - 1.2, 0)
    trust = 1 / (0.003 + 0.1 / bins.size + (0.15 * texture) ** 2)
    misfit = np.zeros_like(trust)
    for _ in range(5):
        weights = trust / bins.variance**2 / (1 + trust * misfit**2 / 4)
        weights /= weights.sum()
        centred = bins.brightness - (weights * bins.brightness).sum()
        gain = (weights * centred * bins.variance).sum() / ((weights * centred**2).sum() + 1e-30)
        offset = (weights * (bins.variance - gain * bins.brightness)).sum()
        misfit = 1 - (gain * bins.brightness + offset) / bins.variance
    return gain, offset, trust / trust.sum()


def _belief(bins: _Bins, line: np.ndarray, weights: np.ndarray, is_counted: bool) -> float:
    """From 0 to 1: the noise is white, follows the line, and is clearly stronger in the light."""
    fall = np.exp((weights * np.log(bins.middle / bins.highest + 1e-9)).sum())
    misfit = (weights * np.minimum(np.abs(1 - line / bins.variance), 0.5)).sum()
    # Even noise that was cut off at black is weaker in the dark too. Counts of photons were never cut off.
    uncut = bins.variance if is_counted else bins.variance / variance_left(bins.black)
    trusted = weights > 0.1 * weights.max()
    line, uncut = line[trusted], uncut[trusted]
    contrast = min(line[-1] / line[0], 1.2 * uncut[-2:].mean() / uncut[:2].mean())
    return ramp(fall, 2.8, 2.0) * ramp(misfit, 0.25, 0.15) * ramp(contrast, 1.6, 2.3)
