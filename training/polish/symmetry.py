"""Tie weights so that a turned or mirrored picture gets the same correction, turned or mirrored.

Each weight then learns from eight times as many examples. See Cohen and Welling's group convolutions (2016).
"""

import numpy as np

_SQUARE = np.arange(4).reshape(2, 2)


def turned(array: np.ndarray, way: int) -> np.ndarray:
    """Its last two axes, in one of eight ways."""
    array = np.flip(array, [axis for axis, bit in ((-1, 1), (-2, 2)) if way & bit])
    return array.swapaxes(-1, -2) if way & 4 else array


def leaders(inputs: int, outputs: int, reads_pixels: bool, gives_pixels: bool) -> np.ndarray:
    """For each weight of (outputs, rows x columns x inputs), the flat index of the first that it is tied to."""
    numbers = np.arange(outputs * 9 * inputs).reshape(outputs, 3, 3, inputs).transpose(0, 3, 1, 2)
    images = [
        turned(numbers, way)[_order(outputs, way, gives_pixels)][:, _order(inputs, way, reads_pixels)]
        for way in range(8)
    ]
    return np.min(images, axis=0).transpose(0, 2, 3, 1).reshape(outputs, -1)


def _order(count: int, way: int, are_pixels: bool) -> np.ndarray:
    """How a turn shuffles channels: the four pixels of a square, or else eight turns of one filter."""
    order = turned(_SQUARE, way).ravel()
    if not are_pixels:
        squares = [turned(_SQUARE, each).ravel().tolist() for each in range(8)]
        order = np.array([squares.index(order[square].tolist()) for square in squares])
    return (np.arange(0, count, len(order))[:, None] + order).ravel()
