"""Simulated examples: what is read from a picture's cells, and the noise that is truly in them."""

from typing import NamedTuple

import cv2
import numpy as np

from ksvd_denoise.image.cutout import Cutout
from ksvd_denoise.noise.estimate import spectra
from ksvd_denoise.noise.estimate.cells import CELL, blockiness, describe, summaries_of
from ksvd_denoise.noise.estimate.curve import are_unlike, fit_curve, read_patches
from ksvd_denoise.noise.estimate.network import Scene
from ksvd_denoise.noise.estimate.reading import evened, scale_for
from ksvd_denoise.noise.noiseless import without_noiseless
from ksvd_denoise.noise.whiten.step import Source

from .exposures import draw_pair
from .scenes import Shape, log_uniform

GRID = 8  # cells each way; a smaller picture is padded with cells of no weight
SIDE = GRID * CELL


class Examples(NamedTuple):
    """Each field begins with the axes (pictures, GRID, GRID)."""

    inputs: np.ndarray
    weights: np.ndarray
    levels: np.ndarray  # the network's LEVELS and DEVIATIONS, over the cell's amplitudes; NaN for absent planes
    white: np.ndarray  # the log of the level over the cell's amplitude; NaN unless the noise is white and even


def simulate(seed: int, indices: range) -> Examples:
    """Each picture depends only on the seed and its index."""
    cv2.setNumThreads(1)
    found = [_example(np.random.default_rng([seed, index])) for index in indices]
    return join([example for example in found if example is not None])


def join(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def draw_shape(rng: np.random.Generator) -> Shape:
    """Mostly whole grids; also thumbnails and thin strips."""
    chance = rng.random()
    if chance < 0.72:
        return (SIDE, SIDE) if chance < 0.55 else (int(rng.integers(128, SIDE)), int(rng.integers(128, SIDE)))
    if chance < 0.97:
        side = log_uniform(rng, 6, 128)
        return round(side * rng.uniform(0.8, 1.2)), round(side * rng.uniform(0.8, 1.2))
    return (int(log_uniform(rng, 1, 12)), int(rng.integers(32, SIDE)))[:: rng.choice([-1, 1])]


def _example(rng: np.random.Generator) -> Examples | None:
    height, width = draw_shape(rng)
    pair = draw_pair(rng, (max(height + height % 2, 6), max(width + width % 2, 6)))
    part = np.s_[:height, :width]
    valid = None if pair.valid is None else pair.valid[part]
    first = without_noiseless(Cutout(pair.first[part], valid).at(None)).at(0)
    second, patches = first._replace(pixels=pair.second[part]), read_patches([first])
    if are_unlike(patches):
        first, second = (each._replace(pixels=each.pixels[..., 1:2]) for each in (first, second))
        patches = read_patches([first])
    curve = fit_curve(patches)
    scale = scale_for([first], curve)
    planes, missing = evened(first, scale, curve)
    cells = describe(planes, first.pixels, missing)
    if not cells.weights.any():
        return None

    noise = (planes - evened(second, scale, curve).noisy) * np.float32(0.5**0.5)
    levels, deviations = _levels_of(noise, missing, cells.weights)
    white = pair.sigma / scale.unit if pair.sigma and not curve else _white_level(levels, deviations, cells.weights)
    if curve and pair.follows_curve:
        # Against the curve, before the transform: among few photons that damps the noise, which needs its full level.
        raw = (scale.to_planes(first).noisy - scale.to_planes(second).noisy) * np.float32(0.5**0.5)
        expected = np.sqrt(curve.variance_at(pair.truth[part]), dtype=np.float32).mean(axis=2)
        expected = np.sqrt(cv2.resize(expected**2, cells.weights.shape[::-1], interpolation=cv2.INTER_AREA))
        found = np.sqrt(summaries_of(raw, missing)[0][..., 0, spectra.PLAIN.start].mean(axis=-1))
        white = min(np.sum(found * cells.weights) / np.sum(expected * cells.weights), 1.4)
    if (pair.sigma and not curve) or (curve and pair.follows_curve):
        levels[:], deviations[:] = white, white
    amplitudes = np.exp(cells.amplitudes)
    shares = np.full((*cells.weights.shape, 12), np.nan, np.float32)
    shares[..., : 3 * len(planes)] = (levels / amplitudes[..., : len(planes), :]).reshape(*shares.shape[:2], -1)
    shares[..., 9 : 9 + len(planes)] = deviations / amplitudes[..., : len(planes), 0]
    inputs = (
        Scene.of(cells.listed(), blockiness([Source(planes, missing)]), bool(curve)).inputs(cells).astype(np.float16)
    )
    fields = inputs, cells.weights, shares.clip(0, 4), np.log(white + 1e-9) - cells.amplitudes[..., 0, 0]
    return Examples(*(_padded(field) for field in fields))


def _levels_of(noise: np.ndarray, missing: np.ndarray | None, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each plane's level on each scale, and its deviation. Coarse scales, with few samples, are smoothed."""
    found, covers = summaries_of(noise, missing)
    energies = np.sqrt(found[..., spectra.PLAIN.start] * found[..., spectra.TYPICAL.start]) * 1.04
    energies /= np.stack(covers, axis=-1)[:, :, None].clip(0.3)
    fine = energies[..., :1] + 1e-20
    # Smoothing the rise from scale to scale, and not the level, keeps the edges of an overlay sharp.
    around = [_around(each, weights) for each in (energies, fine)]
    energies = 0.3 * energies + 0.7 * fine * around[0] / (around[1] + 1e-20)
    squares = np.stack([cv2.resize(plane**2, weights.shape[::-1], interpolation=cv2.INTER_AREA) for plane in noise], -1)
    return np.sqrt(energies.clip(0)), np.sqrt(squares / covers[0][..., None].clip(0.3))


def _around(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = (values * weights[..., None, None]).reshape(*weights.shape, -1)
    return cv2.blur(weighted, (3, 3), borderType=cv2.BORDER_CONSTANT).reshape(values.shape)


def _white_level(levels: np.ndarray, deviations: np.ndarray, weights: np.ndarray) -> float:
    """NaN unless the level is the same on all planes and scales, and all over the picture."""
    whole = weights > 0.5 * weights.max()
    means, sigma = levels[whole].mean(axis=0), float(np.sqrt(np.mean(deviations[whole] ** 2)))
    is_white = sigma > 1e-6 and np.abs(np.log(means / sigma + 1e-9)).max() < 0.17
    return sigma if is_white and np.std(np.log(levels[whole][:, 0, 0] + 1e-9)) < 0.14 else np.nan


def _padded(field: np.ndarray) -> np.ndarray:
    field = field[:GRID, :GRID]
    padded = np.zeros((1, GRID, GRID, *field.shape[2:]), np.float16 if field.dtype == np.float16 else np.float32)
    padded[0, : field.shape[0], : field.shape[1]] = field
    return padded
