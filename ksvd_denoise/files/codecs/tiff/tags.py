"""A TIFF's own tags and way of storage, and their translation to and from other formats' metadata."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PREDICTOR

from ....image.region import Region
from ...metadata.exif import ORIENTATION, RESOLUTION_UNIT, X_RESOLUTION, Y_RESOLUTION, Exif
from ...metadata.ifd import (
    ASCII,
    BYTE,
    DOUBLE,
    EXIF,
    GPS,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Directory,
    Field,
    Layout,
    bytes_of,
)
from ...metadata.records import Metadata, Native, Units, density_of
from ...metadata.xmp import without_previews
from . import descriptions, gdal

DESCRIPTION, COLOUR_MAP, XMP, IPTC, ICC, NODATA = 270, 320, 700, 33723, 34675, 42113
PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS, RPC = 33550, 33922, 34264, 34735, 50844
IMAGEJ_COUNTS, IMAGEJ_DATA, PHOTOSHOP, GDAL_METADATA = 50838, 50839, 34377, 42112

STORAGE = frozenset(
    {*range(256, 260), 262, 266, 273, 277, 278, 279, 284, 288, 289, 292, 293, 317, *range(322, 329), 330}
    | {338, 339, 347, 400, *range(512, 522), *range(529, 533), *range(32995, 32999), 50674}
)
"""Tags that say where and how the pixels are stored. They are written anew."""
VENDOR_OFFSETS = frozenset({33471, 33560, *range(33628, 33632), 34361, 34362, 34412, 37724})
"""Tags that point to other places in the file (Zeiss, MetaMorph, Olympus), or hold Photoshop's layers."""
GEO = frozenset({PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS, 34736, 34737, RPC})
RESOLUTION = (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT)

_SCIENTIFIC = ("ImageJ", "OME")
_VALUE_RANGES = {280, 281, 340, 341}
_IN_EXIF = {269, DESCRIPTION, 271, 272, 285, 301, 305, 306, 315, 316, 318, 319, 18246, 18249, 33432}
_IN_EXIF |= {*range(40091, 40096), EXIF, GPS}
_LOOK = {254, ORIENTATION, *RESOLUTION, 301, 318, 319, COLOUR_MAP, 332, 333, 334, ICC, NODATA, *_VALUE_RANGES}
_NEEDS_NO_NAME = {254, 255, 297, 332, ORIENTATION, *RESOLUTION, XMP, IPTC, ICC, NODATA, *_IN_EXIF, *_VALUE_RANGES}
_TEXT_TAGS = {"Title": 269, "Description": DESCRIPTION, "Software": 305, "Author": 315, "Copyright": 33432}
_GROUPS = {
    **dict.fromkeys(GEO, "the georeferencing"),
    **dict.fromkeys((IMAGEJ_COUNTS, IMAGEJ_DATA), "ImageJ's metadata"),
    GDAL_METADATA: "GDAL's metadata (such as scale and offset)",
    COLOUR_MAP: "the lookup table",
    PHOTOSHOP: "Photoshop's resources",
}


@dataclass(frozen=True)
class TiffTags(Native):
    layout: Layout
    pages: tuple[Directory, ...]
    """The tags of each page, less those of storage. Where one entry stands for many pages, the first's."""
    second_description: bytes = b""
    compression: int = COMPRESSION.ADOBE_DEFLATE
    predictor: int = PREDICTOR.HORIZONTAL
    tile: tuple[int, ...] | None = None
    planar: bool = False
    photometric: int | None = None
    """None where the picture's colours say it all."""
    extra_samples: tuple[int, ...] | None = None
    inverted: bool = False
    """Whether the picture's samples are the opposite of the stored ones, of which 0 is white."""
    colour_map: Field | None = None
    """The picture's palette at its full precision."""
    channel_place: int | None = None
    """Where the channels stand among the axes of the pages, if each has its own page."""
    page_numbers: tuple[int, ...] = ()
    """Where each page stood in its file."""
    described_by: str = "shaped"
    """tifffile's name for the kind of description that gives the pages their axes; empty if none does."""

    def names(self) -> list[str]:
        first = self.pages[0]
        kinds = map(descriptions.dialect, (bytes_of(first.get(DESCRIPTION)), self.second_description))
        names = [f"{kind}'s metadata" for kind in kinds if kind in _SCIENTIFIC]
        names += tag_names(first.keys() - _NEEDS_NO_NAME)
        return names + ["the later pages' tags"] * any(not repeats(page, first) for page in self.pages[1:])

    def marks_measurements(self) -> bool:
        return is_map(self.pages[0]) or descriptions.dialect(bytes_of(self.pages[0].get(DESCRIPTION))) in _SCIENTIFIC

    def stripped(self) -> Self:
        def strip(page: Directory) -> Directory:
            kept = {tag: value for tag, value in page.items() if tag in _LOOK}
            if structure := descriptions.stripped(bytes_of(page.get(DESCRIPTION))):
                kept[DESCRIPTION] = Field(ASCII, structure)
            return kept | self._imagej_look(page) | _edited_gdal(page, gdal.calibration_only)

        second = descriptions.stripped(self.second_description)
        return replace(self, pages=tuple(map(strip, self.pages)), second_description=second)

    def cropped(self, region: Region) -> Self:
        def crop(page: Directory) -> Directory:
            page = Exif(page, self.layout).cropped(region.width, region.height).fields
            page.pop(PHOTOSHOP, None)  # it holds a preview and paths of the whole picture
            if XMP in page:
                page[XMP] = Field(BYTE, without_previews(bytes_of(page[XMP])))
            page = _edit_imagej(page, lambda text: descriptions.imagej_cropped(text, region))
            return page | _moved_geotags(page, self.layout, region)

        lost = tag_names(self.pages[0].keys() & {PHOTOSHOP})
        if self._imagej(self.pages[0]).keys() & {"ROI", "Overlays"}:
            lost.append("the place of ImageJ's selections (they are not moved)")
        return replace(self, pages=tuple(map(crop, self.pages)), lost=(*self.lost, *lost))

    def at_new_depth(self, units: Units) -> Self:
        def convert(page: Directory) -> Directory:
            marks_nan = units.are_same and b"nan" in bytes_of(page.get(NODATA)).lower()
            stale = {COLOUR_MAP, *_VALUE_RANGES} | (set() if marks_nan else {NODATA})
            page = {tag: value for tag, value in page.items() if tag not in stale}
            if units.are_same:
                return page
            calibration = _edited_gdal(page, lambda text: gdal.in_units(text, units))
            page.pop(GDAL_METADATA, None)
            return _edit_imagej(page, descriptions.imagej_without_values) | calibration

        old, pages = self.pages[0], tuple(map(convert, self.pages))
        lost = tag_names(old.keys() & {COLOUR_MAP})
        if old.get(DESCRIPTION) != pages[0].get(DESCRIPTION):
            lost.append("ImageJ's display range and calibration of values")
        keeps_photometric = self.photometric != PHOTOMETRIC.PALETTE and not self.inverted
        photometric = self.photometric if keeps_photometric else None
        return replace(self, pages=pages, photometric=photometric, inverted=False, lost=(*self.lost, *lost))

    def _imagej(self, page: Directory) -> dict:
        counts = [int(count) for count in self.layout.numbers(page.get(IMAGEJ_COUNTS))]
        data = bytes_of(page.get(IMAGEJ_DATA))
        return tifffile.tifffile.imagej_metadata(data, counts, self._order) if counts and data else {}

    def _imagej_look(self, page: Directory) -> Directory:
        look = {key: value for key, value in self._imagej(page).items() if key in ("LUTs", "Ranges")}
        tags = tifffile.imagej_metadata_tag(look, self._order)
        return {
            int(tag): Field(BYTE, value) if tag == IMAGEJ_DATA else self.layout.field(LONG, *value)
            for tag, _, _, value, _ in tags
        }

    @property
    def _order(self) -> tifffile.tifffile.ByteOrder:
        return "<" if self.layout.order == "<" else ">"


def is_map(page: Directory) -> bool:
    return not GEO.isdisjoint(page) or NODATA in page


def repeats(page: Directory, first: Directory) -> bool:
    """Whether a page says nothing that the first does not."""
    return all(first.get(tag) == value for tag, value in page.items())


def tag_names(tags: Collection[int]) -> list[str]:
    return [_GROUPS.get(tag) or f"the TIFF tag {tifffile.TIFF.TAGS.get(tag, str(tag))}" for tag in sorted(tags)]


def _edit_imagej(page: Directory, edit: Callable[[bytes], bytes]) -> Directory:
    text = bytes_of(page.get(DESCRIPTION))
    return page | {DESCRIPTION: Field(ASCII, edit(text))} if descriptions.dialect(text) == "ImageJ" else page


def _edited_gdal(page: Directory, edit: Callable[[bytes], bytes]) -> Directory:
    """GDAL's tag alone, if the edit leaves anything in it."""
    text = edit(bytes_of(page.get(GDAL_METADATA)))
    return {GDAL_METADATA: Field(ASCII, text)} if text else {}


def _moved_geotags(page: Directory, layout: Layout, region: Region) -> Directory:
    """So that every pixel stays at its place on the ground."""
    scale, ties, matrix, rpc = (
        np.array(layout.numbers(page.get(tag)), float) for tag in (PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, RPC)
    )
    if len(ties) == 6 and len(scale):
        ties[3:5] += region.left * scale[0], -region.top * scale[1]
    elif len(ties):
        ties.reshape(-1, 6)[:, :2] -= region.left, region.top
    if len(matrix):
        rows = matrix.reshape(4, 4)
        rows[:, 3] += rows[:, :2] @ (region.left, region.top)
    if len(rpc):
        rpc[2:4] -= region.top, region.left
    moved = {TIE_POINTS: ties, TRANSFORMATION: matrix, RPC: rpc}
    return {tag: layout.field(DOUBLE, *values) for tag, values in moved.items() if len(values)}


def to_metadata(tags: TiffTags) -> Metadata:
    page = tags.pages[0]
    in_exif = {tag: value for tag, value in page.items() if tag in _IN_EXIF}
    if descriptions.dialect(bytes_of(page.get(DESCRIPTION))):
        del in_exif[DESCRIPTION]
    if in_exif:
        in_exif |= {tag: page[tag] for tag in (ORIENTATION, *RESOLUTION) if tag in page}
    whole = Exif(page, tags.layout)
    icc, xmp, iptc = (bytes_of(page.get(tag)) or None for tag in (ICC, XMP, IPTC))
    exif = Exif(in_exif, tags.layout).block()
    x, y, unit = (tags.layout.numbers(page.get(tag)) for tag in RESOLUTION)
    has_no_unit = tuple(unit) == (tifffile.RESUNIT.NONE,) and len(x) == len(y) == 2
    density = density_of(x[0] * y[1], y[0] * x[1]) if has_no_unit else None
    return Metadata(whole.orientation, icc, exif, xmp and xmp.rstrip(b"\0"), iptc, whole.dpi, density, native=tags)


def from_metadata(metadata: Metadata) -> TiffTags:
    """The tags for a picture from another format. `lost` names what has no place among them."""
    exif = Exif.parse(metadata.exif_block())
    layout, lost = exif.layout, ["the EXIF thumbnail"] * exif.has_thumbnail
    page = {tag: value for tag, value in exif.fields.items() if tag not in STORAGE}
    iptc = metadata.iptc and metadata.iptc + bytes(-len(metadata.iptc) % 4)
    for tag, type, data in ((ICC, UNDEFINED, metadata.icc), (XMP, BYTE, metadata.xmp), (IPTC, LONG, iptc)):
        if data:
            page[tag] = Field(type, data)
    if resolution := metadata.density or metadata.dpi:
        for tag, dots in zip(RESOLUTION, resolution, strict=False):
            page[tag] = layout.field(RATIONAL, *Fraction(dots).limit_denominator(100).as_integer_ratio())
        page[RESOLUTION_UNIT] = layout.field(
            SHORT, tifffile.RESUNIT.NONE if metadata.density else tifffile.RESUNIT.INCH
        )
    rest = {}
    for key, text in metadata.text.items():
        if key in _TEXT_TAGS and _TEXT_TAGS[key] not in page:
            page[_TEXT_TAGS[key]] = Field(ASCII, text.encode(errors="surrogateescape"))
        else:
            rest[key] = text
    if rest and bytes_of(page.get(DESCRIPTION)).strip(b"\0 "):
        lost.append("the text comments")
    elif rest:
        page[DESCRIPTION] = Field(ASCII, Metadata(text=rest).comment())
    return TiffTags(layout, (page,), lost=tuple(lost))
