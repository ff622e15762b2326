"""An orthonormal change from RGB to luma and two chroma planes, under which white noise stays white."""

from collections.abc import Sequence

import numpy as np

from ...compute.jit import kernel
from ...image.cutout import Cutout
from .step import Source, Step

_LUMA, _RED_BLUE, _MAGENTA_GREEN = (np.float32(squares**-0.5) for squares in (3, 2, 6))


class Colour(Step):
    def forward(self, planes: np.ndarray, missing: np.ndarray | None) -> None:
        _to_luma_chroma(planes.reshape(3, -1))

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        _to_rgb(planes.reshape(3, -1))


def is_grey(cutouts: Sequence[Cutout]) -> bool:
    """Whether there is one channel, or three that are copies of each other wherever they hold data."""
    # A sparse look first: it settles nearly every colour picture.
    return cutouts[0].pixels.shape[2] == 1 or all(
        _channels_agree(cutout, stride) for stride in (16, 1) for cutout in cutouts
    )


def _channels_agree(cutout: Cutout, stride: int) -> bool:
    red, green, blue = np.moveaxis(cutout.pixels[::stride, ::stride], 2, 0)
    differs = (red < green) | (red > green) | (blue < green) | (blue > green)  # NaN does not differ
    if cutout.valid is not None:
        differs &= cutout.valid[::stride, ::stride]
    return not differs.any()


@kernel
def _to_luma_chroma(planes: np.ndarray) -> None:
    """Turn float32 (3, pixels) from RGB into luma and chroma, in place. Grey gets chroma 0 exactly."""
    first, second, third = planes[0], planes[1], planes[2]
    for index in range(len(first)):
        red, green, blue = first[index], second[index], third[index]
        first[index] = (red + green + blue) * _LUMA
        second[index] = (red - blue) * _RED_BLUE
        third[index] = ((red - green) + (blue - green)) * _MAGENTA_GREEN


@kernel
def _to_rgb(planes: np.ndarray) -> None:
    """Undo `_to_luma_chroma`, in place."""
    first, second, third = planes[0], planes[1], planes[2]
    for index in range(len(first)):
        grey, warmth, tint = first[index] * _LUMA, second[index] * _RED_BLUE, third[index] * _MAGENTA_GREEN
        first[index] = grey + tint + warmth
        second[index] = grey - tint - tint
        third[index] = grey + tint - warmth
