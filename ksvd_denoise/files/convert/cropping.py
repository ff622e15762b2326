"""Cutting a rectangle out of a picture, counted as a viewer shows it."""

from dataclasses import replace

from ..errors import FileError, explained
from ..metadata.records import Box
from ..picture import TURNS, Picture


def crop(picture: Picture, x: int, y: int, width: int, height: int) -> Picture:
    """The rectangle from every slice and part, cut short at the picture's edges."""
    with explained("its metadata is damaged"):
        return Picture.from_parts([_crop_part(part, x, y, width, height) for part in picture.parts])


def _crop_part(picture: Picture, x: int, y: int, width: int, height: int) -> Picture:
    full_width, full_height = picture.size
    if not (0 <= x < full_width and 0 <= y < full_height and width > 0 and height > 0):
        raise FileError(f"the crop {x},{y},{width},{height} is outside the {full_width}x{full_height} picture")
    if any(number % picture.mosaic for number in (x, y, width, height)):
        raise FileError(f"a crop of this colour mosaic must be in multiples of {picture.mosaic}, to keep its pattern")
    rows, columns = slice(y, min(y + height, full_height)), slice(x, min(x + width, full_width))
    flip_rows, flip_columns, swap = TURNS[picture.metadata.orientation]
    if swap:
        rows, columns = columns, rows
    if flip_rows:
        rows = _mirrored(rows, picture.pixels.shape[-3])
    if flip_columns:
        columns = _mirrored(columns, picture.pixels.shape[-2])
    box = Box(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    pixels = picture.pixels[..., rows, columns, :].copy()  # a view would keep the whole picture in memory
    return replace(picture, pixels=pixels, metadata=picture.metadata.cropped(box))


def _mirrored(span: slice, length: int) -> slice:
    return slice(length - span.stop, length - span.start)
