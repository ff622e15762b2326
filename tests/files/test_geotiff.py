"""GeoTIFF as GDAL writes it, before and after, as GDAL reads it."""

import numpy as np
import pytest
import tifffile
from rasterio.io import MemoryFile

from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import NPY, PNG
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from tests.files.helpers import FAULTS, fault, noise, rewritten
from tests.files.tiffs import GEO_KEYS, at_depth, corner, opened, pages, tiff

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def by_gdal(data, physical=False):
    with MemoryFile(data) as file, file.open() as dataset:
        pixels = np.moveaxis(dataset.read(), 0, -1)
        return pixels * dataset.scales + dataset.offsets if physical else pixels


def from_gdal(pixels, **options):
    height, width, count = pixels.shape
    with MemoryFile() as file:
        with file.open(driver="GTiff", width=width, height=height, count=count, dtype=pixels.dtype, **options) as out:
            out.write(np.moveaxis(pixels, -1, 0))
        return file.read()


def check_as_gdal(data):
    np.testing.assert_array_equal(read(data).pixels, by_gdal(data))
    np.testing.assert_array_equal(by_gdal(rewritten(data)[0]), by_gdal(data))


@pytest.mark.parametrize("name", ["lerc_nan", "lerc_rgba", "sparse_tiles", "jpeg_bands", "landcover"])
def test_pixels_are_gdal_s(name):
    check_as_gdal(fault(f"{name}.tif"))


@pytest.mark.parametrize("layout", [{}, {"tiled": True, "blockxsize": 16, "blockysize": 16}, {"interleave": "band"}])
@pytest.mark.parametrize("compress", ["none", "lzw", "packbits", "deflate", "zstd", "lerc", "lerc_zstd"])
def test_nan_in_bands_survives_every_storage(compress, layout):
    pixels = noise(21, 37, 3, dtype="float32")
    pixels[3:9, 4:20] = pixels[12, 5, 1] = np.nan
    check_as_gdal(from_gdal(pixels, compress=compress, **layout))


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_jpeg_bands_are_not_colours(count, interleave):
    check_as_gdal(from_gdal(noise(24, 40, count), compress="jpeg", photometric="minisblack", interleave=interleave))


def test_absent_tiles_hold_no_data():
    picture = read(fault("sparse_tiles.tif"))
    assert not picture.image.valid[:16, :32].any() and picture.image.valid[:16, 32:].all()


@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", 255), ("int16", -9999), ("float32", np.nan), ("uint16", None)])
def test_absent_tiles_of_any_type(dtype, nodata):
    pixels = noise(32, 32, 1, dtype=dtype)
    pixels[:16] = nodata or 0
    data = from_gdal(pixels, nodata=nodata, sparse_ok=True, tiled=True, blockxsize=16, blockysize=16)
    assert len(data) < pixels.nbytes
    check_as_gdal(data)


def test_sparse_lerc_of_floats_is_refused_with_its_cause():
    pixels = np.zeros((32, 32, 1), np.float32)
    pixels[20] = 1
    with pytest.raises(FileError, match="sparse"):
        read(from_gdal(pixels, compress="lerc", sparse_ok=True, tiled=True, blockxsize=16, blockysize=16))


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize(("depth", "step"), [(None, 0), ("8", 257e-4), ("float", 0)])
def test_physical_values_stay(depth, step, strip):
    def change(picture):
        picture = with_samples(picture, picture.samples, depth)
        return picture.stripped() if strip else picture

    data = fault("scale_offset.tif")
    after = by_gdal(rewritten(data, change=change)[0], physical=True)
    np.testing.assert_allclose(after, by_gdal(data, physical=True), rtol=0, atol=step / 2 + 1e-9)


def test_a_stretch_moves_the_offset_too():
    with MemoryFile() as file:
        with file.open(driver="GTiff", width=3, height=1, count=1, dtype="int16") as out:
            out.write(np.int16([[[-1000, -500, 1550]]]))
            out.scales = (0.5,)
            out.update_tags(AUTHOR="someone")
        data = file.read()
    out = rewritten(data, change=lambda picture: with_samples(picture, picture.samples, "8"))[0]
    np.testing.assert_allclose(by_gdal(out, physical=True).ravel(), [-500, -250, 775])
    assert b"someone" in out and b"someone" not in rewritten(data, change=Picture.stripped)[0]
    assert "scale and offset" in str(rewritten(out, PNG)[1])


@pytest.mark.parametrize("depth", ["8", "16", "float"])
def test_packed_levels_keep_their_physical_values_at_another_depth(depth):
    with MemoryFile() as file:
        with file.open(driver="GTiff", width=3, height=1, count=1, dtype="uint8", nbits=4) as out:
            out.write(np.uint8([[[0, 4, 15]]]))
            out.scales, out.offsets = (0.5,), (3,)
        data = file.read()
    out = rewritten(data, change=lambda picture: with_samples(picture, picture.samples, depth))[0]
    np.testing.assert_allclose(by_gdal(out, physical=True).ravel(), [3, 5, 10.5], rtol=1e-6)


def test_a_palette_map_reaches_the_engine_as_indices():
    image = read(fault("landcover.tif")).image
    assert image.axes == "YX" and len(np.unique(image.array)) == 5
    np.testing.assert_array_equal(image.array, tifffile.imread(FAULTS / "landcover.tif"))


def geotiff(array, *tags):
    return tiff(array, extratags=[GEO_KEYS, *tags], metadata=None)


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [("int16", "-9999", -9999), ("float64", "-1.7e308", -1.7e308), ("float32", "-3.4028235e+38", np.finfo("f4").min)],
)
def test_nodata(dtype, text, value):
    array = noise(8, 9, dtype=dtype)
    array[2, 3] = value
    data = geotiff(array, (42113, "s", 0, text, False))
    assert np.argwhere(~read(data).image.valid).tolist() == [[2, 3]]
    assert opened(rewritten(data)[0]).pages[0].tags[42113].value == text
    for depth in ("8", "float"):
        assert np.argwhere(~read(rewritten(data, change=at_depth(depth))[0]).image.valid).tolist() == [[2, 3]]
    assert "the georeferencing" in rewritten(data, NPY)[1]


@pytest.mark.parametrize("depth", [None, "8"])
@pytest.mark.parametrize("count", [1, 2])
def test_nodata_among_four_bits(count, depth):
    pixels = noise(8, 10, count) >> 4
    data = from_gdal(pixels, nbits=4, nodata=15)
    out, losses = rewritten(data, change=at_depth(depth))
    for picture in read(data), read(out):
        assert np.array_equal(picture.image.valid.reshape(pixels.shape), pixels != 15)
    assert losses == ["the 4-bit depth (now 8 bits)"] * (count > 1)


def test_the_lookup_table_of_four_bits_is_named_at_eight():
    with MemoryFile() as file:
        with file.open(driver="GTiff", width=16, height=1, count=1, dtype="uint8", nbits=4, nodata=0) as out:
            out.write_colormap(1, {level: (level, 0, 255, 255) for level in range(16)})
            out.write(np.arange(16, dtype=np.uint8).reshape(1, 1, 16))
        data = file.read()
    out, losses = rewritten(data, change=at_depth("8"))
    assert by_gdal(out).ravel().tolist() == list(range(0, 256, 17)) and losses == ["the lookup table"]
    assert opened(out).pages[0].photometric == tifffile.PHOTOMETRIC.MINISBLACK


def test_a_crop_stays_at_its_place_on_the_ground():
    scaled = geotiff(noise(8, 9), (33550, "d", 3, (30, 20, 0)), (33922, "d", 6, (0, 0, 0, 1000, 5000, 0)))
    assert opened(rewritten(scaled, change=corner)[0]).pages[0].tags[33922].value == (0, 0, 0, 1090, 4960, 0)
    turned = geotiff(noise(8, 9), (34264, "d", 16, (2, 1, 0, 100, 1, -2, 0, 500, *[0] * 7, 1)))
    matrix = opened(rewritten(turned, change=corner)[0]).pages[0].tags[34264].value
    assert (matrix[3], matrix[7]) == (108, 499)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_a_mask_page_marks_data_and_overviews_are_named(dtype):
    mask = noise(8, 9) > 50
    data = pages((noise(8, 9, dtype=dtype), {}), (mask, {"subfiletype": 4}), (noise(4, 5), {"subfiletype": 1}))
    assert np.array_equal(read(data).image.valid, mask)
    out, losses = rewritten(data)
    assert np.array_equal(read(out).image.valid, mask) and any("reduced copies" in loss for loss in losses)
