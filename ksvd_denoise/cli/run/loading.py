"""From a file to what the engine is asked for, as the options say."""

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
from .masks import marked_in


def read_picture(source: Path | bytes, options: Options) -> Picture:
    return cropped(read_whole(source, options), options)


def read_whole(source: Path | bytes, options: Options) -> Picture:
    picture = read(source, options.max_pixels)
    if options.axes:
        picture = relabel(picture, options.axes)
    return picture.without_guessed_alpha() if options.separate_channels else picture


def cropped(picture: Picture, options: Options) -> Picture:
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


def request_for(
    picture: Picture, options: Options, dictionary: Dictionary | None = None, mask: Picture | None = None
) -> Request:
    """For one image of a file, with the noise of --simulate if that is asked for."""
    image, level = image_of(picture, options), options.sigma or options.simulate
    if options.simulate:
        from ...judging.simulate import add_noise

        noisy = add_noise(image, options.simulate.in_units(picture.full_scale) or 0, seed=options.settings.seed)
        image = replace(image, array=noisy, limits=None)  # simulated noise is not clipped
    image = to_be_mended(image, options, marked_in(mask, picture) if mask else None)
    return Request(image, level.in_units(picture.full_scale) if level else None, options.settings, dictionary)
