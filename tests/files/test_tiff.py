"""TIFF's ways of storage, the meaning of its samples, and its pages."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from ksvd_denoise.files.codecs.tiff import writing
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import PNG
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, fault, largest_difference, noise, ramp, rewritten, run, saved
from tests.files.tiffs import GEO_KEYS, LUT, at_depth, corner, opened, pages, tiff


@pytest.mark.parametrize(
    ("array", "options"),
    [
        *((noise(n, 8, 9, dtype="uint16"), {"metadata": None}) for n in (2, 3, 4, 5)),
        (noise(2, 3, 8, 9), {}),
        (noise(2, 8, 9, 1), {}),
        (noise(4, 8, 9), {"truncate": True}),
        (noise(3, 8, 9, dtype="int16"), {"bigtiff": True, "byteorder": ">"}),
        (noise(3, 8, 9, dtype="uint16"), {"byteorder": ">", "compression": "lzw", "predictor": True}),
        (noise(3, 20, 40), {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
        (noise(2, 20, 40, dtype="uint16"), {"byteorder": ">", "tile": (16, 32), "compression": "zstd"}),
        (noise(2, 8, 9, 3), {"photometric": "rgb", "compression": "packbits"}),
        (noise(8, 9, 4), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        (noise(8, 9, 5), {"photometric": "separated", "planarconfig": "contig", "extrasamples": ["unassalpha"]}),
        (noise(8, 9, 6, dtype="float32"), {"planarconfig": "contig", "compression": "zlib", "predictor": True}),
        (noise(8, 9, dtype="uint16"), {"photometric": "miniswhite"}),
        (noise(8, 9, dtype="uint16") >> 4, {"bitspersample": 12}),
        (noise(8, 9) >> 4, {"bitspersample": 4, "photometric": "miniswhite"}),
        (noise(2, 8, 9) > 99, {"photometric": "miniswhite"}),
        (noise(2, 8, 9), {"photometric": "palette", "colormap": LUT}),
    ],
)
def test_storage_comes_out_as_it_went_in(array, options):
    data = tiff(array, **options)
    out, losses = rewritten(data)
    before, after = opened(data), opened(out)
    assert after.asarray().dtype == array.dtype and np.array_equal(after.asarray(), array) and not losses
    assert (after.byteorder, after.is_bigtiff) == (before.byteorder, before.is_bigtiff)
    for name in ("photometric", "planarconfig", "extrasamples", "bitspersample", "compression", "predictor", "tile"):
        assert getattr(after.pages[0], name) == getattr(before.pages[0], name), name
    assert tifffile.imread(BytesIO(rewritten(data, change=corner)[0])).size == array.size * 20 // np.prod(
        read(data).size
    )


@pytest.mark.parametrize(
    ("samples", "options", "colour", "n_channels", "alpha"),
    [
        (3, {}, "bands", 3, False),
        (2, {"extrasamples": ["unassalpha"]}, "grey", 1, True),
        (3, {"extrasamples": ["unspecified", "unassalpha"]}, "bands", 2, True),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"]}, "rgb", 3, False),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"], "extratags": [GEO_KEYS]}, "bands", 4, False),
        (4, {"photometric": "separated"}, "cmyk", 4, False),
    ],
)
def test_which_samples_are_denoised(samples, options, colour, n_channels, alpha):
    picture = read(tiff(noise(8, 9, samples), planarconfig="contig", **options))
    assert (picture.colour, picture.n_channels, picture.alpha) == (colour, n_channels, alpha)


def test_white_as_zero_looks_the_same_elsewhere():
    data = tiff(noise(8, 9), photometric="miniswhite")
    assert np.array_equal(read(rewritten(data, PNG)[0]).samples, 255 - noise(8, 9))
    assert np.array_equal(read(rewritten(data, change=at_depth("16"))[0]).samples >> 8, 255 - noise(8, 9))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", ["raw", "jpeg"])
def test_ycbcr_is_read_as_rgb(compression, orientation):
    image = Image.fromarray(ramp()).convert("YCbCr")
    picture = read(rewritten(saved(image, "TIFF", compression=compression, tiffinfo={274: orientation}))[0])
    assert largest_difference(picture.pixels, ramp()) <= 8 and picture.metadata.orientation == orientation


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_a_fax(compression):
    page = noise(30, 70) > 200
    assert np.array_equal(Image.open(BytesIO(rewritten(saved(page, "TIFF", compression=compression))[0])), page)


def test_pages_keep_their_order_and_their_own_tags():
    arrays = [noise(8, 9), noise(8, 9, seed=1), noise(5, 6), noise(8, 9, seed=2)]
    data = pages(*((array, {"description": f"page {n}"}) for n, array in enumerate(arrays)))
    assert [part.n_slices for part in read(data).parts] == [2, 1, 1]
    for n, (page, array) in enumerate(zip(opened(rewritten(data)[0]).pages, arrays, strict=True)):
        assert page.description == f"page {n}" and np.array_equal(page.asarray(), array)


def test_exif_and_gps_of_a_bigtiff(program, monkeypatch):
    exiftool = program("exiftool")
    picture = read(run(exiftool, "-LensModel=50mm", "-GPSLatitude=48.5", "-", input=tiff(noise(8, 9))))
    monkeypatch.setattr(writing, "_MOST_FOR_CLASSIC", 0)
    tagged = encode(picture)[0]
    assert opened(tagged).is_bigtiff
    again = opened(rewritten(tagged)[0]).pages[0].tags  # exiftool misnames the GPS tags of a BigTIFF
    assert again[34665].value["LensModel"] == "50mm" and again[34853].value["GPSLatitude"][:4] == (48, 1, 30, 1)
    found = run(exiftool, "-n", "-s3", "-LensModel", "-GPSLatitude", "-", input=rewritten(tagged, PNG)[0])
    assert found.split() == [b"50mm", b"48.5"]


def test_a_palette_with_alpha(program):
    convert = program("convert")
    data = run(convert, "-", "-type", "PaletteAlpha", "tiff:-", input=saved(ramp(8, 9, 4), "PNG"))
    assert opened(data).pages[0].photometric == tifffile.PHOTOMETRIC.PALETTE
    theirs = np.frombuffer(run(convert, "-", "-depth", 8, "rgba:-", input=data), np.uint8).reshape(8, 9, 4)
    assert largest_difference(read(rewritten(data)[0]).pixels, theirs) <= 1


@pytest.mark.parametrize(
    "data",
    [
        tiff(ramp(), photometric="rgb", extratags=[(50706, "B", 4, (1, 4, 0, 0))]),
        pages((ramp(), {"photometric": "rgb", "subfiletype": 1, "subifds": 1}), (noise(8, 8), {"photometric": "cfa"})),
    ],
    ids=["DNG", "thumbnail first"],
)
def test_camera_raw_is_known_by_its_content(data):
    with pytest.raises(FileError, match="camera RAW"):
        read(data)


def test_a_scanimage_stack_keeps_its_last_page():
    data = pages(*((plane, {"description": "state.configPath=''"}) for plane in noise(12, 8, 9)))
    assert np.array_equal(read(data).samples, noise(12, 8, 9))


def test_a_scanimage_stack_whose_pages_are_unevenly_spaced():
    stored = [np.asarray(page) for page in ImageSequence.Iterator(Image.open(BytesIO(fault("scanimage.tif"))))]
    assert len(stored) == 12 and np.array_equal(read(rewritten(fault("scanimage.tif"))[0]).samples, stored)
