"""Large pictures, and files made from them. No setting of a preset was tuned on these."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ksvd_denoise.files.formats import NPY, format_named
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.writing import write

from .protocol import Options, data, noisy

SIGMA = 25


def photo_6mp(options: Options) -> np.ndarray:
    return options.load("large/ashim_dsilva.jpg")


def photo_20mp(options: Options) -> np.ndarray:
    return options.load("large/sunset_by_the_pier.jpg")


def camera_mosaic(options: Options, rows: int = 4, columns: int = 6) -> np.ndarray:
    """Crops of 512x512 with real noise, side by side."""
    crops = cycle(options.load(f"cc15/{path.name}") for path in sorted(data("cc15").glob("*_real.*")))
    return np.vstack([np.hstack(list(islice(crops, columns))) for _ in range(rows)])


def grey(photo: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(photo).convert("L"))


def noisy_8_bit(clean: np.ndarray, sigma: float = SIGMA) -> np.ndarray:
    return np.rint(noisy(clean, sigma)).clip(0, 255).astype(np.uint8)


def cuts(picture: np.ndarray, count: int, height: int, width: int) -> np.ndarray:
    """A stack of crops from random places."""
    height, width = min(height, picture.shape[0]), min(width, picture.shape[1])
    room = (picture.shape[0] - height + 1, picture.shape[1] - width + 1)
    corners = np.random.default_rng(0).integers(room, size=(count, 2))
    return np.stack([picture[top : top + height, left : left + width] for top, left in corners])


def save(pixels: np.ndarray, path: Path) -> Path:
    write(Picture.from_array(pixels, NPY), path, format_named(path.suffix))
    return path


def save_folder(pictures: np.ndarray, folder: Path) -> Path:
    folder.mkdir()
    for number, picture in enumerate(pictures):
        save(picture, folder / f"{number:04}.png")
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="ksvd-bench-") as folder:
        yield Path(folder)
