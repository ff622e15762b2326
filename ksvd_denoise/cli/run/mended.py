"""What the command makes of mended pixels, and of outliers that it was not asked to mend."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...engine.mending import count_plain_outliers, outliers_in
from ...engine.tasks import Request
from ...engine.threads import Outcome
from ...files.picture import Picture
from ...image.image import Image
from ...image.marks import FILLED, REPAIRED

_GLANCE = 320  # pixels across
_MANY = 12  # plain outliers in that
_CROWDED = 0.02  # of its pixels


def count_marks(requests: Sequence[Request], outcomes: Sequence[Outcome]) -> tuple[int, int] | None:
    """Pixels that were filled in, and repaired, in any channel. None if none were to be."""
    pairs = zip(requests, outcomes, strict=True)
    marked = [request.image.like(outcome.marks) for request, outcome in pairs if outcome.marks is not None]
    pixels = [image.samples.max(axis=-1) for image in marked]
    filled, repaired = (sum(int(np.count_nonzero(each == mark)) for each in pixels) for mark in (FILLED, REPAIRED))
    return (filled, repaired) if marked else None


def has_many_outliers(image: Image, sigma: float) -> bool:
    """From the middle of the middle slice's first layer. `sigma` is its noise."""
    if image.repairs or not sigma:
        return False
    slices = image.slices
    cutout = image.cutout(slices[len(slices) // 2], image.layers[0]).at(0)
    middle = tuple(slice(max(extent - _GLANCE, 0) // 2, (extent + _GLANCE) // 2) for extent in cutout.pixels.shape[:2])
    glance = cutout.at(middle)
    outliers = outliers_in(glance)
    # So much salt and pepper is itself measured as noise, and no longer stands out of it.
    return bool(outliers.any(axis=0).mean() > _CROWDED) or count_plain_outliers(glance, outliers, sigma) >= _MANY


def without_gaps(picture: Picture, outcome: Outcome) -> Picture:
    """So that what was filled in is neither transparent nor set to the nodata value again."""
    if outcome.marks is None or not (picture.alpha or picture.nodata is not None):
        return picture
    pixels, count = picture.pixels.copy(), picture.n_channels
    filled = (outcome.marks == FILLED).reshape(*pixels.shape[:-1], count)
    if picture.nodata is not None:
        pixels[..., :count][filled] = picture.nodata == 0  # any other value
    if picture.alpha:
        pixels[..., count][filled.any(axis=-1) & (pixels[..., count] == 0)] = picture.white
    return replace(picture, pixels=pixels)
