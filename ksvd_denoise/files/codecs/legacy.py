"""TGA, PCX, SGI, Sun raster and QOI, which are only read, through imageio's Pillow plugin."""

from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import imageio.v3 as iio
import numpy as np
from PIL import Image

from ..errors import FileError
from ..formats import SGI, identify
from ..metadata.records import Metadata, as_text
from ..picture import Picture
from .pillow import open_image, palette_of

_TGA_FOOTER = b"TRUEVISION-XFILE.\0"


def read(file: BinaryIO, max_pixels: int) -> Picture:
    data = file.read()
    format = identify(data)
    assert format
    if format == SGI and data[3] == 2:  # Pillow would keep only the upper 8 bits
        raise FileError("SGI of 16 bits is not supported: convert it to PNG or TIFF")
    # imageio lets Pillow choose among all its formats, and one of them runs Ghostscript. So ask first what it chooses.
    header = open_image(_opened, BytesIO(data), max_pixels)
    if header.format != format.name:
        raise FileError(f"damaged or unsupported {format.name} file")
    mode = "RGBA" if header.has_transparency_data and header.mode == "P" else {"1": "L", "P": "RGB"}.get(header.mode)
    pixels = np.atleast_3d(iio.imread(data, plugin="pillow", index=0, mode=mode))
    dpi = header.info.get("dpi")
    has_more = data.endswith(_TGA_FOOTER) and any(data[-len(_TGA_FOOTER) - 8 : -len(_TGA_FOOTER)])
    name = data[24:104].partition(b"\0")[0] if format == SGI else header.info.get("id_section")
    return replace(
        Picture.from_channels(pixels, format),
        bits=1 if header.mode == "1" else None,
        palette=palette_of(header) if mode == "RGB" else None,
        metadata=Metadata(dpi=dpi if dpi and min(dpi) > 0 else None, text=as_text(name)),
        losses=("TGA's extension area",) * has_more,
    )


def _opened(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file)
    except Image.UnidentifiedImageError as error:
        raise FileError("its header is damaged, or of a variant that is not supported") from error
