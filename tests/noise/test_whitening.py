import pickle

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from ksvd_denoise import denoise
from ksvd_denoise.image.cutout import Cutout, slices_of
from ksvd_denoise.noise.estimate.measure import white_layer
from ksvd_denoise.noise.model import Curve, LayerNoise
from ksvd_denoise.noise.treatment import treatments_for
from ksvd_denoise.noise.whiten.variance import Variance
from ksvd_denoise.presets import Settings


def cutout_of(pixels, valid=None):
    return Cutout(np.atleast_3d(pixels), valid).at(None)


def treated(cutout, noise, **options):
    """The treatment of given noise, and the cutout's planes."""
    if not isinstance(noise, LayerNoise):
        noise = white_layer(noise, slices_of([cutout]))
    ((treatment, (planes,)),) = treatments_for((noise,), [cutout], Settings(**options))
    return pickle.loads(pickle.dumps(treatment)), planes.values


def through(pixels, noise, *, smooth=1, valid=None, dtype=None):
    """The way there and back, with a box blur standing in for the denoiser."""
    cutout = cutout_of(pixels, valid)
    treatment, planes = treated(cutout, noise)
    assert planes.dtype == np.float32 and planes.flags.c_contiguous and np.isfinite(planes).all()
    blurred = uniform_filter(planes, (1, 1, smooth, smooth))
    return treatment.whitening.inverse(blurred, cutout, cutout.bounds, dtype).reshape(pixels.shape)


def gaussian(shape, mean=0.0, sigma=1.0):
    return np.random.default_rng(0).normal(mean, sigma, shape)


def photon_noise(mean, gain=1.0):
    sigma = gain * mean**0.5
    return LayerNoise(sigma, ((sigma, sigma / 2),), Curve(0, sigma, floor=0.001, slope=mean**-0.5))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (33, 20), (33, 20, 3)])
def test_untouched_planes_give_the_pixels_back(dtype, shape):
    pixels = gaussian(shape, 60, 5).round().astype(dtype)
    np.testing.assert_allclose(through(pixels, 5), pixels, atol=1e-4)


def test_the_largest_integers_do_not_wrap():
    pixels = np.full((16, 16), np.iinfo(np.int64).max)
    assert through(pixels, 5).min() > 2**62


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-20, 0), (2.0**20, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scale_and_offset_carry_through(scale, offset):
    pixels = gaussian((40, 40, 3))
    moved = through(pixels * scale + offset, scale, smooth=5)
    np.testing.assert_allclose((moved - offset) / scale, through(pixels, 1, smooth=5), atol=1e-5)


def test_colour_noise_stays_white_at_its_level():
    cutout = cutout_of(gaussian((200, 200, 3), 100, 7))
    treatment, planes = treated(cutout, 7)
    covariance = np.cov(planes.reshape(3, -1))
    np.testing.assert_allclose(covariance, np.diag(treatment.levels[:, 0] ** 2), atol=0.02)
    np.testing.assert_array_equal(treatment.levels[:, 1], treatment.levels[:, 0] / 2)


def test_grey_stored_as_rgb_is_one_plane_and_stays_grey():
    grey = gaussian((40, 41), 100, 7).astype(np.float32)
    pixels = np.dstack([grey] * 3)
    np.testing.assert_allclose(
        white_layer(7, slices_of([cutout_of(pixels)])).levels, [[7 * 3**0.5, 3.5 * 3**0.5], [0, 0], [0, 0]]
    )
    result = through(pixels, 7, smooth=3)
    assert (result == result[..., :1]).all()
    np.testing.assert_allclose(result[..., 0], through(grey, 7, smooth=3), atol=1e-4)


def test_strength_and_chroma_scale_the_levels():
    pixels = gaussian((16, 16, 3))
    np.testing.assert_allclose(treated(cutout_of(pixels), 1, strength=2, chroma=0.25)[0].levels[:, 0], [2, 0.5, 0.5])
    np.testing.assert_array_equal(denoise(pixels, 1, strength=0), pixels)


@pytest.mark.parametrize("hole", [np.nan, np.inf, -3e38, 5000.0])
@pytest.mark.parametrize("noise", [1, photon_noise(100, 0.1)])
def test_missing_pixels_stay_and_do_not_bleed(hole, noise):
    ramp = np.tile(np.linspace(10, 20, 90, dtype=np.float32), (70, 1))
    missing = np.zeros(ramp.shape, bool)
    missing[10:50, 40:85] = missing[60, 5] = True
    pixels = np.where(missing, np.float32(hole), ramp)
    result = through(pixels, noise, smooth=5, valid=~missing if hole == 5000 else None)
    np.testing.assert_array_equal(result[missing], pixels[missing])
    np.testing.assert_allclose(result[~missing], ramp[~missing], atol=0.15)


def test_a_picture_without_data_is_returned():
    assert np.isnan(through(np.full((20, 20), np.nan), 1)).all()


@pytest.mark.parametrize(("top", "dtype"), [(255, np.uint8), (4095, np.uint16)])
def test_clipped_blacks_and_whites_come_back(top, dtype):
    truth = np.repeat([0, 0.05, 0.5, 0.95, 1], 100) * top
    pixels = (truth + gaussian((200, 500), 0, top / 10)).round().clip(0, top).astype(dtype)
    result = through(pixels, top / 10, smooth=31, dtype=np.float32)
    np.testing.assert_allclose(result[:, 50::100].mean(axis=0), truth[50::100], atol=top / 200)


@pytest.mark.parametrize("values", [[5], [0, 10, 250, 255]])
def test_flat_graphics_near_the_limits_keep_their_values(values):
    pixels = np.tile(np.repeat(values, 43).astype(np.uint8), (64, 1))
    np.testing.assert_array_equal(through(pixels, 25), pixels)


@pytest.mark.parametrize("gain", [1, 12])
@pytest.mark.parametrize("mean", [0.05, 0.5, 2, 20])
def test_photon_counts_keep_their_mean(mean, gain):
    pixels = (gain * np.random.default_rng(0).poisson(mean, (200, 200))).astype(np.uint16)
    for noise in gain * mean**0.5, photon_noise(mean, gain), photon_noise(4 * mean, gain):
        result = through(pixels, noise, smooth=15, dtype=np.float32)
        assert result.mean() == pytest.approx(pixels.mean(), rel=0.005)


def test_shot_noise_is_even_after_whitening():
    cutout = cutout_of(3.0 * np.random.default_rng(0).poisson([4, 30, 1000], (20_000, 3)))
    treatment, planes = treated(cutout, photon_noise(30, 3))
    np.testing.assert_allclose(planes[0, 0].std(axis=0), treatment.levels[0, 0], rtol=0.03)


@pytest.mark.parametrize(("floor", "slope", "bend"), [(0.5, 0.2, 0), (0.01, 0, 0.09), (0.2, 0.5, 0.02)])
def test_the_transform_is_the_integral_of_one_over_sigma(floor, slope, bend):
    values = np.linspace(0, 300, 30_001)
    steps = 0.01 / np.sqrt(floor + 3 / 8 * slope**2 + (slope + bend * (values + 0.005)) * (values + 0.005))
    planes = values.astype(np.float32).reshape(1, 1, 1, -1)
    Variance(Curve(0, 1, floor, slope, bend)).forward(planes)
    np.testing.assert_allclose(planes.ravel()[1:], steps.cumsum()[:-1], rtol=1e-3)
