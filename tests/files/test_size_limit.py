"""The limit on pixels is checked on the header."""

import struct
from io import BytesIO

import pytest
import tifffile
from astropy.io import fits

from ksvd_denoise.files import formats
from ksvd_denoise.files.codecs.png_chunks import HEADER, SIGNATURE, Chunk
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import (
    AVIF,
    NPY,
)
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, noise, picture_of, ramp, saved


def bombs():
    def png(side, *chunks):
        return SIGNATURE + b"".join(
            c.packed() for c in (Chunk(b"IHDR", HEADER.pack(side, side, 8, 0, 0, 0, 0)), *chunks)
        )

    yield png(100_000)
    yield png(1000, Chunk(b"acTL", struct.pack(">II", 10**6, 0)))
    yield b"P5 100000 100000 255\n"
    yield saved(ramp(24, 40), "JPEG").replace(struct.pack(">HH", 24, 40), b"\xff\0\xff\0", 1)
    yield saved(ramp(24, 40), "BMP").replace(struct.pack("<ii", 40, 24), struct.pack("<ii", 10**5, 10**5), 1)
    frame = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
    yield b"GIF89a" + struct.pack("<HH", 4000, 4000) + b"\x80\0\0" + bytes(6) + frame * 100 + b";"
    yield b"RIFF\xff\0\0\0WEBPVP8X\x0a\0\0\0" + bytes(4) + (99_999).to_bytes(3, "little") * 2
    yield encode(picture_of(ramp(24, 40)), AVIF)[0].replace(struct.pack(">II", 40, 24), (10**5).to_bytes(4) * 2)
    yield encode(picture_of(noise(24, 40, 1)), NPY)[0].replace(b"(24, 40), }" + b" " * 8, b"(100000, 100000), }")
    cards = {"SIMPLE": True, "BITPIX": 8, "NAXIS": 2, "NAXIS1": 10**5, "NAXIS2": 10**5}
    yield fits.Header(cards).tostring().encode()
    buffer = BytesIO(saved(noise(4, 4), "TIFF"))
    with tifffile.TiffFile(buffer) as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(10**5, dtype=4)
    yield buffer.getvalue()


@pytest.mark.parametrize("data", list(bombs()), ids=lambda data: formats.identify(data).name)
def test_a_header_that_claims_too_much_is_refused_before_decoding(data):
    with pytest.raises(FileError, match="over the limit of 1,000,000,000"):
        read(data)


def test_the_default_limit_admits_the_largest_photos_and_long_stacks():
    formats.check_size(formats.MAX_PIXELS, 16320, 12240, channels=3)
    formats.check_size(formats.MAX_PIXELS, 512, 512, 2000)
    with pytest.raises(FileError):
        formats.check_size(formats.MAX_PIXELS, 512, 512, channels=60000)
