"""The denoisers that are compared, each as a function of a noisy picture on 0 to 255 and its sigma."""

from functools import partial
from typing import Any

import numpy as np

from ksvd_denoise import denoise

from .protocol import PRESETS, Method


def ours(preset: str, **options: Any) -> Method:
    return partial(denoise, preset=preset, **options)


def bm3d(noisy: np.ndarray, sigma: float) -> np.ndarray:
    import bm3d as package

    return package.bm3d_rgb(noisy, sigma) if noisy.ndim == 3 else package.bm3d(noisy, sigma)


# The settings of both non-local means were the best of a grid search at sigma 25, on other pictures.
def scikit_image_means(noisy: np.ndarray, sigma: float) -> np.ndarray:
    from skimage.restoration import denoise_nl_means

    channel_axis = -1 if noisy.ndim == 3 else None
    return denoise_nl_means(noisy, 5, 10, h=0.6 * sigma, sigma=sigma, channel_axis=channel_axis)


def opencv_means(noisy: np.ndarray, sigma: float) -> np.ndarray:
    """OpenCV takes whole numbers only, so it gets the picture rounded and clipped to 8 bits."""
    import cv2

    return cv2.fastNlMeansDenoising(np.rint(noisy).clip(0, 255).astype(np.uint8), None, 1.2 * sigma, 3, 11)


METHODS: dict[str, Method] = {
    **{preset: ours(preset) for preset in PRESETS},
    "BM3D": bm3d,
    "scikit-image NL-means": scikit_image_means,
    "OpenCV NL-means": opencv_means,
}
