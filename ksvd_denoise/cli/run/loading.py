"""A picture made ready for the engine, as the options ask."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...files.convert.cropping import crop
from ...files.picture import Picture
from ...files.reading import read
from ...image.image import Stack
from ...image.mosaic import join_mosaic, split_mosaic
from ...noise.model import NoiseModel
from ..options import Options

if TYPE_CHECKING:
    import numpy as np

    from ...judging import Layout


@dataclass(frozen=True, eq=False)
class Subject:
    """One image of a file; nearly every file has just one."""

    picture: Picture
    noisy: "np.ndarray"  # its samples, with the noise of --simulate if that was asked for
    stack: Stack  # the same, as the engine takes them
    sigma: float | NoiseModel | None

    def as_samples(self, denoised: "np.ndarray") -> "np.ndarray":
        """What the engine has made of `stack`, in the shape of `noisy`."""
        return join_mosaic(denoised, self.picture.mosaic, self.noisy.shape)


def read_cropped(source: Path | bytes, options: Options) -> Picture:
    picture = read(source, options.max_pixels)
    if options.separate_channels:
        picture = picture.without_guessed_alpha()
    return crop(picture, *astuple(options.crop)) if options.crop else picture


def subjects_of(picture: Picture, options: Options) -> list[Subject]:
    return [_subject(part, options) for part in picture.parts]


def layout_of(picture: Picture, options: Options) -> "Layout":
    from ...judging import Layout

    return Layout(picture.channel_axis, _separate(picture, options), picture.valid, picture.limits)


def _separate(picture: Picture, options: Options) -> bool:
    return picture.separate_channels or picture.mosaic > 1 or options.separate_channels


def _subject(picture: Picture, options: Options) -> Subject:
    samples, limits = picture.samples, picture.limits
    if options.simulate:
        from ...judging import add_noise

        added = options.simulate.in_units(picture.full_scale) or 0
        samples = add_noise(samples, added, layout_of(picture, options), seed=options.settings.seed)
        limits = None  # simulated noise is not clipped
    stack = Stack(
        split_mosaic(samples, picture.mosaic),
        -1 if picture.mosaic > 1 else picture.channel_axis,
        separate_channels=_separate(picture, options),
        valid=None if picture.valid is None else split_mosaic(picture.valid, picture.mosaic),
        limits=limits,
    )
    level = options.sigma or options.simulate
    return Subject(picture, samples, stack, level.in_units(picture.full_scale) if level else None)
