"""The kernels that read noise, against their textbook versions."""

import numpy as np
import pytest
from scipy import fft, ndimage

from ksvd_denoise.compute.filters import box_mean
from ksvd_denoise.noise.estimate import spectra
from ksvd_denoise.noise.estimate.products import product


def test_a_cell_s_summary_agrees_with_the_textbook(rng):
    planes = (rng.standard_normal((2, 37, 41)) * np.linspace(1, 5, 41) + 100).astype(np.float32)
    tops, lefts, weights = np.array([[0, 7, 16, 29]]), np.array([[1, 9, 20, 33]]), rng.dirichlet(np.ones(16))
    (found,) = spectra.summarise(planes, tops, lefts, weights.astype(np.float32).reshape(1, 1, 16))[0]

    patches = np.stack([planes[:, top : top + 8, left : left + 8] for top in tops[0] for left in lefts[0]], 1)
    patches = patches - patches.mean(axis=(2, 3), keepdims=True, dtype=float)
    cosines = fft.dctn(patches, axes=(2, 3), norm="ortho").reshape(2, 16, 64)
    energies = cosines**2 @ spectra.BANDS.T
    flatness = weights / (energies[..., 0] + energies[..., 2]) ** 2
    detail = cosines[..., np.isin(np.add.outer(range(8), range(8)).ravel(), range(2, 8))]
    power = np.mean(detail**2, axis=2)
    shapes = [
        np.mean(patches**3, axis=(2, 3)) / patches.std(axis=(2, 3)) ** 3,
        np.mean(detail**4, axis=2) / power**2 / 3,
        np.abs(detail).mean(axis=2) / power**0.5,
        np.abs(np.mean(detail * detail[0], axis=2)) / (power * power[0]) ** 0.5,
    ]
    flattest = np.einsum("pn,pnb->pb", flatness / flatness.sum(axis=1, keepdims=True), energies)
    expected = np.hstack([weights @ energies, (weights @ energies**0.25) ** 4, flattest, (shapes @ weights).T])
    np.testing.assert_allclose(found, expected, rtol=3e-3, atol=1e-4)


@pytest.mark.parametrize(("left", "right"), [((1, 1), (1, 1)), ((2, 5, 37), (37, 19)), ((4, 9, 20), (4, 20, 33))])
def test_products_agree_with_numpy_s(rng, left, right):
    left, right = rng.random(left), rng.random(right)
    np.testing.assert_allclose(product(left, right), left @ right, rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 30), (17, 9)])
def test_the_box_mean_agrees_with_scipy_s(rng, shape):
    planes = rng.random(shape, np.float32)
    expected = ndimage.uniform_filter(planes, 7, mode="nearest", axes=(-2, -1))
    np.testing.assert_allclose(box_mean(planes, 3), expected, rtol=1e-5)
