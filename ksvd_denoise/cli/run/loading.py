"""From a file to what the engine is asked for, as the options say."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engine.tasks import Request
from ...files.convert.cropping import crop
from ...files.convert.relabelling import relabel
from ...files.errors import FileError
from ...files.picture import Picture
from ...files.reading import read
from ...image.axes import separated
from ...image.image import Image
from ...restore.dictionary import Dictionary
from ..options import Options
from .masks import marked_in, read_mask

_FRAME_AXES = re.compile("[IT]YX([SC]?)", re.IGNORECASE)


def read_requests(
    source: Path | bytes, options: Options, dictionary: Dictionary | None = None, frame: int = 0
) -> tuple[Picture, list[Request]]:
    """The picture, and a request for each of its images. `frame` is its number in a sequence or a stream."""
    whole = _read_whole(source, options)
    picture, mask = _cropped(whole, options), read_mask(whole, options) if options.mask else None
    return picture, [_request_for(part, options, dictionary, mask, frame) for part in picture.parts]


def read_picture(source: Path, options: Options) -> Picture:
    return _cropped(_read_whole(source, options), options)


def _read_whole(source: Path | bytes, options: Options) -> Picture:
    picture = read(source, options.max_pixels)
    if axes := options.axes and _own_axes(picture, options.axes, is_piped=isinstance(source, bytes)):
        picture = relabel(picture, axes)
    return picture.without_guessed_alpha() if options.separate_channels else picture


def _own_axes(picture: Picture, axes: str, is_piped: bool) -> str | None:
    """In a stream of PNG or PNM frames, the first letter stands for the frames and is no axis of any one of them."""
    is_frame = is_piped and picture.format.module in ("png", "pnm") and not picture.animation
    if is_frame and (match := _FRAME_AXES.fullmatch(axes)):
        return axes[1:] if match[1] else None
    return axes


def _cropped(picture: Picture, options: Options) -> Picture:
    return crop(picture, options.crop.region) if options.crop else picture


def image_of(picture: Picture, options: Options) -> Image:
    image = picture.image
    return replace(image, axes=separated(image.axes)) if options.separate_channels else image


def to_be_mended(image: Image, options: Options, marked: np.ndarray | None = None) -> Image:
    if marked is not None:
        image = image.mending(marked, options.repair)
    if marked is None or options.fill:
        image = image.mending(options.fill, options.repair)
    if image.holes is not None and not image.holds_data(...).any():
        raise FileError("no pixel is left to fill the others from")
    return image


def _request_for(
    picture: Picture, options: Options, dictionary: Dictionary | None, mask: Picture | None, frame: int
) -> Request:
    """For one image of a file, with the noise of --simulate if that is asked for."""
    image, level = image_of(picture, options), options.sigma or options.simulate
    if options.simulate:
        from ...judging.simulate import add_noise

        sigma = options.simulate.in_units(picture.full_scale) or 0
        noisy = add_noise(image, sigma, seed=options.settings.seed, frame=frame)
        image = replace(image, array=noisy, limits=None)  # simulated noise is not clipped
    image = to_be_mended(image, options, marked_in(mask, picture) if mask else None)
    return Request(image, level.in_units(picture.full_scale) if level else None, options.settings, dictionary)
