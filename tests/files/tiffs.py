"""TIFF files as tifffile writes and opens them, and the changes that tests make to their pictures."""

from io import BytesIO

import numpy as np
import tifffile

from ksvd_denoise.files.convert.cropping import crop
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.image.region import Region
from tests.files.helpers import noise

LUT = noise(3, 256).astype(np.uint16) * 257
GEO_KEYS = (34735, "H", 8, (1, 1, 0, 1, 1024, 0, 1, 1), False)


def tiff(array, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, array, **{"photometric": "minisblack", **options})
    return buffer.getvalue()


def pages(*written, **options):
    buffer = BytesIO()
    with tifffile.TiffWriter(buffer, **options) as writer:
        for array, page_options in written:
            writer.write(array, **{"photometric": "minisblack", "metadata": None, **page_options})
    return buffer.getvalue()


def opened(data):
    return tifffile.TiffFile(BytesIO(data))


def corner(picture):
    return crop(picture, Region(2, 3, 5, 4))


def at_depth(depth):
    return lambda picture: with_samples(picture, picture.samples, depth)
