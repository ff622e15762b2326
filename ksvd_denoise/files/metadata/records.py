"""What a file says about its picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple, Self

from ...image.orientation import TURNS
from ...image.region import Region
from .exif import Exif
from .xmp import turned_upright, without_attachments, without_previews

METRES_PER_INCH = 0.0254


class Units(NamedTuple):
    """After a change of depth, the samples are (old - zero) * gain."""

    zero: float
    gain: float

    @property
    def are_same(self) -> bool:
        return self == (0, 1)


@dataclass(frozen=True)
class Native:
    """What only the format that a picture came from can store. A codec that has any has a subclass."""

    lost: tuple[str, ...] = field(default=(), kw_only=True)
    """What a crop or a change of depth has made untrue, and so was dropped."""

    def names(self) -> list[str]:
        """What is lost when the picture is written in another format."""
        return []

    def marks_measurements(self) -> bool:
        """Whether it shows the samples to be an instrument's readings."""
        return False

    def stripped(self) -> Self:
        """Without whatever describes the picture rather than shapes its look."""
        return self

    def layout_only(self) -> Native:
        """What still holds for other samples in the same places, such as a residual's."""
        return Native()

    def cropped(self, region: Region) -> Self:
        return self

    def at_new_depth(self, units: Units) -> Self:
        return self


@dataclass(frozen=True)
class Animation:
    durations: tuple[float, ...]
    """In milliseconds, for each frame."""
    plays: int = 0
    """How often it is shown; 0 is forever."""


class ColourCodes(NamedTuple):
    """A colour space by the numbers of ITU-T H.273, which is how HDR pictures are marked."""

    primaries: int = 1
    transfer: int = 13

    @property
    def is_ordinary(self) -> bool:
        """Whether it is sRGB, near it or unspecified, and so looks the same unmarked."""
        return self.primaries in (1, 2) and self.transfer in (1, 2, 6, 13)


@dataclass(frozen=True)
class Metadata:
    orientation: int = 1
    """As in EXIF. It overrides the copy inside `exif`."""
    icc: bytes | None = None
    exif: bytes | None = None
    """Starting at the TIFF header."""
    xmp: bytes | None = None
    iptc: bytes | None = None
    dpi: tuple[float, float] | None = None
    density: tuple[int, int] | None = None
    """Across and down, in no unit: it says only that the pixels are not square."""
    text: Mapping[str, str] = field(default_factory=dict)
    """Keyed as in PNG: Comment, Description, Author..."""
    colour_codes: ColourCodes = field(default_factory=ColourCodes)
    native: Native = Native()

    def with_exif(self, block: bytes | None) -> Metadata:
        """With this EXIF, and the orientation that it gives."""
        block = block.removeprefix(b"Exif\0\0") if block else None
        return replace(self, exif=block, orientation=Exif.parse(block).orientation)

    def exif_block(self) -> bytes | None:
        """The EXIF to write."""
        exif = Exif.parse(self.exif)
        return self.exif if exif.orientation == self.orientation else exif.oriented(self.orientation).block()

    def comment(self) -> bytes:
        """All the text, for a format that has only a comment."""
        lines = [text if key == "Comment" else f"{key}: {text}" for key, text in self.text.items()]
        return "\n".join(lines).encode(errors="surrogateescape")

    def without_attachments(self) -> Metadata:
        """For a picture that has left behind what was stored after it."""
        return replace(self, xmp=self.xmp and without_attachments(self.xmp))

    def upright(self) -> Metadata:
        """For pixels that have been turned as the orientation says."""
        if self.orientation == 1:
            return self
        exif, dpi, density = Exif.parse(self.exif), self.dpi, self.density
        native = replace(self.native, lost=self.native.lost + ("the EXIF thumbnail",) * exif.has_thumbnail)
        if TURNS[self.orientation][2]:
            exif, dpi, density = exif.transposed(), dpi and dpi[::-1], density and density[::-1]
        xmp = self.xmp and turned_upright(self.xmp)
        block = exif.oriented(1).block() if self.exif else None
        return replace(self, orientation=1, exif=block, xmp=xmp, dpi=dpi, density=density, native=native)

    def stripped(self) -> Metadata:
        exif = None if self.icc else Exif.parse(self.exif).colour_space_only().block()
        return replace(self, exif=exif, xmp=None, iptc=None, text={}, native=self.native.stripped())

    def cropped(self, region: Region) -> Metadata:
        """Previews go, since they would show what was cut away."""
        whole, native = Exif.parse(self.exif), self.native.cropped(region)
        exif = whole.cropped(region.width, region.height).block()
        if whole.has_maker_preview:
            native = replace(native, lost=(*native.lost, "the maker note (it holds a preview)"))
        return replace(self, exif=exif, xmp=self.xmp and without_previews(self.xmp), native=native)


def density_of(across: float, down: float) -> tuple[int, int] | None:
    """In numbers that every format can store. None if the pixels are square."""
    if not (0 < across < math.inf and 0 < down < math.inf):
        return None
    less, more = Fraction(min(across, down) / max(across, down)).limit_denominator(65535).as_integer_ratio()
    return None if less in (0, more) else (less, more) if across < down else (more, less)


def per_metre(dpi: tuple[float, float]) -> list[int]:
    """Pixels per metre, as PNG and BMP store them."""
    return [min(round(dots / METRES_PER_INCH), 2**31 - 1) for dots in dpi]


def as_text(comment: bytes | None) -> dict[str, str]:
    """The inverse of `Metadata.comment`."""
    return {"Comment": comment.decode(errors="surrogateescape")} if comment else {}
