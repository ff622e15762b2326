"""--axes, and the axes that files label themselves."""

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from skimage import data

from ksvd_denoise import denoise
from ksvd_denoise.files.reading import read

CLEAN = data.astronaut()[60:108, 180:236]
RGB = (CLEAN + np.random.default_rng(0).normal(0, 15, CLEAN.shape)).round().clip(0, 255).astype(np.uint8)
FIVE = np.dstack([RGB, RGB[::-1, :, :2]])
QUICK = ("--sigma", 15, "--preset", "fast")
FORMATS = {
    "npy": (np.save, np.load),
    "tif": (tifffile.imwrite, tifffile.imread),
    "fits": (fits.writeto, fits.getdata),
}


def fast(image, **options):
    return denoise(image, 15, preset="fast", **options)


@pytest.mark.filterwarnings("ignore:.*stored as RGB")
@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    ("array", "axes"),
    [
        (FIVE, "YXC"),
        (FIVE, "XYI"),
        (FIVE[..., :4], "YXI"),
        (RGB, "YXS"),
        (RGB, "YXC"),
        (RGB.transpose(2, 0, 1), "SYX"),
        (RGB.transpose(2, 0, 1), "IYX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_denoised_by_the_given_axes_and_keeps_its_shape(ksvd, extension, array, axes):
    save, load = FORMATS[extension]
    save(f"in.{extension}", array)
    ran = ksvd(f"in.{extension}", f"out.{extension}", "--axes", axes, "--residual", f"rest.{extension}", *QUICK)
    np.testing.assert_array_equal(load(f"out.{extension}"), fast(array, axes=axes))
    np.testing.assert_array_equal(load(f"rest.{extension}"), array - fast(array, axes=axes).astype(float))
    assert ran.says_only("48x56" if axes == "XYI" else "56x48")


def test_another_format_gets_the_picture_that_the_axes_describe(ksvd):
    np.save("in.npy", RGB.transpose(2, 0, 1))
    ksvd("in.npy", "out.png", "--axes", "syx", "--crop", "8,4,40,30", *QUICK)
    np.testing.assert_array_equal(Image.open("out.png"), fast(RGB[4:34, 8:48]))


def test_colours_named_as_channels_stay_colours_and_keep_their_alpha(ksvd):
    rgba = np.dstack([RGB, RGB[..., 0] | 1])
    Image.fromarray(rgba).save("in.png")
    ksvd("in.png", "out.tif", "--axes", "YXC", *QUICK)
    np.testing.assert_array_equal(Image.open("out.tif"), np.dstack([fast(RGB, axes="YXC"), rgba[..., 3]]))


def test_axes_that_cannot_be_are_refused_in_one_line(ksvd):
    tifffile.imwrite("in.tif", FIVE)
    assert ksvd("in.tif", "out.tif", "--axes", "YXQ", status=2).says_only("--axes", "YXQ")
    assert ksvd("in.tif", "out.tif", "--axes", "YX", status=1).says_only("--axes names 2 axes", "(48, 56, 5)", "ZYX")
    assert ksvd("in.tif", "out.tif", "--axes", "YXC", "--crop", "0,0,4,4", status=1).says_only("--crop", "--axes")


@pytest.mark.parametrize(
    ("shape", "axes", "arranged"),
    [
        ((2, 5, 2, 8, 9), "TZCYX", "TZYXC"),
        ((5, 8, 9), "ZYX", "ZYX"),
        ((2, 8, 9), "CYX", "YXC"),
        ((5, 2, 8, 9, 3), "TCYXS", "TCYXS"),
    ],
)
@pytest.mark.parametrize("dialect", ["imagej", "ome"])
def test_a_tiff_s_labels_reach_the_engine(tmp_path, shape, axes, arranged, dialect):
    tifffile.imwrite("in.tif", np.zeros(shape, np.uint8), metadata={"axes": axes}, **{dialect: True})
    picture = read(tmp_path / "in.tif")
    assert (picture.axes, picture.image.axes) == (axes, arranged)
