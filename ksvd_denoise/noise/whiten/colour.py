"""An orthonormal change from RGB to luma and two chroma planes, under which white noise stays white."""

from collections.abc import Sequence

import numpy as np

from ...compute.jit import kernel
from ...image.cutout import Window

_LUMA, _RED_BLUE, _MAGENTA_GREEN = (np.float32(squares**-0.5) for squares in (3, 2, 6))


def is_grey(windows: Sequence[Window]) -> bool:
    """Whether the three channels of an RGB layer are copies of each other wherever they hold data."""
    # A sparse look first: it settles nearly every colour picture.
    return all(_channels_agree(window, stride) for stride in (16, 1) for window in windows)


def _channels_agree(window: Window, stride: int) -> bool:
    red, green, blue = np.moveaxis(window.pixels[::stride, ::stride], 2, 0)
    differs = (red < green) | (red > green) | (blue < green) | (blue > green)  # NaN does not differ
    if window.valid is not None:
        differs &= window.valid[::stride, ::stride]
    return not differs.any()


@kernel
def to_luma_chroma(planes: np.ndarray) -> None:
    """Turn float32 (3, height, width) from RGB into luma and chroma, in place. Grey gets chroma 0 exactly."""
    first, second, third = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    for index in range(len(first)):
        red, green, blue = first[index], second[index], third[index]
        first[index] = (red + green + blue) * _LUMA
        second[index] = (red - blue) * _RED_BLUE
        third[index] = ((red - green) + (blue - green)) * _MAGENTA_GREEN


@kernel
def to_rgb(planes: np.ndarray) -> None:
    """Undo `to_luma_chroma`, in place."""
    first, second, third = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    for index in range(len(first)):
        grey, warmth, tint = first[index] * _LUMA, second[index] * _RED_BLUE, third[index] * _MAGENTA_GREEN
        first[index] = grey + tint + warmth
        second[index] = grey - tint - tint
        third[index] = grey + tint - warmth
