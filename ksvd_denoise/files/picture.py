"""A decoded image: its pixels, what they mean, and all that must be written back with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..image.axes import arrange, arranged_order, guess_axes, unlabelled
from ..image.image import Image
from ..image.orientation import TURNS, upright
from .errors import explained
from .formats import FITS, NPY, Format
from .metadata.records import Animation, Metadata

Colour = Literal["grey", "rgb", "cmyk", "bands"]


@dataclass(frozen=True, eq=False)
class Picture:
    """Never changed in place; its arrays may be read-only and need not be contiguous."""

    pixels: np.ndarray  # (..., rows, columns, channels), not turned upright; leading axes count slices or frames
    format: Format  # that it was read from
    colour: Colour
    n_extra: int = 0  # so many of the last channels are not denoised
    alpha: bool = False  # whether the first extra channel is opacity
    premultiplied: bool = False
    colour_is_guess: bool = False  # the channels were taken for colour and alpha only for being three or four
    stored_axes: str = ""  # where `axes` are not the plain ones: the file labels them, or has them in another order
    filed_axes: str = ""  # the axes that it was read with, if the user has named others
    maxval: int | None = None  # white, where that is not the dtype's maximum: 1023 for 10 bits in 16
    bits: int | None = None  # 1, 2 or 4 for grey that was stored in so few; it is spread over 0-255 here
    palette: np.ndarray | None = None  # (n, channels): the colours that the file had indices of, and `pixels` holds
    mosaic: int = 1  # as in `Image`
    nodata: float | None = None
    white_is_zero: bool = False  # viewers show the samples as a negative
    bottom_up: bool = False  # viewers show the first row at the bottom; unlike an orientation, no tag can carry this
    lossless: bool = False  # whether a format that is usually lossy stored it exactly
    animation: Animation | None = None
    metadata: Metadata = field(default_factory=Metadata)
    more: tuple[Picture, ...] = ()  # further images in the file: TIFF series of another size, FITS extensions
    losses: tuple[str, ...] = ()  # what has been left behind so far; `write` returns these with its own
    notes: tuple[str, ...] = ()  # what had to be decided in reading it, for the user to know
    history: str = ""  # what was done to the pixels, for a format that records it

    @classmethod
    def from_array(cls, array: np.ndarray, format: Format, axes: str | None = None) -> Picture:
        """By default, with the axes that the shape suggests."""
        axes = axes or guess_axes(array.shape)
        pixels = arrange(array, axes)
        is_plain = "S" in axes or pixels.shape[-1] == 1
        return replace(
            cls.from_channels(pixels, format) if is_plain else cls(pixels, format, "bands"), stored_axes=axes
        )

    @classmethod
    def from_channels(cls, pixels: np.ndarray, format: Format) -> Picture:
        """The last axis is grey, grey and alpha, RGB or RGBA."""
        alpha = pixels.shape[-1] in (2, 4)
        return cls(pixels, format, "rgb" if pixels.shape[-1] > 2 else "grey", int(alpha), alpha)

    @classmethod
    def from_parts(cls, parts: Sequence[Picture]) -> Picture:
        return replace(parts[0], more=tuple(parts[1:]))

    @property
    def parts(self) -> tuple[Picture, ...]:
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
    def axes(self) -> str:
        """In the order in which the file stores them."""
        slices = "T" * (self.pixels.ndim - 3) if self.animation else unlabelled(self.pixels.shape[:-3])
        channels = "" if self.pixels.shape[-1] == 1 else "C" if self.colour in ("cmyk", "bands") else "S"
        return self.stored_axes or f"{slices}YX{channels}"

    @cached_property
    def image(self) -> Image:
        """`samples` with their meaning. They hold no data under alpha 0 and at the nodata value."""
        slices = "".join(self.axes[place] for place in arranged_order(self.axes))[: self.pixels.ndim - 3]
        channels = "" if self.n_channels == 1 else "S" if self.colour == "rgb" and "S" in self.axes else "C"
        valid = self.pixels[..., self.n_channels, None] != 0 if self.alpha else np.ones(1, bool)
        if self.nodata is not None:
            valid = valid & (self.pixels[..., : self.n_channels] != self.nodata)
        return Image(
            self.samples,
            f"{slices.replace('C', 'I') if channels == 'C' else slices}YX{channels}",
            None if valid.all() else valid if channels else valid[..., 0],
            None if self.maxval is None else (0, self.maxval),
            self.mosaic,
        )

    @property
    def white(self) -> float:
        """The greatest value of a sample, which in alpha is opaque. For floats it is 1."""
        return 1 if self.pixels.dtype.kind == "f" else self.maxval or np.iinfo(self.pixels.dtype).max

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

    def without_guessed_alpha(self) -> Picture:
        """With every channel to be denoised, unless the file really says that one is alpha."""
        bands = replace(self, colour="bands", n_extra=0, alpha=False) if self.colour_is_guess and self.alpha else self
        return replace(bands, more=tuple(part.without_guessed_alpha() for part in self.more))

    def stripped(self) -> Picture:
        """Without descriptive metadata. Profile, orientation and scale stay, since they are its look."""
        more = tuple(part.stripped() for part in self.more)
        with explained("its metadata is damaged"):
            return replace(self, metadata=self.metadata.stripped(), more=more)

    def bare(self, samples: np.ndarray) -> Picture:
        """A picture of these samples that is laid out, turned and timed like this one, and says nothing else."""
        pixels = samples.reshape(*self.pixels.shape[:-1], self.n_channels)
        metadata = Metadata(self.metadata.orientation, native=self.metadata.native.layout_only())
        bare = Picture(
            pixels, self.format, self.colour, bottom_up=self.bottom_up, animation=self.animation, metadata=metadata
        )
        is_relabelled = self.filed_axes and not self.n_extra
        return replace(bare, stored_axes=self.stored_axes, filed_axes=self.filed_axes) if is_relabelled else bare

    def upright(self) -> Picture:
        """A view with the pixels turned as a viewer shows them."""
        return replace(self, pixels=upright(self.pixels, self.metadata.orientation), metadata=self.metadata.upright())

    def in_row_order_of(self, format: Format) -> Picture:
        """Arrays keep their rows as they are stored. Every other format begins at the top."""
        if not self.bottom_up or format in (FITS, NPY):
            return self
        return replace(self, pixels=self.pixels[..., ::-1, :, :], bottom_up=False)

    def losing(self, *losses: str) -> Picture:
        return replace(self, losses=self.losses + losses)
