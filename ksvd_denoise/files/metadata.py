"""What a file says about its picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Native:
    """What only the format that a picture came from can store. Each codec has its own subclass."""

    def names(self) -> list[str]:
        """What is lost when the picture is written in another format."""
        return []

    def stripped(self) -> Self:
        """Without whatever describes the picture rather than shapes its look."""
        return self

    def cropped(self, left: int, top: int) -> Self:
        """With its coordinates counted from a new first pixel."""
        return self


@dataclass(frozen=True)
class Animation:
    durations: tuple[float, ...]
    """In milliseconds, for each frame."""
    plays: int = 0
    """How often it is shown; 0 is forever."""


@dataclass(frozen=True)
class Metadata:
    orientation: int = 1
    """As in EXIF. It overrides the copies inside `exif` and `xmp`."""
    icc: bytes | None = None
    exif: bytes | None = None
    """Starting at the TIFF header."""
    xmp: bytes | None = None
    iptc: bytes | None = None
    dpi: tuple[float, float] | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    """Keyed as in PNG: Comment, Description, Author..."""
    native: Native = Native()

    def stripped(self) -> "Metadata":
        return Metadata(self.orientation, self.icc, dpi=self.dpi, native=self.native.stripped())
