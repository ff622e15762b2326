"""The piece of a picture that noise is measured on and removed from."""

from typing import NamedTuple

import numpy as np

Limits = tuple[float, float]


class Window(NamedTuple):
    """A rectangle of one layer: a grey channel, or the three channels of a colour picture."""

    pixels: np.ndarray  # (height, width, 1 or 3) in the picture's own dtype and any strides; never written to
    valid: np.ndarray | None  # bool (height, width), False where a pixel holds no data; None if all do
    limits: Limits | None  # where an integer file clips; None for floats
