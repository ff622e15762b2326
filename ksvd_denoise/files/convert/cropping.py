"""Cutting a rectangle out of a picture, counted as a viewer shows it."""

from dataclasses import replace

from ...image.orientation import TURNS
from ...image.region import Region
from ..errors import FileError, explained
from ..formats import NPY
from ..picture import Picture


def crop(picture: Picture, shown: Region) -> Picture:
    """The rectangle from every slice and part, cut short at the picture's edges."""
    with explained("its metadata is damaged"):
        return Picture.from_parts([_crop_part(part, shown) for part in picture.parts])


def _crop_part(picture: Picture, shown: Region) -> Picture:
    (y, x, height, width, *_), (full_width, full_height) = shown, picture.size
    if not (0 <= x < full_width and 0 <= y < full_height and width > 0 and height > 0):
        raise FileError(f"the crop {x},{y},{width},{height} is outside the {full_width}x{full_height} picture")
    if any(number % picture.mosaic for number in (x, y, width, height)):
        raise FileError(f"a crop of this colour mosaic must be in multiples of {picture.mosaic}, to keep its pattern")
    if picture.format != NPY and any(
        picture.filed_axes.find(axis) not in (-1, picture.axes.find(axis)) for axis in "YX"
    ):
        raise FileError("--crop cannot follow --axes that move this file's rows or columns")
    rows, columns = slice(y, min(y + height, full_height)), slice(x, min(x + width, full_width))
    flip_rows, flip_columns, swap = TURNS[picture.metadata.orientation]
    if swap:
        rows, columns = columns, rows
    if flip_rows:
        rows = _mirrored(rows, picture.pixels.shape[-3])
    if flip_columns:
        columns = _mirrored(columns, picture.pixels.shape[-2])
    pixels = picture.pixels[..., rows, columns, :].copy()  # a view would keep the whole picture in memory
    stored = Region(rows.start, columns.start, *pixels.shape[-3:-1])
    return replace(picture, pixels=pixels, metadata=picture.metadata.cropped(stored))


def _mirrored(span: slice, length: int) -> slice:
    return slice(length - span.stop, length - span.start)
