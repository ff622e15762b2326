"""Learning once and denoising later, and the tasks beneath that."""

import pickle

import dask.array as da
import numpy as np
import pytest
from skimage import data

from ksvd_denoise import denoise, estimate_noise, fit, load_dictionary, save_dictionary

CLEAN = np.stack([data.astronaut()[top : top + 96, 150:260] for top in (40, 140, 240)])
FRAMES = (CLEAN + np.random.default_rng(0).normal(0, 15, CLEAN.shape)).astype(np.float32)


@pytest.mark.parametrize("sigma", [None, 15])
def test_fitting_and_then_denoising_is_denoising(sigma):
    options = {"preset": "fast", "patch_size": 6, "strength": 0.8}
    denoiser = pickle.loads(pickle.dumps(fit(FRAMES[0], sigma, **options)))
    np.testing.assert_array_equal(denoiser.denoise(FRAMES[0]), denoise(FRAMES[0], sigma, **options))
    assert denoiser.dictionary.atoms.shape == (3, 256, 36)
    assert denoiser.noise.sigma == pytest.approx(15, rel=0.1)


def test_what_was_fitted_serves_other_pictures_and_takes_other_options():
    denoiser = fit(FRAMES[:2], preset="fast")
    assert denoiser.noise == estimate_noise(FRAMES[:2])
    assert np.std(denoiser.denoise(FRAMES[2]) - CLEAN[2]) < 8
    np.testing.assert_array_equal(denoiser.denoise(FRAMES[2], strength=0), FRAMES[2])


def test_a_dask_array_is_fitted_as_its_pixels_are():
    lazy, plain = fit(da.from_array(FRAMES, chunks=50), preset="fast"), fit(FRAMES, preset="fast")
    assert lazy.noise == plain.noise
    np.testing.assert_array_equal(lazy.dictionary.atoms, plain.dictionary.atoms)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="'atom'"):
        fit(FRAMES, atom=3)


def test_a_saved_dictionary_comes_back_whole(tmp_path):
    dictionary = fit(FRAMES[0], 15, preset="fast").dictionary
    save_dictionary(str(tmp_path / "atoms.npz"), dictionary)
    np.testing.assert_equal(vars(load_dictionary(tmp_path / "atoms.npz")), vars(dictionary))
    with pytest.raises(OSError, match="is a folder"):
        save_dictionary(tmp_path, dictionary)
    with pytest.raises(ValueError, match="dictionary must come from fit"):
        save_dictionary(tmp_path / "bare.npz", dictionary.atoms)
