"""The headers of a FITS file and the units that are not denoised, through a crop or a strip."""

import math
import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from astropy.io import fits

from ...image.region import Region
from ..metadata.records import Native, Units

_STRUCTURE = re.compile(r"(SIMPLE|XTENSION|BITPIX|NAXIS\d*|EXTEND|[PG]COUNT|BZERO|BSCALE|BLANK)$")
_KEPT_BY_STRIP = ("EXTNAME", "EXTVER", "BUNIT", "ROWORDER", "BAYERPAT", "COLORTYP", "XBAYROFF", "YBAYROFF")
_SECTION = re.compile(r"\[ *\d+ *: *\d+ *, *\d+ *: *\d+ *\]")
_SECTION_KEY = re.compile(r"SEC[A-Z]?\d*$")
_SECTION_OF_ARRAY = re.compile("(DATA|BIAS|TRIM)SEC")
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
        header = _moved(self.header, region)
        lost = (*self.lost, *(f"the card {key}" for key in self.header if key not in header))
        return replace(self, header=header, shape=shape, before=before, after=after, lost=lost)

    def at_new_depth(self, units: Units) -> Self:
        header = self.header.copy()
        stale = [] if units.are_same else [key for key in ("BUNIT", "DATAMIN", "DATAMAX") if key in header]
        for key in stale:
            del header[key]
        if self.scaled:  # its gaps are NaN in the picture, and among the new samples the number would mark data
            header.remove("BLANK", ignore_missing=True)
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
    for key in [key for key in header if _SECTION_KEY.search(key) and _SECTION.fullmatch(str(header[key]))]:
        if _SECTION_OF_ARRAY.match(key) and (section := _moved_section(header[key], region)):
            header[key] = section
        else:  # it is cut away, or says where the whole array lay on the detector
            del header[key]
    return header


def _moved_section(section: str, region: Region) -> str | None:
    """A section counts from 1, includes both its ends, and may run backwards."""
    ends, spans = [int(number) for number in re.findall(r"\d+", section)], []
    for pair, shift, length in ((ends[:2], region.left, region.width), (ends[2:], region.top, region.height)):
        if max(pair) <= shift or min(pair) > shift + length:
            return None
        spans.append(":".join(str(min(max(end - shift, 1), length)) for end in pair))
    return f"[{','.join(spans)}]"


def _cropped_unit(unit: Passenger, size: tuple[int, ...], region: Region) -> Passenger:
    shape = shape_of(unit.header)
    if not is_image(unit.header) or shape[-2:] != size:
        return unit
    data = np.frombuffer(unit.data, stored_dtype(unit.header), math.prod(shape)).reshape(shape)
    cut = data[..., region.rows, region.columns]
    return Passenger(without_checksums(_moved(unit.header, region)), cut.tobytes())


def without_checksums(header: fits.Header) -> fits.Header:
    for key in CHECKSUMS:
        header.remove(key, ignore_missing=True)
    return header
