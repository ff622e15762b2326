"""Find the pixels that plainly hold no noise: codes, constant regions and fill values. That needs no network.

They are then treated as pixels without data: they tell nothing about the noise, and come out as they went in.
"""

import numpy as np

from ..image.cutout import Cutout

_MOST_CODES = 24  # distinct values
_RUN = 32  # equal pixels in a row or a column, which noise does not leave by chance
_PEPPERED = 0.002  # lone other pixels for each one at an end of the range: sparse photons, or clipped noise
_PEPPERED_BLOCK = (8, 128)  # what has to be constant there
_BORDER_BLOCK = (1, 8)  # and otherwise: a border or a highlight, out to its corners
_GLANCE = 4096  # samples


def without_noiseless(cutout: Cutout) -> Cutout:
    """The cutout, with `valid` False at such pixels. Each slice is judged on its own."""
    valid = np.stack([_may_be_noisy(cutout.at(number)) for number in range(len(cutout.pixels))])
    return cutout._replace(valid=None if valid.all() else valid)


def _may_be_noisy(cutout: Cutout) -> np.ndarray:
    channels = [np.ascontiguousarray(channel) for channel in np.moveaxis(cutout.pixels, -1, 0)]
    valid = np.ones(channels[0].shape, bool) if cutout.valid is None else cutout.valid.copy()
    for channel in channels if cutout.pixels.dtype.kind == "f" else ():
        valid &= np.isfinite(channel)
    if not valid.any() or _holds_codes(channels, valid):
        return np.zeros_like(valid)
    constant = _runs(channels, 0) | _runs(channels, 1)
    for extreme in (np.min, np.max):
        values = channels if valid.all() else [channel[valid] for channel in channels]
        end = extreme([extreme(each) for each in values])
        at_end = np.logical_and.reduce([channel == end for channel in channels]) & valid
        if _is_fill(channels, valid & ~at_end, end, int(np.count_nonzero(at_end))):
            constant |= at_end
        elif (constant & at_end).any():
            is_peppered = _lone_count(valid & ~at_end, at_end) > _PEPPERED * np.count_nonzero(at_end)
            block = _PEPPERED_BLOCK if is_peppered else _BORDER_BLOCK
            constant = np.where(at_end, _opened(at_end, block) | _opened(at_end, block[::-1]), constant)
    return valid & ~constant


def _holds_codes(channels: list[np.ndarray], valid: np.ndarray) -> bool:
    """A few values are codes, unless they scatter as counts of photons or a trace of noise do."""
    step = valid.size // _GLANCE | 1
    if len(np.unique([channel.ravel()[::step][valid.ravel()[::step]] for channel in channels])) > _MOST_CODES:
        return False
    values, counts = np.unique([channel[valid] for channel in channels], return_counts=True)
    if not 2 < len(values) <= _MOST_CODES:
        return len(values) <= 2
    gaps = np.diff(values.astype(np.float64))
    tapers = counts[-1] < 0.1 * counts.max() and np.median(gaps) < 1.25 * gaps.min()
    lines = np.searchsorted(values, channels[len(channels) // 2])
    lines, valid = (lines, valid) if lines.shape[1] > 2 else (lines.T, valid.T)
    both = valid[:, 2:] & valid[:, 1:-1] & valid[:, :-2]
    near, far = (np.count_nonzero((others != lines[:, 2:]) & both) for others in (lines[:, 1:-1], lines[:, :-2]))
    # In a map of classes, a pixel is more like its neighbour than like the next but one.
    return not (tapers and (near > 0.85 * far or near > 0.5 * np.count_nonzero(both)))


def _is_fill(channels: list[np.ndarray], others: np.ndarray, end: float, count: int) -> bool:
    """Whether a repeated value lies further from all the other pixels than they do from each other."""
    if count < 4 or np.count_nonzero(others) < 16:
        return False
    step = others.size // _GLANCE | 1
    for stride in (step, 1):  # a glance nearly always settles it
        rest = np.array([channel.ravel()[::stride][others.ravel()[::stride]] for channel in channels], np.float64) / 2
        if rest.size and np.abs(rest - float(end) / 2).min() <= np.ptp(rest):
            return False
    return bool(np.ptp(rest) > 0) and len(np.unique(rest.ravel()[:_GLANCE])) > _MOST_CODES // 2


def _runs(channels: list[np.ndarray], axis: int) -> np.ndarray:
    first, *others = (channel.swapaxes(0, axis) for channel in channels)
    same = first[1:] == first[:-1]
    for channel in others:
        same &= channel[1:] == channel[:-1]
    same = _opened(same, (_RUN, 1))
    runs = np.zeros_like(first, bool)
    runs[1:] = same
    runs[:-1] |= same
    return runs.swapaxes(0, axis)


def _opened(flags: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The flags that lie in a whole rectangle of them, whose sides are powers of two."""
    shifts = [(axis, 1 << power) for axis, side in enumerate(shape) for power in range(side.bit_length() - 1)]
    corners = flags
    for axis, shift in shifts:
        lines = corners.swapaxes(0, axis)
        corners = (lines[shift:] & lines[:-shift]).swapaxes(0, axis)
    opened = np.zeros_like(flags)
    if corners.any():
        opened[: corners.shape[0], : corners.shape[1]] = corners
        for axis, shift in shifts:
            lines = opened.swapaxes(0, axis)
            lines[shift:] |= lines[:-shift]
    return opened


def _lone_count(flags: np.ndarray, around: np.ndarray) -> int:
    lone = flags[1:-1, 1:-1] & around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    return int(np.count_nonzero(lone))
