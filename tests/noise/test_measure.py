import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.data import checkerboard, colorwheel, stereo_motorcycle

from ksvd_denoise.image.cutout import Cutout
from ksvd_denoise.noise.estimate.measure import measure_layer, rough_sigma
from ksvd_denoise.noise.model import NoiseModel

# The network was trained on neither.
COLOUR = stereo_motorcycle()[0][60:444, 150:534].astype(np.float64)
GREY = COLOUR.mean(axis=2)


def measured(pixels, valid=None):
    (noise,) = measure_layer([Cutout(np.atleast_3d(pixels), valid).at(None)])
    return noise


def with_noise(clean, sigma, seed=0):
    return clean + np.random.default_rng(seed).normal(0, sigma, clean.shape)


def counted(light, gain=1.0, offset=0.0, read=0.0):
    return with_noise(gain * np.random.default_rng(1).poisson(light) + offset, read)


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("sigma", [8, 25, 50])
@pytest.mark.parametrize("clipped", [False, True])
def test_white_noise_is_read_as_white(clean, sigma, clipped):
    image = with_noise(clean, sigma)
    noise = measured(image.round().clip(0, 255).astype(np.uint8) if clipped else image)
    assert NoiseModel((noise,)).describe() == "white noise"
    assert noise.sigma == pytest.approx(sigma, rel=0.06, abs=0.8)  # the photograph has some noise of its own
    assert set(noise.levels) == {(noise.sigma, noise.sigma / 2)}


@pytest.mark.parametrize(("peak", "gain", "offset", "read"), [(2, 1, 0, 0), (30, 4, 100, 6), (300, 0.01, -5, 0)])
def test_shot_noise_follows_brightness(peak, gain, offset, read):
    noise = measured(counted(GREY / 255 * peak, gain, offset, read))
    light = np.array([0.15, 0.4, 0.8]) * peak
    assert NoiseModel((noise,)).describe() == "shot noise"
    np.testing.assert_allclose(noise.sigma_at(gain * light + offset), np.hypot(gain * light**0.5, read), rtol=0.1)


def test_blotchy_chroma_is_found_at_the_coarse_scales():
    blotches = gaussian_filter(with_noise(np.zeros(COLOUR.shape), 40), (1.5, 1.5, 0))
    grain = gaussian_filter(with_noise(np.zeros(GREY.shape), 12, seed=1), 0.6)[..., None]
    noise = measured(gaussian_filter(COLOUR, (1, 1, 0)) + grain + blotches - blotches.mean(axis=2, keepdims=True))
    assert NoiseModel((noise,)).describe() == "correlated noise"
    assert noise.sigma == pytest.approx(np.hypot(grain.std(), blotches.std() * (2 / 3) ** 0.5), rel=0.3)
    assert min(noise.levels[1][2], noise.levels[2][2]) > 4  # white noise of this sigma would leave 2


def test_noise_is_found_through_a_jpeg():
    file = io.BytesIO()
    Image.fromarray(with_noise(COLOUR, 15).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    assert 13 < measured(np.array(Image.open(file))).levels[0][0] < 30


def text_page():
    page = Image.new("L", (300, 300), 255)
    ImageDraw.Draw(page).text((5, 5), "Sphinx of black quartz, judge my vow. 0123456789\n" * 17, font_size=13)
    return np.array(page)


@pytest.mark.parametrize(
    "clean",
    [GREY, COLOUR, text_page(), checkerboard(), colorwheel(), np.add.outer(np.arange(99.0), np.arange(99))],
    ids=["grey", "colour", "text", "checkerboard", "wheel", "gradient"],
)
def test_clean_pictures_have_next_to_no_noise(clean):
    assert np.max(measured(clean).levels) < 1.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 2, 3), (7, 7), (1, 50), (40, 40), (64, 64, 3)])
@pytest.mark.parametrize("value", [0, 7, 1e300, np.nan, np.inf])
def test_pictures_without_variation_have_no_noise(shape, value):
    image = np.full(shape, value)
    assert not np.any(measured(image).levels)
    assert rough_sigma([Cutout(np.atleast_3d(image), None, None)]) == 0


@pytest.mark.parametrize("shape", [(1, 900), (500, 2), (24, 24), (32, 32), (33, 47, 3), (5, 300, 3), (256, 256)])
def test_small_and_thin_pictures_are_read(shape):
    assert measured(with_noise(np.full(shape, 100.0), 10)).sigma == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-20, 0), (2.0**20, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
@pytest.mark.parametrize("image", [with_noise(GREY, 10), counted(GREY / 8)], ids=["white", "shot"])
def test_the_reading_follows_scale_and_offset(image, scale, offset):
    plain, moved = measured(image), measured(image * scale + offset)
    np.testing.assert_allclose(np.divide(moved.levels, scale), plain.levels, rtol=0.01)
    assert moved.sigma_at(np.array([5, 25]) * scale + offset) / scale == pytest.approx(
        plain.sigma_at([5, 25]), rel=0.01
    )


@pytest.mark.parametrize("value", [0, 128, 255, np.nan])
def test_borders_and_flat_areas_do_not_count(value):
    image = np.pad(with_noise(GREY, 15).clip(0, 255), 203, constant_values=value)
    image[300:400, 250:450] = value
    assert measured(image).sigma == pytest.approx(15, rel=0.06)


def test_a_frame_changes_nothing_in_the_reading():
    image = with_noise(GREY, 15)
    assert measured(np.pad(image, (125, 37))) == measured(image)


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_masked_pixels_do_not_count(share):
    valid = np.random.default_rng(2).random(GREY.shape) > share
    valid[:150] = False
    image = with_noise(GREY, 15)
    noise = measured(np.where(valid, image, with_noise(GREY, 500)), valid)
    assert noise == measured(np.where(valid, image, np.nan))
    assert noise.levels[0][0] == pytest.approx(15, rel=0.15)


def test_stars_and_hot_pixels_are_not_noise():
    points = np.zeros((300, 300))
    points.flat[np.random.default_rng(3).integers(points.size, size=80)] = np.geomspace(100, 1e6, 80)
    image = counted(100 + gaussian_filter(points, 1.4))
    image[::70, ::70] = 65535
    assert measured(image).sigma_at(np.array(100)) == pytest.approx(10, rel=0.1)


def test_grey_stored_as_rgb_reads_as_the_grey_does():
    image = with_noise(GREY, 12)
    grey, rgb = measured(image), measured(np.dstack([image] * 3))
    assert rgb.sigma == grey.sigma
    np.testing.assert_allclose(rgb.levels, np.multiply(grey.levels, [[3**0.5], [0], [0]]))


def test_cutouts_are_pooled():
    image = with_noise(COLOUR, 20)
    cutouts = [Cutout(image[top : top + 64, left : left + 96], None, None) for top in (0, 160) for left in (0, 208)]
    assert measure_layer([cutout.at(None) for cutout in cutouts])[0].sigma == pytest.approx(20, rel=0.06)
    assert rough_sigma(cutouts) == pytest.approx(20, rel=0.1)


def test_a_stream_keeps_its_model_until_the_noise_changes():
    def frame(number, sigma):
        return NoiseModel((measured(with_noise(GREY[:200, 20 * number :][:, :200], sigma, number)),))

    first = frame(0, 10).steadied(None)
    assert all(frame(number, 10).steadied(first) is first for number in range(1, 8))
    assert frame(1, 20).steadied(first).sigma == pytest.approx(20, rel=0.06)


def test_shot_noise_is_followed_when_its_line_reaches_zero_inside_the_picture(data):
    image = np.array(Image.open(data / "rni/Pattern2.png"))
    dark, light = measured(image).sigma_at(np.array([50, 170]))
    assert 10 < dark < 22
    assert 34 < light < 48


def test_noise_that_grows_faster_than_photon_noise_is_still_followed():
    noise = measured(GREY * (1 + with_noise(np.zeros(GREY.shape), 0.2)))
    np.testing.assert_allclose(noise.sigma_at(np.array([70, 110, 170])), [14, 22, 34], rtol=0.25)
    assert NoiseModel((noise,)).describe() == "speckle"


def test_the_dark_level_is_right_where_the_line_starts_inside_the_picture():
    variance = np.maximum(4 * (GREY - 35), 9)
    noise = measured(GREY + np.sqrt(variance) * with_noise(np.zeros(GREY.shape), 1))
    np.testing.assert_allclose(noise.sigma_at(np.array([60, 135, 200])), [10, 20, 25.7], rtol=0.15)


@pytest.mark.parametrize(("dark", "light"), [(0.5, 100), (2, 100), (10, 200)])
def test_shot_noise_is_found_in_two_levels_with_a_dark_half(dark, light):
    noise = measured(counted(np.tile(np.repeat([dark, light], 128), (256, 1)), read=1))
    assert NoiseModel((noise,)).describe() == "shot noise"
    np.testing.assert_allclose(noise.sigma_at(np.array([dark, light])), np.sqrt([dark + 1, light + 1]), rtol=0.15)
