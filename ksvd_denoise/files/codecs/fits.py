"""FITS, through astropy. Every science image is denoised; tables, masks and error maps are carried along.

Rows are taken as stored, as astropy gives them. Only ROWORDER says for sure which way up they are.
"""

import math
import os
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

import numpy as np
from astropy.io import fits

from ...image.runs import row_runs
from ..errors import CUT_SHORT, FileError, one_line
from ..formats import FITS, Capacity, check_size, check_total
from ..metadata.records import Metadata
from ..picture import Picture
from ..streams import read_exactly
from .fits_roles import is_side_image
from .fits_units import CHECKSUMS, FitsUnits, Passenger, mosaic_period, shape_of, stored_dtype, without_checksums
from .samples import from_physical, in_native_order, to_physical

CAPACITIES = {FITS: Capacity("bands stack parts nodata maxval", None)}
_RECORD = 2880
_BOTTOM_UP = "BOTTOM-UP"


def read(file: BinaryIO, max_pixels: int) -> Picture:
    units = fits.open(file, memmap=False, do_not_scale_image_data=True, uint=False)
    science = _science_units(units, max_pixels)
    _check_end(units[-1], file)
    parts = []
    for number, end in pairwise([*science, len(units)]):  # masks and error maps follow their image
        before = _passengers(units[:number], file) if number == science[0] else ()
        after = _passengers(units[number + 1 : end], file)
        parts.append(_picture(units[number], before, after, units[0].header.get("ROWORDER", "")))
    copied = [unit.name for number, unit in enumerate(units) if number not in science and unit.is_image and unit.size]
    names = one_line(", ".join(name or "an unnamed image" for name in dict.fromkeys(copied)))
    notes = (f"extensions that are copied, not denoised: {names}",) * bool(copied)
    return replace(Picture.from_parts(parts), notes=notes)


def _header_of(unit: fits.ImageHDU) -> fits.Header:
    """For the unit without tile compression. fpack moves a primary image to an extension, where it now stays."""
    header = unit.header.copy()
    if isinstance(unit, fits.CompImageHDU):
        for key in ("SIMPLE", "EXTEND", "BLOCKED"):
            header.remove(key, ignore_missing=True)
        header.set("XTENSION", "IMAGE", before=0)
        header.set("PCOUNT", 0, after=f"NAXIS{header['NAXIS'] or ''}")
        header.set("GCOUNT", 1, after="PCOUNT")
    return header


def _check_end(last: fits.ImageHDU, file: BinaryIO) -> None:
    """astropy gives the units that it can find. Missing padding at the end is common, and harmless."""
    place = last.fileinfo()
    file.seek(place["datLoc"] + place["datSpan"])
    another_began = file.read(8) == b"XTENSION"
    needed = place["datSpan"] - _RECORD if isinstance(last, fits.CompImageHDU) else last.size
    if another_began or place["datLoc"] + needed > file.seek(0, os.SEEK_END):
        raise FileError(CUT_SHORT)
    missing = place["datLoc"] + place["datSpan"] - file.tell()
    if not isinstance(last, fits.CompImageHDU) and 0 < missing < place["datSpan"] - needed:
        file.seek(place["datLoc"] + max(needed - missing, 0))
        if not any(file.read()):  # the padding has moved up into the data
            raise FileError("damaged FITS file (a part of its data is missing)")


def _passengers(units: fits.HDUList, file: BinaryIO) -> tuple[Passenger, ...]:
    def passenger(unit: fits.ImageHDU) -> Passenger:
        header = _header_of(unit)
        if isinstance(unit, fits.CompImageHDU):
            return Passenger(without_checksums(header), unit.data.astype(stored_dtype(header)).tobytes())
        file.seek(unit.fileinfo()["datLoc"])
        return Passenger(header, read_exactly(file, unit.size))

    return tuple(map(passenger, units))


def _science_units(units: fits.HDUList, max_pixels: int) -> list[int]:
    shapes = {number: shape_of(unit.header) for number, unit in enumerate(units) if unit.is_image}
    images = {number: shape for number, shape in shapes.items() if len(shape) > 1 and all(shape)}
    if not images:
        raise FileError("the FITS file holds no image")
    for shape in images.values():
        check_size(max_pixels, shape[-1], shape[-2], math.prod(shape[:-2]))
    check_total(max_pixels, sum(map(math.prod, images.values())))
    return [number for number in images if not is_side_image(units[number].name)] or [min(images)]


def _picture(
    unit: fits.ImageHDU, before: tuple[Passenger, ...], after: tuple[Passenger, ...], row_order: str
) -> Picture:
    """`row_order` is that of the primary header, for a unit that states none."""
    header = _header_of(unit)
    shape = shape_of(header)
    values, nodata, scaled = _physical(unit.data, header)
    losses = ["the FITS checksums"] * any(key in header for key in CHECKSUMS)
    losses += ["the tile compression"] * isinstance(unit, fits.CompImageHDU)
    is_colour = len(shape) == 3 and shape[0] == 3  # the planes of a colour camera, each with its own noise
    return Picture(
        np.moveaxis(values, 0, -1) if is_colour else values[..., None],
        FITS,
        "bands" if is_colour else "grey",
        mosaic=1 if is_colour else mosaic_period(header),
        stored_axes="CYX" * is_colour,
        nodata=nodata,
        bottom_up=str(header.get("ROWORDER", row_order)).upper() == _BOTTOM_UP,
        metadata=Metadata(native=FitsUnits(header, shape, before, after, scaled)),
        losses=tuple(losses),
    )


def _offset(dtype: np.dtype) -> int:
    """The BZERO by which FITS stores this type: it has only unsigned bytes, and signed longer integers."""
    if dtype == np.int8:
        return -128
    return 2 ** (8 * dtype.itemsize - 1) if dtype.kind == "u" and dtype.itemsize > 1 else 0


def _physical(stored: np.ndarray, header: fits.Header) -> tuple[np.ndarray, float | None, bool]:
    """The values, the one that marks no data, and whether they were scaled to floats."""
    stored = in_native_order(stored)
    scale, zero = header.get("BSCALE", 1), header.get("BZERO", 0)
    blank = header.get("BLANK") if stored.dtype.kind != "f" else None
    other_sign = np.dtype(f"{'i' if stored.dtype.kind == 'u' else 'u'}{stored.itemsize}")
    if scale == 1 and (zero == 0 or (stored.dtype.kind != "f" and zero == _offset(other_sign))):
        if zero:
            stored = stored.view(other_sign)
            stored += other_sign.type(zero)
        fits_type = blank is not None and np.iinfo(stored.dtype).min <= blank + zero <= np.iinfo(stored.dtype).max
        return stored, blank + zero if fits_type else None, False
    values = to_physical(stored, scale, zero)
    if blank is not None:
        values[stored == blank] = np.nan
    return values, None, True


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    for number, part in enumerate(picture.parts):
        planes = part.pixels[..., 0] if part.pixels.shape[-1] == 1 else np.moveaxis(part.pixels, -1, -3)
        units = part.metadata.native
        if not isinstance(units, FitsUnits):
            units = FitsUnits(_new_header(planes.shape, is_first=number == 0), planes.shape)
            units.header.extend([("ROWORDER", _BOTTOM_UP)] * part.bottom_up)
        header = without_checksums(units.header.copy())
        if not units.scaled:
            _declare_type(header, planes.dtype, part.nodata)
        if part.history:
            header.append(("HISTORY", part.history), end=True)
        _write_passengers(units.before, file)
        file.write(_header_bytes(header))
        for run in row_runs((*planes.shape, 1)):
            file.write(_to_stored(planes[run], header, units.scaled, part.nodata).data)
        file.write(bytes(-file.tell() % _RECORD))
        _write_passengers(units.after, file)
    return []


def _new_header(shape: tuple[int, ...], is_first: bool) -> fits.Header:
    axes = [(f"NAXIS{number}", length) for number, length in enumerate(reversed(shape), start=1)]
    cards = [("BITPIX", 8), ("NAXIS", len(shape)), *axes]
    if is_first:
        return fits.Header([("SIMPLE", True), *cards, ("EXTEND", True)])
    return fits.Header([("XTENSION", "IMAGE"), *cards, ("PCOUNT", 0), ("GCOUNT", 1)])


def _declare_type(header: fits.Header, dtype: np.dtype, nodata: float | None) -> None:
    """Cards that are still true are left as they were written."""
    bits = -8 * max(dtype.itemsize, 4) if dtype.kind == "f" else 8 * dtype.itemsize
    for key, value, default in (("BITPIX", bits, None), ("BSCALE", 1, 1), ("BZERO", _offset(dtype), 0)):
        if header.get(key, default) != value:
            header[key] = value
    if dtype.kind == "f":
        header.remove("BLANK", ignore_missing=True)
    elif nodata is not None:
        header["BLANK"] = int(nodata) - _offset(dtype)


def _to_stored(values: np.ndarray, header: fits.Header, scaled: bool, nodata: float | None) -> np.ndarray:
    dtype = stored_dtype(header)
    if scaled:
        values = from_physical(values, header.get("BSCALE", 1), header.get("BZERO", 0), dtype)
        if dtype.kind != "f" and (blank := header.get("BLANK")) is not None:
            values[values == blank] += -1 if blank > 0 else 1
            values[np.isnan(values)] = blank
    elif dtype.kind == "f" and nodata is not None:
        values = np.where(values == nodata, np.nan, values)
    elif offset := _offset(values.dtype):
        values = values - values.dtype.type(offset)
    return np.ascontiguousarray(values, dtype)


def _write_passengers(units: tuple[Passenger, ...], file: BinaryIO) -> None:
    for header, data in units:
        filler = b" " if header.get("XTENSION") == "TABLE" else b"\0"
        file.writelines([_header_bytes(header), data, filler * (-len(data) % _RECORD)])


def _header_bytes(header: fits.Header) -> bytes:
    text = "".join(map(_card_text, header.cards)) + "END"
    return (text + " " * (-len(text) % _RECORD)).encode("ascii", errors="replace")


def _card_text(card: fits.Card) -> str:
    try:
        return str(card.image)
    except fits.VerifyError, ValueError:  # astropy cannot parse it, so it cannot have changed either
        return str(card._image)
