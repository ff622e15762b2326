"""From a file to what the engine is asked for, as the options say."""

from dataclasses import replace
from pathlib import Path

from ...engine.tasks import Request
from ...files.convert.cropping import crop
from ...files.convert.relabelling import relabel
from ...files.picture import Picture
from ...files.reading import read
from ...image.axes import separated
from ...image.image import Image
from ...restore.dictionary import Dictionary
from ..options import Options


def read_picture(source: Path | bytes, options: Options) -> Picture:
    picture = read(source, options.max_pixels)
    if options.axes:
        picture = relabel(picture, options.axes)
    if options.separate_channels:
        picture = picture.without_guessed_alpha()
    return crop(picture, options.crop.region) if options.crop else picture


def image_of(picture: Picture, options: Options) -> Image:
    image = picture.image
    return replace(image, axes=separated(image.axes)) if options.separate_channels else image


def request_for(picture: Picture, options: Options, dictionary: Dictionary | None = None) -> Request:
    """For one image of a file, with the noise of --simulate if that is asked for."""
    image, level = image_of(picture, options), options.sigma or options.simulate
    if options.simulate:
        from ...judging.simulate import add_noise

        noisy = add_noise(image, options.simulate.in_units(picture.full_scale) or 0, seed=options.settings.seed)
        image = replace(image, array=noisy, limits=None)  # simulated noise is not clipped
    return Request(image, level.in_units(picture.full_scale) if level else None, options.settings, dictionary)
