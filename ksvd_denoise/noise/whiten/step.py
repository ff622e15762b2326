"""One step of whitening."""

from typing import NamedTuple

import numpy as np


class Source(NamedTuple):
    """What denoised planes came from, before any step."""

    noisy: np.ndarray
    missing: np.ndarray | None  # (depth, rows, columns); None if every pixel holds data


class Step:
    """Both ways change float32 (planes, depth, rows, columns) in place. A step may need only one of them."""

    def forward(self, planes: np.ndarray, missing: np.ndarray | None) -> None:
        pass

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        pass
