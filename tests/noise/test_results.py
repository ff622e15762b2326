"""What the whole denoiser makes of pictures when it is given no sigma."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.data import stereo_motorcycle

from ksvd_denoise import denoise

PHOTO = stereo_motorcycle()[0][100:356, 250:506]  # not among the regressor's training pictures


def psnr(truth, image):
    return 10 * np.log10(255**2 / max(np.mean((image.astype(np.float64) - truth) ** 2), 1e-9))


def photons(light, read=0.0):
    rng = np.random.default_rng(0)
    return rng.poisson(light) + rng.normal(0, read, light.shape)


@pytest.mark.parametrize("sigma", [10, 40])
def test_white_noise_is_removed_as_well_as_with_its_sigma(sigma):
    image = PHOTO + np.random.default_rng(0).normal(0, sigma, PHOTO.shape)
    assert psnr(PHOTO, denoise(image)) > psnr(PHOTO, denoise(image, sigma)) - 0.1


def test_shot_noise_is_removed_better_than_with_any_sigma():
    truth = 255 * (PHOTO[..., 1] / 255) ** 2
    image = 8 * photons(truth / 8)
    assert psnr(truth, denoise(image)) > max(psnr(truth, denoise(image, sigma)) for sigma in (20, 25, 30, 35)) + 0.3


def test_a_clean_photo_stays_nearly_untouched():
    assert psnr(PHOTO, denoise(PHOTO)) > 47


def test_a_clean_jpeg_stays_nearly_untouched():
    file = io.BytesIO()
    Image.fromarray(PHOTO).save(file, "JPEG", quality=92)
    image = np.array(Image.open(file))
    assert psnr(image, denoise(image)) > 42


@pytest.mark.parametrize(("level", "read"), [(0.2, 0), (0.5, 0), (1, 1), (5, 2)])
def test_a_dim_region_beside_a_bright_one_keeps_its_mean(level, read):
    image = photons(np.tile(np.repeat([level, 100], 128), (256, 1)), read)
    assert denoise(image)[:, :120].mean() == pytest.approx(image[:, :120].mean(), rel=0.01)


@pytest.mark.parametrize("level", [0.1, 1, 2])
def test_an_even_dim_field_keeps_its_mean_and_loses_its_noise(level):
    image = photons(np.full((192, 192), level))
    result = denoise(image)
    assert result.mean() == pytest.approx(image.mean(), rel=0.01)
    assert result.std() < 0.1 * image.std()


@pytest.mark.parametrize("flux", [1000, 5000, 1e6])
@pytest.mark.parametrize("sigma", [None, 4.6])
def test_stars_keep_their_flux(flux, sigma):
    points = np.zeros((256, 256))
    points[32::64, 32::64] = flux
    distance = np.arange(256) % 64 - 32
    aperture = np.hypot(distance[:, None], distance) <= 6
    image = photons(20 + gaussian_filter(points, 1.5), 1)
    assert abs((denoise(image, sigma) - image)[aperture].sum()) < 0.02 * points.sum()


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("cc15/d800_iso6400_1_real.png", 33.5),
        ("polyu/Sony_4-5_125_6400_waterhouse_10_real.JPG", 39.5),
        ("fmd/noisy/confocal_fish.tif", 31.9),
    ],
)
def test_real_noise_is_removed(data, name, least):
    paths = name, name.replace("_real", "_mean").replace("noisy/", "gt/")
    image, truth = (np.array(Image.open(data / path)) for path in paths)
    assert psnr(truth, denoise(image)) > least
