"""With no options: detail is not taken for noise, uneven noise is followed, and light is kept.

No photo here is among the network's training pictures.
"""

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data, transform

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.engine import tiles
from ksvd_denoise.engine.stream import Stream
from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.presets import PRESETS
from ksvd_denoise.progress import ignore

PHOTO = ndimage.gaussian_filter(data.stereo_motorcycle()[0][70:390, 200:550].astype(float), (1, 1, 0))
GREY = PHOTO.mean(axis=2)


def rms(values, truth=0):
    return np.sqrt(np.mean((np.asarray(values, float) - truth) ** 2))


def gain(result, noisy, truth, where=np.s_[:]):
    return 20 * np.log10(rms(noisy[where], truth[where]) / max(rms(result[where], truth[where]), 1e-12))


def bytes_of(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def blurred_noise(rng, shape, width):
    values = ndimage.gaussian_filter(rng.normal(size=shape), width, axes=(0, 1))
    return values / values.std()


def spots(shape, places, width):
    points = np.zeros(shape)
    points[*np.transpose(places)] = 2 * np.pi * width**2
    return ndimage.gaussian_filter(points, width)


@pytest.mark.parametrize("side", [1, 2, 5])
@pytest.mark.parametrize("values", [np.uint8([0, 255]), np.float32([0.1, 0.9]), np.int16([-3, 0, 4, 9, 700])])
def test_codes_come_out_as_they_went_in(rng, values, side):
    picture = rng.choice(values, (45, 38)).repeat(side, 0).repeat(side, 1)
    np.testing.assert_array_equal(denoise(picture), picture)


@pytest.mark.parametrize("colours", [np.arange(1, 8), np.uint8(np.arange(21).reshape(7, 3) * 37)])
def test_a_class_map_with_rare_classes_is_untouched(rng, colours):
    picture = colours[np.digitize(blurred_noise(rng, (200, 150), 1.5), [-1.5, -0.5, 0, 0.5, 1.5, 2.5])]
    np.testing.assert_array_equal(denoise(picture), picture)


def test_a_dithered_photo_is_untouched():
    picture = np.array(Image.fromarray(bytes_of(PHOTO)).convert("1").convert("RGB"))
    np.testing.assert_array_equal(denoise(picture), picture)


@pytest.mark.parametrize("side", [6, 12, 20, 40])
def test_a_clean_thumbnail_hardly_changes(side):
    thumbnail = bytes_of(transform.resize(PHOTO, (side, side + 3)))
    assert rms(denoise(thumbnail), thumbnail) < 2


@pytest.mark.parametrize("factor", [2, 3])
def test_fine_texture_is_not_erased(rng, factor):
    truth = transform.downscale_local_mean(data.gravel()[:510, :480], factor)
    noisy = truth + rng.normal(0, 3, truth.shape)
    assert gain(denoise(noisy), noisy, truth) > -2


def test_a_crowded_sky_is_not_erased(rng):
    sky = np.zeros((200, 300))
    np.add.at(sky, (rng.integers(200, size=6000), rng.integers(300, size=6000)), 900 / rng.uniform(0.05, 1, 6000))
    truth = ndimage.gaussian_filter(sky, 0.85) + 500
    noisy = rng.poisson(truth)
    assert gain(denoise(noisy), noisy, truth) > -0.3


def test_a_mosaic_with_no_tag_keeps_its_pattern(rng):
    truth = np.take_along_axis(PHOTO * [0.6, 1, 0.5], np.tile([[1, 0], [2, 1]], (160, 175))[..., None], 2)[..., 0]
    noisy = truth + rng.normal(0, 3, truth.shape)
    assert gain(denoise(noisy), noisy, truth) > -0.5


def test_small_details_of_another_colour_stay(rng):
    dots = (np.indices((160, 200)) % 20 // 3 == 3).all(axis=0)
    truth = np.where(dots[..., None], [60, 90, 170], [110, 110, 100])
    noisy = bytes_of(truth + 7 * blurred_noise(rng, truth.shape, 1.1) + rng.normal(0, 2, truth.shape))
    assert (denoise(noisy)[dots, 2].mean() - 100) / 70 > 0.6


def test_noise_that_rises_toward_the_corners_is_followed(rng):
    distance = np.hypot(*(np.indices(GREY.shape) - 165.0))
    noisy = GREY + rng.normal(size=GREY.shape) * (3 + distance**2 / 1500)
    result = denoise(noisy)
    assert gain(result, noisy, GREY) > 8 and gain(result, noisy, GREY, distance < 50) > 1


def test_noisy_shadows_are_cleaned(rng):
    truth = 40 + 0.8 * PHOTO
    noisy = bytes_of(truth + blurred_noise(rng, truth.shape, 0.5) * (2 + 22 * np.exp((40 - truth) / 50)))
    assert gain(denoise(noisy), noisy, truth) > 5


def test_a_clean_bar_does_not_hide_the_noise_beside_it(rng):
    truth = PHOTO.copy()
    noisy = truth + rng.normal(0, 12, truth.shape)
    truth[:, -110:] = noisy[:, -110:] = np.add.outer(np.linspace(40, 90, 320), np.linspace(0, 30, 110))[..., None]
    assert gain(denoise(noisy), noisy, truth) > 7


@pytest.mark.parametrize("corner", [(10, 30), (610, 1010)])
def test_a_subject_that_the_sample_misses_is_denoised(rng, corner):
    truth, inside = np.full((1500, 2100), 900, np.uint16), np.s_[corner[0] :, corner[1] :]
    truth[inside][:100, :120] = 10 * GREY[:100, :120]
    noisy = truth.copy()
    noisy[inside][:100, :120] = (truth[inside][:100, :120] + rng.normal(0, 120, (100, 120))).clip(0)
    result = denoise(noisy, preset="fast")
    assert gain(result, noisy, truth) > 5
    result[inside][:100, :120] = 900
    assert (result == 900).all()


def test_each_slice_has_its_own_level(rng):
    truth = np.stack([GREY[top : top + 160, :170] for top in range(0, 150, 30)])
    noisy = truth + rng.normal(size=truth.shape) * np.reshape([30, 30, 2, 30, 12], (5, 1, 1))
    result = denoise(noisy)
    assert [gain(result, noisy, truth, at) > least for at, least in enumerate([9, 9, 1, 9, 6])] == [True] * 5


def test_unlike_channels_are_kept_apart_and_an_empty_one_stays_empty(rng):
    truth = PHOTO * [1, 1, 0]
    noisy = truth + rng.normal(size=truth.shape) * [20, 1.5, 0]
    result = denoise(noisy)
    assert gain(result, noisy, truth, np.s_[..., 0]) > 8 and gain(result, noisy, truth, np.s_[..., 1]) > 0
    assert not result[..., 2].any()
    np.testing.assert_array_equal(denoise(noisy, estimate_noise(noisy)), result)


def test_shot_noise_is_removed_from_bright_spots_too(rng):
    truth = 8 + 600 * spots((150, 170), rng.integers(8, 142, (35, 2)), 2.4)
    noisy = np.rint(2 * rng.poisson(truth) + rng.normal(400, 3, truth.shape)).astype(np.uint16)
    assert gain(denoise(noisy), noisy, 2 * truth + 400, truth > 100) > 2


def test_the_bright_grain_of_a_wide_range_is_not_taken_for_noise(rng):
    truth = 10 ** (data.stereo_motorcycle()[0][70:390, 200:550].mean(axis=2) / 50)
    noisy = truth + rng.normal(0, 0.5, truth.shape)
    assert gain(denoise(noisy), noisy, truth) > -1


@pytest.mark.parametrize(("looks", "least"), [(2, 12), (9, 10)])
def test_speckle_is_removed_and_brightness_kept(rng, looks, least):
    noisy = (GREY + 20) * rng.gamma(looks, 1 / looks, GREY.shape)
    result = denoise(noisy)
    assert gain(result, noisy, GREY + 20) > least and result.mean() == pytest.approx(noisy.mean(), rel=0.01)


def test_enlarged_noise_is_removed(rng):
    small = GREY[::2, ::2]
    truth, noisy = (np.kron(each, np.ones((2, 2))) for each in (small, small + rng.normal(0, 20, small.shape)))
    assert gain(denoise(noisy), noisy, truth) > 4


def test_blotches_of_colour_fade(rng):
    blotches = 6 * blurred_noise(rng, PHOTO.shape, 3)
    noisy = bytes_of(GREY[..., None] + blotches - blotches.mean(axis=2, keepdims=True) + rng.normal(0, 3, PHOTO.shape))
    before, after = (rms(each, each.mean(axis=2, keepdims=True)) for each in (noisy, denoise(noisy)))
    assert after < 0.75 * before


@pytest.mark.parametrize("mean", [0.04, 0.4, 2.5])
def test_rounding_keeps_the_local_sums_of_few_counts(rng, mean):
    counts = rng.poisson(mean, (200, 240)).astype(np.uint8)
    before, after = (each.reshape(20, 10, 24, 10).mean(axis=(1, 3)) for each in (counts, denoise(counts)))
    assert after.sum() == pytest.approx(before.sum(), rel=0.02) and rms(after, mean) < 0.65 * rms(before, mean)


@pytest.mark.parametrize(("peak", "least"), [(2, 0.8), (3, 0.92), (6, 0.97)])
def test_faint_stars_keep_their_flux(rng, peak, least):
    stars = 4 * peak * spots((260, 300), np.mgrid[15:250:22, 15:290:22].reshape(2, -1).T, 1.5)
    result = denoise(stars + rng.normal(30, 4, stars.shape)) - 30
    apertures = ndimage.maximum_filter(stars > 0.99 * stars.max(), 9)
    assert least < result[apertures].sum() / stars[apertures].sum() < 1.08 and rms(result, stars) < 0.2 * 4


@pytest.mark.parametrize("fill", [0, 255, -32768, 1e20])
def test_a_fill_value_with_no_tag_stays_and_does_not_bleed(rng, fill):
    outside = np.abs(np.indices(GREY.shape) - 165).sum(axis=0) > 150
    noisy = np.where(outside, fill, 0.5 * GREY + rng.normal(60, 8, GREY.shape)).astype(np.float32)
    result = denoise(noisy)
    rim = ndimage.binary_dilation(outside, iterations=3) & ~outside
    assert (result[outside] == noisy[outside]).all() and gain(result, noisy, 0.5 * GREY + 60, rim) > 4


@pytest.mark.parametrize("sigma", [None, 0.08])
def test_floats_stay_in_their_range(rng, sigma):
    noisy = (np.kron(rng.integers(2, size=(9, 9)), np.ones((15, 15))) + rng.normal(0, 0.08, (135, 135))).clip(0, 1)
    result = denoise(noisy.astype(np.float32), sigma)
    assert result.min() >= 0 and result.max() <= 1 and rms(result, noisy) > 0.03


@pytest.mark.parametrize("width", [1, 3, 12])
def test_a_narrow_opaque_shape_comes_to_no_harm(rng, width):
    opaque, truth = np.abs(np.subtract(*np.indices((70, 70)))) < width, PHOTO[:70, :70]
    colours = bytes_of(truth + rng.normal(0, 9, truth.shape))
    result = denoise(np.dstack([colours, bytes_of(255 * opaque)]))[..., :3]
    assert (result == colours)[~opaque].all() and gain(result, colours, truth, opaque) > -0.5


def magnitude(rng, truth, sigma):
    return np.hypot(truth + rng.normal(0, sigma, truth.shape), rng.normal(0, sigma, truth.shape))


@pytest.mark.parametrize("sigma", [None, 15])
def test_the_floor_of_a_magnitude_image_is_undone(rng, sigma):
    truth = np.tile(np.repeat([0, 20, 60, 200.0], 64), (200, 1))
    result = denoise(magnitude(rng, truth, 15), sigma)
    np.testing.assert_allclose(result.reshape(200, 4, 64)[..., 10:-10].mean(axis=(0, 2)), [0, 20, 60, 200], atol=3.5)


def test_dark_tissue_reads_true_in_an_mri_phantom(data, rng):
    truth = tifffile.imread(data / "sequences/brainweb.tif")[::6].astype(float)
    dark = (truth > 15) & (truth < 50)
    noisy = magnitude(rng, truth, 0.09 * 255)
    assert (noisy - truth)[dark].mean() > 5
    blurred_only = denoise(rng.normal(truth, 0.09 * 255))  # any denoiser brightens thin dark structures a little
    assert abs((denoise(noisy) - blurred_only)[dark].mean()) < 1.5


def test_counts_and_clipped_noise_are_not_taken_for_magnitudes(rng):
    truth = np.tile(np.repeat([3.6, 30.0], 128), (200, 1))
    assert denoise(rng.poisson(truth) * 1.0)[:, :110].mean() == pytest.approx(3.6, rel=0.03)
    assert denoise(rng.normal(5 * truth, 10).clip(0))[:, :110].mean() == pytest.approx(18, rel=0.04)


def camera_like(rng, truth):
    return truth + blurred_noise(rng, truth.shape, 0.7) * np.sqrt(20 + 3000 / (20 + truth))


def test_a_model_from_another_picture_brings_none_of_its_content(rng):
    first, second = camera_like(rng, PHOTO), camera_like(rng, PHOTO[::-1, :300] / 2)
    np.testing.assert_array_equal(denoise(second, estimate_noise(first)), denoise(second))


@pytest.mark.parametrize("noise_of", [camera_like, lambda rng, truth: rng.normal(truth, 12)], ids=["camera", "white"])
@pytest.mark.parametrize("streamed", [False, True])
def test_as_much_is_removed_from_each_frame_of_a_still_scene(rng, noise_of, streamed):
    frames, stream = np.stack([noise_of(rng, GREY[:200, :200]) for _ in range(8)]), Stream(looks_back=False)
    requests = (Request(image_of(frame), None, PRESETS["balanced"]) for frame in frames)
    results = (
        [stream.run(request, 2, ignore).array for request in requests] if streamed else denoise(frames, axes="IYX")
    )
    errors = [rms(result, GREY[:200, :200]) for result in results]
    assert np.ptp(errors) < 0.1 * np.mean(errors)


def test_a_map_is_the_same_on_threads_and_dask_and_leaves_no_seam(rng, monkeypatch):
    truth = np.tile(PHOTO, (2, 1, 1))
    noisy = camera_like(rng, truth).astype(np.float32)
    whole = denoise(noisy, preset="fast", threads=1)
    monkeypatch.setattr(tiles, "TILE_SIDE", 224)
    tiled = denoise(noisy, preset="fast", threads=3)
    np.testing.assert_array_equal(denoise(da.from_array(noisy, chunks=200), preset="fast"), tiled)
    assert abs(gain(tiled, whole, truth)) < 0.02
    assert np.sqrt(np.mean((tiled - whole) ** 2, axis=(1, 2))).max() < 0.5


@pytest.mark.parametrize("amount", [0, 0.6])
def test_the_amount_puts_back_an_even_share(rng, amount):
    noisy = camera_like(rng, PHOTO[:100, :100])
    np.testing.assert_allclose(denoise(noisy, amount=amount), noisy + amount * (denoise(noisy) - noisy), atol=1e-3)
