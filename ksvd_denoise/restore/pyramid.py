"""Halve and double planes with a short low-pass filter under which white noise stays white."""

import numpy as np

from ..compute.jit import kernel, step

_REACH = 5  # taps before the two pixels that a coarse pixel covers


def _root_raised_cosine(roll_off: float = 0.5) -> np.ndarray:
    time = (np.arange(2 * _REACH + 2) - _REACH - 0.5) / 2
    taps = np.sin(np.pi * time * (1 - roll_off)) + 4 * roll_off * time * np.cos(np.pi * time * (1 + roll_off))
    taps /= np.pi * time * (1 - (4 * roll_off * time) ** 2)
    return (taps / taps.sum()).astype(np.float32)


TAPS = _root_raised_cosine()
# The blur drops the top of the coarse band, where the coarse result rings.
DOUBLING_TAPS = np.convolve(2 * TAPS, [0.2, 0, 0.6, 0, 0.2]).astype(np.float32)


def halve(plane: np.ndarray) -> np.ndarray:
    """A float32 plane at half the size, rounded up. Brightness is kept, and white noise halves."""
    height, width = plane.shape
    coarse = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    _halve(np.ascontiguousarray(plane, np.float32), TAPS, coarse)
    return coarse


def lend_low_frequencies(fine: np.ndarray, coarse: np.ndarray, share: float) -> None:
    """Move `fine`, in place, by `share` of the way to agreeing with `coarse` at its low frequencies."""
    _add_doubled((coarse - halve(fine)) * np.float32(share), DOUBLING_TAPS, fine)


@step
def _mirror(index: int, size: int) -> int:
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@step
def _add_scaled(target: np.ndarray, source: np.ndarray, weight: float) -> None:
    for index in range(len(target)):
        target[index] += weight * source[index]


@step
def _mirror_ends(line: np.ndarray, margin: int, size: int) -> None:
    for index in range(margin):
        line[index] = line[margin + _mirror(index - margin, size)]
    for index in range(margin + size, len(line)):
        line[index] = line[margin + _mirror(index - margin, size)]


@kernel
def _halve(plane: np.ndarray, taps: np.ndarray, coarse: np.ndarray) -> None:
    height, width = plane.shape
    line = np.empty(2 * coarse.shape[1] + 2 * _REACH, np.float32)
    phases = np.empty((2, len(line) // 2), np.float32)  # even and odd pixels apart, so that loops vectorise
    for row in range(len(coarse)):
        line[:] = 0
        for tap in range(len(taps)):
            source = plane[_mirror(2 * row + tap - _REACH, height)]
            _add_scaled(line[_REACH : _REACH + width], source, taps[tap])
        _mirror_ends(line, _REACH, width)
        for column in range(phases.shape[1]):
            phases[0, column], phases[1, column] = line[2 * column], line[2 * column + 1]
        coarse[row] = 0
        for tap in range(len(taps)):
            _add_scaled(coarse[row], phases[tap % 2, tap // 2 :], taps[tap])


@kernel
def _add_doubled(coarse: np.ndarray, taps: np.ndarray, fine: np.ndarray) -> None:
    height, width = coarse.shape
    reach = len(taps) // 2 - 1
    line = np.empty(width + 2 * reach, np.float32)
    phases = np.empty((2, width), np.float32)
    for row in range(len(fine)):
        line[:] = 0
        for tap in range((row + reach) % 2, len(taps), 2):
            source = coarse[_mirror((row + reach - tap) // 2, height)]
            _add_scaled(line[reach : reach + width], source, taps[tap])
        _mirror_ends(line, reach, width)
        phases[:] = 0
        for tap in range(len(taps)):
            phase = (tap + reach) % 2
            _add_scaled(phases[phase], line[reach + (phase + reach - tap) // 2 :], taps[tap])
        for column in range(fine.shape[1]):
            fine[row, column] += phases[column & 1, column >> 1]
