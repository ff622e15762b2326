"""How noise goes on from slice to slice."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...compute.filters import box_mean
from ...image.cutout import Cutout
from ...restore.choosing import Lasting
from ...restore.scales import Planes
from ..model import LayerNoise
from .measure import measure_layer
from .products import cosines, product

_SIDE, _PLACES, _SLICES, _PAIRS = 8, 256, 64, 8
_FREQUENCY = np.add.outer(range(_SIDE), range(_SIDE)).ravel()
_BANDS = [(_FREQUENCY > 1) & (_FREQUENCY < 8), _FREQUENCY > 7]  # middle and high
_SPECTRUM = np.kron(cosines(_SIDE), cosines(_SIDE)).T
_LONG_LAG = 4  # slices; what has not faded by then is fixed
_NEGLIGIBLE, _LIKELY_A_PATTERN, _MOST = 0.12, (0.25, 0.7), 0.99  # shares of the variance
_BLANK, _FEWEST_PLACES = 0.02, 12  # of the usual energy; that a pair of slices is judged by
_MOSTLY_EQUAL = 0.25  # of the neighbours in a patch that reaches into a blank background
_ABRUPT = 1.5  # between the sigmas of two slices in a row


def noise_between(sample: list[Cutout]) -> tuple[LayerNoise, ...]:
    """White noise that shows only in the differences between slices, since their detail is as fine as it is."""

    def without_detail(cutout: Cutout) -> Cutout:
        firsts = np.unique(np.linspace(0, len(cutout.pixels) - 2, _PAIRS).astype(int))
        one, other = (cutout.pixels[firsts + lag].astype(np.float32) for lag in (0, 1))
        brightness = box_mean(np.moveaxis(one + other, -1, 0).copy() / 2, 3)
        valid = None if cutout.valid is None else cutout.valid[firsts] & cutout.valid[firsts + 1]
        return Cutout(np.moveaxis(brightness, 0, -1) + (one - other) * np.float32(0.5**0.5), valid)

    with np.errstate(all="ignore"):  # what is not finite holds no data
        noises = measure_layer([without_detail(cutout) for cutout in sample])
    # What moves leaves differences too, but they are not white.
    return tuple(replace(each, is_measured=False) for each in noises) if all(each.is_white for each in noises) else ()


def lasting_of(sample: list[Planes], strength: float, is_measured: bool) -> Lasting:
    """The difference of two slices holds all of their noise but what they share. Motion can only add to it."""
    spectra, levels = _spectra(sample, _SLICES)
    spectra = spectra / np.where(levels > 0, levels, np.inf)[..., None]
    middle, high = (spectra[..., band] for band in _BANDS)
    has_noise = np.square(middle).mean(axis=2) > _BLANK  # blank places are alike in all slices, and tell nothing

    def changing(band: np.ndarray, lag: int) -> float:
        # The level to remove may have been raised above the noise that is there.
        whole, lag = min(_energy(band, has_noise), 1 / max(strength, 1e-3) ** 2) or 1.0, min(lag, len(band) - 1)
        return min(_energy(band[lag:] - band[:-lag], has_noise[lag:] & has_noise[:-lag]) / (2 * whole), 1)

    near, far = changing(middle, 1), changing(middle, _LONG_LAG)
    # In one slice, texture that stands still can have been measured as noise. So a share that is small, or nearly all,
    # is left in, and so is one that lacks the high frequencies of a sensor's pattern.
    fixed = 1 - max(far, changing(high, _LONG_LAG))
    is_pattern = not is_measured or _LIKELY_A_PATTERN[0] < fixed < _LIKELY_A_PATTERN[1]
    fading = 1 - near / far if far else 0
    shares = (1 - far, fixed * is_pattern, fading * (not is_measured or 1 - far < _LIKELY_A_PATTERN[0]))
    return Lasting(*(min(share, _MOST) if share > _NEGLIGIBLE else 0.0 for share in shares))


def changes_abruptly(sample: list[Planes]) -> bool:
    """Whether some slice is far quieter than the one before or after it, at the places where both have noise."""
    energies = np.square(_spectra(sample, sample[0].outer.depth)[0][..., _FREQUENCY > 4]).mean(axis=2)
    is_noisy = energies > _BLANK * np.quantile(energies, 0.9, axis=1, keepdims=True) if energies.size else energies > 0
    for pair, both in zip(pairwise(energies), is_noisy[1:] & is_noisy[:-1], strict=True):
        if both.sum() >= _FEWEST_PLACES:
            quieter, louder = sorted(np.quantile(each[both], 0.3) for each in pair)
            if louder > _ABRUPT**2 * quieter:
                return True
    return False


def repeats_slices(sample: list[Cutout]) -> bool:
    """Whether over a third of the slices that are not blank are exact copies of the one before, noise and all."""
    pixels = sample[len(sample) // 2].pixels
    copies = [np.array_equal(one, other) for one, other in pairwise(pixels) if other.max() > other.min()]
    return 3 * sum(copies) > len(copies)


def _energy(spectra: np.ndarray, has_noise: np.ndarray) -> float:
    """The typical one, which is 1 for noise of sigma 1."""
    energies = np.square(spectra).mean(axis=2)[has_noise]
    return float(np.median(energies)) / (1 - 2 / (9 * spectra.shape[2])) ** 3 if len(energies) else np.inf


def _spectra(sample: list[Planes], depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Luma's spectra (slices, places, frequencies), which are 0 at a gap, and its levels (slices, places)."""
    spectra, levels = [np.empty((min(depth, sample[0].outer.depth), 0, _SIDE**2))], []
    within = np.arange(_SIDE)
    for planes in sample:
        luma, own = planes.values[0, :depth], planes.levels[0, 0, :depth]
        stride = max(int(np.sqrt(len(sample) * luma[0].size / _PLACES)), _SIDE)
        tops, lefts = (np.arange(0, extent - _SIDE + 1, stride) for extent in luma.shape[1:])
        at = np.s_[:depth, tops[:, None, None, None] + within[:, None], lefts[:, None, None] + within]
        patches = luma[at].reshape(len(luma), len(tops) * len(lefts), _SIDE**2)
        is_whole = (patches[..., 1:] == patches[..., :-1]).mean(axis=2) < _MOSTLY_EQUAL
        if planes.missing is not None:
            is_whole &= ~planes.missing[at].any(axis=(3, 4)).reshape(is_whole.shape)
        spectra.append(product(patches - patches[..., :1], _SPECTRUM) * is_whole[..., None])
        at_places = own.take(tops // planes.cell, 1, mode="clip").take(lefts // planes.cell, 2, mode="clip")
        levels.append(at_places.reshape(len(luma), -1))
    return np.concatenate(spectra, axis=1), np.concatenate(levels, axis=1)
