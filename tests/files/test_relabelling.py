"""Axes that the user names, in place of the file's own."""

import numpy as np
from PIL import Image

from ksvd_denoise.files.convert.relabelling import relabel
from ksvd_denoise.files.formats import PNG, TIFF
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, noise, ramp, saved
from tests.files.tiffs import opened, pages, tiff


def test_the_letters_apply_to_every_image_with_as_many_axes():
    arrays = noise(6, 8, 9), noise(4, 4), noise(6, 5, 7)
    picture = relabel(read(pages(*((array, {}) for array in arrays))), "IYX")
    assert [part.axes for part in picture.parts] == ["IYX", "YX", "IYX"]
    for part, array in zip(read(encode(picture)[0]).parts, arrays, strict=True):
        assert np.array_equal(part.samples, array)


def test_a_palette_s_colours_may_be_taken_for_slices():
    image = Image.fromarray(ramp()).quantize(16)
    picture = relabel(read(saved(image, "PNG")), "YXI")
    assert np.array_equal(
        opened(encode(picture, TIFF)[0]).asarray(), np.moveaxis(np.asarray(image.convert("RGB")), -1, 0)
    )
    assert read(encode(picture)[0]).palette is not None


def test_slices_of_one_bit_may_be_taken_for_colours():
    planes = noise(3, 8, 9) > 99
    picture = relabel(read(tiff(planes)), "SYX")
    assert np.array_equal(read(encode(picture, PNG)[0]).pixels, 255 * np.moveaxis(planes, 0, -1))
