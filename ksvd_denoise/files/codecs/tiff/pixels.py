"""What a TIFF's samples mean: colours, palettes, extra channels, packed bits and nodata."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffPage

from ...errors import FileError
from ...formats import TIFF as FORMAT
from ...metadata.ifd import Field
from ...metadata.records import Units
from ...picture import Colour, Picture
from ..packing import spread, spread_step
from .tags import COLOUR_MAP, NODATA, TiffTags, is_map, to_metadata

_COLOURS: dict[int, tuple[Colour, int]] = {
    PHOTOMETRIC.MINISWHITE: ("grey", 1),
    PHOTOMETRIC.MINISBLACK: ("grey", 1),
    PHOTOMETRIC.PALETTE: ("grey", 1),
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.YCBCR: ("rgb", 3),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_SPREAD = (1, 2, 4)  # depths in bits that are spread over 0 to 255


def check_supported(page: TiffPage) -> None:
    if page.photometric not in _COLOURS:
        name = getattr(page.photometric, "name", page.photometric)
        raise FileError(f"TIFF in the colour model {name} is not supported; convert it to RGB")
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise FileError(f"TIFF with the compression {name} is not supported")
    if page.dtype is None or page.dtype.kind not in "buif":
        raise FileError("TIFF with complex or mixed samples is not supported")
    if page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel > 2:
        raise FileError("TIFF with a palette and several extra channels is not supported")
    if page.samplesperpixel < _COLOURS[page.photometric][1]:
        raise FileError("damaged TIFF file (it has too few channels for its colour model)")


def interpret(pixels: np.ndarray, pages: Sequence[TiffPage], tags: TiffTags) -> Picture:
    page, fields = pages[0], tags.pages[0]
    # In these a palette or a white zero is only a way to show the samples, which are the measurements.
    measured = tags.marks_measurements() or page.parent.is_lsm
    if page.photometric == PHOTOMETRIC.PALETTE and not measured and pixels.itemsize == 1:
        return _expand_palette(pixels, pages, tags)
    picture = replace(_with_channels(pixels, page, is_map(fields)), nodata=nodata_of(page))
    picture = _with_depth(picture, page.bitspersample)
    if page.bitspersample in _SPREAD and not picture.bits:  # only grey is packed again
        tags = tags.at_new_depth(Units(0, spread_step(page.bitspersample)))
        picture = picture.losing(f"the {page.bitspersample}-bit depth (now 8 bits)")
    inverted = page.photometric == PHOTOMETRIC.MINISWHITE and not measured and picture.pixels.dtype.kind == "u"
    if inverted:
        np.subtract(picture.full_scale or 0, picture.samples, out=picture.samples)
    photometric = PHOTOMETRIC.RGB if page.photometric == PHOTOMETRIC.YCBCR else page.photometric
    tags = replace(tags, photometric=photometric, extra_samples=page.extrasamples, inverted=inverted)
    white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE and not inverted
    return replace(picture, white_is_zero=white_is_zero, metadata=to_metadata(tags))


def _with_channels(pixels: np.ndarray, page: TiffPage, is_geo: bool) -> Picture:
    """Unnamed extra samples are bands beside grey or on a map, and masks or spot colours beside a photo."""
    colour, n_colours = _COLOURS[page.photometric]
    n_others = pixels.shape[-1] - n_colours
    untagged = (EXTRASAMPLE.UNASSALPHA,) if colour == "rgb" and n_others == 1 else (0,) * n_others
    extras = list(page.extrasamples if len(page.extrasamples) == n_others else untagged)
    while extras and extras[0] not in _ALPHAS and (colour in ("grey", "bands") or is_geo):
        colour, extras = "bands", extras[1:]
    alpha = bool(extras) and extras[0] in _ALPHAS
    return Picture(pixels, FORMAT, colour, len(extras), alpha, alpha and extras[0] == EXTRASAMPLE.ASSOCALPHA)


def _with_depth(picture: Picture, bits: int) -> Picture:
    pixels = picture.pixels
    if bits in _SPREAD:
        nodata = None if picture.nodata is None or picture.nodata >= 2**bits else picture.nodata * spread_step(bits)
        return replace(
            picture, pixels=spread(pixels, bits), bits=bits if pixels.shape[-1] == 1 else None, nodata=nodata
        )
    if pixels.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * pixels.itemsize:
        return replace(picture, maxval=2**bits - 1)
    return picture


def _expand_palette(stored: np.ndarray, pages: Sequence[TiffPage], tags: TiffTags) -> Picture:
    palettes = [_palette(page) for page in pages]
    planes = stored[..., 0].view(np.uint8).reshape(-1, *stored.shape[-3:-1])
    colours = np.stack([palette[plane] for palette, plane in zip(cycle(palettes), planes)])
    colours = colours.reshape(*stored.shape[:-1], 3)
    colour_map = tags.pages[0][COLOUR_MAP]
    fields = tuple({tag: value for tag, value in page.items() if tag != COLOUR_MAP} for page in tags.pages)
    tags = replace(tags, pages=fields, colour_map=colour_map if isinstance(colour_map, Field) else None)
    if stored.shape[-1] == 1:
        return Picture(colours, FORMAT, "rgb", palette=palettes[0], metadata=to_metadata(tags))
    extras = _with_depth(Picture(stored[..., 1:], FORMAT, "bands"), pages[0].bitspersample).pixels
    picture = Picture.from_channels(np.concatenate([colours, extras[..., :1]], axis=-1), FORMAT)
    return replace(picture, metadata=to_metadata(tags)).losing("the palette (now RGB with alpha)")


def _palette(page: TiffPage) -> np.ndarray:
    if page.colormap is None:
        raise FileError("damaged TIFF file (its palette is missing)")
    colours = page.colormap.T[:256]
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)  # old programs wrote 0 to 255


def nodata_of(page: TiffPage) -> float | None:
    """None also for NaN, which marks itself, and for a value that no sample can have."""
    value = float(str(page.tags.valueof(NODATA) or "nan").replace(",", "."))
    dtype: np.dtype = np.dtype(page.dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)  # the usual marker is the lowest float, printed with too few digits
        return float(dtype.type(min(max(value, float(limits.min)), float(limits.max)))) if np.isfinite(value) else None
    fits = dtype.kind != "b" and value.is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    return value if fits else None
