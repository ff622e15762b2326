"""What the codecs that use Pillow have in common."""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import numpy as np
from PIL import Image

from ...image.runs import row_runs
from ..errors import FileError
from ..formats import MAX_PIXELS, Format, check_size, over_limit
from ..metadata.records import Animation, Metadata
from ..picture import Picture

DEFAULT_QUALITY = 95


def open_image[Opened: Image.Image](plugin: Callable[[BinaryIO], Opened], file: BinaryIO, max_pixels: int) -> Opened:
    """Parse the header with one named plugin, and check the size."""
    # Pillow's own limit is global, and would refuse a 200-megapixel photo. It is only ever raised.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS, max_pixels)
    try:
        image = plugin(file)
    except Image.DecompressionBombError as error:
        raise over_limit("its", max_pixels) from error
    check_size(max_pixels, *image.size, getattr(image, "n_frames", 1))
    return image


def to_array(image: Image.Image, mode: str) -> np.ndarray:
    """(height, width, channels). By strips, since `np.asarray` holds two more copies of the whole."""
    pixels = np.empty((image.height, image.width, Image.getmodebands(mode)), np.uint8)
    for (rows,) in row_runs(pixels.shape):
        strip = image.crop((0, rows.start, image.width, min(rows.stop, image.height)))
        pixels[rows] = np.atleast_3d(np.asarray(strip if strip.mode == mode else strip.convert(mode)))
    return pixels


def read_frames(image: Image.Image, format: Format, plays: int) -> Picture:
    """A still picture, or every frame of an animation as a viewer shows it."""
    mode, size = "RGBA" if image.has_transparency_data else "RGB", image.size
    n_frames = getattr(image, "n_frames", 1)
    if n_frames == 1:
        return Picture.from_channels(to_array(image, "L" if image.mode == "L" and mode == "RGB" else mode), format)
    pixels, durations = np.empty((n_frames, image.height, image.width, len(mode)), np.uint8), []
    for number in range(n_frames):
        image.seek(number)
        if image.size != size:
            raise FileError(f"damaged {format.name} file (a frame lies outside the picture)")
        pixels[number] = to_array(image, mode)
        durations.append(image.info.get("duration", 0))
    return replace(Picture.from_channels(pixels, format), animation=Animation(tuple(durations), plays))


def palette_of(image: Image.Image) -> np.ndarray | None:
    return np.array(image.getpalette(), np.uint8).reshape(-1, 3) if image.mode == "P" else None


def metadata_of(info: dict) -> Metadata:
    return Metadata(icc=info.get("icc_profile") or None, xmp=info.get("xmp")).with_exif(info.get("exif"))


def from_array(pixels: np.ndarray, mode: str | None = None) -> Image.Image:
    """An image of 8-bit (height, width, channels)."""
    mode = mode or ("L", "LA", "RGB", "RGBA")[pixels.shape[-1] - 1]
    return Image.frombuffer(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", mode, 0, 1)


def cmyk_to_rgb(cmyk: np.ndarray, icc: bytes | None) -> np.ndarray:
    """sRGB, by way of the profile if there is one."""
    from PIL import ImageCms

    image = from_array(cmyk.reshape(-1, *cmyk.shape[-2:]), "CMYK")
    if icc:
        transform = ImageCms.buildTransform(BytesIO(icc), ImageCms.createProfile("sRGB"), "CMYK", "RGB")
        image = transform.apply(image)
    return to_array(image, "RGB").reshape(*cmyk.shape[:-1], 3)
