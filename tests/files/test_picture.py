"""Samples in and out, depth, and crop."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageOps

from ksvd_denoise.files.convert.cropping import crop
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import FITS, NPY, TIFF
from ksvd_denoise.files.metadata.records import Metadata
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.writing import write
from ksvd_denoise.image.region import Region
from tests.files.helpers import encode, noise, picture_of


def row(values, dtype, **fields):
    return picture_of(np.array(values, dtype).reshape(1, -1, 1), **fields)


def values(picture):
    return picture.samples.ravel().tolist()


def test_alpha_is_not_among_the_samples_and_marks_where_there_is_data():
    pixels = noise(4, 5, 4)
    pixels[..., 3] = np.arange(5)
    picture = picture_of(pixels)
    assert (picture.samples.shape, picture.image.axes) == ((4, 5, 3), "YXS")
    assert np.broadcast_to(picture.image.valid, (4, 5, 3))[0, :, 0].tolist() == [False, True, True, True, True]
    cleaned = with_samples(picture, np.full((4, 5, 3), 9, np.uint8)).pixels
    assert (cleaned[..., :3] == 9).all() and (cleaned[..., 3] == pixels[..., 3]).all()


def test_samples_that_fit_are_not_copied():
    samples = noise(4, 5)
    assert np.shares_memory(with_samples(picture_of(noise(4, 5, 1)), samples).pixels, samples)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32"])
def test_floats_are_rounded_and_clipped_not_wrapped(dtype):
    cleaned = with_samples(row([0] * 4, dtype), np.array([[-1e12, 1.4, 1.6, 1e12]], np.float32))
    assert values(cleaned) == [np.iinfo(dtype).min, 1, 2, np.iinfo(dtype).max]


def test_premultiplied_colours_stay_within_their_alpha():
    picture = picture_of(np.array([[[10, 20]]], np.uint8), premultiplied=True)
    assert values(with_samples(picture, np.array([[30]], np.uint8))) == [20]


def test_data_never_becomes_nodata_nor_nodata_data():
    picture = row([0, 1, 500], "uint16", nodata=0)
    assert picture.image.valid.tolist() == [[False, True, True]]
    assert values(with_samples(picture, np.array([[7.0, 0.2, 500]]))) == [0, 1, 500]
    assert values(with_samples(picture, picture.samples, "8")) == [0, 1, 2]


def test_added_bits_hold_the_fraction():
    picture, unrounded = row([0, 0, 0], "uint8"), np.array([[0, 100.5, 255]], np.float32)
    assert values(with_samples(picture, unrounded, "16")) == [0, 25828, 65535]
    assert values(with_samples(picture, unrounded, "float")) == [0, 100.5, 255]


def test_full_scale_is_the_files_own_white():
    picture = row([0, 1023], "uint16", maxval=1023)
    assert (picture.full_scale, picture.image.limits) == (1023, (0, 1023))
    deeper = with_samples(picture, picture.samples, "16")
    assert (values(deeper), deeper.full_scale, deeper.image.limits) == ([0, 65535], 65535, None)
    assert row([0], "float32").full_scale is None


@pytest.mark.parametrize(
    ("floats", "expected", "loss"),
    [
        ([0, 0.2, 1], [0, 51, 255], None),
        ([-0.1, 0.2, 1.1], [0, 51, 255], "outside 0 to 1"),
        ([3, 40.4, 200], [3, 40, 200], None),
        ([-1000, 0, 4000], [0, 51, 255], "-1000 to 4000 became 0 to 255"),
        ([1e-9, 2e-9, 6e-9], [0, 51, 255], "became 0 to 255"),
        ([np.nan, 0.2, 1], [0, 51, 255], "NaN"),
    ],
)
def test_floats_become_integers_by_their_range(floats, expected, loss):
    picture = row(floats, "float32")
    converted = with_samples(picture, picture.samples, "8")
    assert values(converted) == expected
    assert loss in converted.losses[0] if loss else not converted.losses


def test_signed_alpha_is_opaque_at_the_top_of_its_type():
    picture = picture_of(np.int16([[[-200, 32767], [-200, 0]]]))
    assert with_samples(picture, picture.samples, "8").pixels[0, :, 1].tolist() == [255, 0]
    assert values(read(encode(picture, FITS)[0])) == [-200, 32767]


def test_alpha_follows_the_depth():
    picture = picture_of(np.array([[[200, 255], [200, 51]]], np.uint8))
    assert with_samples(picture, picture.samples, "16").pixels[0, :, 1].tolist() == [65535, 13107]
    assert with_samples(picture, picture.samples, "float").pixels[0, :, 1].tolist() == pytest.approx([1, 0.2])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_crop_is_counted_as_a_viewer_shows_the_picture(orientation):
    pixels = noise(9, 13, 3)
    image = Image.fromarray(pixels)
    image.getexif()[274] = orientation
    shown = np.asarray(ImageOps.exif_transpose(image))
    picture = picture_of(pixels, metadata=Metadata(orientation))
    assert picture.size == shown.shape[1::-1]
    assert np.array_equal(picture.upright().pixels, shown)
    assert np.array_equal(crop(picture, Region(2, 1, 99, 3)).upright().pixels, shown[2:, 1:4])


def test_a_crop_outside_the_picture_is_refused():
    with pytest.raises(FileError, match="outside the 5x4 picture"):
        crop(picture_of(noise(4, 5, 1)), Region(0, 5, 1, 1))


@pytest.mark.parametrize("format", [TIFF, NPY], ids=lambda format: format.name)
def test_a_stack_is_read_and_written_without_a_copy(tmp_path, format):
    stack = np.tile(noise(256, 256, 1, dtype="uint16"), (100, 1, 1, 1))
    path = tmp_path / "stack"
    write(picture_of(stack[:1]), path, format)  # loads the codec
    tracemalloc.start()
    write(picture_of(stack), path, format)
    writing = tracemalloc.get_traced_memory()[1]
    again = read(path)
    reading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert writing < 0.2 * stack.nbytes and reading < 1.2 * stack.nbytes
    assert np.array_equal(again.pixels, stack)
