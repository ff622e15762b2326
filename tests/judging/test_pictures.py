"""Simulated noise, the residual and the atlas."""

import numpy as np
import pytest

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.atlas import draw_atlas
from ksvd_denoise.judging.residual import exact_residual, visible_residual
from ksvd_denoise.judging.simulate import add_noise
from ksvd_denoise.restore.dictionary import Dictionary


def test_noise_follows_the_published_protocol():
    clean = np.full((700, 500, 3), 250, np.uint8)
    expected = (clean + np.random.default_rng(0).normal(0, 25, clean.shape)).astype(np.float32)
    noisy = add_noise(image_of(np.asfortranarray(clean)), 25)
    np.testing.assert_array_equal(noisy, expected, strict=True)
    assert not np.array_equal(add_noise(image_of(clean), 25, seed=1), noisy)


def test_alpha_and_no_data_get_no_noise():
    clean = np.full((4, 10, 10), 7.0)
    valid = np.arange(10) >= 3
    changed = add_noise(image_of(clean, "SYX", valid=valid), 1) != clean
    assert changed[:3, :, 3:].all()
    assert not changed[3].any() and not changed[:, :, :3].any()


def test_the_exact_residual_neither_wraps_nor_rounds():
    before, after = np.array([[0, 2**32 - 1]], np.uint32), np.array([[3, 2**32 - 2]], np.uint32)
    assert exact_residual(image_of(before), after).tolist() == [[-3, 1]]
    assert exact_residual(image_of(np.array([[np.inf, 1.5]])), np.array([[np.inf, 1.25]])).tolist() == [[0, 0.25]]


@pytest.mark.parametrize("sigma", [1e-30, 1, 3000])
def test_the_visible_residual_fills_eight_bits_at_any_scale(sigma):
    after = np.zeros((100, 100, 4), np.float32)
    after[..., 3] = 1
    before = add_noise(image_of(after), sigma)
    picture, gain = visible_residual(image_of(before), after)
    assert picture[..., :3].std() == pytest.approx(32, rel=0.02)
    assert (picture[..., 3] == 255).all()
    assert np.abs(picture - (128 + gain * before).clip(0, 255))[..., :3].max() < 0.51


def test_nothing_removed_is_mid_grey():
    assert (visible_residual(image_of(np.ones((3, 3))), np.ones((3, 3)))[0] == 128).all()


def test_the_atlas_puts_the_most_used_atom_first():
    atlas = draw_atlas(Dictionary(np.eye(4, dtype=np.float32)[None], np.array([[1, 9, 0, 5]])))
    assert atlas.shape == (66, 66)
    cells = [atlas[top : top + 32 : 16, left : left + 32 : 16] for top in (0, 34) for left in (0, 34)]
    assert [cell.argmax() for cell in cells] == [1, 3, 0, 2]
