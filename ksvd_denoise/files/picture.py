"""A decoded image: its pixels, what they mean, and all that must be written back with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from .convert.depth import Change, convert, plan_depth
from .errors import explained
from .formats import NPY, Depth, Format
from .metadata.records import Animation, Metadata

Colour = Literal["grey", "rgb", "cmyk", "bands"]

# For each EXIF orientation: whether to flip the stored rows, then the columns, then to swap the two.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def has_channel_axis(shape: tuple[int, ...]) -> bool:
    return len(shape) > 2 and shape[-1] in (1, 3, 4)


@dataclass(frozen=True, eq=False)
class Picture:
    """Never changed in place; its arrays may be read-only and need not be contiguous."""

    pixels: np.ndarray
    """(..., height, width, channels), as stored and not turned upright. Leading axes are slices or frames."""
    format: Format
    """The format that it was read from."""
    colour: Colour
    n_extra: int = 0
    """So many of the last channels are not denoised."""
    alpha: bool = False
    """Whether the first extra channel is opacity."""
    premultiplied: bool = False
    colour_is_guess: bool = False
    """Whether the channels were taken for colour and alpha only because there are three or four."""
    maxval: int | None = None
    """White, where that is not the dtype's maximum: 1023 for 10 bits in 16."""
    bits: int | None = None
    """1, 2 or 4 for grey that was stored in so few bits. It is spread over 0-255 here."""
    palette: np.ndarray | None = None
    """(n, channels): the colours that the file stored indices of. `pixels` holds the colours."""
    mosaic: int = 1
    """The side of the pattern of colour filters, in grey that is a camera's mosaic: 2 for Bayer's."""
    nodata: float | None = None
    lossless: bool = False
    """Whether a format that is usually lossy stored it exactly."""
    animation: Animation | None = None
    metadata: Metadata = field(default_factory=Metadata)
    more: tuple["Picture", ...] = ()
    """Further images in the same file: TIFF series of another size, FITS extensions."""
    losses: tuple[str, ...] = ()
    """What has been left behind so far. `write` returns these with its own."""

    @classmethod
    def from_array(cls, array: np.ndarray, format: Format) -> "Picture":
        """A last axis of 1, 3 or 4 is grey, colour, or colour and alpha; other leading axes are slices."""
        return cls.from_channels(array if has_channel_axis(array.shape) else array[..., None], format)

    @classmethod
    def from_channels(cls, pixels: np.ndarray, format: Format) -> "Picture":
        """The last axis is grey, grey and alpha, RGB or RGBA."""
        alpha = pixels.shape[-1] in (2, 4)
        return cls(pixels, format, "rgb" if pixels.shape[-1] > 2 else "grey", int(alpha), alpha)

    @classmethod
    def from_parts(cls, parts: Sequence["Picture"]) -> "Picture":
        return replace(parts[0], more=tuple(parts[1:]))

    @property
    def parts(self) -> tuple["Picture", ...]:
        """Each image of the file on its own; nearly always just one."""
        return (replace(self, more=()), *self.more) if self.more else (self,)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a viewer shows them."""
        height, width = self.pixels.shape[-3:-1]
        return (height, width) if TURNS[self.metadata.orientation][2] else (width, height)

    @property
    def n_slices(self) -> int:
        return math.prod(self.pixels.shape[:-3])

    @property
    def n_channels(self) -> int:
        """Those that are denoised."""
        return self.pixels.shape[-1] - self.n_extra

    @property
    def samples(self) -> np.ndarray:
        """A view of what is denoised: (..., height, width) for one channel, else with the channels last."""
        return self.pixels[..., 0] if self.n_channels == 1 else self.pixels[..., : self.n_channels]

    @property
    def channel_axis(self) -> int | None:
        return None if self.n_channels == 1 else -1

    @property
    def separate_channels(self) -> bool:
        return self.colour in ("cmyk", "bands")

    @property
    def opacity(self) -> np.ndarray | None:
        """(..., height, width, 1)"""
        return self.pixels[..., self.n_channels, None] if self.alpha else None

    @cached_property
    def valid(self) -> np.ndarray | None:
        """False under alpha 0 and at the nodata value; broadcasts to `samples`. None if all hold data."""
        valid = None if self.opacity is None else self.opacity != 0
        if self.nodata is not None:
            has_data = self.pixels[..., : self.n_channels] != self.nodata
            valid = has_data if valid is None else has_data & valid
        if valid is None or valid.all():
            return None
        return valid[..., 0] if self.n_channels == 1 else valid

    @property
    def limits(self) -> tuple[int, int] | None:
        """Where integer samples clip, if not at the ends of their dtype."""
        return None if self.maxval is None else (0, self.maxval)

    @property
    def full_scale(self) -> int | None:
        """What a sigma of 100% means. None for floats, which have no full scale."""
        if self.pixels.dtype.kind == "f":
            return None
        return self.maxval or 2 ** (8 * self.pixels.dtype.itemsize) - 1

    @property
    def is_photo(self) -> bool:
        """Whether its samples are shades from black to white, rather than counts that someone may measure."""
        for_viewing = self.colour in ("rgb", "cmyk") or self.format.lossy or bool(self.metadata.icc)
        return for_viewing and self.format != NPY and not self.metadata.native.marks_measurements()

    def with_samples(self, samples: np.ndarray, depth: Depth | None = None, format: Format | None = None) -> "Picture":
        """This picture with new samples, of the shape and in the units of `samples`.

        They are rounded and clipped if need be, and not copied if they can be stored as they are. With a
        `depth`, pass unrounded floats, so that the added bits hold something, and the `format` to be written.
        """
        change = plan_depth(self, depth, format)
        pixels = convert(self, samples[..., None] if self.n_channels == 1 else samples, change)
        if depth is None:
            return replace(self, pixels=pixels)
        if self.pixels.dtype == change.dtype and self.full_scale and not self.maxval:
            return replace(self, pixels=pixels, bits=None)
        return self.changed(pixels, change)

    def changed(self, pixels: np.ndarray, change: Change) -> "Picture":
        """This picture with pixels that have gone through a change of depth."""
        native = self.metadata.native.at_new_depth(same_units=change.gain == 1 and change.zero == 0)
        return replace(
            self,
            pixels=pixels,
            maxval=change.maxval,
            bits=None,
            palette=None,
            nodata=change.nodata,
            metadata=replace(self.metadata, native=native),
            losses=self.losses + change.losses,
        )

    def without_guessed_alpha(self) -> "Picture":
        """With every channel to be denoised, unless the file really says that one is alpha."""
        bands = replace(self, colour="bands", n_extra=0, alpha=False) if self.colour_is_guess and self.alpha else self
        return replace(bands, more=tuple(part.without_guessed_alpha() for part in self.more))

    def stripped(self) -> "Picture":
        """Without descriptive metadata. Profile, orientation and scale stay, since they are its look."""
        more = tuple(part.stripped() for part in self.more)
        with explained("its metadata is damaged"):
            return replace(self, metadata=self.metadata.stripped(), more=more)

    def upright(self) -> "Picture":
        """A view with the pixels turned as a viewer shows them."""
        flip_rows, flip_columns, swap = TURNS[self.metadata.orientation]
        pixels = self.pixels[..., :: -1 if flip_rows else 1, :: -1 if flip_columns else 1, :]
        dpi = self.metadata.dpi
        if swap:
            pixels, dpi = pixels.swapaxes(-3, -2), dpi and (dpi[1], dpi[0])
        return replace(self, pixels=pixels, metadata=replace(self.metadata, orientation=1, dpi=dpi))

    def losing(self, *losses: str) -> "Picture":
        return replace(self, losses=self.losses + losses)
