"""What the judging options add to a picture's steps: scores, the residual and the report's page."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...engine.threads import Outcome
from ...files.codecs import capacity_of
from ...files.convert.adapting import check_storable, in_range_of
from ...files.errors import FileError
from ...files.formats import Format, format_by_name
from ...files.picture import Picture
from ...files.writing import write
from ...image.image import Image
from ...image.orientation import upright
from ...judging.peak import units_factor
from ...judging.report.pages import report_page, summarise
from ...judging.report.records import Entry, Run
from ...judging.residual import exact_residual, visible_residual
from ...judging.scores import Comparison, check_reference, compare
from ...presets import METHOD_OPTIONS
from ..options import Options
from ..places import blaming, relative_link, save
from ..plan.plan import Job
from .loading import read_picture
from .records import Denoised

_BOTTOM_UP = 4  # as an orientation
_OPPOSITE_TURNS = {6: 8, 8: 6}  # every other orientation undoes itself


def read_reference(path: Path, picture: Picture, options: Options) -> np.ndarray:
    """The clean samples, lying the way that the picture's are stored."""
    with blaming(path):
        reference = in_range_of(picture, read_picture(path, options)).in_row_order_of(picture.format)
        is_mirrored = picture.in_row_order_of(reference.format).bottom_up != picture.bottom_up
        shown, turn = reference.upright(), _BOTTOM_UP if is_mirrored else picture.metadata.orientation
        clean = replace(shown, pixels=upright(shown.pixels, _OPPOSITE_TURNS.get(turn, turn))).samples
        try:
            check_reference(clean, picture.samples)
        except ValueError as error:
            raise FileError(str(error)) from error
    return clean


def score(clean: Image, before: np.ndarray, after: np.ndarray, threads: int) -> Comparison:
    if after.dtype != before.dtype:  # unrounded for --depth, its type no longer tells its units
        after = after * units_factor(clean, before)
    return compare(clean, before, after, threads=threads)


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
    for part, request, outcome in zip(loaded.picture.parts, loaded.requests, denoised.outcomes, strict=True):
        pair = request.image, outcome.array
        samples, gain = (exact_residual(*pair), None) if _is_exact(format) else visible_residual(*pair)
        parts.append(part.bare(samples))
        gains.append(gain)
    with blaming(job.residual):
        write(Picture.from_parts(parts), target, format, options.quality)
    return gains[0]


def _is_exact(format: Format) -> bool:
    return "float32" in (capacity_of(format).dtypes or ["float32"])


def write_page(denoised: Denoised, job: Job, options: Options) -> Entry | None:
    """Returns the page's line in the index, if there is an index."""
    assert job.page
    picture, outcome, result = denoised.loaded.picture, denoised.outcomes[0], denoised.result
    before = denoised.loaded.requests[0].image
    if options.simulate and picture.pixels.dtype == np.uint8:  # floats now, but still shown as 8 bits
        before = replace(before, limits=picture.image.value_range)
    run = Run(
        job.title,
        before,
        outcome.array,
        noise=outcome.noise,
        dictionary=outcome.dictionary,
        comparison=result.comparison,
        seconds=result.seconds,
        settings=_settings(options, outcome),
        orientation=_BOTTOM_UP if picture.bottom_up else picture.metadata.orientation,
        icc_profile=None if "C" in before.axes else picture.metadata.icc,
    )
    save(report_page(run, index=relative_link(job.index, job.page) if job.index else None), job.page)
    return summarise(run, relative_link(job.page, job.index)) if job.index else None


def _settings(options: Options, outcome: Outcome) -> dict[str, object]:
    listed = {name.replace("_", " "): getattr(options.settings, name) for name in METHOD_OPTIONS}
    if options.dictionary and outcome.dictionary:
        size = {"patch size": outcome.dictionary.patch_size, "atoms": outcome.dictionary.atoms.shape[1]}
        unused = dict.fromkeys(("iterations", "tolerance", "update", "init"))
        listed |= {**size, **unused, "dictionary": options.dictionary.name}
    return {"preset": options.preset, **listed}
