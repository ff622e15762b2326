import numpy as np
import pytest

from ksvd_denoise.engine import fit, tiles
from ksvd_denoise.engine.noise_map import noise_maps
from ksvd_denoise.engine.sampling import samples_of
from ksvd_denoise.engine.sharing import noise_of
from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.engine.threads import run_on_threads
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.presets import settings_for
from ksvd_denoise.restore.levels import CELL, grid_of


def map_of(pixels, sigma=None):
    image = image_of(pixels)
    request = Request(image, sigma, settings_for(strength=0.5))
    [found] = noise_maps(request, noise_of(samples_of(image), sigma), (), image.layers[0])
    return found


def test_a_given_sigma_is_one_value(rng):
    assert map_of(rng.normal(100, 9, (40, 50, 3)), 7.0) == pytest.approx(np.full((3, 1, 1), 7))


@pytest.fixture
def uneven(rng):
    return rng.normal(100, np.outer(np.linspace(1, 2, 301), np.linspace(5, 15, 499)))


def test_the_map_has_the_shape_of_the_levels_that_a_run_removes(uneven, monkeypatch):
    restored = []
    monkeypatch.setattr(fit, "restore_planes", lambda planes, *_: restored.append(planes))
    run_on_threads(Request(image_of(uneven), None, settings_for(iterations=0)))
    [planes], found = restored, map_of(uneven)
    removed = grid_of(planes.levels[:, 0], CELL, planes.core)[:, : found.shape[1]]
    np.testing.assert_allclose(found / found.mean(), removed / removed.mean(), rtol=1e-4)
    assert found.mean() == pytest.approx(15, rel=0.25) and found[0, -1, -1] > 2 * found[0, 0, 0]


def test_tiles_are_joined_in_their_places(uneven, monkeypatch):
    whole = map_of(uneven)
    monkeypatch.setattr(tiles, "TILE_SIDE", 200)
    np.testing.assert_allclose(map_of(uneven), whole, rtol=0.05)
