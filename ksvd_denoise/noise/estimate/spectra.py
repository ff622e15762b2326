"""Sum up the spectra of each cell's 16 patches of 8x8 pixels. Each patch is one lane of a vector."""

import numpy as np

from ...compute import simd
from ...compute.jit import kernel, step
from ...compute.registers import transpose_square
from ...compute.simd import LANES
from .products import cosines

SIDE, ACROSS = 8, 4  # pixels of a patch, and patches of a cell, each way
_PATCHES = ACROSS**2
_COSINES = cosines(SIDE)
_DOWN, _ALONG = np.divmod(np.arange(SIDE**2), SIDE)  # the two frequencies of each coefficient
_SUM = _DOWN + _ALONG
_CHOSEN = [(low <= _SUM) & (high >= _SUM) for low, high in ((2, 4), (1, 1), (5, 7), (8, 10), (11, 14))]
_CHOSEN += [(_SUM > 1) & (axis == 0) for axis in (_DOWN, _ALONG)]
BANDS = np.array([chosen / chosen.sum() for chosen in _CHOSEN], np.float32)  # the level is that of the first
_PLACES, _BOUNDS = np.flatnonzero(BANDS) % SIDE**2, np.cumsum([0, *np.count_nonzero(BANDS, axis=1)])
_DETAIL = np.flatnonzero((_SUM >= 2) & (_SUM <= 7))

# What `summarise` gives for a plane: three means of each band's energy, and then four shapes.
PLAIN, TYPICAL, FLATTEST = (slice(n * len(BANDS), (n + 1) * len(BANDS)) for n in range(3))
N_STATISTICS = 3 * len(BANDS) + 4
SKEW, KURTOSIS, EVENNESS, LIKENESS = range(3 * len(BANDS), N_STATISTICS)
_N_BANDS = _FLATNESS = len(BANDS)  # the row of working memory after the bands
_TINY = np.float32(1e-15)


def summarise(planes: np.ndarray, tops: np.ndarray, lefts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows, columns, planes, statistics), for patches at these corners with weights (rows, columns, 16).

    The typical energy is the fourth power of the mean fourth root, which a few edges hardly move.
    """
    out = np.zeros((*weights.shape[:2], len(planes), N_STATISTICS), np.float32)
    _summarise(np.ascontiguousarray(planes), tops, lefts, weights, out)
    return out


@step
def _cut(plane: np.ndarray, tops: np.ndarray, lefts: np.ndarray, rows: np.ndarray, pixels: np.ndarray) -> None:
    """Each patch less its mean."""
    for patch in range(_PATCHES):
        for y in range(SIDE):
            strip = simd.load_strip(plane, (tops[patch // ACROSS] + y, lefts[patch % ACROSS]))
            simd.store(rows, (patch, y * SIDE), strip)
    for patch in range(0, _PATCHES, SIDE):
        for place in range(0, SIDE**2, SIDE):
            transpose_square(rows, (patch, place), pixels, (place, patch))
    for patch in range(0, _PATCHES, LANES):
        mean = simd.load(pixels, (0, patch))
        for place in range(1, SIDE**2):
            mean += simd.load(pixels, (place, patch))
        for place in range(SIDE**2):
            simd.store(pixels, (place, patch), simd.load(pixels, (place, patch)) - mean * (1 / SIDE**2))


@step
def _transform_and_turn(source: np.ndarray, target: np.ndarray) -> None:
    """The DCT down each column of each patch, written as a row. Twice gives the whole DCT."""
    for patch in range(0, _PATCHES, LANES):
        for x in range(SIDE):
            for frequency in range(SIDE):
                total = simd.load(source, (x, patch)) * _COSINES[frequency, 0]
                for y in range(1, SIDE):
                    total += simd.load(source, (y * SIDE + x, patch)) * _COSINES[frequency, y]
                simd.store(target, (x * SIDE + frequency, patch), total)


@step
def _band_means(spectrum: np.ndarray, weights: np.ndarray, energies: np.ndarray, out: np.ndarray) -> None:
    for patch in range(0, _PATCHES, LANES):
        for band in range(_N_BANDS):
            energy = simd.filled(simd.load(spectrum, (0, patch)), 0)
            for place in _PLACES[_BOUNDS[band] : _BOUNDS[band + 1]]:
                energy += simd.load(spectrum, (place, patch)) * simd.load(spectrum, (place, patch))
            simd.store(energies, (band, patch), energy * (1 / (_BOUNDS[band + 1] - _BOUNDS[band])))
    roughness = total = _TINY
    for patch in range(_PATCHES):
        roughness += weights[patch] * (energies[0, patch] + energies[2, patch])
    for patch in range(_PATCHES):
        ratio = (energies[0, patch] + energies[2, patch]) / roughness + np.float32(1e-4)
        energies[_FLATNESS, patch] = weights[patch] / (ratio * ratio)
        total += energies[_FLATNESS, patch]
    for band in range(_N_BANDS):
        plain = roots = flattest = np.float32(0)
        for patch in range(_PATCHES):
            plain += weights[patch] * energies[band, patch]
            roots += weights[patch] * np.sqrt(np.sqrt(energies[band, patch]))
            flattest += energies[_FLATNESS, patch] * energies[band, patch]
        out[band], out[_N_BANDS + band] = plain, (roots * roots) ** 2
        out[2 * _N_BANDS + band] = flattest / total


@step
def _shapes(
    pixels: np.ndarray, spectrum: np.ndarray, luma: np.ndarray, weights: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Noise is symmetric, Gaussian, and apart in each plane. Texture is seldom all of these."""
    for patch in range(0, _PATCHES, LANES):
        squares = cubes = sizes = powers = fourths = shared = own = simd.filled(simd.load(pixels, (0, patch)), _TINY)
        for place in range(SIDE**2):
            value = simd.load(pixels, (place, patch))
            squares, cubes = squares + value * value, cubes + value * value * value
        for detail in _DETAIL:
            value, light = simd.load(spectrum, (detail, patch)), simd.load(luma, (detail, patch))
            power = value * value
            sizes, powers, fourths = sizes + simd.maximum(value, value * -1), powers + power, fourths + power * power
            shared, own = shared + value * light, own + light * light
        for row, each in enumerate((squares, cubes, sizes, powers, fourths, shared, own)):
            simd.store(sums, (row, patch), each)
    for patch in range(_PATCHES):
        weight, energy = weights[patch], sums[3, patch]
        out[SKEW] += weight * min(max(SIDE * sums[1, patch] / sums[0, patch] / np.sqrt(sums[0, patch]), -3), 3)
        out[KURTOSIS] += weight * min(len(_DETAIL) * sums[4, patch] / energy / energy, 12) / 3
        out[EVENNESS] += weight * sums[2, patch] / np.sqrt(len(_DETAIL) * energy)
        out[LIKENESS] += weight * abs(sums[5, patch]) / np.sqrt(energy) / np.sqrt(sums[6, patch])


@kernel
def _summarise(planes: np.ndarray, tops: np.ndarray, lefts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    work, sums = np.empty((2 + len(planes), SIDE**2, _PATCHES), np.float32), np.empty((8, _PATCHES), np.float32)
    pixels, turned, spectra, rows = work[0], work[1], work[2:], np.empty((_PATCHES, SIDE**2), np.float32)
    for row in range(len(tops)):
        for column in range(len(lefts)):
            for plane in range(len(planes)):
                _cut(planes[plane], tops[row], lefts[column], rows, pixels)
                _transform_and_turn(pixels, turned)
                _transform_and_turn(turned, spectra[plane])
                _band_means(spectra[plane], weights[row, column], sums, out[row, column, plane])
                _shapes(pixels, spectra[plane], spectra[0], weights[row, column], sums, out[row, column, plane])
