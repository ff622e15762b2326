"""Learn atoms with the package's own K-SVD, tune them for denoising, and write them into the package."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from skimage import data
from skimage.color import rgb2gray

from ksvd_denoise import restore
from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.presets import PRESETS
from ksvd_denoise.progress import ignore
from ksvd_denoise.restore.learning import BUILTIN_ATOMS, draw_batches, learn_planes, pool
from ksvd_denoise.restore.pyramid import halve

from .tuning import tuned

# Bundled with scikit-image, each CC0 or in the public domain. None is in a benchmark set.
PHOTOS = ("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "gravel", "rocket", "text")
SIGMA = np.full((1, 1), 8, np.float32)  # the photos are clean: this only sets how closely they are fitted
SETTINGS = replace(PRESETS["classic"], iterations=200, training_patches=250_000, fresh_patches=True)


def planes() -> list[np.ndarray]:
    """Each photo at two sizes and four right angles, so that no direction is favoured."""
    photos = [getattr(data, name)() for name in PHOTOS]
    greys = [(rgb2gray(photo) * 255 if photo.ndim == 3 else photo).astype(np.float32) for photo in photos]
    return [np.rot90(plane, turns)[None] for grey in greys for plane in (grey, halve(grey)) for turns in range(4)]


def main() -> None:
    sources = planes()
    batches = pool([draw_batches(plane, SIGMA, 1 / len(sources), SETTINGS, key) for key, plane in enumerate(sources)])
    with Workers() as workers:
        learned = learn_planes(lambda _: batches, 1, SETTINGS, workers, ignore)
    atoms, usage = tuned(learned.atoms[0])
    target = Path(restore.__file__).with_name(BUILTIN_ATOMS)
    np.save(target, atoms[np.argsort(-usage, kind="stable")])
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
