"""What the axes and samples of an array mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

BAND_SAMPLES = 1 << 18  # a band of rows this large stays in the cache, even as floats


@dataclass(frozen=True, eq=False)
class Layout:
    """The arguments of a `Stack`, without its pixels: one layout serves before, after and reference."""

    channel_axis: int | None = None  # the last two other axes are Y and X; those before them count slices
    separate_channels: bool = False  # otherwise 3 channels are RGB, and 4 are RGB and alpha
    valid: np.ndarray | None = None  # broadcasts to the image; False marks no data, as NaN and infinity do
    limits: tuple[float, float] | None = None  # where samples clip, if not at the ends of their dtype

    def has_alpha(self, image: np.ndarray) -> bool:
        return self.is_colour(image) and self.channels_last(image).shape[-1] == 4

    def is_colour(self, image: np.ndarray) -> bool:
        return not self.separate_channels and self.channels_last(image).shape[-1] in (3, 4)

    def channels_last(self, image: np.ndarray) -> np.ndarray:
        """A view with the axes (..., Y, X, channel)."""
        return image[..., None] if self.channel_axis is None else np.moveaxis(image, self.channel_axis, -1)

    def samples(self, image: np.ndarray) -> np.ndarray:
        """A view with the axes (..., Y, X, channel), without alpha."""
        return self.channels_last(image)[..., : 3 if self.has_alpha(image) else None]

    def mask(self, image: np.ndarray) -> np.ndarray:
        """`valid`, shaped like `samples(image)`. It takes no memory of its own."""
        return self.samples(np.broadcast_to(True if self.valid is None else self.valid, image.shape))

    def bounds(self, image: np.ndarray) -> tuple[float, float]:
        """The least and the greatest value that a sample can take."""
        if self.limits is None and image.dtype.kind in "iu":
            return np.iinfo(image.dtype).min, np.iinfo(image.dtype).max
        return self.limits or (-np.inf, np.inf)


PLAIN = Layout()


def bands(shape: tuple[int, ...]) -> Iterator[tuple[int | slice, ...]]:
    """Indices that cut an array with the axes (..., Y, X, channel) into small bands of rows."""
    *leading, height, width, channels = shape
    rows = max(1, BAND_SAMPLES // (width * channels))
    for index in np.ndindex(*leading):
        for top in range(0, height, rows):
            yield (*index, slice(top, top + rows))


def holds_data(mask: np.ndarray, *parts: np.ndarray) -> np.ndarray:
    """Where the mask is set and every part is finite."""
    usable = mask.copy()
    for part in parts:
        if part.dtype.kind == "f":
            usable &= np.isfinite(part)
    return usable


def exact_float(*images: np.ndarray) -> np.dtype:
    """The narrowest float that holds the samples of all the images."""
    return np.result_type(np.float32, *(image.dtype for image in images))
