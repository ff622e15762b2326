"""What the judging options add to a picture's steps: scores, the residual and the report's page."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ... import judging
from ...engine.threads import Outcome
from ...files.convert.adapting import check_fit, in_range_of
from ...files.errors import FileError
from ...files.formats import Format, format_named
from ...files.metadata.records import Metadata
from ...files.picture import Picture
from ...files.writing import write
from ...judging.peak import units_factor
from ..options import METHOD_OPTIONS, Options
from ..places import blaming, relative_link, save
from ..plan.plan import Job
from .loading import Subject, layout_of, read_cropped

if TYPE_CHECKING:
    from .steps import Denoised

_OPPOSITE_TURNS = {6: 8, 8: 6}  # every other orientation undoes itself


def read_reference(path: Path, picture: Picture, options: Options) -> np.ndarray:
    """The clean samples, lying the way that the picture's are stored."""
    with blaming(path):
        upright = in_range_of(picture, read_cropped(path, options)).upright()
        turn = picture.metadata.orientation
        clean = replace(upright, metadata=Metadata(_OPPOSITE_TURNS.get(turn, turn))).upright().samples
        try:
            judging.check_reference(clean, picture.samples)
        except ValueError as error:
            raise FileError(str(error)) from error
    return clean


def score(clean: np.ndarray, subject: Subject, outcome: Outcome, options: Options, threads: int) -> judging.Comparison:
    layout = layout_of(subject.picture, options)
    result = outcome.pixels
    if result.dtype != subject.noisy.dtype:  # unrounded for --depth, its type no longer tells its units
        result = result * units_factor(clean, subject.noisy, layout)
    return judging.compare(clean, subject.noisy, result, layout, threads=threads)


def check_residual(picture: Picture, path: Path, output_format: Format) -> None:
    format = format_named(path.suffix) or output_format
    blank = np.float32(0) if _is_exact(format) else np.uint8(0)
    parts = [_bare(part, np.broadcast_to(blank, part.samples.shape)) for part in picture.parts]
    with blaming(path):
        check_fit(Picture.from_parts(parts), format)


def write_residual(denoised: "Denoised", job: Job, options: Options, target: Path | BinaryIO) -> float | None:
    """Returns the gain of a residual that is drawn about mid grey; None if it is exact."""
    assert job.residual
    format = format_named(job.residual.suffix) or denoised.loaded.format
    parts, gains = [], []
    for subject, outcome in zip(denoised.loaded.subjects, denoised.outcomes, strict=True):
        pair = subject.noisy, outcome.pixels, layout_of(subject.picture, options)
        samples, gain = (judging.exact_residual(*pair), None) if _is_exact(format) else judging.visible_residual(*pair)
        parts.append(_bare(subject.picture, samples))
        gains.append(gain)
    with blaming(job.residual):
        write(Picture.from_parts(parts), target, format, options.quality)
    return gains[0]


def _is_exact(format: Format) -> bool:
    return format.dtypes is None or "float32" in format.dtypes


def _bare(like: Picture, samples: np.ndarray) -> Picture:
    """A picture of these samples that is turned and timed like the other, and says nothing else."""
    return Picture(
        samples.reshape(*like.pixels.shape[:-1], like.n_channels),
        like.format,
        like.colour,
        animation=like.animation,
        metadata=Metadata(like.metadata.orientation),
    )


def write_page(denoised: "Denoised", job: Job, options: Options) -> judging.Entry | None:
    """Returns the page's line in the index, if there is an index."""
    assert job.page
    subject, outcome, result = denoised.loaded.subjects[0], denoised.outcomes[0], denoised.result
    picture = subject.picture
    layout = layout_of(picture, options)
    if options.simulate and picture.pixels.dtype == np.uint8:  # floats now, but still shown as 8 bits
        layout = replace(layout, limits=picture.limits or (0, 255))
    run = judging.Run(
        job.title,
        subject.noisy,
        outcome.pixels,
        layout,
        noise=outcome.noise,
        dictionary=outcome.dictionary,
        comparison=result.comparison,
        seconds=result.seconds,
        settings=_settings(options, outcome),
        orientation=picture.metadata.orientation,
        icc_profile=None if layout.separate_channels else picture.metadata.icc,
    )
    save(judging.report_page(run, index=relative_link(job.index, job.page) if job.index else None), job.page)
    return judging.summarise(run, relative_link(job.page, job.index)) if job.index else None


def _settings(options: Options, outcome: Outcome) -> dict[str, object]:
    listed = {name.replace("_", " "): getattr(options.settings, name) for name in METHOD_OPTIONS}
    if options.dictionary and outcome.dictionary:
        size = {"patch size": outcome.dictionary.patch_size, "atoms": outcome.dictionary.atoms.shape[1]}
        unused = dict.fromkeys(("iterations", "tolerance", "update", "init"))
        listed |= {**size, **unused, "dictionary": options.dictionary.name}
    return {"preset": options.preset, **listed}
