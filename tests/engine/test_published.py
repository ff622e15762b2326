"""Quality against published K-SVD and BM3D figures, on a few of the public images."""

import csv

import numpy as np
import pytest
from PIL import Image

from ksvd_denoise import denoise
from tests.textbook import psnr


def margins(data, table, preset, images):
    with (data / table).open() as lines:
        rows = [row for row in csv.DictReader(lines) if row["image"] in images]
    for row in rows:
        clean, sigma = np.array(Image.open(data / row["image"])), int(row["sigma"])
        noisy = (clean + np.random.default_rng(0).normal(0, sigma, clean.shape)).astype(np.float32)
        yield psnr(clean, denoise(noisy, sigma, preset=preset)) - float(row["psnr"])


def test_classic_reproduces_the_published_k_svd(data):
    found = list(margins(data, "ksvd-published.csv", "classic", ["set12/02.png", "set12/09.png"]))
    assert np.mean(found) > -0.1 and min(found) > -0.35


@pytest.mark.parametrize(("preset", "least"), [("fast", -0.2), ("balanced", 0.15), ("best", 0.3)])
def test_the_presets_stand_where_they_should_beside_bm3d(data, preset, least):
    images = [f"set12/{number:02}.png" for number in (1, 3, 4, 6)]
    assert np.mean(list(margins(data, "bm3d.csv", preset, images))) > least
