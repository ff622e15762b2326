"""Finding the series of a TIFF file. `decoding.py` gets their samples, and `pixels.py` says what those mean."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import BinaryIO, NamedTuple

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PREDICTOR, TiffFile, TiffPage, TiffPageSeries

from ....image.axes import unlabelled
from ...errors import CUT_SHORT, FileError
from ...formats import RAW_REFUSAL, check_size, check_total
from ...metadata import ifd
from ...picture import Picture
from ...streams import read_exactly
from .decoding import LOSSLESS, decode_pages
from .descriptions import ome_planes
from .pixels import check_supported, interpret
from .tags import COLOUR_MAP, DESCRIPTION, NODATA, STORAGE, VENDOR_OFFSETS, TiffTags, tag_names

_STRIP_OFFSETS, _DNG_VERSION = 273, 50706
_MOST_PADDING = 16  # bytes that a writer may leave after the pixels, for alignment
_RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_RAW_COMPRESSIONS = (32767, 34713, 65000, 65535)  # Sony, Nikon, Kodak, Pentax
_DAMAGED = "damaged or truncated TIFF file"
_NEEDED_TAGS = (STORAGE - {288, 289, 330, 400}) | {COLOUR_MAP, NODATA}  # not those of free space and previews
_DESCRIBED = ("ome", "imagej", "shaped", "lsm", "stk")


class Series(NamedTuple):
    pages: Sequence[TiffPage]
    """Only the first, in a file that lists no more."""
    shape: tuple[int, ...]
    """The axes that the pages are arranged along."""
    described: TiffPageSeries | None = None


def read(file: BinaryIO, max_pixels: int) -> Picture:
    """tifffile skips or pads what a truncated file lacks, so the offsets and counts are checked here."""
    # These flags keep tifffile from opening other files that this one names, and from guessing where pages lie.
    with TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False, is_scanimage=False) as tiff:
        layout = ifd.Layout(tiff.byteorder, tiff.is_bigtiff)
        pages = [page.aspage() for page in tiff.pages]
        damaged_tags = _check_directories(file, layout, pages)
        main, masks = _main_pages(pages), [page for page in pages if page.is_mask]
        for page in (*main, *masks):
            _check_segments(page)
        described = _described_series(tiff, main)
        if tiff.is_imagej and not described and _has_unlisted_pages(pages):  # or an editor left the description behind
            raise FileError(f"{_DAMAGED} (it holds fewer slices than its description gives)")
        all_series, reader = described or _runs_of_pages(main), ifd.Reader(file, layout)
        _check_sizes(all_series, max_pixels)
        parts = [_read_series(series, _tags(series, reader), masks) for series in all_series]
    has_previews = any(page.is_reduced or page.subifds for page in pages)
    losses = ["the reduced copies of the picture"] * has_previews + ["the damaged TIFF tags"] * bool(damaged_tags)
    return Picture.from_parts(parts).losing(*losses)


def _check_directories(file: BinaryIO, layout: ifd.Layout, pages: list[TiffPage]) -> set[int]:
    """Returns the damaged tags. They are forgiven, but for those that give the axes or the samples' meaning."""
    damaged: set[int] = set()
    for page in pages:
        file.seek(page.offset)
        (count,) = layout.length.unpack(read_exactly(file, layout.length.size))
        listed = [code for code, *_ in layout.entry.iter_unpack(read_exactly(file, count * layout.entry.size))]
        damaged |= {code for code in listed if listed.count(code) > len(page.tags.getall(code) or ())}
        if page is pages[-1] and any(read_exactly(file, layout.offset.size)):
            raise FileError(f"{_DAMAGED} (page {len(pages) + 1} is missing)")
    if DESCRIPTION in damaged:
        raise FileError(f"{_DAMAGED} (its description is missing)")
    if damaged & _NEEDED_TAGS:
        raise FileError(f"{_DAMAGED} (it lacks {tag_names(damaged & _NEEDED_TAGS)[0]})")
    return damaged


def _check_segments(page: TiffPage) -> None:
    """Every strip or tile is listed, and ends within the file."""
    offsets, sizes, needed = page.dataoffsets, page.databytecounts, math.prod(page.chunked)
    has_extra_strips = not page.is_tiled and len(page.tags.valueof(_STRIP_OFFSETS, ())) > needed
    if not page.is_lsm and (min(len(offsets), len(sizes)) < needed or has_extra_strips):
        raise FileError(f"{_DAMAGED} (its strips or tiles do not match its size)")
    # Some writers count an uncompressed strip as longer than its pixels.
    spare = max(sum(sizes) - page.nbytes, 0) if page.compression == COMPRESSION.NONE and not page.is_tiled else 0
    if any(offset + size - spare > page.parent.filehandle.size for offset, size in zip(offsets, sizes, strict=False)):
        raise FileError(CUT_SHORT)


def _has_unlisted_pages(pages: list[TiffPage]) -> bool:
    """ImageJ lists only the first page of a stack over 4 GB. The others follow it, where no tag points."""
    first = pages[0]
    if len(pages) > 1 or not first.is_final:
        return False
    end = first.dataoffsets[0] + first.nbytes
    return max(tag.valueoffset for tag in first.tags) < end < first.parent.filehandle.size - _MOST_PADDING


def _main_pages(pages: list[TiffPage]) -> list[TiffPage]:
    if not pages:
        raise FileError(CUT_SHORT)
    nested = [page.aspage() for page in pages[0].pages or ()]
    for page in (*pages, *nested):
        is_raw = page.photometric in _RAW_PHOTOMETRICS or page.compression in _RAW_COMPRESSIONS
        if is_raw or _DNG_VERSION in page.tags:
            raise FileError(RAW_REFUSAL)
    main = [page for page in pages if not page.is_reduced and not page.is_mask]
    if not main and nested:
        raise FileError("only its thumbnail is an ordinary TIFF page; if it is camera RAW, develop it first")
    for page in main or pages:
        check_supported(page)
    return main or pages


def _described_series(tiff: TiffFile, pages: list[TiffPage]) -> list[Series]:
    """The stacks that the file's own description gives, if they account for its pages."""
    if tiff.is_ome and ome_planes(pages[0].description.encode()) > sum(page.samplesperpixel for page in pages):
        return []  # one file of a data set, or an acquisition that was stopped
    if not (tiff.is_ome or tiff.is_imagej or tiff.is_shaped or tiff.is_lsm or tiff.is_stk):
        return []
    numbers = {page.offset: number for number, page in enumerate(pages)}
    found = []
    for series in tiff.series:
        if series.keyframe.offset not in numbers:
            continue
        count = series.size // series.keyframe.size
        in_one_run = series.dataoffset is not None
        if series.kind not in _DESCRIBED or (not in_one_run and (count > len(pages) or not all(series))):
            return []
        if in_one_run:
            members = pages[numbers[series.keyframe.offset] :][:count]
        else:
            members = [pages[numbers[page.offset]] for page in series if page]
        n_axes = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == count)
        found.append(Series(members, series.shape[:n_axes], series))
    # A stack that tifffile was given page by page is described as so many single pictures.
    by_page = tiff.is_shaped and len(found) == len(pages) > 1 and not any(series.shape for series in found)
    return [] if by_page or sum(math.prod(series.shape) for series in found) < len(pages) else found


def _runs_of_pages(pages: list[TiffPage]) -> list[Series]:
    """Pages in a row that are alike form a stack. The order of the pages is kept."""

    def kind(page: TiffPage) -> tuple:
        profile, orientation = page.iccprofile, page.tags.valueof("Orientation", 1)
        return page.shaped, page.dtype, page.bitspersample, page.photometric, page.extrasamples, profile, orientation

    runs = [list(run) for _, run in groupby(pages, kind)]
    return [Series(run, (len(run),) * (len(run) > 1)) for run in runs]


def _check_sizes(all_series: list[Series], max_pixels: int) -> None:
    """Each series, and then all of them together."""
    total = 0
    for series in all_series:
        page = series.pages[0]
        slices = math.prod(series.shape) * page.imagedepth
        check_size(max_pixels, page.imagewidth, page.imagelength, slices, page.samplesperpixel)
        total += page.imagewidth * page.imagelength * slices
        if page.is_tiled:  # a tile is decoded whole, however small the picture
            check_size(max(max_pixels, 1 << 24), page.tilewidth, page.tilelength)
    check_total(max_pixels, total)


def _tags(series: Series, reader: ifd.Reader) -> TiffTags:
    first = series.pages[0]
    pointers = {tag.code for tag in first.tags if tag.dtype in (ifd.IFD, ifd.IFD8)} - {ifd.EXIF, ifd.GPS}
    dropped = {code for code in VENDOR_OFFSETS | pointers if code in first.tags} - STORAGE
    return TiffTags(
        ifd.Layout(first.parent.byteorder, first.parent.is_bigtiff),
        tuple(reader.directory(page.offset, STORAGE | VENDOR_OFFSETS | pointers) for page in series.pages),
        first.description1.encode(),
        first.compression if first.compression in LOSSLESS else COMPRESSION.ADOBE_DEFLATE,
        predictor=first.predictor if first.compression in LOSSLESS else PREDICTOR.HORIZONTAL,
        tile=first.tile[-2:] if first.tile and not any(side % 16 for side in first.tile[-2:]) else None,
        planar=first.shaped[0] > 1,
        page_numbers=tuple(page.treeindex[0] for page in series.pages),
        described_by=series.described.kind if series.described else "",
        lost=tuple(tag_names(dropped)),
    )


def _read_series(series: Series, tags: TiffTags, masks: list[TiffPage]) -> Picture:
    first = series.pages[0]
    picture = interpret(decode_pages(series.pages, series.shape, series.described), series.pages, tags)
    if series.described:
        picture = _with_channel_axis(picture, series.described.axes, len(series.shape))
    if tags.planar and tags.described_by == "shaped" and picture.colour == "rgb":
        # Unless told otherwise, tifffile stores a stack of three or four slices like this.
        picture = replace(picture, colour_is_guess="axes" not in first.description)
    picture = _with_masks(picture, [page for page in masks if page.shape == first.shaped[2:4]])
    return replace(picture, stored_axes=_stored_axes(picture, series.described.axes if series.described else ""))


def _stored_axes(picture: Picture, labels: str) -> str:
    """The plain axes, with the file's labels for its pages and with the channels where it keeps them."""
    tags, n_leading = picture.metadata.native, picture.pixels.ndim - 3
    assert isinstance(tags, TiffTags)
    place = tags.channel_place if tags.channel_place is not None else n_leading if tags.planar else n_leading + 2
    channels, labels = picture.axes[n_leading + 2 :], (labels[:place] + labels[place + 1 :]).ljust(n_leading)
    known = set("ZTC") - set(channels)
    pages = "".join(label if label in known and labels.count(label) == 1 else "I" for label in labels[:n_leading])
    pages = unlabelled(picture.pixels.shape[:-3]) if set(pages) == {"I"} else pages
    return f"{pages}YX"[:place] + channels + f"{pages}YX"[place:]


def _with_channel_axis(picture: Picture, axes: str, n_leading: int) -> Picture:
    """Channels have noises of their own, so they go last, as bands, and not among the slices."""
    tags = picture.metadata.native
    assert isinstance(tags, TiffTags)
    if picture.pixels.shape[-1] > 1 and not set(axes) & set("SQ"):  # what tifffile stored as if it were RGB
        return replace(picture, colour="bands", n_extra=0, alpha=False, premultiplied=False)
    if picture.pixels.shape[-1] > 1 or "C" not in axes[:n_leading]:
        return picture
    metadata = replace(picture.metadata, native=replace(tags, channel_place=axes.index("C")))
    pixels = np.moveaxis(picture.pixels[..., 0], axes.index("C"), -1)
    return replace(picture, pixels=pixels, colour="bands", metadata=metadata)


def _with_masks(picture: Picture, masks: list[TiffPage]) -> Picture:
    """A page that marks where there is data, as GDAL writes it, becomes alpha."""
    if not masks:
        return picture
    if len(masks) != picture.n_slices or picture.n_extra:
        raise FileError("its transparency masks do not match its pages")
    has_data = decode_pages(masks, (len(masks),), None).reshape(*picture.pixels.shape[:-1], 1)
    opacity = (has_data != 0) * picture.pixels.dtype.type(picture.white)
    pixels = np.concatenate([picture.pixels, opacity], axis=-1)
    masked = replace(picture, pixels=pixels, n_extra=1, alpha=True, bits=None, palette=None)
    return masked.losing("the mask page (now alpha)")
