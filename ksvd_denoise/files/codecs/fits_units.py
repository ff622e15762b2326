"""The headers of a FITS file and the units that are not denoised, through a crop or a strip."""

import math
import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from astropy.io import fits

from ...image.region import Region
from ..metadata.records import Native

_STRUCTURE = re.compile(r"(SIMPLE|XTENSION|BITPIX|NAXIS\d*|EXTEND|[PG]COUNT|BZERO|BSCALE|BLANK)$")
_KEPT_BY_STRIP = ("EXTNAME", "EXTVER", "BUNIT", "ROWORDER", "BAYERPAT", "COLORTYP", "XBAYROFF", "YBAYROFF")
CHECKSUMS = ("CHECKSUM", "DATASUM")


class Passenger(NamedTuple):
    """A header and data unit that is not denoised."""

    header: fits.Header
    data: bytes


@dataclass(frozen=True)
class FitsUnits(Native):
    header: fits.Header
    shape: tuple[int, ...]
    before: tuple[Passenger, ...] = ()
    after: tuple[Passenger, ...] = ()
    scaled: bool = False
    """Whether the picture's floats are stored through the header's BSCALE and BZERO."""

    def names(self) -> list[str]:
        units = [self.header, *(unit.header for unit in self.before + self.after)]
        has_cards = any(not _STRUCTURE.match(key) for header in units for key in header)
        has_data = any(unit.data for unit in self.before + self.after)
        return ["the FITS header"] * has_cards + ["the other FITS extensions"] * has_data

    def stripped(self) -> Self:
        """Masks and error maps belong to the picture. Tables describe it."""

        def strip(header: fits.Header) -> fits.Header:
            cards = header.copy().cards
            return fits.Header([c for c in cards if _STRUCTURE.match(c.keyword) or c.keyword in _KEPT_BY_STRIP])

        before, after = (
            tuple(Passenger(strip(header), data) for header, data in units if is_image(header))
            for units in (self.before, self.after)
        )
        return replace(self, header=strip(self.header), before=before, after=after)

    def cropped(self, region: Region) -> Self:
        before, after = (
            tuple(_cropped_unit(unit, self.shape[-2:], region) for unit in units) for units in (self.before, self.after)
        )
        shape = (*self.shape[:-2], region.height, region.width)
        return replace(self, header=_moved(self.header, region), shape=shape, before=before, after=after)

    def at_new_depth(self, same_units: bool) -> Self:
        header = self.header.copy()
        stale = [] if same_units else [key for key in ("BUNIT", "DATAMIN", "DATAMAX") if key in header]
        for key in stale:
            del header[key]
        return replace(self, header=header, scaled=False, lost=(*self.lost, *(f"the card {key}" for key in stale)))


def is_image(header: fits.Header) -> bool:
    return header.get("XTENSION", "IMAGE") == "IMAGE"


def shape_of(header: fits.Header) -> tuple[int, ...]:
    return tuple(header[f"NAXIS{axis}"] for axis in range(header["NAXIS"], 0, -1))


def mosaic_period(header: fits.Header) -> int:
    """2 for a Bayer pattern, 6 for X-Trans, and 1 without a mosaic."""
    pattern = str(header.get("BAYERPAT") or header.get("COLORTYP"))
    return math.isqrt(len(pattern)) if re.fullmatch("[RGB]{4}|[RGB]{36}", pattern) else 1


def stored_dtype(header: fits.Header) -> np.dtype:
    bits = header["BITPIX"]
    return np.dtype("u1" if bits == 8 else f">{'f' if bits < 0 else 'i'}{abs(bits) // 8}")


def _moved(header: fits.Header, region: Region) -> fits.Header:
    """The header of a crop, in which every pixel keeps its place on the sky."""
    header = header.copy()
    for axis, shift, length in ((1, region.left, region.width), (2, region.top, region.height)):
        header[f"NAXIS{axis}"] = length
        if f"CTYPE{axis}" in header:
            header.setdefault(f"CRPIX{axis}", 0.0)
        for key in [key for key in header if re.fullmatch(f"CRPIX{axis}[A-Z]?|LTV{axis}", key)]:
            header[key] -= shift
        if f"CNPIX{axis}" in header:  # a plate solution counts from the plate's corner
            header[f"CNPIX{axis}"] += shift
    return header


def _cropped_unit(unit: Passenger, size: tuple[int, ...], region: Region) -> Passenger:
    shape = shape_of(unit.header)
    if not is_image(unit.header) or shape[-2:] != size:
        return unit
    data = np.frombuffer(unit.data, stored_dtype(unit.header), math.prod(shape)).reshape(shape)
    cut = data[..., region.top : region.top + region.height, region.left : region.left + region.width]
    return Passenger(without_checksums(_moved(unit.header, region)), cut.tobytes())


def without_checksums(header: fits.Header) -> fits.Header:
    for key in CHECKSUMS:
        header.remove(key, ignore_missing=True)
    return header
