"""Princeton Instruments' SPE, which is only read, through imageio."""

import math
import shutil
import struct
from tempfile import TemporaryFile
from typing import BinaryIO

import imageio.v3 as iio
from imageio.plugins.spe import SpePlugin

from ..errors import CUT_SHORT, FileError
from ..formats import SPE, check_size
from ..picture import Picture
from ..streams import read_exactly

_HEADER_SIZE = 4100
_FOOTER_PLACE = struct.Struct("<678xQ1306xf")  # and the version, which has a footer from 3 on


def read(file: BinaryIO, max_pixels: int) -> Picture:
    footer, version = _FOOTER_PLACE.unpack_from(read_exactly(file, _HEADER_SIZE))
    file.seek(0)
    with TemporaryFile() as copy:  # the plugin needs a real file, and a pipe's bytes are none
        shutil.copyfileobj(file, copy)
        size = copy.tell()
        copy.seek(0)
        with iio.imopen(copy, "r", plugin=SpePlugin, check_filesize=False) as spe:
            stated = spe.properties()
            check_size(max_pixels, *stated.shape[::-1])
            end = _HEADER_SIZE + math.prod(stated.shape) * stated.dtype.itemsize
            if end > size:
                raise FileError(CUT_SHORT)
            if version >= 3 and footer != end:  # the plugin would take them for pixels
                raise FileError(
                    "SPE with several regions or with data between its frames is not supported: export it as TIFF"
                )
            frames = spe.read()
    return Picture((frames if len(frames) > 1 else frames[0])[..., None], SPE, "grey", losses=("the SPE header",))
