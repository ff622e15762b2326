"""Quantiles as numpy's, without the checks that take most of its time on a few hundred finite values."""

from typing import Any

import numpy as np


def quantile(values: np.ndarray, shares: Any) -> Any:
    """Along the first axis, for one share or a list of them."""
    ordered, places = np.sort(values, axis=0), np.multiply(shares, len(values) - 1)
    below = places.astype(int)
    low, high = ordered[below], ordered[np.minimum(below + 1, len(values) - 1)]
    return low + ((high - low).T * (places - below).astype(np.result_type(values, np.float32))).T


def median(values: np.ndarray) -> Any:
    return quantile(values, 0.5)
