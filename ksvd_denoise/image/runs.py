"""Going through a large array a little at a time."""

from collections.abc import Iterator
from itertools import product

RUN_SAMPLES = 1 << 18  # stays in the cache, even as floats


def row_runs(shape: tuple[int, ...]) -> Iterator[tuple]:
    """Indices of runs of rows that cover an array of (..., rows, columns, channels)."""
    rows = max(1, RUN_SAMPLES // (shape[-2] * shape[-1]))
    return product(*map(range, shape[:-3]), [slice(top, top + rows) for top in range(0, shape[-3], rows)])
