"""BMP. Pillow reads it; it is written here, since Pillow writes neither alpha nor a profile."""

import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import BmpImagePlugin

from ...image.runs import row_runs
from ..formats import BMP, Capacity
from ..metadata.records import Metadata, per_metre
from ..picture import Picture
from ..streams import read_exactly
from .packing import PALETTE_LOSS, Indexed, index_again, nearest_levels, pack_rows, spread
from .pillow import open_image, palette_of, to_array

CAPACITIES = {BMP: Capacity("alpha icc dpi")}
_FILE_HEADER = struct.Struct("<2sI4xI")
_INFO = struct.Struct("<IiiHHIIiiII")
_VERSION_5 = struct.Struct("<4I4s48xIII4x")
"""What follows the plain header: channel masks, colour space, rendering intent, and the profile's place."""
_BGRA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
_EMBEDDED, _SRGB = b"DEBM", b"BGRs"
_PERCEPTUAL, _BIT_FIELDS = 4, 3

BmpImagePlugin.USE_RAW_ALPHA = True  # ffmpeg and others put alpha in the fourth byte without declaring it


def read(file: BinaryIO, max_pixels: int) -> Picture:
    image = open_image(BmpImagePlugin.BmpImageFile, file, max_pixels)
    pixels = to_array(image, {"1": "L", "P": "RGB"}.get(image.mode, image.mode))
    if image.mode == "RGBA" and image.info["compression"] != _BIT_FIELDS and not pixels[..., 3].any():
        pixels = pixels[..., :3]  # the fourth byte is only padding
    dpi = image.info.get("dpi")
    return replace(
        Picture.from_channels(pixels, BMP),
        bits=1 if image.mode == "1" else None,
        palette=palette_of(image),
        metadata=Metadata(icc=_profile(file), dpi=dpi if dpi and min(dpi) > 0 else None),
    )


def _profile(file: BinaryIO) -> bytes | None:
    file.seek(_FILE_HEADER.size)
    header = file.read(_INFO.size + _VERSION_5.size)
    if int.from_bytes(header[:4], "little") != _INFO.size + _VERSION_5.size:
        return None
    *_, space, _, offset, size = _VERSION_5.unpack_from(header, _INFO.size)
    file.seek(_FILE_HEADER.size + offset)
    return read_exactly(file, size) if space == _EMBEDDED else None


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    height, width = picture.pixels.shape[-3:-1]
    pixels = picture.pixels.reshape(height, width, -1)
    indexed = None if picture.alpha else _indexed(picture)
    if indexed:
        pixels, bits = indexed.indices.reshape(height, width, 1), {2: 4}.get(indexed.bits, indexed.bits)
        table, order = np.pad(indexed.palette[:, ::-1], ((0, 0), (0, 1))).tobytes(), [0]
    else:
        order = ([2, 1, 0] if picture.colour == "rgb" else [0, 0, 0]) + [-1] * picture.alpha
        table, bits = b"", 8 * len(order)
    stride = -(-width * bits // 32) * 4
    file.write(_headers(picture, bits, table, height * stride))
    for run in row_runs(pixels.shape):
        rows = pixels[::-1][run][..., order].reshape(-1, width * len(order))
        rows = pack_rows(rows, bits) if bits < 8 else rows
        file.write(np.pad(rows, ((0, 0), (0, stride - rows.shape[1]))).tobytes())
    file.write(picture.metadata.icc or b"")
    return [PALETTE_LOSS] * (picture.palette is not None and not picture.alpha and not indexed)


def _indexed(picture: Picture) -> Indexed | None:
    if picture.colour != "grey":
        return index_again(picture)
    if picture.bits == 1:
        return Indexed(nearest_levels(picture.pixels, 1), spread(np.arange(2), 1).repeat(3).reshape(-1, 3))
    return Indexed(picture.pixels, np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3))


def _headers(picture: Picture, bits: int, table: bytes, data_size: int) -> bytes:
    height, width = picture.pixels.shape[-3:-1]
    icc = picture.metadata.icc or b""
    size = _INFO.size + (_VERSION_5.size if icc or picture.alpha else 0)
    data_end = size + len(table) + data_size
    resolution = per_metre(picture.metadata.dpi or (0, 0))
    compression = _BIT_FIELDS * picture.alpha
    info = _INFO.pack(size, width, height, 1, bits, compression, data_size, *resolution, len(table) // 4, 0)
    space = _EMBEDDED if icc else _SRGB
    info += _VERSION_5.pack(*_BGRA_MASKS, space, _PERCEPTUAL, data_end * bool(icc), len(icc))
    start = _FILE_HEADER.size
    return _FILE_HEADER.pack(b"BM", start + data_end + len(icc), start + size + len(table)) + info[:size] + table
