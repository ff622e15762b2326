"""Seeded white noise, for trying the denoiser on a picture whose truth is known."""

import numpy as np

from .layout import BAND_SAMPLES, PLAIN, Layout, bands, exact_float, holds_data


def add_noise(clean: np.ndarray, sigma: float, layout: Layout = PLAIN, *, seed: int = 0) -> np.ndarray:
    """`clean + default_rng(seed).normal(0, sigma, shape)`, neither rounded nor clipped, as papers do it.

    The result is float32, or float64 where `clean` needs that. Alpha and no-data pixels get no noise.
    """
    generator = np.random.default_rng(seed)
    noisy = clean.astype(exact_float(clean), order="C")
    flat = noisy.reshape(-1)
    for start in range(0, flat.size, BAND_SAMPLES):
        part = flat[start : start + BAND_SAMPLES]
        part += generator.normal(0, sigma, part.size)

    if layout.has_alpha(clean):
        layout.channels_last(noisy)[..., 3] = layout.channels_last(clean)[..., 3]
    source, target, mask = layout.samples(clean), layout.samples(noisy), layout.mask(clean)
    for band in bands(source.shape):
        np.copyto(target[band], source[band], where=~holds_data(mask[band], source[band]))
    return noisy
