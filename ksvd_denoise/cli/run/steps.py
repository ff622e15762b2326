"""The three steps of every picture, whether from a file, a stream or on a cluster: load, denoise, deliver."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...engine import threads as pipeline
from ...files.convert.adapting import check_fit
from ...files.formats import TIFF, Format
from ...files.picture import Picture
from ...files.writing import write
from ...progress import Listener
from ...restore.dictionary import Dictionary
from ..options import Options
from ..output.result import Result
from ..places import blaming
from ..plan.plan import Job
from .loading import Subject, read_cropped, subjects_of

FAR = 2.0  # a sigma that is this many times too high or too low is taken for a mistake
_SMALLEST_MEASURED = 32  # pixels across; less says too little to contradict the user


@dataclass(frozen=True, eq=False)
class Loaded:
    subjects: list[Subject]
    format: Format  # to be written
    clean: np.ndarray | None  # the truth about the first subject


@dataclass(frozen=True, eq=False)
class Denoised:
    loaded: Loaded
    outcomes: list[pipeline.Outcome]  # one for each subject
    result: Result


def load(source: Path | bytes, job: Job, options: Options) -> Loaded:
    """Read the picture, and refuse now whatever would fail after the work."""
    picture = read_cropped(source, options)
    format = job.format or picture.format
    with blaming(job.target):
        check_fit(picture, format, options.depth)
    clean = picture.samples if options.simulate else None
    if job.reference or job.residual:
        from . import judge as verdict

        if job.reference:
            clean = verdict.read_reference(job.reference, picture, options)
        if job.residual:
            verdict.check_residual(picture, job.residual, format)
    return Loaded(subjects_of(picture, options), format, clean)


def denoise(
    loaded: Loaded, options: Options, dictionary: Dictionary | None, threads: int, progress: Listener
) -> Denoised:
    """Everything that takes many cores."""
    started = time.perf_counter()
    subjects, first = loaded.subjects, loaded.subjects[0]
    if dictionary is None and options.shares_dictionary and sum(s.picture.n_slices for s in subjects) > 1:
        items = [(subject.stack, subject.sigma) for subject in subjects]
        dictionary = pipeline.learn_shared(items, len(items), options.settings, threads=threads, progress=progress)
    outcomes = [_denoise_subject(subject, options, dictionary, threads, progress) for subject in subjects]
    seconds, noise = time.perf_counter() - started, outcomes[0].noise
    result = Result(
        *first.picture.size,
        first.picture.n_slices,
        sigma=first.sigma if isinstance(first.sigma, float) else noise.sigma,
        noise=None if isinstance(first.sigma, float) else noise.describe(),
        seconds=seconds,
        note=_note(first.picture, options),
        doubt=_doubt(first, options, threads),
        dictionary=outcomes[0].dictionary if options.atlas or options.save_dictionary else None,
    )
    if loaded.clean is not None:
        from .judge import score

        result = replace(result, comparison=score(loaded.clean, first, outcomes[0], options, threads))
    return Denoised(loaded, outcomes, result)


def _denoise_subject(
    subject: Subject, options: Options, dictionary: Dictionary | None, threads: int, progress: Listener
) -> pipeline.Outcome:
    outcome = pipeline.denoise_stack(
        subject.stack,
        subject.sigma,
        options.settings,
        dictionary=dictionary,
        threads=threads,
        progress=progress,
        dtype=np.result_type(subject.noisy, np.float32) if options.depth else None,
    )
    return outcome._replace(pixels=subject.as_samples(outcome.pixels))


def deliver(
    denoised: Denoised, job: Job, options: Options, target: Path | BinaryIO, residual: Path | BinaryIO | None
) -> Result:
    """Write the picture last, so that a resumed run may take it as the sign that the rest is there."""
    result = denoised.result
    if residual or job.page:
        from . import judge as verdict

        if residual:
            result = replace(result, residual_gain=verdict.write_residual(denoised, job, options, residual))
        if job.page:
            result = replace(result, entry=verdict.write_page(denoised, job, options))
    format, pairs = denoised.loaded.format, zip(denoised.loaded.subjects, denoised.outcomes, strict=True)
    picture = Picture.from_parts([s.picture.with_samples(o.pixels, options.depth, format) for s, o in pairs])
    with blaming(job.target):
        losses = write(picture.stripped() if options.strip else picture, target, format, options.quality)
    return replace(result, losses=tuple(losses))


def _note(picture: Picture, options: Options) -> str | None:
    if picture.colour_is_guess and picture.format == TIFF and not options.separate_channels:
        return "its planes are stored as colours and denoised as such; if they are slices, give --separate-channels"
    return None


def _doubt(subject: Subject, options: Options, threads: int) -> str | None:
    """The quick reading clears a fitting sigma, so that the real measurement is seldom paid for."""
    given = subject.sigma
    if options.quiet or options.simulate or not isinstance(given, float) or given == 0:
        return None
    if min(subject.picture.size) < _SMALLEST_MEASURED or _near(pipeline.rough(subject.stack), given):
        return None
    measured = pipeline.measure(subject.stack, threads)
    if _near(measured.sigma, given):
        return None
    return (
        f"--sigma is {given:.4g}, but the noise measures {measured.sigma:.4g} in this file's units; "
        "leave --sigma out to use what is measured"
    )


def _near(measured: float, given: float) -> bool:
    return given / FAR <= measured <= given * FAR
