"""Made-up runs whose pixels tell which side, and which part of it, is on the screen."""

import numpy as np

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.report.records import Run
from ksvd_denoise.noise.model import LayerNoise, NoiseModel
from ksvd_denoise.restore.dictionary import Dictionary

GREY = 128


def striped(name="stripes.png", shape=(100, 400)):
    """Before, columns one pixel wide are black and white in turn; after, all is grey."""
    before = np.zeros(shape, np.uint8)
    before[..., ::2] = 255
    dictionary = Dictionary(np.eye(4, dtype=np.float32)[None], np.ones((1, 4), int), ((0.93, 0.928),), ((3, 2.9),))
    noise = NoiseModel((LayerNoise(20, ((20, 10),)),))
    after = np.full(shape, GREY, np.uint8)
    return Run(name, image_of(before), after, noise=noise, dictionary=dictionary, settings={"reference": name})


def unchanged(pixels, axes=None):
    return Run("same.tif", image_of(pixels, axes), pixels)
