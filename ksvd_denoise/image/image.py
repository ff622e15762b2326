"""See any array as slices of layers, without copying it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from ..checks import OptionError, check_count
from .cutout import Limits, Window
from .region import Region

ChannelAxis = int | Literal["auto"] | None
Index = tuple[int, ...]


class Stack:
    """An image as slices (its leading axes) of layers (a grey channel, or the three of a colour picture).

    The last two axes other than the channel axis are rows and columns. Three channels are RGB, and four are RGB
    with an alpha that is left alone, unless `separate_channels`; any other number are separate bands. `valid` is
    False where there is no data, and `limits` are where integer samples clip if not at their dtype's ends.
    """

    def __init__(
        self,
        image: Any,
        channel_axis: ChannelAxis = "auto",
        *,
        separate_channels: bool = False,
        valid: Any = None,
        limits: Limits | None = None,
    ) -> None:
        if image.dtype.kind not in "iuf":
            raise TypeError(f"an image must hold integers or floats, not {image.dtype}")
        self.image = image
        self.channel_axis = _channel_axis(image.shape, channel_axis)
        self.pixels = self.arrange(image)
        self.valid = None if valid is None else self._arrange_mask(valid)
        *self._leading, height, width, n_channels = self.pixels.shape
        self.bounds = Region(0, 0, height, width)
        colour = n_channels in (3, 4) and not separate_channels
        self.has_alpha = colour and n_channels == 4
        self.layers = [slice(0, 3)] if colour else [slice(band, band + 1) for band in range(n_channels)]
        if limits is None and image.dtype.kind != "f":
            limits = (np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
        self.limits = limits

    def arrange(self, array: Any) -> Any:
        """A view of an array of the image's shape, as (..., rows, columns, channels)."""
        return array[..., None] if self.channel_axis is None else np.moveaxis(array, self.channel_axis, -1)

    def _arrange_mask(self, valid: Any) -> Any:
        with suppress(ValueError):
            return self.arrange(np.broadcast_to(valid, self.image.shape))
        with suppress(ValueError):  # one value for all channels
            return np.broadcast_to(valid[..., None], self.pixels.shape)
        raise OptionError("valid", f"has shape {valid.shape}, which does not broadcast to {self.image.shape}")

    def disarrange(self, array: Any) -> Any:
        return array[..., 0] if self.channel_axis is None else np.moveaxis(array, -1, self.channel_axis)

    def slices(self) -> Iterator[Index]:
        return np.ndindex(*self._leading)

    def spread_slices(self, count: int) -> list[Index]:
        """At most `count` slices, evenly spaced."""
        total = int(np.prod(self._leading))
        picks = ((np.arange(min(count, total)) + 0.5) * total / min(count, total)).astype(int)
        return [tuple(map(int, np.unravel_index(pick, self._leading))) for pick in picks]

    def window(self, index: Index, layer: slice, region: Region) -> Window:
        at = (*index, *region.slices)
        valid = None if self.valid is None else self.valid[(*at, layer)].all(axis=-1)
        if self.has_alpha:
            visible = self.pixels[(*at, 3)] != 0
            valid = visible if valid is None else valid & visible
        return Window(self.pixels[(*at, layer)], valid, self.limits)


def _channel_axis(shape: tuple[int, ...], given: ChannelAxis) -> int | None:
    if len(shape) < 2:
        raise ValueError(f"an image needs rows and columns, but its shape is {shape}")
    if given == "auto":
        return -1 if len(shape) > 2 and shape[-1] in (1, 3, 4) else None
    if given is not None:
        if len(shape) == 2:
            raise OptionError("channel_axis", f"must be None for an image of shape {shape}")
        check_count("channel_axis", given, -len(shape), len(shape) - 1)
    return given
