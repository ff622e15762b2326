"""PNG."""

import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from ..formats import PNG, check_size
from ..picture import Picture


def read(file: BinaryIO, max_pixels: int) -> Picture:
    data = file.read()
    check_size(max_pixels, *struct.unpack_from(">II", data, 16))
    return Picture.from_channels(np.atleast_3d(imagecodecs.png_decode(data)), PNG)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    file.write(imagecodecs.png_encode(np.ascontiguousarray(picture.pixels), 1, strategy=3, filter=128))
    return []
