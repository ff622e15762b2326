"""What a format cannot hold is refused, or converted and named."""

import numpy as np
import pytest

from ksvd_denoise.files.convert.adapting import check_storable
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import (
    AVIF,
    BMP,
    JPEG,
    NPY,
    PBM,
    PGM,
    PNG,
    PPM,
    TIFF,
    WEBP,
)
from ksvd_denoise.files.metadata.records import Animation
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, noise, picture_of


@pytest.mark.parametrize(
    ("picture", "format", "depth", "cause"),
    [
        (picture_of(noise(8, 17000, 1)), WEBP, None, "17000x8 pixels: a side has at most 16383"),
        (picture_of(noise(3, 4, 4, 1)), JPEG, None, "a stack of 3 slices"),
        (picture_of(noise(3, 4, 4, 1)), PNG, None, "a stack of 3 slices"),
        (picture_of(noise(2, 4, 4, 1), animation=Animation((1, 1))), AVIF, None, "an animation of 2 frames"),
        (picture_of(noise(4, 4, 1, dtype="float32")), JPEG, None, "floats"),
        (picture_of(noise(4, 4, 1, dtype="int16")), PNG, None, "int16"),
        (picture_of(noise(4, 4, 1)), JPEG, "16", "16-bit"),
        (picture_of(noise(4, 4, 1)), PNG, "float", "floats"),
        (picture_of(noise(4, 4, 3), colour="bands"), PNG, None, "3 channels that are not colours"),
        (picture_of(noise(4, 4, 3)), PGM, None, "colour"),
        (picture_of(noise(4, 4, 1)), PBM, None, "grey"),
        (picture_of(noise(4, 4, 1), more=(picture_of(noise(2, 2, 1)),)), NPY, None, "2 separate images"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_beforehand(picture, format, depth, cause):
    with pytest.raises(FileError, match=f"{format.name} cannot hold .*{cause}"):
        check_storable(picture, format, depth)


@pytest.mark.parametrize(
    ("pixel", "fields", "format", "expected", "loss"),
    [
        (np.uint16([25700]), {}, BMP, [100], "16-bit depth"),
        (np.uint16([1023]), {"maxval": 1023}, TIFF, [65535], "0 to 1023"),
        (np.uint16([65535]), {}, AVIF, [1023], "now 10 bits"),
        (np.uint8([255, 0, 255, 0]), {}, PPM, [255, 255, 255], "alpha"),
        (np.uint8([20, 51]), {"premultiplied": True}, PNG, [100, 51], None),
        (np.uint8([255, 0, 0, 0]), {"colour": "cmyk", "alpha": False, "n_extra": 0}, PNG, [0, 255, 255], "CMYK"),
        (np.uint8([1, 2, 3, 4]), {"alpha": False}, PNG, [1, 2, 3], "extra channels"),
        (np.uint8([7]), {}, PPM, [7, 7, 7], None),
        (np.uint8([7]), {"nodata": 0}, PNG, [7], "nodata"),
    ],
)
def test_what_has_to_be_converted_keeps_its_look_and_is_named(pixel, fields, format, expected, loss):
    data, losses = encode(picture_of(pixel.reshape(1, 1, -1), **fields), format)
    assert read(data).pixels.ravel().tolist() == expected
    assert len(losses) == bool(loss) and all(loss in line for line in losses)
