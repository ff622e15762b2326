"""Simulated examples: what is read from a picture, and the noise that is truly in it."""

from typing import NamedTuple

import cv2
import numpy as np

from ksvd_denoise.image.cutout import Cutout
from ksvd_denoise.noise.estimate.features import PATCHES, Features, features_of
from ksvd_denoise.noise.estimate.spectra import FREQUENCY, averaging, band, cut_patches, mix, spectra_of
from ksvd_denoise.noise.model import LayerNoise
from ksvd_denoise.noise.whiten.whitening import Whitening
from ksvd_denoise.restore.pyramid import halve

from .exposures import KINDS, Pair, add_surround
from .scenes import log_uniform

_LEVEL_BAND = averaging(band(2, 4))
_PARITIES = averaging(*(band(1, 7) & (parity == FREQUENCY % 2) for parity in (0, 1)))


class Examples(NamedTuple):
    """A row for each plane of each picture."""

    features: np.ndarray
    reference: np.ndarray
    levels: np.ndarray  # the samples' deviation, then the level at each scale times 2**scale
    unevenness: np.ndarray  # at each scale; 1 where the noise is the same all over the picture
    kind: np.ndarray  # an index into KINDS


def simulate(seed: int, indices: range) -> Examples:
    """Each picture depends only on the seed and its index."""
    cv2.setNumThreads(1)
    found = [_example(np.random.default_rng([seed, index])) for index in indices]
    return join([example for example in found if example is not None])


def join(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _example(rng: np.random.Generator) -> Examples | None:
    side = log_uniform(rng, 120, 300) if rng.random() < 0.85 else log_uniform(rng, 36, 120)
    height, width = (2 * round(side * rng.uniform(0.4, 0.6)) for _ in range(2))
    kind = rng.choice(len(KINDS), p=list(KINDS.values()))
    pair = list(KINDS)[kind](rng, (height, width))
    if min(pair.first.shape[:2]) < 32:
        return None
    picture = add_surround(rng, pair.first) if rng.random() < 0.12 else pair.first
    found = features_of([Cutout(picture, None, None)])
    if found is None:
        return None
    planes = len(found.values)
    levels, unevenness = _true_levels(pair, found)
    return Examples(found.values, np.full(planes, found.reference), levels, unevenness, np.full(planes, kind))


def _true_levels(pair: Pair, found: Features) -> tuple[np.ndarray, np.ndarray]:
    count, shot = len(found.values), found.shot
    unevenness = np.ones((count, len(PATCHES)))
    if pair.sigma is not None and not (pair.sigma and shot.belief):
        return np.full((count, 1 + len(PATCHES)), pair.sigma), unevenness

    first, second = (Cutout(pixels[None, ..., :count]) for pixels in pair[:2])

    def difference(noise: LayerNoise) -> np.ndarray:
        whitening = Whitening.fitted(noise, [first], strength=0)
        return (whitening.forward(first) - whitening.forward(second))[:, 0] * np.float32(noise.sigma / 2**0.5)

    plain = LayerNoise(1, ((0, 1),))
    noise = difference(plain)
    levels = [np.sqrt((noise**2).mean(axis=(1, 2)))]
    # An error in the evened planes counts in the picture as much as the noise was squeezed there.
    importance = np.ones((1, *noise.shape[1:]), np.float32)
    if shot.belief:
        curve = LayerNoise(shot.sigma, plain.levels, shot.slope, shot.pivot, shot.floor)
        noise = difference(curve)
        importance[0] = curve.sigma_at(cv2.blur(first.pixels[0].mean(axis=2, dtype=np.float32), (9, 9))) ** 2
    for scale in range(len(PATCHES)):
        stride = 4 if scale else 6
        squares = spectra_of(cut_patches(noise, stride)) ** 2
        weights = cut_patches(importance, stride)[0].mean(axis=0)
        levels.append(np.sqrt(np.average(mix(_LEVEL_BAND, squares)[:, 0], axis=1, weights=weights)))
        even, odd = mix(_PARITIES, squares).transpose(1, 0, 2) + 1e-6
        unevenness[:, scale] = (even * odd).mean(axis=1) / even.mean(axis=1) / odd.mean(axis=1)
        noise, importance = 2 * np.array([*map(halve, noise)]), importance[:, ::2, ::2]
    return np.transpose(levels), unevenness
