"""A picture made ready for the engine, as the options ask."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..files.cropping import crop
from ..files.picture import Picture
from ..files.reading import read
from ..noise.model import NoiseModel
from ..stack import Stack
from .options import Options

if TYPE_CHECKING:
    import numpy as np

    from ..judging import Layout


@dataclass(frozen=True, eq=False)
class Subject:
    """One image of a file; nearly every file has just one."""

    picture: Picture
    stack: Stack  # its samples, with the noise of --simulate if that was asked for
    sigma: float | NoiseModel | None

    @property
    def noisy(self) -> "np.ndarray":
        return self.stack.image


def read_cropped(source: Path | bytes, options: Options) -> Picture:
    picture = read(source, options.max_pixels)
    return crop(picture, *options.crop.corner_and_size) if options.crop else picture


def subjects_of(picture: Picture, options: Options) -> list[Subject]:
    return [_subject(part, options) for part in picture.parts]


def layout_of(picture: Picture, options: Options) -> "Layout":
    from ..judging import Layout

    return Layout(picture.channel_axis, _separate(picture, options), picture.valid, picture.limits)


def _separate(picture: Picture, options: Options) -> bool:
    return picture.separate_channels or options.separate_channels


def _subject(picture: Picture, options: Options) -> Subject:
    samples, limits = picture.samples, picture.limits
    if options.simulate:
        from ..judging import add_noise

        added = options.simulate.in_units(picture.full_scale) or 0
        samples = add_noise(samples, added, layout_of(picture, options), seed=options.settings.seed)
        limits = None  # simulated noise is not clipped
    stack = Stack(
        samples,
        picture.channel_axis,
        separate_channels=_separate(picture, options),
        valid=picture.valid,
        limits=limits,
    )
    level = options.sigma or options.simulate
    return Subject(picture, stack, level.in_units(picture.full_scale) if level else None)
