"""Simulated examples: what the polish is shown, and the correction that it should make."""

from typing import NamedTuple

import cv2
import numpy as np

from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.engine.fit import find_noise, fit_layer
from ksvd_denoise.engine.tiles import tiles_of
from ksvd_denoise.image.cutout import Cutout
from ksvd_denoise.presets import Settings, settings_for
from ksvd_denoise.progress import ignore
from ksvd_denoise.restore.levels import GRID_STEP
from ksvd_denoise.restore.polish.inputs import inputs_of, sigmas_of
from ksvd_denoise.restore.polish.layers import ONE
from ksvd_denoise.restore.scales import restore_planes

from ..noise import exposures, scenes
from ..noise.camera import Jpeg, to_bytes

SHAPE = (224, 224)
_PRESETS = {"fast": 0.08, "balanced": 0.8, "best": 0.12}  # so that it suits any number of rounds
_MEASURED_SHARE = 0.36
_MEASURED_KINDS = {
    exposures.camera: 0.45,
    exposures.shot: 0.2,
    exposures.grain: 0.14,
    exposures.uneven: 0.05,
    exposures.white: 0.05,
    exposures.speckle: 0.03,
    exposures.clean: 0.08,
}
_EXPOSURES = 12  # whose mean is the truth. It is taken after whitening, as the inverse expects.
SMALL_ERROR = 0.08  # squared, in sigmas


class Example(NamedTuple):
    """In float16, and in units of each place's sigma."""

    sheets: np.ndarray  # (planes, 3, rows, columns): the two inputs, and the correction
    weight: float  # makes a share of the error count alike in every picture
    kind: str


def simulate(seed: int, index: int) -> Example | None:
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, index])
    settings = _settings(rng)
    if rng.random() < _MEASURED_SHARE:
        kind = list(_MEASURED_KINDS)[rng.choice(len(_MEASURED_KINDS), p=list(_MEASURED_KINDS.values()))]
        pair = kind(rng, SHAPE)
        others = [pair.second, *(pair.again() for _ in range(_EXPOSURES - 1) if pair.again)]
        return _example(pair.first, others, None, settings, kind.__name__)
    scene = 255 * (scenes.photo(rng, SHAPE) if rng.random() < 0.85 else scenes.draw_scene(rng, SHAPE, 1.3))
    scene = scenes.grey_of(scene) if rng.random() < 0.68 else scene
    if rng.random() < 0.4:  # the grain of film, or of the camera that took the "clean" picture
        scene = scene + rng.uniform(0, 3) * scenes.normal(rng, (*SHAPE, 1))
    sigma = scenes.log_uniform(rng, 12, 55) if rng.random() < 0.78 else scenes.log_uniform(rng, 1.5, 110)
    kind = "grey" if scene.shape[2] == 1 else "colour"
    return _example(scene + sigma * scenes.normal(rng, scene.shape), [scene], sigma, settings, kind)


def simulate_colour(seed: int, index: int) -> Example | None:
    """White noise on a colour photo. Half have been through JPEG, as most photos have, which smooths their chroma."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, index, 3])
    scene = scenes.photo(rng, SHAPE) if rng.random() < 0.9 else scenes.draw_scene(rng, SHAPE, 1.3)
    scene = scene + rng.uniform(0, 0.012) * (rng.random() < 0.4) * scenes.normal(rng, (*SHAPE, 1))
    scene = Jpeg(rng, 80, 98)(to_bytes(scene), int(rng.integers(8))) if rng.random() < 0.5 else 255 * scene
    sigma = scenes.log_uniform(rng, 10, 55) if rng.random() < 0.85 else scenes.log_uniform(rng, 3, 110)
    return _example(scene + sigma * scenes.normal(rng, scene.shape), [scene], sigma, _settings(rng), "colour")


def _settings(rng: np.random.Generator) -> Settings:
    return settings_for(rng.choice(list(_PRESETS), p=list(_PRESETS.values())), polish=False)


def _example(
    noisy: np.ndarray, others: list[np.ndarray], sigma: float | None, settings: Settings, kind: str
) -> Example | None:
    cutout = Cutout(noisy[None], limits=(0, 255) if noisy.dtype == np.uint8 else None)
    with Workers(1) as workers:
        noises = find_noise(sigma, range(noisy.shape[2]), [cutout], workers)
        if len(noises) > 1 or not noises[0].sigma:
            return None
        treatment, (method,) = fit_layer(noises, [cutout], settings, None, workers).parts[0]
        _, planes = treatment.whiten(*tiles_of(cutout)[0])
        before = planes.values.copy()
        restore_planes(planes, method, workers, ignore)
        sigmas = sigmas_of(planes.levels[:, 0, 0], planes.cell, planes.outer)
        own, (height, width, _) = np.s_[: len(sigmas), 0], noisy.shape
        inputs = inputs_of(planes.values[own], before[own], sigmas, workers)[..., :height, :width] / ONE
    wanted = np.mean([treatment.whitening.forward(cutout._replace(pixels=each[None])).noisy for each in others], axis=0)
    sigmas = sigmas.repeat(GRID_STEP, 1)[:, :height, :width]
    errors = (wanted - planes.values)[own] / np.where(sigmas > 0, sigmas, np.inf)
    sheets = np.concatenate([inputs, errors[:, None]], axis=1)
    weight = 1 / (float(np.square(errors).mean(axis=(1, 2)).sum()) + SMALL_ERROR)
    return Example(sheets.clip(-8, 8).astype(np.float16), weight, kind)
