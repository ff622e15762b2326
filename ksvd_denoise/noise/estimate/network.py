"""The network that reads noise levels from cells. It never touches a pixel.

A cell is embedded, then draws on its neighbours, and then twice on cells like it from all over the picture, so that a
textured cell can borrow from flat ones. Training runs these same lines on PyTorch tensors, through other `Operations`.
"""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...compute.quantiles import median, quantile
from .cells import Cells, key_amplitudes
from .products import product

WEIGHTS = Path(__file__).with_name("network.npz")
HEADS = 4
NEAR = (1, 1, 2, 2)  # how many cells away each head of the first block looks

# The answers for a cell. Each plane has three levels. The finest, like its deviation, is log(level / amplitude +
# LEAST_SHARE). The others are logs of their ratio to it, so that doubt about the noise does not change its shape.
LEVELS, DEVIATIONS = slice(0, 9), slice(9, 12)
WHITE_LEVEL, WHITE_SAY, IS_WHITE = 12, 13, 14  # if the noise is white and even: its log, this cell's say, the log odds
LEAST_SHARE = 0.1


class Operations(NamedTuple):
    product: Callable[[Any, Any], Any]
    tanh: Callable[[Any], Any]
    exp: Callable[[Any], Any]
    silu: Callable[[Any], Any]
    softmax: Callable[[Any], Any]
    concatenate: Callable[..., Any]


class Scene(NamedTuple):
    """What the cells of one slice are measured against."""

    amplitude: float
    brightness: float
    contrast: float
    blockiness: float
    n_cells: float
    has_curve: bool  # if so, the curve expects noise of 1
    quantiles: np.ndarray  # of a few amplitudes over the cells, which show how even the noise is, and its least

    @classmethod
    def of(cls, listed: Cells, blockiness: float, has_curve: bool) -> Scene:
        amplitude = float(median(listed.amplitudes[:, 0, 0]))
        darkest, middle, brightest = quantile(listed.brightness, [0.03, 0.5, 0.97]).tolist()
        contrast, n_cells = brightest - darkest + np.exp(amplitude), float(listed.weights.sum())
        fuller = key_amplitudes(listed)[listed.weights >= listed.weights.max() / 2]
        quantiles = quantile(fuller, [0.05, 0.25, 0.5, 0.9]).ravel()
        return cls(amplitude, middle, contrast, blockiness, n_cells, has_curve, quantiles)

    def inputs(self, cells: Cells) -> np.ndarray:
        """The last is the brightness."""
        whole = [np.log(self.contrast) - self.amplitude, self.blockiness, np.log(min(self.n_cells, 48))]
        amplitude = (cells.amplitudes[..., 0, 0] - self.amplitude).clip(-6, 6)
        expected = self.has_curve * cells.amplitudes[..., 0, 0].clip(-4, 4)
        brightness = ((cells.brightness - self.brightness) / self.contrast).clip(-2, 2)
        others = np.stack(np.broadcast_arrays(*whole, self.has_curve, expected, amplitude, brightness), axis=-1)
        return np.concatenate(
            [cells.traits, (self.quantiles - cells.amplitudes[..., :1, 0]).clip(-4, 4), others],
            axis=-1,
            dtype=np.float32,
        )


class Network(NamedTuple):
    """Arrays may have further leading axes, which count pictures."""

    weights: Mapping[str, Any]  # each matrix has its biases in its last row
    do: Operations

    def embed(self, inputs: Any) -> Any:
        return self._affine(self.do.silu(self._affine(inputs, "first")), "second")

    def answer(self, states: Any, brightness: Any, shares: Any, context: tuple[Any, Any, Any]) -> Any:
        """For a grid of embedded cells. `context` lists others: their states, brightness and log share of data."""
        states = self._update(states, self._neighbours(states, shares), "near")
        listed = states.reshape(*states.shape[:-3], -1, states.shape[-1])
        for block in ("like", "again"):
            listed = self._update(listed, self._attend(listed, brightness, context, block), block)
        return self._affine(listed, "last").reshape(*states.shape[:-1], -1)

    def _affine(self, values: Any, name: str) -> Any:
        return self.do.product(values, self.weights[name][:-1]) + self.weights[name][-1]

    def _update(self, states: Any, gathered: Any, block: str) -> Any:
        hidden = self.do.silu(self._affine(self.do.concatenate([states, gathered], -1), f"{block}_in"))
        return states + self._affine(hidden, f"{block}_out")

    def _neighbours(self, states: Any, shares: Any) -> Any:
        says = self.do.exp(4 * self.do.tanh(self._affine(states, "near_say"))) * shares[..., None]
        values, width, means = self._affine(states, "near_value"), states.shape[-1] // HEADS, []
        for head, reach in enumerate(NEAR):
            say = says[..., head : head + 1]
            sums = self.do.concatenate([values[..., head * width : (head + 1) * width] * say, say], -1)
            for _ in range(2 * reach):  # sums of three, down and across in turn
                edge = 0 * sums[..., :1, :, :]
                padded = self.do.concatenate([edge, sums, edge], -3)
                sums = (sums + padded[..., 2:, :, :] + padded[..., :-2, :, :]).swapaxes(-3, -2)
            means.append(sums[..., :-1] / (sums[..., -1:] + 1e-4))
        return self.do.concatenate(means, -1)

    def _attend(self, states: Any, brightness: Any, context: tuple[Any, Any, Any], block: str) -> Any:
        def by_head(values: Any, name: str) -> Any:
            return self._affine(values, f"{block}_{name}").reshape(*values.shape[:-1], HEADS, -1).swapaxes(-3, -2)

        others, their_brightness, log_shares = context
        apart = abs(brightness.reshape(*states.shape[:-2], 1, -1, 1) - their_brightness[..., None, None, :])
        scores = self.do.product(by_head(states, "query"), by_head(others, "key").swapaxes(-2, -1))
        scores = scores + (log_shares[..., None, None, :] - apart * self.weights[f"{block}_apart"])
        return self.do.product(self.do.softmax(scores), by_head(others, "value")).swapaxes(-3, -2).reshape(states.shape)


def _silu(values: np.ndarray) -> np.ndarray:
    half = values * np.float32(0.5)
    return half + half * np.tanh(half)


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return powers / powers.sum(axis=-1, keepdims=True)


@cache
def trained_network() -> Network:
    with np.load(WEIGHTS) as arrays:
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
    return Network(weights, Operations(product, np.tanh, np.exp, _silu, _softmax, np.concatenate))
