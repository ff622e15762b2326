"""What the axes of an array mean, and the kinds of array that `denoise` takes."""

from itertools import permutations

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from skimage import data

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.image.axes import arrange, axes_from_names, disarrange
from ksvd_denoise.image.image import Image

CLEAN = np.stack([data.astronaut()[top : top + 48, 180:236] for top in (60, 110)])
TYXS = (CLEAN + np.random.default_rng(0).normal(0, 15, CLEAN.shape)).astype(np.float32)


def fast(image, **options):
    return denoise(image, 15, preset="fast", **options)


@pytest.mark.parametrize("order", list(permutations(range(4)))[::5])
@pytest.mark.parametrize("lazy", [False, True])
def test_named_axes_may_come_in_any_order(order, lazy):
    moved, axes = TYXS.transpose(order), "".join("IYXS"[place] for place in order)
    result = fast(da.from_array(moved, chunks=20) if lazy else moved, axes=axes)
    np.testing.assert_array_equal(result, fast(TYXS).transpose(order))


@pytest.mark.parametrize("axes", ["YX", "XY", "CXZY", "SIYXC", "TZCYX"])
def test_arranging_can_be_undone(axes):
    array = np.arange(np.prod(shape := (2, 3, 4, 5, 6)[: len(axes)])).reshape(shape)
    assert arrange(array, axes).shape[-3:-1] == (shape[axes.index("Y")], shape[axes.index("X")])
    np.testing.assert_array_equal(disarrange(arrange(array, axes), axes), array, strict=True)


def test_channels_named_c_never_mix_and_a_fourth_is_no_alpha():
    bands = np.dstack([TYXS[0], TYXS[1, ..., 0]])
    np.testing.assert_array_equal(fast(bands, axes="yxc"), np.dstack([fast(bands[..., at]) for at in range(4)]))


def test_two_samples_of_a_colour_are_grey_and_alpha():
    result = fast(TYXS[0, ..., :2], axes="YXS")
    np.testing.assert_array_equal(result, np.dstack([fast(TYXS[0, ..., 0]), TYXS[0, ..., 1]]))


@pytest.mark.parametrize("axes", ["", "YXS", "TYXQ", "YYXS", "TZCS", "IYSX", 3])
def test_senseless_axes_are_refused_by_name(axes):
    with pytest.raises(ValueError, match=r"^axes "):
        fast(TYXS, axes=axes)


def test_axes_and_a_channel_axis_exclude_each_other():
    with pytest.raises(ValueError, match="axes and channel_axis"):
        fast(TYXS, axes="IYXS", channel_axis=-1)


@pytest.mark.parametrize(
    ("names", "shape", "axes"),
    [
        ("band y x", (3, 9, 9), "CYX"),
        ("lon lat time", (9, 9, 4), "XYT"),
        ("T C Z Y X S", (2, 2, 2, 9, 9, 3), "TCZYXS"),
        ("well y x dim_3", (2, 9, 9, 3), "IYXS"),
        ("z depth y x", (2, 2, 9, 9), "ZIYX"),
        ("channel u v", (3, 9, 9), "CYX"),
        ("dim_0 dim_1 dim_2", (9, 9, 3), "YXS"),
    ],
)
def test_names_of_dimensions_give_the_axes(names, shape, axes):
    assert axes_from_names(names.split(), shape) == axes


@pytest.mark.parametrize("lazy", [False, True])
def test_a_data_array_comes_back_as_one(lazy):
    coords = {"x": np.arange(56) * 0.5, "band": ["a", "b", "c"]}
    given = xr.DataArray(TYXS[0], coords, ("y", "x", "band"), "scene", {"units": "K"}).transpose("x", "band", "y")
    result = fast(given.chunk(20) if lazy else given)
    assert (result.chunks is not None) == lazy
    expected = fast(TYXS[0], separate_channels=True).transpose(1, 2, 0)
    xr.testing.assert_identical(result.compute(), given.copy(data=expected))
    assert estimate_noise(given) == estimate_noise(TYXS[0], separate_channels=True)


def test_a_data_array_marks_its_gaps_by_attribute_or_by_a_mask_with_names():
    pixels, valid = TYXS[0, ..., 0].copy(), np.arange(48) > 9
    pixels[~valid] = 77
    expected = fast(pixels, valid=valid[:, None])
    np.testing.assert_array_equal(fast(xr.DataArray(pixels, dims=("y", "x"), attrs={"_FillValue": 77})), expected)
    np.testing.assert_array_equal(
        fast(xr.DataArray(pixels, dims=("y", "x")), valid=xr.DataArray(valid, dims="y")), expected
    )


@pytest.mark.parametrize("shape", [(6, 8), (5, 7), (1, 3)])
def test_the_sites_of_a_mosaic_are_layers_that_cover_it(shape):
    image = Image(np.arange(1, 1 + np.prod(shape)).reshape(shape), "YX", mosaic=2)
    out = image.like(np.zeros(shape, int))
    for layer in image.layers:
        cutout = image.cutout((), layer)
        assert cutout.pixels.shape == (1, (shape[0] + 1) // 2, (shape[1] + 1) // 2, 1)
        out.store((), layer, cutout.bounds, cutout.pixels)
    np.testing.assert_array_equal(out.array, image.array)
