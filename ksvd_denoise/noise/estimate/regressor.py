"""A few small networks that read noise levels from a layer's statistics. They never touch a pixel."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .statistics import QUIETEST

WEIGHTS = Path(__file__).with_name("regressor.npz")  # made by `make noise-weights`


class Reading(NamedTuple):
    """Deviations and levels are relative to the layer's reference."""

    deviations: np.ndarray  # of each plane's samples
    levels: np.ndarray  # (planes, scales), times 2**scale, so that white noise has the same at each
    sigma: float  # if the noise is white
    clean: float  # the probability that there is no noise
    white: float  # the probability that it is white, and the same in each plane


def read_noise(features: np.ndarray) -> Reading:
    """The networks' mean answer for a layer's features."""
    *hidden, last = _layers()
    values = np.broadcast_to(features, (len(last), *features.shape))
    for layer in hidden:
        values = _affine(values, layer)
        values *= _sigmoid(values)
    answers = _affine(values, last).mean(axis=0, dtype=np.float64)
    clean, white = _sigmoid(answers[:, -2:].mean(axis=0))
    sigma = np.exp(np.mean(plain_reading(features) + answers[:, -3]))
    return Reading(np.exp(answers[:, 0]), np.exp(answers[:, 1:-3]), float(sigma), float(clean), float(white))


def plain_reading(features: np.ndarray) -> np.ndarray:
    """The log sigma of white noise, unless texture or clipping interferes. The networks only correct it."""
    return features[:, QUIETEST].mean(axis=1)


@cache
def _layers() -> list[np.ndarray]:
    """Each is (networks, inputs + 1, outputs), with the biases in its last row."""
    with np.load(WEIGHTS) as arrays:
        return list(arrays.values())


def _affine(values: np.ndarray, layer: np.ndarray) -> np.ndarray:
    # einsum, since BLAS may round differently on another number of threads
    return np.einsum("npi,nio->npo", values, layer[:, :-1]) + layer[:, -1:]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(values / 2)) / 2
