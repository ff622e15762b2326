import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.progress import ignore
from ksvd_denoise.restore.polish.layers import GATES, N_LAYERS, N_PLANES, ONE, weights_of
from ksvd_denoise.restore.polish.network import run_network


def textbook_network(name, inputs):
    """In float64, on whole arrays."""
    n_planes, _, height, width = inputs.shape
    weights = dict(np.load(weights_of(name)))

    def convolve(number, values):
        windows = sliding_window_view(np.pad(values, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
        return windows.transpose(0, 1, 3, 4, 2).reshape(*values.shape[:2], -1) @ weights[str(number)].T.astype(float)

    places = inputs.reshape(-1, height // 2, 2, width // 2, 2).transpose(1, 3, 0, 2, 4)
    trunk = convolve(0, places.reshape(height // 2, width // 2, -1))
    for block, bias in enumerate(weights["biases"]):
        both = convolve(2 * block + 1, trunk)
        trunk += convolve(2 * block + 2, both[..., :GATES] * (both[..., GATES:] + bias).clip(-1, 1))
    places = convolve(N_LAYERS - 1, trunk).reshape(height // 2, width // 2, n_planes, 2, 2)
    return places.transpose(2, 0, 3, 1, 4).reshape(n_planes, height, width)


def random_inputs(n_planes, height, width):
    spreads = np.array([0.4, 0.9])[:, None, None] * ONE
    return np.random.default_rng(0).normal(0, spreads, (n_planes, 2, height, width)).astype(np.int16)


def network(name, inputs, threads=1):
    with Workers(threads) as workers:
        return run_network(name, inputs, workers, ignore)


@pytest.mark.parametrize("name", N_PLANES)
@pytest.mark.parametrize("shape", [(30, 2), (50, 130), (70, 22), (4, 260)])
def test_the_network_matches_a_textbook_one(name, shape):
    inputs = random_inputs(N_PLANES[name], *shape)
    wanted = textbook_network(name, inputs / ONE)
    assert np.abs(wanted).max() > 0.04
    np.testing.assert_allclose(network(name, inputs) / ONE, wanted, atol=0.008)


def test_the_network_gives_the_same_pixels_in_any_bands_and_tiles():
    inputs, reach = random_inputs(3, 400, 120), 2 * N_LAYERS
    whole = network("colour", inputs)
    np.testing.assert_array_equal(network("colour", inputs, threads=4), whole)
    tile = network("colour", inputs[..., 102:300, 14:].copy())
    np.testing.assert_array_equal(tile[:, reach:-reach, reach:], whole[:, 102 + reach : 300 - reach, 14 + reach :])


@pytest.mark.parametrize("name", N_PLANES)
def test_nothing_comes_of_nothing(name):
    assert not network(name, np.zeros((N_PLANES[name], 2, 40, 40), np.int16)).any()
