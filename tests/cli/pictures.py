"""Small test pictures, saved and loaded by other code than the command's own."""

from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image


def scene(height=64, width=64, channels=None):
    """Waves and a square, from 40 to 215."""
    y, x = np.mgrid[:height, :width]
    grey = 110 + 40 * np.sin(x / 7) + 30 * np.cos(y / 9) + 35 * ((abs(x - 30) < 12) & (abs(y - 30) < 12))
    return grey if channels is None else np.stack([grey, 255 - grey, np.roll(grey, 9, 0)][:channels], -1)


def with_noise(clean, sigma=15, dtype=np.uint8, seed=0):
    values = clean + np.random.default_rng(seed).normal(0, sigma, clean.shape)
    if np.dtype(dtype).kind != "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def noisy(height=64, width=64, channels=None, seed=0):
    return with_noise(scene(height, width, channels), seed=seed)


def rms(one, other):
    return float(np.sqrt(np.mean(np.square(np.asarray(one, float) - other))))


def save(name, pixels=None, **options):
    path, pixels = Path(name), noisy() if pixels is None else pixels
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        tifffile.imwrite(path, pixels, **options)
    elif path.suffix == ".npy":
        np.save(path, pixels)
    elif path.suffix == ".png" and not options:
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    else:
        Image.fromarray(pixels).save(path, **options)
    return path


def load(name):
    path = Path(name)
    if path.suffix == ".tif":
        return tifffile.imread(path)
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".png":
        return imagecodecs.png_decode(path.read_bytes())
    with Image.open(path) as image:
        return np.asarray(image)


def tree(folder="."):
    """Every file below the folder, hidden ones too, with its bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def png_frames(stream):
    end = b"IEND\xaeB`\x82"
    return [imagecodecs.png_decode(frame + end) for frame in stream.split(end)[:-1]]
