"""Measure the noise of a layer from a sample of its pixels."""

from collections.abc import Sequence

import numpy as np

from .blocks import spread_blocks
from .colour import is_grey
from .model import LayerNoise
from .window import Window


def measure_layer(windows: Sequence[Window]) -> LayerNoise:
    """The noise found in the windows, which are the whole layer or a sample spread over it."""
    return white_layer(rough_sigma(windows), windows)


def white_layer(sigma: float, windows: Sequence[Window]) -> LayerNoise:
    """White noise of a known `sigma` in each channel."""
    sigma = float(sigma)
    if windows[0].pixels.shape[2] == 1:
        planes = [sigma]
    else:
        planes = [sigma * 3**0.5, 0.0, 0.0] if is_grey(windows) else [sigma] * 3
    return LayerNoise(sigma, tuple((level, level / 2) for level in planes))


def rough_sigma(windows: Sequence[Window]) -> float:
    """A quick reading that takes the noise for white."""
    blocks = spread_blocks(windows, 128)
    with np.errstate(all="ignore"):
        # Second differences both ways cancel most of the picture, and multiply white noise by 6.
        detail = np.abs(np.diff(np.diff(blocks, 2, axis=2), 2, axis=3)).mean(axis=(1, 2, 3))
    detail = detail[np.isfinite(detail) & (detail > 0)]
    return float(np.median(detail) * np.sqrt(np.pi / 2) / 6) if len(detail) else 0.0
