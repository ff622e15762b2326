"""Sum up the patches of one scale in a few numbers that tell noise from texture."""

from typing import NamedTuple

import numpy as np

from .spectra import FREQUENCY, HORIZONTAL, SIDE, VERTICAL, averaging, band, mix, spectra_of

_BANDS = [band(1, 2), band(3, 4), band(5, 7), band(8, 10), band(11, 14)]
_DETAIL = band(2, 7)
_PARITIES = [parity == FREQUENCY % 2 for parity in (0, 1)]
_BY_PARITY = averaging(*(part & parity for parity in _PARITIES for part in [*_BANDS, _DETAIL]))
_BY_DIRECTION = averaging(_DETAIL & (VERTICAL > HORIZONTAL), _DETAIL & (VERTICAL < HORIZONTAL))
_OVER_DETAIL = averaging(_DETAIL)
_GROUP_EDGES = np.array([0, 0.05, 0.2, 0.5, 0.9, 1])
_BRIGHTNESS_GROUPS = 4
TINY = 1e-14  # an energy below float32's rounding of planes whose range is about 1
# The entries of `Summary.energies` that hold the highest frequencies of the flatter half of the patches.
QUIETEST = [part * (len(_GROUP_EDGES) - 2) + group for part in (3, 4) for group in (0, 1, 2)]


class Summary(NamedTuple):
    """The statistics of each plane (rows) at one scale."""

    energies: np.ndarray  # in the planes' units squared
    shapes: np.ndarray  # without a unit
    flat: float  # luma's typical energy where it is flat
    spread: float  # about the variance of luma's patch means, without outliers such as stars


def summarise(patches: np.ndarray) -> Summary:
    """The statistics of (planes, 64, patches), with luma first."""
    spectra = spectra_of(patches)
    squares = spectra * spectra
    halves = mix(_BY_PARITY, squares).reshape(len(patches), 2, len(_BANDS) + 1, -1)
    # Patches are ranked on one half of their frequencies and read on the other. Ranking on what is read
    # would pick the patches whose noise happens to be weak.
    roughness = halves[:, :, -1].sum(axis=0)
    by_flatness = sum(_by_flatness(halves[:, 1 - half, :-1], roughness[half]) for half in (0, 1)) / 2
    by_brightness = _by_brightness(halves[:, 0, -1], roughness[1], spectra[0, 0])
    energies = np.hstack([np.reshape(by_flatness, (len(patches), -1)), by_brightness])
    shapes = _shapes(spectra, squares, roughness.sum(axis=0).argsort())
    flat = np.exp(np.log(np.asarray(by_flatness)[0, :, 1] + TINY).mean())
    means = np.sort(spectra[0, 0]) / SIDE
    spread = (means[-1 - len(means) // 20] - means[len(means) // 20]) ** 2 / 10
    return Summary(energies, shapes, float(flat), float(spread))


def _group_means(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Means along the last axis between the given shares of it. No group is empty."""
    count = ordered.shape[-1]
    starts = (edges[:-1] * count).astype(int)
    return np.add.reduceat(ordered, starts, axis=-1) / np.maximum(np.diff(starts, append=count), 1)


def _by_flatness(energies: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    return _group_means(energies.take(roughness.argsort(), axis=-1), _GROUP_EDGES)[..., :-1]


def _by_brightness(energies: np.ndarray, roughness: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """The flattest patches' energy from dark to light: a camera's noise is uneven, in its own way."""
    order = brightness.argsort()
    size = max(len(order) // _BRIGHTNESS_GROUPS, 1)
    groups = np.resize(order, (_BRIGHTNESS_GROUPS, size))
    flattest = np.take_along_axis(groups, roughness[groups].argsort()[:, : size // 4 + 1], axis=1)
    return energies[:, flattest].mean(axis=2)


def _shapes(spectra: np.ndarray, squares: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Noise is even, Gaussian, without direction and apart in each plane. Texture is seldom all of these."""
    energy = mix(_OVER_DETAIL, squares)[:, 0] + TINY
    kurtosis = mix(_OVER_DETAIL, squares * squares)[:, 0] / energy / energy
    down, across = mix(_BY_DIRECTION, squares).transpose(1, 0, 2)
    direction = np.abs(down - across) / (down + across + TINY)
    likeness = np.zeros_like(energy)
    if len(spectra) > 1:
        likeness[1:] = mix(_OVER_DETAIL, spectra[1:] * spectra[0])[:, 0] ** 2 / energy[1:] / energy[0]
        likeness[0] = likeness[1:].mean(axis=0)
    traits = np.stack([kurtosis / 3, 3 * direction, 5 * likeness], axis=1).take(order, axis=-1)
    means = _group_means(traits, np.array([0, 0.25, 0.6, 1])).reshape(len(spectra), -1)
    quantiles = np.sort(energy)[:, (np.array([0.03, 0.3, 0.6]) * len(order)).astype(int)]
    return np.hstack([np.log(means + 0.1), np.minimum(np.diff(np.log(quantiles)), 5) / 2])


def sameness(patches: np.ndarray) -> list[float]:
    """How often neighbours are exactly equal, as in a drawing: in all patches, and in the quarter with fewest."""
    shares = np.sort((patches[0, SIDE:] == patches[0, :-SIDE]).sum(axis=0, dtype=np.uint8)) / (SIDE**2 - SIDE)
    return [3 * max(float(share) - 0.15, 0) for share in (shares.mean(), shares[len(shares) // 4])]


def blockiness(lumas: list[np.ndarray]) -> float:
    """From 0 to 1: how far steps between neighbours gather on a grid of 8, as a JPEG's do."""
    total = 0.0
    for planes in (lumas, [luma.T for luma in lumas]):
        steps = np.full(SIDE, TINY)
        for plane in planes:
            lines = plane[:: len(plane) // 100 | 1, : (plane.shape[1] - 1) // SIDE * SIDE + 1]
            steps += np.sqrt(np.abs(np.diff(lines))).sum(axis=0).reshape(-1, SIDE).sum(axis=0)
        steps.sort()
        total += np.log(steps[-1] / steps[SIDE // 2])
    return min(float(total), 1.0)
