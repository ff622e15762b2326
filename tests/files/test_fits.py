from io import BytesIO

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from ksvd_denoise.files.convert.cropping import crop
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import FITS, TIFF
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.image.region import Region
from tests.files.helpers import encode, noise, picture_of, rewritten

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 5.0, "CRPIX2": 4.0, "CDELT1": -0.1, "CDELT2": 0.1}


def file_of(*units, **options):
    buffer = BytesIO()
    fits.HDUList(list(units)).writeto(buffer, **options)
    return buffer.getvalue()


def image(array, **cards):
    unit = fits.PrimaryHDU(array)
    unit.header.update(cards)
    return file_of(unit)


def opened(data, **options):
    units = fits.open(BytesIO(data), **options)
    units.verify("exception")
    return units


def observation():
    return file_of(
        fits.PrimaryHDU(header=fits.Header({"OBSERVER": "someone"})),
        fits.ImageHDU(noise(8, 9, dtype="float32"), fits.Header(SKY), name="SCI"),
        fits.ImageHDU(noise(8, 9, dtype="uint16"), name="DQ"),
        fits.ImageHDU(noise(2, 7, 7, dtype="int16"), name="CHIP2"),
        fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=[1, 2])]),
    )


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "uint16", "int32", "uint32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(8, 9), (3, 8, 9), (2, 4, 8, 3)])
def test_a_file_without_noise_is_the_same_bytes(dtype, shape):
    array = noise(*shape, dtype=dtype)
    data = image(array, OBJECT="M 31", HISTORY="flat-fielded")
    picture = read(data)
    assert picture.pixels.dtype == dtype
    assert np.array_equal(picture.samples, np.moveaxis(array, 0, -1) if shape[0] == 3 else array)
    assert rewritten(data) == (data, [])


def test_scaled_integers_are_denoised_in_their_units_and_stored_the_same_way():
    data = image(np.int16([[-32768, 0, 100, 32767]]), BSCALE=0.25, BZERO=1000.0, BLANK=-32768)
    picture = read(data)
    np.testing.assert_array_equal(picture.samples, [[np.nan, 1000, 1025, 9191.75]])
    assert rewritten(data) == (data, [])
    result = np.float32([[np.nan, -1e9, 1025.3, 1e9]])
    stored = opened(encode(with_samples(picture, result))[0], do_not_scale_image_data=True)[0].data
    assert stored.tolist() == [[-32768, -32767, 101, 32767]]
    np.testing.assert_array_equal(opened(encode(with_samples(picture, result, "float"))[0])[0].data, result)


@pytest.mark.parametrize("depth", ["8", "16"])
def test_the_blank_of_scaled_integers_does_not_mark_data_at_a_new_depth(depth):
    picture = read(image(np.int16([[-32000, 0, 32000]]), BSCALE=0.25, BLANK=-32768))
    out = encode(with_samples(picture, picture.samples, depth))[0]
    assert read(out).image.valid is None and b"BLANK" not in out


def test_blank_marks_no_data_and_becomes_nan_in_floats():
    picture = read(image(np.uint16([[0, 5]]), BLANK=-32768))
    assert picture.image.valid.tolist() == [[False, True]]
    floats = opened(encode(with_samples(picture, picture.samples, "float"))[0])[0].data
    np.testing.assert_array_equal(floats, [[np.nan, 5]])


def test_science_images_are_parts_and_all_else_is_carried():
    assert [part.samples.shape for part in read(observation()).parts] == [(8, 9), (2, 7, 7)]
    assert rewritten(observation()) == (observation(), [])
    assert rewritten(observation(), TIFF)[1] == ["the FITS header", "the other FITS extensions"]


def test_a_crop_stays_at_its_place_on_the_sky_and_takes_its_mask_along():
    before = opened(observation())
    after = opened(rewritten(observation(), change=lambda picture: crop(picture, Region(2, 3, 5, 4)))[0])
    assert np.array_equal(after["DQ"].data, before["DQ"].data[2:7, 3:7])
    old, new = (WCS(units["SCI"].header) for units in (before, after))
    assert np.allclose(new.pixel_to_world_values(0, 0), old.pixel_to_world_values(3, 2))


def test_strip():
    data = rewritten(observation(), change=Picture.stripped)[0]
    assert [unit.name for unit in opened(data)] == ["PRIMARY", "SCI", "DQ", "CHIP2"]
    assert b"someone" not in data and b"RA---TAN" not in data


@pytest.mark.parametrize("dtype", ["int16", "uint16"])
def test_a_compressed_image_is_written_plain(dtype):
    array = noise(8, 9, dtype=dtype)
    units = [fits.CompImageHDU(array, name=name) for name in ("SCI", "MASK")]
    data, losses = rewritten(file_of(fits.PrimaryHDU(), *units))
    assert all(np.array_equal(unit.data, array) for unit in opened(data)[1:]) and losses == ["the tile compression"]


def test_stale_checksums_are_not_written():
    data, losses = rewritten(file_of(fits.PrimaryHDU(noise(8, 9)), checksum=True))
    assert b"CHECKSUM" not in data and losses == ["the FITS checksums"]


def test_colour_from_another_format_becomes_three_planes():
    pixels = noise(8, 9, 3, dtype="uint16")
    assert np.array_equal(opened(encode(picture_of(pixels), FITS)[0])[0].data, np.moveaxis(pixels, -1, 0))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (image(noise(8)), "no image"),
        (observation()[: 3 * 2880 + 800], "cut short"),
    ],
    ids=["spectrum", "cut within a later header"],
)
def test_refusals(data, cause):
    with pytest.raises(FileError, match=cause):
        read(data)
