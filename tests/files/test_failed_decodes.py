"""Any number of damaged files may be read in one process."""

from io import BytesIO

import imagecodecs
import numpy as np
import pytest

from ksvd_denoise.files.codecs.png_chunks import SIGNATURE, read_chunks
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.reading import read


def test_a_thousand_pngs_that_cannot_be_decoded_leave_the_next_one_whole():
    pixels = np.arange(36, dtype=np.uint8).reshape(3, 4, 3)
    good = imagecodecs.png_encode(pixels)
    chunks = [chunk for chunk, _ in read_chunks(BytesIO(good[len(SIGNATURE) :]), 99)]
    cut = (chunk._replace(data=chunk.data[:5]) if chunk.kind == b"IDAT" else chunk for chunk in chunks)
    damaged = SIGNATURE + b"".join(chunk.packed() for chunk in cut)

    for _ in range(1000):
        with pytest.raises(FileError, match="cannot be decoded"):
            read(damaged, 99)
    assert np.array_equal(read(good, 99).pixels, pixels)
