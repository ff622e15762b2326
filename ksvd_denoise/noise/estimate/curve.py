"""Fit the curve of noise against brightness, from the finest detail of 4x4 patches."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...compute.quantiles import median
from ...image.cutout import Cutout
from ..model import Curve
from ..patches import middle_and_spread, spread_patches
from ..whiten.clipping import variance_left
from .products import cosines, product

_SIDE = 4
_PATCHES = 16_000
_BINS, _FEWEST = 14, 24  # of brightness; patches in one
_FLATTEST = 0.6  # the share of a bin that is read
_SPECTRUM = np.kron(cosines(_SIDE), cosines(_SIDE)).T
_FREQUENCY = np.add.outer(range(_SIDE), range(_SIDE)).ravel()
_BANDS = np.transpose([(_FREQUENCY > 0) & (_FREQUENCY < 4), _FREQUENCY == 4, _FREQUENCY > 4]) / [9, 3, 3]

# Of energy from the middle band to the highest. More is texture, or noise that is far from white.
_MOST_FALL, _MOST_FALL_IN_A_BIN = 1.65, 2.4
_FALL_OF_TEXTURE = 2.3
_LEAST_CONTRAST = 2.0  # between the variances of the light and the dark, for a curve to be worth having
_MOST_MISFIT = 0.2
_BEND_COST, _START_COST = 0.04, 0.015  # of the misfit: what a bend, and a later start, must gain
_UNLIKE, _UNLIKE_IN_A_PHOTO = 3.0, 6.0  # between the noise of two channels: if it is white, and after demosaicing
_LEAST_SPECKLE = 0.07  # of the brightness; a scene's own grain grows in proportion too, but is weaker


class Patches(NamedTuple):
    """Each field is (channels, patches). Energies are for one coefficient, and in `unit` squared."""

    brightness: np.ndarray  # less `centre`, in `unit`
    roughness: np.ndarray  # the energy at low frequencies
    middle: np.ndarray
    highest: np.ndarray
    at_end: np.ndarray  # the share of samples at the lowest or the highest value
    centre: float
    unit: float
    step: float  # from the lowest value to the next, in `unit`


class _Bins(NamedTuple):
    size: np.ndarray
    brightness: np.ndarray
    middle: np.ndarray
    highest: np.ndarray
    at_end: np.ndarray


def read_patches(slices: Sequence[Cutout]) -> Patches:
    (centre, unit), patches = (
        middle_and_spread(slices),
        spread_patches(slices, _PATCHES // slices[0].pixels.shape[2], _SIDE),
    )
    shape = patches.shape[1::-1]
    values = (
        ((patches.swapaxes(0, 1) - centre) / unit).clip(-1e7, 1e7).astype(np.float32, order="C").reshape(-1, _SIDE**2)
    )
    spectra, low, high = product(values, _SPECTRUM), values.min(initial=0), values.max(initial=0)
    energies = product(spectra * spectra, _BANDS).T.reshape(3, *shape)
    at_end = product((values == low) | (values == high), np.full((_SIDE**2, 1), 1 / _SIDE**2)).reshape(shape)
    step = float(values.min(where=values > low, initial=high) - low)
    return Patches(
        spectra[:, 0].reshape(shape) / _SIDE, energies[0], energies[1], energies[2], at_end, centre, unit, step
    )


def are_unlike(patches: Patches) -> bool:
    """Whether one channel has far more fine detail, and so noise, than another."""
    amplitudes = np.sqrt(patches.middle + patches.highest).sum(axis=1)
    is_white = patches.middle[amplitudes.argmax()].sum() < _MOST_FALL * patches.highest[amplitudes.argmax()].sum()
    return bool(amplitudes.max() > (_UNLIKE if is_white else _UNLIKE_IN_A_PHOTO) * amplitudes.min())


def floor_of_wide_range(patches: Patches) -> float | None:
    """The noise in the dark, if the rest is a scene's own grain, growing with brightness over a wide range."""
    order = patches.brightness.ravel().argsort()
    if len(order) < 10 * _FEWEST:
        return None
    parts = [order[int(share * len(order)) :][: len(order) // 10] for share in (0, 0.5, 0.85)]
    dark, middle, light = (float(median(patches.brightness.ravel()[part])) for part in parts)
    floor, lesser, greater = (float(median(patches.highest.ravel()[part])) ** 0.5 for part in parts)
    in_proportion = greater * (middle - dark) ** 0.7 > lesser * (light - dark) ** 0.7 and light - dark > 3 * (
        middle - dark
    )
    is_grain = in_proportion and 8 * floor < greater < _LEAST_SPECKLE * (light - dark)
    return floor * patches.unit if is_grain else None


def fit_curve(patches: Patches) -> Curve | None:
    """None unless the noise is nearly white, follows such a curve, and is clearly stronger in the light."""
    bins = _binned(patches)
    if len(bins.size) < 3:
        return None
    variance, mean = (bins.middle + 2 * bins.highest) / 3, float(patches.brightness.mean(dtype=np.float64))
    # Texture shows as a falling spectrum, and a bin that has it reads too high.
    trust = 1 / (0.004 + 0.7 / bins.size + (0.3 * np.maximum(bins.middle / bins.highest - 1.2, 0)) ** 2)
    misfit, start, terms = _best_fit(bins.brightness, variance, trust / trust.sum())
    fitted = Curve(start, 1.0, *terms)
    typical = float(fitted.variance_at(np.array(mean)))

    # Even noise that was cut off at black is weaker in the dark too. Counts of photons were never cut off.
    is_counted = variance[0] < (2.5 * patches.step) ** 2
    darkest = max(float(fitted.variance_at(bins.brightness[0])), 0.7 * variance[0])
    darkest /= 1 if is_counted else variance_left(bins.at_end[0])
    lightest = min(float(fitted.variance_at(bins.brightness[-1])), 1.2 * variance[-2:].mean(), 1.2 * _light_noise(bins))
    if (
        misfit > _MOST_MISFIT
        or lightest < _LEAST_CONTRAST * darkest
        or bins.size.sum() < 0.3 * _FLATTEST * patches.brightness.size
    ):
        return None
    floor, slope, bend = terms
    unit = typical**0.5
    return Curve(patches.centre + start * patches.unit, unit * patches.unit, floor / typical, slope / unit, bend)


def _light_noise(bins: _Bins) -> float:
    """The variance in the lightest bins, less their texture, which shows as a steeper fall than the noise's own."""
    own_fall = max(float(np.min(bins.middle / bins.highest * (1 + 1 / np.sqrt(bins.size)))), 1.0)
    light = slice(-(len(bins.size) // 3), None)
    middle, highest = bins.middle[light].mean() / own_fall, bins.highest[light].mean()
    return float(highest - max(middle - highest, 0) / (_FALL_OF_TEXTURE - 1)) * own_fall**0.5


def _binned(patches: Patches) -> _Bins:
    """Means over the flatter patches at each brightness, where their detail looks like noise.

    Flatness is judged at other frequencies than are read, or it would pick the patches whose noise happens to be weak.
    """
    rows = np.reshape([patches.brightness, patches.middle, patches.highest, patches.at_end], (4, -1))
    if rows.shape[1] < 3 * _FEWEST:
        return _Bins(*np.empty((5, 0)))
    rows = rows[:, patches.roughness.ravel().argsort()]
    ordered = np.sort(rows[0])
    darkest, brightest = ordered[_FEWEST // 2], ordered[-_FEWEST]
    # Bins narrow toward the dark, where most of a micrograph lies and the variance changes fastest.
    index = (darkest + (brightest - darkest) * np.linspace(0, 1, _BINS + 1)[1:-1] ** 2).searchsorted(rows[0])
    sizes = np.bincount(index, minlength=_BINS)
    taken, starts = np.maximum(_FLATTEST * sizes, np.minimum(sizes, _FEWEST)).astype(int), np.cumsum(sizes) - sizes
    totals = np.zeros((4, len(index) + 1))
    np.cumsum(rows[:, index.astype(np.uint8).argsort(kind="stable")], axis=1, out=totals[:, 1:])
    bins = _Bins(taken, *(totals[:, starts + taken] - totals[:, starts]) / np.maximum(taken, 1))
    clipped_white = (bins.at_end > 0.05) & (bins.brightness > (darkest + brightest) / 2)
    usable = (sizes >= _FEWEST) & (bins.highest > 1e-13) & ~clipped_white
    usable &= median(np.repeat(bins.middle / (bins.highest + 1e-30), taken)) < _MOST_FALL
    usable &= bins.middle < _MOST_FALL_IN_A_BIN * (1 + 3 / np.sqrt(taken + 1)) * bins.highest
    return _Bins(*(field[usable] for field in bins))


def _best_fit(brightness: np.ndarray, variance: np.ndarray, trust: np.ndarray) -> tuple[float, float, list[float]]:
    """The least relative misfit, and the start and the three terms that give it. No term is negative."""
    starts = np.concatenate([brightness[:1], (brightness[:-1] + brightness[1:])[: len(brightness) // 2] / 2])
    forms = np.array([[1, *(term in chosen for term in (1, 2))] for n in (1, 2) for chosen in combinations((1, 2), n)])
    above = np.maximum(brightness - starts[:, None], 0)
    # (starts, forms, bins, terms), each column relative to the variance and of about unit size
    columns = (above[..., None] ** np.arange(3) / variance[:, None])[:, None] * forms[:, None]
    sizes = columns.max(axis=2, keepdims=True) + 1e-30
    columns, errors = columns / sizes, np.zeros(columns.shape[:3])
    for _ in range(4):
        weighted = columns * (trust / (1 + (errors / 0.15) ** 2))[..., None]
        normal = np.einsum("sfbi,sfbj->sfij", weighted, columns) + 1e-9 * np.eye(3)
        terms = np.linalg.solve(normal, weighted.sum(axis=2)[..., None])[..., 0].clip(0)
        errors = 1 - np.einsum("sfbi,sfi->sfb", columns, terms)
    misfits = (trust * np.minimum(np.abs(errors), 0.7)).sum(axis=2)
    costs = misfits + _BEND_COST * forms[:, 2] + _START_COST * (np.arange(len(starts)) > 0)[:, None]
    best = np.unravel_index(costs.argmin(), costs.shape)
    floor, slope, bend = (terms[best] / sizes[best][0]).tolist()
    return float(misfits[best]), float(starts[best[0]]), [max(floor, 0.3 * float(variance.min())), slope, bend]
