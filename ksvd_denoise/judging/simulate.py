"""Seeded white noise, for trying the denoiser on a picture whose truth is known."""

import numpy as np

from ..image.image import Image
from ..image.runs import RUN_SAMPLES, row_runs


def add_noise(clean: Image, sigma: float, *, seed: int = 0, frame: int = 0) -> np.ndarray:
    """`clean + default_rng(seed).normal(0, sigma, shape)`, neither rounded nor clipped, as papers do it.

    The result is float32, or float64 where `clean` needs that. Alpha and no-data pixels get no noise.
    After its first, the frames of a sequence are seeded with `[seed, frame]`, so that their noise is independent.
    """
    generator = np.random.default_rng([seed, frame] if frame else seed)
    noisy = clean.like(clean.array.astype(np.result_type(np.float32, clean.array), order="C"))
    flat = noisy.array.reshape(-1)
    for start in range(0, flat.size, RUN_SAMPLES):
        part = flat[start : start + RUN_SAMPLES]
        part += generator.normal(0, sigma, part.size)

    noisy.alpha[:] = clean.alpha
    for run in row_runs(clean.samples.shape):
        np.copyto(noisy.samples[run], clean.samples[run], where=~clean.holds_data(run))
    return noisy.array
