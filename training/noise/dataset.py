"""Simulate the training set on all cores, in chunks that can be kept for another run."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from .examples import Examples, join, simulate

CHUNK = 500


def load_or_simulate(pictures: int, seed: int, cache: Path) -> Examples:
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        return join(list(pool.map(partial(_chunk, seed, cache), range(0, pictures, CHUNK))))


def _chunk(seed: int, cache: Path, first: int) -> Examples:
    path = cache / f"{seed}-{first}.npz"
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        np.savez(unfinished, **simulate(seed, range(first, first + CHUNK))._asdict())
        unfinished.replace(path)
    with np.load(path) as arrays:
        return Examples(**arrays)
