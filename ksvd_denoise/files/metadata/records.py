"""What a file says about its picture."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from ...image.region import Region
from .exif import Exif

# A value that is a JPEG or PNG in base 64: thumbnails, and the originals and depth maps of phones.
_PICTURE_IN_XMP = re.compile(rb"""(?<=[>"'])\s*+(?:/9j/|iVBORw0KGgo)[^<"']*""")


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

    def cropped(self, region: Region) -> Self:
        return self

    def at_new_depth(self, same_units: bool) -> Self:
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
    text: Mapping[str, str] = field(default_factory=dict)
    """Keyed as in PNG: Comment, Description, Author..."""
    colour_codes: ColourCodes = field(default_factory=ColourCodes)
    native: Native = Native()

    def with_exif(self, block: bytes | None) -> "Metadata":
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

    def stripped(self) -> "Metadata":
        exif = None if self.icc else Exif.parse(self.exif).colour_space_only().block()
        return replace(self, exif=exif, xmp=None, iptc=None, text={}, native=self.native.stripped())

    def cropped(self, region: Region) -> "Metadata":
        """Previews go, since they would show what was cut away."""
        exif = Exif.parse(self.exif).cropped(region.width, region.height).block()
        native = self.native.cropped(region)
        if Exif.parse(self.exif).has_maker_preview:
            native = replace(native, lost=(*native.lost, "the maker note (it holds a preview)"))
        return replace(self, exif=exif, xmp=self.xmp and without_previews(self.xmp), native=native)


def without_previews(xmp: bytes) -> bytes:
    return _PICTURE_IN_XMP.sub(b"", xmp)


def as_text(comment: bytes | None) -> dict[str, str]:
    """The inverse of `Metadata.comment`."""
    return {"Comment": comment.decode(errors="surrogateescape")} if comment else {}
