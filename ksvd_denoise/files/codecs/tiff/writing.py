"""Writing TIFF, stored the way that it came, straight to the file."""

import math
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, RESUNIT, TIFF, TiffWriter

from ....image.runs import row_runs
from ...metadata import ifd
from ...metadata.exif import ORIENTATION, RESOLUTION_UNIT, X_RESOLUTION, Y_RESOLUTION
from ...metadata.ifd import ASCII, LONG, LONG8, SHORT, Directory, Field, Layout, bytes_of
from ...picture import Picture
from ..packing import PALETTE_LOSS, index_again, nearest_levels
from . import descriptions
from .tags import COLOUR_MAP, DESCRIPTION, ICC, NODATA, RESOLUTION, TiffTags, from_metadata, repeats

_PHOTOMETRICS = {"rgb": PHOTOMETRIC.RGB, "cmyk": PHOTOMETRIC.SEPARATED}
_DEFLATE = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
_MOST_FOR_CLASSIC = 2**32 * 2 // 3  # LZW can swell noise by almost half
_RATIONALS, _UTF8 = (5, 10), 129


class Stored(NamedTuple):
    """One series as it goes into the file."""

    pages: np.ndarray
    """(..., height, width, samples)"""
    tags: TiffTags
    photometric: int
    extra_samples: tuple[int, ...]
    bits: int | None
    """If fewer than the dtype has."""

    @property
    def page_shape(self) -> tuple[int, ...]:
        height, width, samples = self.pages.shape[-3:]
        if samples == 1:
            return height, width
        return (samples, height, width) if self.tags.planar else (height, width, samples)

    @property
    def n_pages(self) -> int:
        return math.prod(self.pages.shape[:-3])


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    all_series = [_stored(part) for part in picture.parts]
    layout = all_series[0].tags.layout
    layout = layout._replace(big=layout.big or sum(one.pages.nbytes for one in all_series) > _MOST_FOR_CLASSIC)
    with TiffWriter(file, bigtiff=layout.big, byteorder="<" if layout.order == "<" else ">", ome=False) as tiff:
        for series in all_series:
            _write_series(tiff, layout, series, all_series)
    return [loss for series in all_series for loss in series.tags.lost]


def _stored(picture: Picture) -> Stored:
    tags = picture.metadata.native
    if not isinstance(tags, TiffTags):
        tags = replace(from_metadata(picture.metadata), planar=picture.colour == "bands" or "SYX" in picture.axes)
    if picture.nodata is not None:
        tags = _with_nodata(tags, picture.nodata, picture.pixels.dtype)
    if picture.palette is not None and not picture.alpha:
        if stored := _stored_as_indices(picture, tags):
            return stored
        tags = replace(tags, lost=(*tags.lost, PALETTE_LOSS))
    pixels, bits = picture.pixels, picture.bits or (picture.maxval and picture.maxval.bit_length())
    if tags.inverted:
        pixels = pixels.copy()
        pixels[..., : picture.n_channels] ^= picture.full_scale or 0
    if picture.bits:
        pixels = nearest_levels(pixels, picture.bits)
    if tags.channel_place is not None:
        pixels = np.moveaxis(pixels, -1, tags.channel_place)[..., None]
    photometric = tags.photometric
    if photometric is None:
        grey = PHOTOMETRIC.MINISWHITE if picture.white_is_zero else PHOTOMETRIC.MINISBLACK
        photometric = _PHOTOMETRICS.get(picture.colour, grey)
    extra_samples = _extra_samples(picture, tags, pixels.shape[-1] - TIFF.PHOTOMETRIC_SAMPLES[photometric])
    return Stored(pixels.view(bool) if bits == 1 else pixels, tags, photometric, extra_samples, bits)


def _stored_as_indices(picture: Picture, tags: TiffTags) -> Stored | None:
    if not (indexed := index_again(picture)):
        return None
    colour_map = tags.colour_map
    if colour_map is None or indexed.palette is not picture.palette or colour_map.count != 3 * 2**indexed.bits:
        colours = np.pad(indexed.palette, ((0, 2**indexed.bits - len(indexed.palette)), (0, 0)))
        colour_map = tags.layout.field(SHORT, *colours.T.ravel().astype(int) * 257)
    tags = replace(tags, pages=tuple(page | {COLOUR_MAP: colour_map} for page in tags.pages))
    indices = indexed.indices.view(bool) if indexed.bits == 1 else indexed.indices
    return Stored(indices, tags, PHOTOMETRIC.PALETTE, (), indexed.bits % 8 or None)


def _extra_samples(picture: Picture, tags: TiffTags, count: int) -> tuple[int, ...]:
    if tags.extra_samples is not None and len(tags.extra_samples) == count:
        return tags.extra_samples
    extras = [EXTRASAMPLE.UNSPECIFIED] * count
    if picture.alpha:
        extras[-picture.n_extra] = EXTRASAMPLE.ASSOCALPHA if picture.premultiplied else EXTRASAMPLE.UNASSALPHA
    return tuple(extras)


def _with_nodata(tags: TiffTags, nodata: float, dtype: np.dtype) -> TiffTags:
    text = (repr(nodata) if dtype.kind == "f" else str(int(nodata))).encode()
    return replace(tags, pages=tuple({NODATA: Field(ASCII, text), **page} for page in tags.pages))


def _write_series(tiff: TiffWriter, layout: Layout, series: Stored, all_series: list[Stored]) -> None:
    for pages, fields, repeated in _runs(series):
        texts = [_updated(text, series, all_series) for text in _descriptions(series, fields) if text]
        extra_tags = [(DESCRIPTION, ASCII, 0, text, DESCRIPTION not in repeated) for text in texts]
        extra_tags += [
            (*_extra_tag(tiff, layout, tag, value), tag not in repeated)
            for tag, value in fields.items()
            if tag not in (DESCRIPTION, *RESOLUTION)
        ]
        tiff.write(
            _pixel_data(pages, series, layout),
            shape=pages.shape[:-3] + series.page_shape,
            dtype=pages.dtype,
            extratags=extra_tags,
            **_storage_options(series),
            **_resolution_options(fields, layout),
        )


def _runs(series: Stored) -> Iterator[tuple[np.ndarray, Directory, Collection[int]]]:
    """Pages to write in one piece, the tags of the first, and those of them that the others repeat.

    A stack stays in one piece unless its pages have tags of their own, since ImageJ and memory maps need it so.
    """
    first, *later = series.tags.pages
    is_imagej = "ImageJ" in map(descriptions.dialect, _descriptions(series, first))
    alike = all(page == later[0] and repeats(page, first) for page in later)
    if not later:
        yield series.pages, first, first.keys() & {ORIENTATION, ICC, COLOUR_MAP, NODATA}
    elif alike or is_imagej or len(series.tags.pages) != series.n_pages:
        yield series.pages, first, {tag for tag, value in later[0].items() if first.get(tag) == value}
    else:
        for index, fields in zip(np.ndindex(series.pages.shape[:-3]), series.tags.pages, strict=True):
            yield series.pages[index], fields, ()


def _descriptions(series: Stored, fields: Directory) -> list[bytes]:
    """Several axes of pages that nothing describes yet are described as tifffile does it."""
    texts = [bytes_of(fields.get(DESCRIPTION))]
    if fields is not series.tags.pages[0]:
        return texts
    texts.append(series.tags.second_description)
    if series.pages.ndim > 4 and not any(map(descriptions.dialect, texts)):
        texts.append(b'{"shape": []}')
    return texts


def _updated(text: bytes, series: Stored, all_series: list[Stored]) -> bytes:
    kind = descriptions.dialect(text)
    if kind == "shape":
        leading = series.pages.shape[:-3] if series.tags.described_by else ()
        return descriptions.shape_updated(text, leading + series.page_shape)
    if kind == "OME":
        written = [
            descriptions.Series(
                one.pages.shape[-2], one.pages.shape[-3], one.pages.dtype, one.n_pages, one.tags.page_numbers
            )
            for one in all_series
        ]
        return descriptions.ome_updated(text, written, whole=series.tags.described_by == "ome")
    return text


def _extra_tag(tiff: TiffWriter, layout: Layout, tag: int, value: Field | Directory) -> tuple[Any, int, int, Any]:
    if isinstance(value, Field):
        data = layout.numbers(value) if value.type in _RATIONALS else value.data
        return tag, ASCII if value.type == _UTF8 else value.type, value.count, data
    # tifffile cannot write an EXIF or GPS directory, but given the tag's name it points to one written here.
    file = tiff.filehandle
    file.write(bytes(file.seek(0, os.SEEK_END) % 2))
    offset = file.tell()
    file.write(ifd.pack(value, layout, offset))
    return TIFF.TAGS[tag], LONG8 if layout.big else LONG, 1, offset


def _compression(series: Stored) -> int:
    """tifffile packs odd depths only without compression."""
    return series.tags.compression if series.bits in (None, 1) else COMPRESSION.NONE


def _storage_options(series: Stored) -> dict[str, Any]:
    compression, dtype = _compression(series), series.pages.dtype
    suits = {
        PREDICTOR.HORIZONTAL: dtype.kind in "iu" and dtype.itemsize <= 4,
        PREDICTOR.FLOATINGPOINT: dtype.kind == "f",
    }
    predicts = compression not in (COMPRESSION.NONE, COMPRESSION.PACKBITS) and suits.get(
        PREDICTOR(series.tags.predictor)
    )
    return {
        "photometric": series.photometric,
        "planarconfig": ("separate" if series.tags.planar else "contig") if len(series.page_shape) > 2 else None,
        "extrasamples": series.extra_samples or None,
        "bitspersample": series.bits,
        "tile": series.tags.tile,
        "compression": compression,
        "compressionargs": {"level": 1} if compression in _DEFLATE else None,
        "predictor": bool(predicts),
        "metadata": None,
        "software": False,
        "maxworkers": 1,
    }


def _resolution_options(fields: Directory, layout: Layout) -> dict[str, Any]:
    x, y, unit = (layout.numbers(fields.get(tag)) for tag in (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT))
    if not (len(x) == len(y) == 2 and all(number > 0 for number in (*x, *y))):
        return {}
    return {"resolution": (x, y), "resolutionunit": unit[0] if unit and unit[0] in list(RESUNIT) else RESUNIT.INCH}


def _pixel_data(pages: np.ndarray, series: Stored, layout: Layout) -> Iterator[Any]:
    """Piece by piece, in the form that tifffile takes for this storage, so that the whole is never copied."""
    dtype = pages.dtype.newbyteorder("<" if layout.order == "<" else ">")
    for index in np.ndindex(pages.shape[:-3]):
        planes = np.moveaxis(pages[index], -1, 0)[..., None] if series.tags.planar else pages[index][None]
        if series.tags.tile:
            yield from _tiles(planes, *series.tags.tile)
        elif _compression(series) == COMPRESSION.NONE and series.bits is None:
            yield from (planes[run].astype(dtype, copy=False).tobytes() for run in row_runs(planes.shape))
        else:
            yield planes.reshape(series.page_shape)


def _tiles(planes: np.ndarray, height: int, width: int) -> Iterator[np.ndarray]:
    for plane in planes:
        for top in range(0, plane.shape[0], height):
            for left in range(0, plane.shape[1], width):
                yield plane[top : top + height, left : left + width]
