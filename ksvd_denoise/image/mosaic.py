"""A colour camera's mosaic as one band for each place in its pattern, so that its colours never mix."""

import numpy as np


def split_mosaic(samples: np.ndarray, period: int) -> np.ndarray:
    """(..., height, width) as (..., rows, columns, period * period). Cells that an edge cuts short are filled up."""
    if period == 1:
        return samples
    rows, columns = (_whole_cells(length, period) for length in samples.shape[-2:])
    return np.stack([samples[..., y[:, None], x] for y in rows for x in columns], axis=-1)


def join_mosaic(bands: np.ndarray, period: int, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `split_mosaic`, for samples of this shape."""
    if period == 1:
        return bands
    *leading, rows, columns, _ = bands.shape
    cells = bands.reshape(*leading, rows, columns, period, period).swapaxes(-3, -2)
    return cells.reshape(*leading, rows * period, columns * period)[..., : shape[-2], : shape[-1]]


def _whole_cells(length: int, period: int) -> np.ndarray:
    """For each place in the pattern, its positions. One beyond the end repeats the cell before."""
    positions = np.arange(length + -length % period)
    return np.where(positions < length, positions, np.maximum(positions - period, 0)).reshape(-1, period).T
