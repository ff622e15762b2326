"""JPEG 2000, which is only read. imagecodecs decodes it, since imageio would reduce deep colour to 8 bits."""

import struct
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import imagecodecs
import numpy as np

from ..errors import FileError
from ..formats import JPEG_2000, check_size
from ..picture import Picture
from ..streams import read_exactly
from .containers import boxes

_START = b"\xffO\xffQ"
_SIZES = struct.Struct(">8x4I16xHB")  # the far corner and the near one, the components, and the first one's depth
_SIGNED = 0x80
_STRUCTURE = {
    b"jP  ",
    b"ftyp",
    b"rreq",
    b"jp2h",
    b"jp2c",
    b"ihdr",
    b"bpcc",
    b"colr",
    b"cdef",
    b"pclr",
    b"cmap",
    b"free",
}
_CMYK, _SRGB, _GREY, _SYCC = 12, 16, 17, 18


def read(file: BinaryIO, max_pixels: int) -> Picture:
    data = file.read()
    parts = {b"jp2c": data} if data.startswith(_START) else dict(boxes(data))
    parts |= dict(boxes(parts.get(b"jp2h", b"")))
    right, bottom, left, top, n_channels, depth = _SIZES.unpack(read_exactly(BytesIO(parts[b"jp2c"]), _SIZES.size))
    check_size(max_pixels, right - left, bottom - top, channels=n_channels)
    space = int.from_bytes(parts[b"colr"][3:7]) if b"colr" in parts else _SRGB  # of a profile, that is its length
    if space == _CMYK:
        raise FileError("JPEG 2000 in CMYK is not supported: convert it to TIFF")
    pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False, numthreads=1))
    # Without a box that says what they are, a second or a fourth channel may as well be a band.
    is_plain = pixels.shape[-1] in (1, 3) or (pixels.shape[-1] < 5 and _has_alpha(parts.get(b"cdef", b"")))
    picture = Picture.from_channels(pixels, JPEG_2000) if is_plain else Picture(pixels, JPEG_2000, "bands")
    is_packed = depth < _SIGNED and depth + 1 < 8 * pixels.itemsize and b"pclr" not in parts
    losses = ["JPEG 2000's metadata (such as XMP or georeferencing)"] * bool(parts.keys() - _STRUCTURE)
    losses += ["the colour profile"] * (space not in (_SRGB, _GREY, _SYCC))
    return replace(picture, maxval=2 ** (depth + 1) - 1 if is_packed else None).losing(*losses)


def _has_alpha(definitions: bytes) -> bool:
    return any(kind == 1 for _, kind, _ in struct.iter_unpack(">3H", definitions[2:]))
