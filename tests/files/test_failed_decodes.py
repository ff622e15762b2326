"""Any number of damaged files may be read in one process."""

import gc
import sys
from io import BytesIO

import imagecodecs
import numpy as np
import pytest

from ksvd_denoise.files.codecs.png_chunks import SIGNATURE, read_chunks
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.reading import read


def test_a_png_that_cannot_be_decoded_costs_none_no_reference():
    good = imagecodecs.png_encode(np.arange(36, dtype=np.uint8).reshape(3, 4, 3))
    chunks = [chunk for chunk, _ in read_chunks(BytesIO(good[len(SIGNATURE) :]), 99)]
    cut = (chunk._replace(data=chunk.data[:5]) if chunk.kind == b"IDAT" else chunk for chunk in chunks)
    damaged = SIGNATURE + b"".join(chunk.packed() for chunk in cut)

    def references_after(reads):
        for _ in range(reads):
            with pytest.raises(FileError):
                read(damaged, 99)
        gc.collect()
        return sys.getrefcount(None)

    assert references_after(5) - references_after(1000) < 500
