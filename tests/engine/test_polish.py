"""The trained last stage, as a user meets it."""

import numpy as np
import pytest
from skimage import data

from ksvd_denoise import denoise
from tests.textbook import psnr

PHOTO = data.astronaut()[30:222, 130:322].astype(np.float32)  # not among the photos that it was trained on
GREY = PHOTO.mean(axis=2)


def noisy(clean, sigma=25):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def correction(image, sigma=None, **options):
    return denoise(image, sigma, **options) - denoise(image, sigma, polish=False, **options)


@pytest.mark.parametrize("preset", ["balanced", "best"])
@pytest.mark.parametrize("clean", [GREY, PHOTO, GREY[:191, :189]], ids=["grey", "colour", "odd"])
def test_it_gains(clean, preset):
    polished, plain = (denoise(noisy(clean), 25, preset=preset, polish=polish) for polish in (True, False))
    assert psnr(clean, polished) > psnr(clean, plain) + 0.08


@pytest.mark.parametrize("preset", ["classic", "fast"])
def test_the_other_presets_never_use_it(preset):
    assert not correction(noisy(GREY), 25, preset=preset).any()


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e9, 0), (1, 1e5)])
def test_it_is_the_same_at_any_scale_and_offset(gain, offset):
    image = noisy(GREY).astype(float)
    usual, scaled = correction(image, 25), correction(image * gain + offset, 25 * gain) / gain
    assert np.std(scaled - usual) < 0.1 * np.std(usual)


def test_it_follows_the_noise_map():
    sigmas = np.where(np.arange(384) < 192, 6, 24).astype(np.float32)
    found = correction(noisy(np.hstack([GREY, GREY]), sigmas))
    assert 0 < 2 * found[:, :160].std() < found[:, 224:].std()


@pytest.mark.parametrize("shape", [(512, 512), (512, 512, 3)])
def test_it_draws_no_pattern_on_pure_noise_and_adds_no_light(shape):
    image = noisy(np.zeros(shape, np.float32), 1)
    result, plain = denoise(image, 1), denoise(image, 1, polish=False)
    assert result.std() < min(plain.std(), 0.045) and plain.std() < 0.07
    # Its grid has a period of two pixels. In sigmas, these are under a tenth of the noise that is left.
    phases = result.reshape(256, 2, 256, 2, -1).mean(axis=(0, 2))
    assert np.abs(phases - phases.mean(axis=(0, 1))).max() < 0.002
    assert np.abs((result - plain).mean(axis=(0, 1))).max() < 0.003


@pytest.mark.parametrize("peak", [2, 3, 6])
def test_it_adds_no_light_to_faint_stars(peak):
    offsets = np.arange(264) % 22 - 11
    squares = offsets[:, None] ** 2 + offsets**2
    stars, apertures = peak * np.exp(-squares / (2 * 1.5**2)), squares <= 25
    assert abs(correction(noisy(stars, 1), 1)[apertures].sum()) < 0.03 * stars.sum()


def test_polish_must_be_true_or_false():
    with pytest.raises(ValueError, match="polish must be True or False"):
        denoise(GREY, 25, polish="no")
