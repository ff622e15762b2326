"""Pairs of exposures of one scene, with each kind of noise, in units of an 8-bit file's steps."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from .camera import Camera, Jpeg, to_bytes
from .scenes import (
    Shape,
    blur,
    close_up,
    draw_scene,
    drawing,
    grey_of,
    log_uniform,
    mosaic_of,
    normal,
    smooth,
    spots,
    stars,
)


class Pair(NamedTuple):
    """A picture, and what is needed to know its noise."""

    first: np.ndarray
    second: np.ndarray  # the same with other noise
    truth: np.ndarray | None = None  # where it is not simply the mean of many exposures
    sigma: float | None = None  # where it is white and known
    valid: np.ndarray | None = None
    follows_curve: bool = False  # whether it is white, and even once its curve is allowed for
    again: Callable[[], np.ndarray] | None = None  # makes yet another exposure


def _scene(rng: Generator, shape: Shape, zoom: float, grey_share: float) -> np.ndarray:
    scene = draw_scene(rng, shape, zoom)
    if rng.random() < 0.25:
        scene = (scene + rng.uniform(0.2, 1) * (scene - blur(scene, rng.uniform(0.6, 1.5)))).clip(0, 1)
    if rng.random() < 0.3:
        scene = Jpeg(rng, 85, 98)(to_bytes(scene), int(rng.integers(8))).astype(np.float32) / 255
    if rng.random() < grey_share:
        return mosaic_of(rng, scene) if rng.random() < 0.05 else grey_of(scene)
    return scene


def _stored(rng: Generator, scene: np.ndarray, noise: Callable[[], np.ndarray], sigma: float | None = None) -> Pair:
    is_rounded = rng.random() < 0.55

    def expose() -> np.ndarray:
        return to_bytes(scene + noise()) if is_rounded else (scene + noise()) * 255

    return Pair(expose(), expose(), scene * 255, sigma, again=expose)


def _gains(rng: Generator, scene: np.ndarray) -> np.ndarray:
    """Noise that varies with the place, the brightness or the channel, about a mean of 1."""
    shape, gains = (scene.shape[0], scene.shape[1]), np.ones_like(scene)
    if rng.random() < 0.45:
        ramp = np.add.outer(*(rng.normal() * np.linspace(-1, 1, side, dtype=np.float32) for side in shape))
        gains *= np.exp(rng.uniform(0.1, 0.6) * (smooth(rng, shape, 1) if rng.random() < 0.5 else ramp[..., None]))
    if rng.random() < 0.6:
        light = scene if rng.random() < 0.6 else scene.mean(axis=2, keepdims=True)
        falling = np.exp(-light / log_uniform(rng, 0.12, 0.6)) + log_uniform(rng, 0.08, 0.6)
        gains *= falling if rng.random() < 0.6 else (light + log_uniform(rng, 0.02, 0.3)) ** rng.uniform(0.2, 1)
    if rng.random() < 0.3:
        gains *= np.exp(rng.normal(0, 0.35, scene.shape[2])).astype(np.float32)
    return gains / gains.mean()


def clean(rng: Generator, shape: Shape) -> Pair:
    scene = _scene(rng, shape, 1.1, 0.45)
    if rng.random() < 0.08:
        scene = drawing(rng, shape)[..., : scene.shape[2]]
    picture = to_bytes(scene) if rng.random() < 0.9 else scene * 255
    return Pair(picture, picture, picture)


def white(rng: Generator, shape: Shape) -> Pair:
    scene = _scene(rng, shape, 1.5, 0.55)
    sigma = log_uniform(rng, 1.2, 80) if rng.random() < 0.6 else log_uniform(rng, 5, 30)
    if rng.random() < 0.06:  # the magnitude of a complex signal, as in MRI
        scene = (scene[..., :1] - float(np.quantile(scene, rng.uniform(0.1, 0.7)))).clip(0) * 255
        first, second = (
            np.hypot(scene + sigma * normal(rng, scene.shape), sigma * normal(rng, scene.shape)) for _ in "ab"
        )
        return Pair(first, second, scene, sigma)
    return _stored(rng, scene, lambda: sigma / 255 * normal(rng, scene.shape), sigma)


def uneven(rng: Generator, shape: Shape) -> Pair:
    scene = _scene(rng, shape, 1.5, 0.5)
    strength = log_uniform(rng, 3, 40) / 255 * _gains(rng, scene)
    return _stored(rng, scene, lambda: strength * normal(rng, scene.shape))


def shot(rng: Generator, shape: Shape) -> Pair:
    """Photons counted by a camera, or multiplied with a random gain, as in a confocal microscope."""
    scene, chance = _scene(rng, shape, 2.5, 0.85), rng.random()
    if chance < 0.35:
        scene = stars(rng, shape, rng.uniform(0.6, 1.6))[..., : scene.shape[2]]
    elif chance < 0.43:
        scene = spots(rng, shape)[..., : scene.shape[2]]
    elif chance < 0.7:  # fluorescence: a little light on a dark ground
        scene = (scene - float(np.quantile(scene[::4, ::4], rng.uniform(0, 0.7)))).clip(0) ** rng.uniform(1, 2)
        scene = scene / (float(scene.max()) + 1e-6) + log_uniform(rng, 0.001, 0.05)
    if rng.random() < 0.1:  # hot pixels
        scene = scene + (rng.random(scene.shape, np.float32) < 2e-4) * np.float32(log_uniform(rng, 0.3, 30))
    peak = log_uniform(rng, 0.5, 8000) if chance > 0.35 else log_uniform(rng, 2, 30_000)
    read = log_uniform(rng, 0.03, 5) * (rng.random() < 0.65)
    excess = rng.uniform(0.2, 0.7) * (rng.random() < 0.3)
    smear = rng.uniform(0, 0.25) * (rng.random() < 0.25)
    resampled = rng.uniform(0.35, 0.8) * (rng.random() < 0.15)
    offset, is_rounded = rng.uniform(0, 0.05) * (rng.random() < 0.6), rng.random() < 0.4 and peak < 1000

    def store(counts: np.ndarray) -> np.ndarray:
        counts[:, 1:] += smear * (counts[:, :-1] - counts[:, 1:])  # a slow amplifier along the scan
        counts = blur(counts, resampled) if resampled else counts
        return (counts / peak + offset) * 255 if is_rounded else counts * max(255 / peak, 1)

    def expose() -> np.ndarray:
        counts = rng.poisson(scene * peak).astype(np.float32)
        stored = store(counts + np.sqrt(read**2 + excess**2 * counts) * normal(rng, scene.shape))
        return to_bytes(stored / 255) if is_rounded else stored

    truth = store(scene * peak).clip(0, 255 if is_rounded else None)
    return Pair(expose(), expose(), truth, follows_curve=not resampled, again=expose)


def speckle(rng: Generator, shape: Shape) -> Pair:
    scene = (_scene(rng, shape, 2, 0.85) + log_uniform(rng, 0.01, 0.2)) ** rng.uniform(1, 2) * 200
    looks, softness = log_uniform(rng, 1, 100), rng.uniform(0.4, 1) * (rng.random() < 0.3)
    is_gaussian = looks > 15 and rng.random() < 0.5

    def expose() -> np.ndarray:
        gains = (
            1 + normal(rng, scene.shape) / looks**0.5
            if is_gaussian
            else rng.standard_gamma(looks, scene.shape, np.float32) / looks
        )
        return scene * (blur(gains, softness) if softness else gains)

    return Pair(expose(), expose(), scene, follows_curve=not softness, again=expose)


def grain(rng: Generator, shape: Shape) -> Pair:
    """Film grain, scanner noise, blotches of colour, and white noise that was compressed."""
    scene = close_up(rng, shape) if rng.random() < 0.2 else _scene(rng, shape, 2, 0.3)
    mixing = np.eye(3) + rng.normal(0, 0.35, (3, 3)) if scene.shape[2] == 3 and rng.random() < 0.4 else None
    sigma, softness = log_uniform(rng, 2.5, 40) / 255, rng.uniform(0.35, 1.2) * (rng.random() < 0.7)
    shared = rng.choice([0, 0, rng.random(), 1]) if softness else rng.choice([0, rng.random(), 1])
    strength, fine = sigma * _gains(rng, scene), log_uniform(rng, 0.2, 1) * (rng.random() < 0.3)
    blotches = log_uniform(rng, 0.3, 2.5) * (scene.shape[2] == 3 and rng.random() < 0.35), log_uniform(rng, 1.2, 4.5)
    jpeg = Jpeg(rng, 65, 97) if rng.random() < (0.35 if softness or blotches[0] else 0.7) else None
    if blotches[0] and rng.random() < 0.3:
        scene = scene + rng.uniform(0.7, 1) * (grey_of(scene) - scene)

    def expose(shift: int) -> np.ndarray:
        noise = float(1 - shared) * normal(rng, scene.shape) + float(shared) * normal(rng, (*shape, 1))
        noise = noise if mixing is None else cv2.transform(noise, mixing)
        if softness:
            noise = blur(noise, softness) * max(1, 2.5 * softness) + fine * normal(rng, scene.shape)
        if blotches[0]:
            colours = blur(normal(rng, scene.shape), blotches[1]) * (3.5 * blotches[1] * min(blotches[0], 0.05 / sigma))
            noise += colours - grey_of(colours) if jpeg else colours - colours.mean(axis=2, keepdims=True)
        picture = to_bytes(scene + strength * noise)
        return jpeg(picture, shift) if jpeg else picture

    return Pair(expose(0), expose(4), scene * 255, again=lambda: expose(int(rng.integers(8))))


def camera(rng: Generator, shape: Shape) -> Pair:
    device = Camera(rng, close_up(rng, shape) if rng.random() < 0.25 else draw_scene(rng, shape, 2.5))
    jpegs = [Jpeg(rng, 90, 99)] if rng.random() < 0.65 else []
    if rng.random() < 0.3:
        jpegs.append(Jpeg(rng, 65, 92))
    shifts, is_grey = rng.integers(8, size=len(jpegs)), rng.random() < 0.1
    lift = rng.uniform(0.45, 1) if rng.random() < 0.25 else 1  # shadows, raised in an editor

    def finish(picture: np.ndarray) -> np.ndarray:
        picture = picture if lift == 1 else cv2.pow(picture.clip(0) + 0.01, lift) - 0.01**lift
        return grey_of(picture) if is_grey else picture

    def expose(last_shift: int) -> np.ndarray:
        picture = to_bytes(finish(device.expose()))
        # The last grid of blocks differs between the exposures, so that its error counts as noise.
        for jpeg, shift in zip(jpegs, shifts, strict=True):
            picture = jpeg(picture, int(shift) + last_shift * (jpeg is jpegs[-1]))
        return np.ascontiguousarray(picture)

    return Pair(expose(0), expose(4), again=lambda: expose(int(rng.integers(8))))


def enlarged(rng: Generator, shape: Shape) -> Pair:
    method = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    factor = int(rng.choice([2, 2, 3])) if method == cv2.INTER_NEAREST else rng.uniform(1.2, 2.6)
    small = tuple(max(2 * round(side / factor / 2), 2) for side in shape)
    pair = [white, white, shot, camera][rng.integers(4)](rng, (small[0], small[1]))
    return Pair(
        *(
            None if each is None else np.atleast_3d(cv2.resize(each, None, None, factor, factor, method))
            for each in pair[:3]
        )
    )


KINDS: dict[Callable[[Generator, Shape], Pair], float] = {
    clean: 0.13,
    white: 0.16,
    uneven: 0.07,
    shot: 0.15,
    speckle: 0.025,
    grain: 0.12,
    camera: 0.31,
    enlarged: 0.035,
}


def draw_pair(rng: Generator, shape: Shape, kind: Callable[[Generator, Shape], Pair] | None = None) -> Pair:
    """Of any kind, and now and then with something clean laid over it, or with holes."""
    kind = kind or list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
    pair = (clean if max(shape) < 48 and rng.random() < 0.4 else kind)(rng, shape)  # most thumbnails are clean
    if rng.random() < 0.1:
        pair = _with_overlay(rng, pair)
    return pair._replace(valid=_mask(rng, pair.first.shape[:2])) if rng.random() < 0.07 else pair


def _with_overlay(rng: Generator, pair: Pair) -> Pair:
    """A bar, a page of graphics or a clean photo covers a part, or all but a part."""
    height, width, channels = pair.first.shape
    shape = max(height, 8), max(width, 8)
    cover = [drawing(rng, shape), 0.4 + 0.1 * smooth(rng, shape, 3), draw_scene(rng, shape, 1)][rng.integers(3)]
    cover = cover[:height, :width, :channels]
    cover = to_bytes(cover) if pair.first.dtype == np.uint8 or rng.random() < 0.5 else cover * 255
    spans = [np.sort(rng.integers(side + 1, size=2)) if rng.random() < 0.6 else (0, side) for side in (height, width)]
    covered = np.full((height, width, 1), rng.random() < 0.3)
    covered[slice(*spans[0]), slice(*spans[1])] ^= True
    return Pair(*(None if each is None else np.where(covered, cover, each) for each in pair[:3]))


def _mask(rng: Generator, shape: Shape) -> np.ndarray:
    chance, field = rng.random(), smooth(rng, shape, 1)[..., 0]
    if chance < 0.3:
        return rng.random(shape) > log_uniform(rng, 0.005, 0.5)
    return np.abs(field) < log_uniform(rng, 0.05, 0.6) if chance < 0.65 else field > rng.uniform(-1, 0.7)
