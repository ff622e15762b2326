"""A camera with random settings, from the light on its sensor to a finished picture."""

import cv2
import numpy as np
from numpy.random import Generator

from .scenes import blur, log_uniform, normal

_SUBSAMPLINGS = [
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
]
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
_TENT = np.array([0.5, 1, 0.5], np.float32)
_CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4
_CURVATURE = np.zeros((5, 5), np.float32)
_CURVATURE[2, ::2] = _CURVATURE[::2, 2] = [-1 / 8, 1 / 2, -1 / 8]


def to_bytes(image: np.ndarray) -> np.ndarray:
    return (image * 255 + 0.5).clip(0, 255).astype(np.uint8)


class Jpeg:
    """JPEG compression at a random quality."""

    def __init__(self, rng: Generator, lowest: int, highest: int) -> None:
        quality, subsampling = int(rng.integers(lowest, highest + 1)), int(rng.choice(_SUBSAMPLINGS))
        self._options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, subsampling]

    def __call__(self, image: np.ndarray, shift: int) -> np.ndarray:
        """Compress 8-bit pixels on a grid of blocks that is moved by `shift`."""
        padded = cv2.copyMakeBorder(image[..., ::-1], shift, 0, shift, 0, cv2.BORDER_REFLECT)
        decoded = cv2.imdecode(cv2.imencode(".jpg", padded, self._options)[1], cv2.IMREAD_UNCHANGED)
        return np.atleast_3d(decoded)[shift:, shift:, ::-1]


class Camera:
    """Points at one scene. Each exposure has new noise, and the same settings."""

    def __init__(self, rng: Generator, scene: np.ndarray) -> None:
        self._rng = rng
        self._gamma = rng.uniform(1.9, 2.5)
        mixing = rng.uniform(0.05, 0.42) * rng.dirichlet([2.5, 2.5, 2.5], 3) * 1.5
        to_sensor = np.eye(3) * (1 - mixing.sum(axis=1)) + mixing
        self._from_sensor = np.linalg.inv(to_sensor)
        self._balance = np.array([log_uniform(rng, 1, 3), 1, log_uniform(rng, 1.2, 6)], np.float32)
        self._sites = np.zeros(scene.shape, np.float32)
        self._sites[::2, ::2, 0] = self._sites[1::2, 1::2, 2] = 1
        self._sites[::2, 1::2, 1] = self._sites[1::2, ::2, 1] = 1

        self._toe = log_uniform(rng, 0.002, 0.03)
        self._flare = log_uniform(rng, 0.0005, 0.01)
        exposure = log_uniform(rng, 0.05, 1) if rng.random() < 0.25 else 1
        light = exposure * cv2.pow(blur(scene, log_uniform(rng, 0.3, 1.6)), self._gamma) + self._flare
        self._mosaic = _sum_channels(cv2.transform(light, to_sensor) * self._sites)
        gain = log_uniform(rng, 8e-5, 6e-3) if rng.random() < 0.87 else log_uniform(rng, 6e-3, 3e-2)
        step = gain * cv2.transform(self._sites, self._balance[None])
        self._deviation = np.sqrt(step * self._mosaic.clip(0) + (step * rng.uniform(0.5, 4)) ** 2)

        self._sharp_demosaic = rng.random() < 0.75
        self._contrast = rng.uniform(0, 0.6)
        is_processed = rng.random() < 0.75
        self._chroma_blur = log_uniform(rng, 0.6, 9), min(rng.uniform(0.5, 1.4), 1) * is_processed
        self._smoothing = int(rng.choice([3, 5, 7])), gain * log_uniform(rng, 0.2, 4)
        self._smoothed_share = rng.uniform(0.1, 0.9) * (is_processed and rng.random() < 0.75)
        self._sharpening = (
            rng.uniform(0.6, 1.6),
            log_uniform(rng, 0.2, 3) * (rng.random() < (0.9 if is_processed else 0.4)),
        )
        self._resize = log_uniform(rng, 0.4, 1.4) if rng.random() < 0.2 and min(scene.shape[:2]) > 64 else 1

    def expose(self) -> np.ndarray:
        """A picture from 0 to 1, before it is saved."""
        raw = self._mosaic + self._deviation * normal(self._rng, self._mosaic.shape)
        light = cv2.transform(self._demosaic(raw), self._from_sensor) - self._flare
        picture = self._polish(self._tone(light))
        if self._resize == 1:
            return picture
        method = cv2.INTER_AREA if self._resize < 0.75 else cv2.INTER_CUBIC
        return cv2.resize(picture, None, None, self._resize, self._resize, method)

    def _demosaic(self, raw: np.ndarray) -> np.ndarray:
        red_sites, green_sites, blue_sites = cv2.split(self._sites)
        green = cv2.filter2D(raw * green_sites, -1, _CROSS)
        guide = np.zeros_like(raw)
        if self._sharp_demosaic:  # green borrows the other colours' detail, and they follow green
            guide = green = green + (1 - green_sites) * cv2.filter2D(raw, -1, _CURVATURE)
        red, blue = (
            guide + cv2.sepFilter2D((raw - guide) * sites, -1, _TENT, _TENT) for sites in (red_sites, blue_sites)
        )
        return cv2.merge([red, green, blue])

    def _tone(self, light: np.ndarray) -> np.ndarray:
        """Gamma with a straight toe, then an S-curve."""
        black, white = self._toe ** (1 / self._gamma), (1 + self._toe) ** (1 / self._gamma)
        tone = cv2.pow(light.clip(-self._toe / 2, 1) + self._toe, 1 / self._gamma)
        tone = (tone - float(black)) / float(white - black)
        return tone + self._contrast * tone * (1 - tone) * (2 * tone - 0.8)

    def _polish(self, picture: np.ndarray) -> np.ndarray:
        """The camera's own noise reduction and sharpening."""
        luma, *chroma = cv2.split(cv2.transform(picture, _TO_YCC))
        radius, share = self._chroma_blur
        if share:
            chroma = [plane + share * (blur(plane, radius) - plane) for plane in chroma]
        if self._smoothed_share:
            side, threshold = self._smoothing
            mean = cv2.blur(luma, (side, side))
            variance = cv2.blur((luma - mean) ** 2, (side, side)).clip(0)
            luma += self._smoothed_share * threshold / (variance + threshold) * (mean - luma)
        radius, amount = self._sharpening
        luma += amount * (luma - blur(luma, radius))
        return cv2.transform(cv2.merge([luma, *chroma]), np.linalg.inv(_TO_YCC))


def _sum_channels(image: np.ndarray) -> np.ndarray:
    return cv2.transform(image, np.ones((1, 3)))
