"""Derive the noisy and clean samples from photos that come with scikit-image: `make samples`."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.simulate import add_noise

HERE = Path(__file__).parent


def with_white_noise(clean: np.ndarray, sigma: float) -> np.ndarray:
    return np.rint(add_noise(image_of(clean), sigma)).clip(0, 255).astype(np.uint8)


def as_photon_counts(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clean and noisy 12-bit samples of a sensor with a gain of 16, an offset of 100 and some read noise."""
    generator = np.random.default_rng(0)
    photons = 2 + photo * 0.7
    noisy = 16 * generator.poisson(photons) + generator.normal(0, 8, photo.shape)
    return np.rint(100 + 16 * photons).astype(np.uint16), np.rint(100 + noisy).astype(np.uint16)


def main() -> None:
    cat, camera = data.chelsea(), data.camera()[50:306, 140:396]
    pairs = {
        "cat": (cat, with_white_noise(cat, 25)),
        "camera": (camera, with_white_noise(camera, 20)),
        "cell": as_photon_counts(data.cell()[250:506, 290:546]),
    }
    for name, pair in pairs.items():
        for folder, pixels in zip(("clean", "noisy"), pair, strict=True):
            (HERE / folder).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(HERE / folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
