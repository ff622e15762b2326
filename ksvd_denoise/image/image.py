"""An array with its meaning."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..checks import OptionError
from .axes import arrange, arranged_order, channel_place
from .cutout import Cutout, Limits
from .region import Region

Index = tuple[int, ...]  # of a slice, along the axes that count slices
Slices = tuple[int | slice, ...]  # such an index, or one that takes a whole sequence


class Layer(NamedTuple):
    """Channels that are denoised together: a grey one, or red, green and blue."""

    number: int
    channels: slice
    site: tuple[int, ...] = (0, 0)  # its row and column in the pattern of a mosaic

    @property
    def planes(self) -> range:
        """Its places among the planes of a dictionary."""
        return range(self.number, self.number + self.channels.stop - self.channels.start)


@dataclass(frozen=True, eq=False)
class Image:
    """Nothing is copied: what it gives are views of the array, which may be a dask array."""

    array: Any
    axes: str
    valid: Any = None  # False where there is no data; broadcasts to the array, with or without its channel axis
    limits: Limits | None = None  # where integers clip, if not at the ends of their dtype
    mosaic: int = 1  # the side of a camera's pattern of colour filters, each site of which is a layer
    holes: Any = None  # where pixels without data are to be filled in; broadcasts as `valid` does
    repairs: bool = False  # whether outliers are to be found and filled in

    def like(self, array: Any) -> Image:
        """Another array of the same shape and meaning."""
        return replace(self, array=array)

    def without(self, masked: Any) -> Image:
        """With no data where `masked`, of the array's shape, is set."""
        return replace(self, valid=~masked if self.valid is None else ~masked & self.whole_valid())

    def mending(self, fill: Any, repair: bool) -> Image:
        """`fill` is True for all pixels without data, or else marks pixels to fill, whatever they hold."""
        if fill is None or np.ndim(fill) == 0:
            return replace(self, holes=np.True_ if fill else None, repairs=bool(repair))
        holes = self.spread(fill, "fill")
        return replace(self.without(holes), holes=holes, repairs=bool(repair))

    @property
    def mends(self) -> bool:
        return self.repairs or self.holes is not None

    @cached_property
    def pixels(self) -> Any:
        """The array as (..., rows, columns, channels)."""
        return arrange(self.array, self.axes)

    @property
    def has_alpha(self) -> bool:
        return "S" in self.axes and self.pixels.shape[-1] in (2, 4)

    @property
    def is_colour(self) -> bool:
        return "S" in self.axes and self.pixels.shape[-1] > 2

    @property
    def samples(self) -> Any:
        """`pixels` without alpha."""
        return self.pixels[..., :-1] if self.has_alpha else self.pixels

    @property
    def alpha(self) -> Any:
        """The rest of `pixels`: one channel, or none."""
        return self.pixels[..., self.samples.shape[-1] :]

    @cached_property
    def mask(self) -> Any:
        """Shaped like `samples`: False where `valid` or alpha say so, in any channel of a colour. Or else None."""
        mask = None if self.valid is None else arrange(self.whole_valid(), self.axes)[..., : self.samples.shape[-1]]
        if mask is not None and self.is_colour:
            mask = mask.all(axis=-1, keepdims=True)
        if self.has_alpha:
            mask = (self.alpha != 0) & (True if mask is None else mask)
        return None if mask is None else np.broadcast_to(mask, self.samples.shape)

    def whole_valid(self) -> Any:
        return self.spread(True if self.valid is None else self.valid, "valid")

    def spread(self, flags: Any, name: str) -> Any:
        """In the array's shape, from what broadcasts to it with or without its channel axis."""
        shape, place = self.array.shape, channel_place(self.axes)
        with suppress(ValueError):
            return np.broadcast_to(flags, shape)
        if place is not None:
            with suppress(ValueError):  # one value for all channels
                flags = np.broadcast_to(flags, shape[:place] + shape[place + 1 :])
                return np.broadcast_to(flags[*[slice(None)] * place, None], shape)
        raise OptionError(name, f"has shape {flags.shape}, which does not broadcast to {self.array.shape}")

    @cached_property
    def sample_holes(self) -> Any:
        """`holes`, shaped like `samples`. A colour is filled as a whole."""
        holes = arrange(self.spread(self.holes, "fill"), self.axes)[..., : self.samples.shape[-1]]
        is_whole = not self.is_colour or np.ndim(self.holes) == 0
        return holes if is_whole else np.broadcast_to(holes.any(axis=-1, keepdims=True), holes.shape)

    @property
    def alpha_once_filled(self) -> Any:
        """Transparent pixels that are filled in become opaque."""
        if self.holes is None or not self.has_alpha:
            return self.alpha
        opaque = self.array.dtype.type(self.value_range[1] if self.value_range else 1)
        return np.where((self.alpha == 0) & self.sample_holes[..., :1], opaque, self.alpha)

    def holds_data(self, index: Any, *others: np.ndarray) -> np.ndarray:
        """For `samples[index]`: where the mask is set, and they and the same places of `others` are finite."""
        usable = np.isfinite(self.samples[index])
        for other in others:
            usable &= np.isfinite(other[index])
        return usable if self.mask is None else usable & self.mask[index]

    @property
    def value_range(self) -> Limits | None:
        """The least and the greatest value that a sample can take. Floats have none."""
        if self.limits is None and self.array.dtype.kind != "f":
            return np.iinfo(self.array.dtype).min, np.iinfo(self.array.dtype).max
        return self.limits

    @property
    def slices(self) -> list[Index]:
        return list(np.ndindex(*self.pixels.shape[:-3]))

    @cached_property
    def sequence_place(self) -> int | None:
        """Among the axes that count slices, the one that they are denoised along: the longer of Z and T."""
        letters = [self.axes[place] for place in arranged_order(self.axes)]
        lengths = {at: length for at, length in enumerate(self.pixels.shape[:-3]) if letters[at] in "ZT" and length > 1}
        return max(reversed(lengths), key=lengths.__getitem__, default=None)

    @property
    def sequences(self) -> list[Slices]:
        """A slice that is in no sequence counts as one."""
        if (place := self.sequence_place) is None:
            return list(self.slices)
        return [(*index[:place], slice(None), *index[place + 1 :]) for index in self.slices if index[place] == 0]

    @cached_property
    def layers(self) -> list[Layer]:
        if self.is_colour:
            return [Layer(0, slice(0, 3))]
        places = product(range(self.samples.shape[-1]), np.ndindex(self.mosaic, self.mosaic))
        return [Layer(number, slice(at, at + 1), site) for number, (at, site) in enumerate(places)]

    def cutout(self, index: Slices, layer: Layer) -> Cutout:
        """A layer of a sequence, or of one slice with a depth of 1."""

        def whole(array: Any) -> Any:  # where an edge cuts the mosaic's pattern short, the last line is repeated
            view = self._layer_of(array, index, layer)
            short = [(0, -(-array.shape[axis] // self.mosaic) - view.shape[axis]) for axis in (-3, -2)]
            return np.pad(view, [(0, 0), *short, (0, 0)], "edge") if np.any(short) else view

        valid = None if self.mask is None else whole(self.mask)[..., 0]
        holes = None if self.holes is None else whole(self.sample_holes)[..., 0]
        return Cutout(whole(self.pixels), valid, self.value_range, holes, self.repairs)

    def store(self, index: Slices, layer: Layer, region: Region, pixels: np.ndarray) -> None:
        """Write a region of what `cutout` gives into the array."""
        target = self._layer_of(self.pixels, index, layer)[region.spans]
        target[:] = pixels[:, : target.shape[1], : target.shape[2]]

    def _layer_of(self, array: Any, index: Slices, layer: Layer) -> Any:
        top, left = (min(at, extent - 1) for at, extent in zip(layer.site, array.shape[-3:-1], strict=True))
        depth = () if slice(None) in index else (None,)
        return array[*index, *depth, top :: self.mosaic, left :: self.mosaic, layer.channels]
