"""What the judging options add to a picture's steps: scores and the residual."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...files.codecs import capacity_of
from ...files.convert.adapting import check_storable, in_range_of
from ...files.errors import FileError
from ...files.formats import Format, format_by_name
from ...files.picture import Picture
from ...files.writing import write
from ...image.image import Image
from ...judging.peak import units_factor
from ...judging.residual import exact_residual, visible_residual
from ...judging.scores import Comparison, check_reference, compare
from ..options import Options
from ..places import blaming
from ..plan.plan import Job
from .loading import read_picture
from .records import Denoised
from .turning import stored_like


def read_reference(path: Path, picture: Picture, options: Options) -> np.ndarray:
    """The clean samples, lying the way that the picture's are stored."""
    with blaming(path):
        clean = stored_like(picture, in_range_of(picture, read_picture(path, options))).samples
        try:
            check_reference(clean, picture.samples)
        except ValueError as error:
            raise FileError(str(error)) from error
    return clean


def score(clean: Image, before: np.ndarray, after: np.ndarray, threads: int) -> Comparison:
    return compare(clean, before, in_units_of(clean, before, after), threads=threads)


def in_units_of(clean: Image, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Left unrounded, as for --depth, a result has a type that no longer tells its units."""
    return after if after.dtype == before.dtype else after * units_factor(clean, before)


def check_residual(picture: Picture, path: Path, output_format: Format) -> None:
    format = format_by_name(path) or output_format
    blank = np.float32(0) if _is_exact(format) else np.uint8(0)
    parts = [part.bare(np.broadcast_to(blank, part.samples.shape)) for part in picture.parts]
    with blaming(path):
        check_storable(Picture.from_parts(parts), format)


def write_residual(denoised: Denoised, job: Job, options: Options, target: Path | BinaryIO) -> float | None:
    """Returns the gain of a residual that is drawn about mid grey; None if it is exact."""
    assert job.residual
    loaded = denoised.loaded
    format = format_by_name(job.residual) or loaded.format
    parts, gains = [], []
    for part, before, outcome in zip(loaded.picture.parts, loaded.originals, denoised.outcomes, strict=True):
        pair = before, outcome.array
        samples, gain = (exact_residual(*pair), None) if _is_exact(format) else visible_residual(*pair)
        parts.append(part.bare(samples))
        gains.append(gain)
    with blaming(job.residual):
        write(Picture.from_parts(parts), target, format, options.quality)
    return gains[0]


def _is_exact(format: Format) -> bool:
    return "float32" in (capacity_of(format).dtypes or ["float32"])
