"""From a page's strips or tiles to its stored samples, by whichever library reads them faithfully."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, FILLORDER, PHOTOMETRIC, SAMPLEFORMAT, TIFF, TiffPage, TiffPageSeries

from ....image.orientation import upright
from ...errors import FileError
from .pixels import nodata_of

LOSSLESS = (1, 5, 8, 32773, 32946, 34925, 50000)
"""The compressions that know nothing of pixels, and only pack bytes: none, LZW, Deflate, PackBits, LZMA, Zstandard."""
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)


def decode_pages(pages: Sequence[TiffPage], shape: tuple[int, ...], series: TiffPageSeries | None) -> np.ndarray:
    """(*shape, height, width, channels); a view, if the channels are stored plane by plane."""
    first = pages[0]
    if first.photometric == PHOTOMETRIC.YCBCR and not (first.compression == COMPRESSION.JPEG and first.shaped[0] == 1):
        return _decode_ycbcr(pages).reshape(*shape, first.imagelength, first.imagewidth, 3)
    if _needs_libtiff(first):
        stored = _decode_with_libtiff(pages)
    elif series:
        if series.dataoffset is None:  # or else it is read in one piece
            keyframes = {id(page.keyframe): page.keyframe for page in series if page and page.keyframe}
            for keyframe in keyframes.values():
                _make_strict(keyframe)
        stored = series.asarray(maxworkers=1)
    else:
        stored = np.empty((len(pages), *first.shape), first.dtype)
        for page, plane in zip(pages, stored, strict=True):
            _make_strict(page)
            page.asarray(out=plane, maxworkers=1)
    planes, depth, height, width, interleaved = first.shaped
    stored = np.moveaxis(stored.reshape(*shape, *first.shaped), -5, -1)
    return stored.reshape(*shape, *(depth,) * (depth > 1), height, width, planes * interleaved)


def _needs_libtiff(page: TiffPage) -> bool:
    """tifffile can lose its place in fax data, and ignores the mask in which LERC keeps NaN and alpha."""
    may_have_mask = page.sampleformat == SAMPLEFORMAT.IEEEFP or EXTRASAMPLE.UNASSALPHA in page.extrasamples
    return page.compression in _FAX or (page.compression == COMPRESSION.LERC and may_have_mask)


def _decode_with_libtiff(pages: Sequence[TiffPage], as_rgba: bool = False) -> np.ndarray:
    if not all(all(page.databytecounts) for page in pages):
        raise FileError("a sparse TIFF is not supported with this compression; convert it with gdal_translate")
    file = pages[0].parent.filehandle
    file.seek(0)
    data = file.read()
    return np.stack([imagecodecs.tiff_decode(data, index=page.index, asrgb=as_rgba) for page in pages])


def _decode_ycbcr(pages: Sequence[TiffPage]) -> np.ndarray:
    """libtiff knows the subsamplings and coefficients. It also mirrors by the orientation; that is undone."""
    rgb = _decode_with_libtiff(pages, as_rgba=True)[..., :3]
    return upright(rgb, (pages[0].tags.valueof("Orientation", 1) - 1) % 4 + 1)


def _make_strict(page: TiffPage) -> None:
    """Have tifffile refuse a segment that it would otherwise complete, and fill absent ones as GDAL does."""
    if (nodata := nodata_of(page)) is not None:
        page.nodata = nodata
    if page.compression in LOSSLESS:
        page.decode = _counting_decoder(page)
    elif page.compression == COMPRESSION.JPEG:
        page.decode = _jpeg_decoder(page)


def _counting_decoder(page: TiffPage) -> Callable[..., Any]:
    """The bytes are unpacked here, to be counted, and tifffile takes them as if they had not been compressed."""
    plain = copy(page)
    plain.compression, plain.fillorder = COMPRESSION.NONE, FILLORDER.MSB2LSB
    unpack, is_reversed = TIFF.DECOMPRESSORS[page.compression], page.fillorder == FILLORDER.LSB2MSB

    def decode(data: bytes | None, index: int, **options: Any) -> Any:
        if data is not None:
            _, (_, _, top, left, _), shape = plain.decode(None, index)
            data = bytes(imagecodecs.bitorder_decode(data)) if is_reversed else data
            data = unpack(data, out=math.prod(shape) * np.dtype(plain.dtype).itemsize)
            # A tile at the edge may leave out what lies beyond the picture.
            rows, columns = min(shape[1], plain.imagelength - top), min(shape[2], plain.imagewidth - left)
            whole, cropped = (rows * _row_bytes(plain, width, shape[3]) for width in (shape[2], columns))
            if len(data) < whole and len(data) != cropped:
                raise FileError("damaged TIFF file (a strip or tile holds too few pixels)")
        return plain.decode(data, index, **options)

    return decode


def _row_bytes(page: TiffPage, width: int, n_samples: int) -> int:
    bits = page.bitspersample * n_samples if isinstance(page.bitspersample, int) else sum(page.bitspersample)
    return math.ceil(width * bits / 8)


def _jpeg_decoder(page: TiffPage) -> Callable[..., Any]:
    from ..jpeg_scans import decode_strictly

    plain, n_samples = copy(page), page.shaped[-1]
    if n_samples == 3 and page.extrasamples:  # libjpeg would take three bands for YCbCr; RGB it leaves alone
        plain.photometric, plain.extrasamples = PHOTOMETRIC.RGB, ()

    def decode(data: bytes | None, index: int, **options: Any) -> Any:
        decoded, tables = plain.decode(data, index, **options), options.get("jpegtables")
        if data and not options.get("jpegheader"):
            decode_strictly(tables[:-2] + data[2:] if tables else data, n_samples)  # without the markers between them
        return decoded

    return decode
