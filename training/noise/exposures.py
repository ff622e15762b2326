"""Pairs of exposures of one scene, with each kind of noise, in units of an 8-bit file's steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .camera import Camera, Jpeg, to_bytes
from .scenes import Shape, blur, draw_scene, drawing, grey_of, log_uniform, normal, stars


class Pair(NamedTuple):
    """A picture, and what is needed to know its noise."""

    first: np.ndarray
    second: np.ndarray  # the same with other noise
    sigma: float | None = None  # where it is white and known


def _scene(rng: Generator, shape: Shape, zoom: float, grey_share: float) -> np.ndarray:
    scene = draw_scene(rng, shape, zoom)
    if rng.random() < 0.25:
        scene = (scene + rng.uniform(0.2, 1) * (scene - blur(scene, rng.uniform(0.6, 1.5)))).clip(0, 1)
    if rng.random() < 0.4:
        scene = Jpeg(rng, 85, 98)(to_bytes(scene), int(rng.integers(8))).astype(np.float32) / 255
    return grey_of(scene) if rng.random() < grey_share else scene


def clean(rng: Generator, shape: Shape) -> Pair:
    scene = _scene(rng, shape, 1.1, 0.4)
    if rng.random() < 0.12:
        scene = drawing(rng, shape)[..., : scene.shape[2]]
    picture = to_bytes(scene) if rng.random() < 0.9 else scene * 255
    return Pair(picture, picture, 0.0)


def white(rng: Generator, shape: Shape) -> Pair:
    scene = _scene(rng, shape, 1.5, 0.55)
    sigma = log_uniform(rng, 1.5, 80) if rng.random() < 0.6 else log_uniform(rng, 5, 30)
    first, second = (scene + sigma / 255 * normal(rng, scene.shape) for _ in range(2))
    if rng.random() < 0.5:
        return Pair(to_bytes(first), to_bytes(second), sigma)
    return Pair(first * 255, second * 255, sigma)


def shot(rng: Generator, shape: Shape) -> Pair:
    """Photons counted by a camera, or multiplied with a random gain, as in a confocal microscope."""
    scene = _scene(rng, shape, 2.5, 0.75)
    if rng.random() < 0.15:
        scene = stars(rng, shape, rng.uniform(1, 2))[..., : scene.shape[2]]
    elif rng.random() < 0.5:  # fluorescence: a little light on a dark ground
        scene = (scene - float(np.quantile(scene[::4, ::4], rng.uniform(0, 0.7)))).clip(0) ** rng.uniform(1, 2)
        scene = scene / (float(scene.max()) + 1e-6) + log_uniform(rng, 0.001, 0.05)
    if rng.random() < 0.1:  # hot pixels
        scene = scene + (rng.random(scene.shape, np.float32) < 2e-4) * np.float32(log_uniform(rng, 0.3, 30))
    peak = log_uniform(rng, 1.5, 8000)
    read = log_uniform(rng, 0.03, 5) * (rng.random() < 0.75)
    excess = rng.uniform(0.2, 0.7) * (rng.random() < 0.3)
    speckle = rng.uniform(0.03, 0.25) * (rng.random() < 0.08)
    smear = rng.uniform(0, 0.25) * (rng.random() < 0.25)
    offset, is_rounded = rng.uniform(0, 0.05) * (rng.random() < 0.6), rng.random() < 0.4 and peak < 1000

    def expose() -> np.ndarray:
        counts = rng.poisson(scene * peak).astype(np.float32)
        counts += np.sqrt(read**2 + excess**2 * counts + (speckle * counts) ** 2) * normal(rng, scene.shape)
        counts[:, 1:] += smear * (counts[:, :-1] - counts[:, 1:])  # a slow amplifier along the scan
        return to_bytes(counts / peak + offset) if is_rounded else counts * max(255 / peak, 1)

    return Pair(expose(), expose())


def grain(rng: Generator, shape: Shape) -> Pair:
    """Film grain, scanner noise, and white noise that was enlarged or compressed."""
    scene = _scene(rng, shape, 2, 0.35)
    sigma, softness = log_uniform(rng, 3, 45) / 255, rng.uniform(0.35, 1.1) * (rng.random() < 0.7)
    shared = rng.choice([0, 0, rng.random(), 1]) if softness else rng.choice([0, rng.random(), 1])
    strength = sigma * np.exp(rng.normal(0, 0.15, scene.shape[2])).astype(np.float32) ** (shared < 1)
    if rng.random() < 0.4:
        strength = strength * np.sqrt(log_uniform(rng, 0.02, 0.5) + scene)
    jpeg = Jpeg(rng, 70, 97) if rng.random() < (0.35 if softness else 0.7) else None

    def expose(shift: int) -> np.ndarray:
        noise = float(1 - shared) * normal(rng, scene.shape) + float(shared) * normal(rng, (*shape, 1))
        if softness:
            noise = blur(noise, softness) * max(1, 2.5 * softness)
        picture = to_bytes(scene + strength * noise)
        return jpeg(picture, shift) if jpeg else picture

    return Pair(expose(0), expose(4))


def camera(rng: Generator, shape: Shape) -> Pair:
    device = Camera(rng, draw_scene(rng, shape, 3))
    jpegs = [Jpeg(rng, 90, 99)] if rng.random() < 0.8 else []
    if rng.random() < 0.4:
        jpegs.append(Jpeg(rng, 65, 92))
    shifts, is_grey = rng.integers(8, size=len(jpegs)), rng.random() < 0.12

    def expose(last_shift: int) -> np.ndarray:
        picture = to_bytes(device.expose())
        # The last grid of blocks differs between the exposures, so that its error counts as noise.
        for jpeg, shift in zip(jpegs, shifts, strict=True):
            picture = jpeg(picture, int(shift) + last_shift * (jpeg is jpegs[-1]))
        return grey_of(np.ascontiguousarray(picture)) if is_grey else picture

    return Pair(expose(0), expose(4))


KINDS: dict[Callable[[Generator, Shape], Pair], float] = {
    clean: 0.26,
    white: 0.22,
    shot: 0.12,
    grain: 0.08,
    camera: 0.32,
}


def add_surround(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """The picture inside a flat border, or on a page of graphics."""
    top, bottom, left, right = rng.integers(0, 60, size=4) * (rng.random(4) < 0.7)
    height, width, channels = picture.shape
    shape = int(top + height + bottom), int(left + width + right)
    page = np.full((*shape, channels), rng.choice([0, 0, 255, rng.integers(256)]), picture.dtype)
    if rng.random() < 0.3:
        page[:] = to_bytes(drawing(rng, shape)[..., :channels])
    page[top : top + height, left : left + width] = picture
    return page
