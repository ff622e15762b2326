"""Holes are filled in, and outliers found and repaired."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.restoration import inpaint_biharmonic

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.engine import tiles
from tests.textbook import psnr

PHOTO = data.astronaut()[40:200, 150:330]
GREY = PHOTO.mean(axis=2).astype(np.float32)


def noisy(clean, sigma=10):
    return np.random.default_rng(3).normal(clean, sigma).clip(0, 255).round().astype(np.uint8)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.8])
def test_filling_beats_a_smooth_surface_and_changes_nothing_else(rng, share):
    holes = rng.random(GREY.shape) < share
    result = denoise(np.where(holes, np.nan, GREY), 0, fill=True)
    np.testing.assert_array_equal(result[~holes], GREY[~holes])
    assert psnr(GREY, result) > psnr(GREY, inpaint_biharmonic(GREY, holes)) + 0.5


def test_a_few_small_holes_in_a_large_picture_get_their_texture():
    rows, columns = np.indices((400, 500))
    stripes, holes = 100 + 80 * np.sin(columns + rows / 2), np.zeros((400, 500), bool)
    holes[:3, :3] = holes[200:206, 300:305] = holes[350:355, -20:-14] = True
    errors = np.abs(denoise(stripes * ~holes, 0, fill=holes) - stripes)
    assert errors[200:].max() < 10 and errors[holes].mean() < 15


@pytest.mark.parametrize("sigma", [10, None])
def test_noisy_colour_is_filled_and_denoised(sigma):
    scratches = np.add.outer(np.arange(160) // 2, np.arange(180)) % 40 < 2
    result = denoise(np.where(scratches[..., None], 255, noisy(PHOTO)), sigma, fill=scratches)
    assert psnr(PHOTO, result) > psnr(PHOTO, denoise(noisy(PHOTO), sigma)) - 0.7


def test_only_the_named_pixels_are_filled_and_unmasked():
    image = np.ma.masked_array(GREY.copy(), np.zeros(GREY.shape, bool))
    image[10:13, 10:13] = image[50:53, 50:53] = np.ma.masked
    named = np.indices(GREY.shape)[0] // 3 == 3
    result = denoise(image, 0, fill=named)
    np.testing.assert_array_equal(result.mask, image.mask & ~named)
    assert not denoise(image, 0, fill=True).mask.any()


def test_transparent_pixels_become_opaque():
    image = np.dstack([PHOTO, np.full(GREY.shape, 200, np.uint8)])
    image[20:24, 30:34] = 0
    result = denoise(image, 0, fill=True)
    assert (result[20:24, 30:34, 3] == 255).all() and (result[:20] == image[:20]).all()
    assert psnr(PHOTO, result[..., :3]) > 45


def test_stacks_tiles_threads_and_dask_agree(rng, monkeypatch):
    monkeypatch.setattr(tiles, "_RUN_TILE_SIDES", {1: 96})
    clean = np.stack([np.roll(GREY, at, 1) for at in range(5)])
    image = np.where(rng.random(clean.shape) < 0.03, np.nan, noisy(clean))
    image[:, 70, 70] = 2000
    options = {"fill": True, "repair": True, "preset": "fast"}
    result = denoise(image, 10, threads=1, **options)
    np.testing.assert_array_equal(denoise(da.from_array(image, chunks=60), 10, **options), result)
    np.testing.assert_array_equal(denoise(image, 10, threads=3, **options), result)
    assert psnr(clean, result) > 33


@pytest.mark.parametrize(
    ("fill", "message"), [(np.ones((3, 3), bool), "fill has shape"), (np.ones(GREY.shape, bool), "fill leaves no")]
)
def test_a_senseless_mask_is_refused(fill, message):
    with pytest.raises(ValueError, match=message):
        denoise(GREY, fill=fill)


@pytest.mark.parametrize("clean", [GREY, PHOTO], ids=["grey", "colour"])
@pytest.mark.parametrize(("share", "loss"), [(0, 0.1), (0.002, 0.2), (0.05, 0.8), (0.15, 1.8)])
def test_salt_and_pepper_costs_little(rng, clean, share, loss):
    chance = rng.random(clean.shape)
    image = np.where(chance < share, 255 * (chance < share / 2), noisy(clean)).astype(np.uint8)
    assert psnr(clean, denoise(image, repair=True)) > psnr(clean, denoise(noisy(clean))) - loss
    assert estimate_noise(image, repair=True).sigma == pytest.approx(10, rel=0.15)


def sky(rng, width=2.0):
    points = np.zeros((200, 200))
    points[10::20, 10::20] = np.geomspace(200, 200_000, 100).reshape(10, 10)
    return rng.poisson(200 + ndimage.gaussian_filter(points, width / 2.355)).astype(np.float32)


def test_rays_hot_and_dead_pixels_and_bad_lines_go_and_stars_stay(rng):
    clean = sky(rng)
    image = clean.copy()
    image[range(20, 28), range(16, 24)] += 900
    image[40:42, 55:65] += 3000
    image[80, 80], image[100, 41:43], image[120, 120] = 9000, 700, 0
    image[:, 140], image[160] = 0, image[160] + 300
    result = denoise(image, 0, repair=True)
    assert np.abs(result - clean)[image != clean].max() < 90
    np.testing.assert_array_equal(result[10::20, 10::20], clean[10::20, 10::20])


def test_the_lines_of_a_spectrum_are_not_bad_columns(rng):
    lines = ndimage.gaussian_filter1d(3000.0 * (np.arange(200) % 17 == 5), 0.9)
    image = rng.poisson(50 + lines, (120, 200)).astype(np.uint16)
    assert np.mean(denoise(image, 0, repair=True) != image) < 1e-4


@pytest.mark.parametrize(
    "image",
    [np.zeros((40, 40)), np.ones((1, 1)), np.eye(5), np.full((20, 20), np.nan), 255 * (PHOTO[..., 0] > 128).view("u1")],
)
def test_pictures_with_nothing_to_repair_stay_as_they_are(image):
    np.testing.assert_array_equal(denoise(image, repair=True), image)


@pytest.mark.parametrize("hottest", [np.uint32(2**32 - 1), np.float32(1e30), np.float64(-1e300)])
def test_a_pixel_at_the_end_of_its_type_is_repaired(rng, hottest):
    image = rng.poisson(12, (64, 64)).astype(hottest.dtype)
    image[20, 20] = hottest
    assert denoise(image, repair=True)[20, 20] == pytest.approx(12, abs=4)
    assert estimate_noise(image, repair=True).sigma == pytest.approx(12**0.5, rel=0.2)
