"""The three steps of every picture, whether from a file, a stream or on a cluster: load, denoise, deliver."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...engine.sampling import samples_of
from ...engine.sharing import learn_for, noise_of
from ...engine.tasks import Request
from ...engine.threads import Outcome, run_on_threads
from ...files.convert.adapting import check_storable
from ...files.convert.depth import with_samples
from ...files.formats import GIF
from ...files.picture import Picture
from ...files.writing import write
from ...image.cutout import slices_of
from ...noise.estimate.measure import rough_sigma
from ...progress import Listener
from ...version import __version__
from ..options import Options
from ..output.result import Result
from ..places import blaming
from ..plan.plan import Job
from .loading import image_of, read_requests
from .mended import count_marks, has_many_outliers, without_gaps
from .notes import notes_on
from .records import Common, Denoised, Loaded

_HISTORY = f"Denoised with ksvd-denoise {__version__}"
FAR = 2.0  # a sigma that is this many times too high or too low is taken for a mistake
_SMALLEST_MEASURED = 32  # pixels across; less says too little to contradict the user


def load(source: Path | bytes, job: Job, common: Common, frame: int = 0) -> Loaded:
    """Read the picture, and refuse now whatever would fail after the work."""
    options = common.options
    picture, requests = read_requests(source, options, common.dictionary, frame)
    format = job.format or picture.format.for_output
    with blaming(job.target):
        check_storable(picture, format, options.depth)
    clean = image_of(picture, options) if options.simulate else None
    if job.reference or job.residual:
        from . import judge

        if job.reference:
            clean = image_of(picture, options).like(judge.read_reference(job.reference, picture, options))
        if job.residual:
            judge.check_residual(picture, job.residual, format)
    return Loaded(picture, requests, format, clean)


def denoise(
    loaded: Loaded, options: Options, threads: int, progress: Listener, runners: Sequence[Callable[..., Outcome]] = ()
) -> Denoised:
    """Everything that takes many cores. A stream brings its own runner for each image."""
    started, picture, requests = time.perf_counter(), loaded.picture, loaded.requests
    first = requests[0]
    if options.shares_dictionary and not first.dictionary and sum(part.n_slices for part in picture.parts) > 1:
        shared = learn_for(requests, threads, progress)
        requests = [replace(request, dictionary=shared) for request in requests]
    outcomes = [
        run(request, threads, progress, result_dtype(request, options))
        for run, request in zip(runners or [run_on_threads] * len(requests), requests, strict=True)
    ]
    return judged(loaded, outcomes, time.perf_counter() - started, options, threads)


def result_dtype(request: Request, options: Options) -> np.dtype | None:
    """Added bits must hold the unrounded result."""
    return np.result_type(request.image.array, np.float32) if options.depth else None


def judged(loaded: Loaded, outcomes: list[Outcome], seconds: float, options: Options, threads: int) -> Denoised:
    """The outcomes with what there is to say about them."""
    picture, first, noise = loaded.picture, loaded.requests[0], outcomes[0].noise
    result = Result(
        *picture.size,
        picture.n_slices,
        sigma=first.sigma if isinstance(first.sigma, float) else noise.sigma,
        noise=None if isinstance(first.sigma, float) else noise.describe(),
        seconds=seconds,
        ways=outcomes[0].ways,
        mended=count_marks(loaded.requests, outcomes),
        has_outliers=not options.quiet and has_many_outliers(first.image, noise.sigma),
        notes=notes_on(picture, options),
        doubt=doubt_about(first, options, threads),
        dictionary=outcomes[0].dictionary if options.atlas or options.save_dictionary else None,
    )
    if loaded.clean is not None:
        from .judge import score

        result = replace(result, comparison=score(loaded.clean, first.image.array, outcomes[0].array, threads))
    return Denoised(loaded, outcomes, result)


def deliver(
    denoised: Denoised, job: Job, options: Options, target: Path | BinaryIO, residual: Path | BinaryIO | None
) -> Result:
    """Write the picture last, so that a resumed run may take it as the sign that the rest is there."""
    format, pairs = denoised.loaded.format, zip(denoised.loaded.picture.parts, denoised.outcomes, strict=True)
    parts = (with_samples(without_gaps(part, each), each.array, options.depth, format) for part, each in pairs)
    picture = Picture.from_parts([replace(part, history=_HISTORY) for part in parts])
    if (job.page or denoised.result.comparison) and (format.lossy or format == GIF):
        from .saved import as_saved

        with blaming(job.target):
            denoised = as_saved(denoised, picture, options)
    result = denoised.result
    if residual:
        from .judge import write_residual

        result = replace(result, residual_gain=write_residual(denoised, job, options, residual))
    if job.page:
        from .page import write_page

        result = replace(result, entry=write_page(denoised, job, options))
    with blaming(job.target):
        losses = write(picture.stripped() if options.strip else picture, target, format, options.quality)
    return replace(result, losses=tuple(losses))


def doubt_about(request: Request, options: Options, threads: int) -> str | None:
    """The quick reading clears a fitting sigma, so that the real measurement is seldom paid for."""
    given = request.sigma
    if options.quiet or options.simulate or not isinstance(given, float) or given == 0:
        return None
    if min(request.image.pixels.shape[-3:-1]) < _SMALLEST_MEASURED:
        return None
    samples = samples_of(request.image)
    if _near(float(np.median([rough_sigma(slices_of(sample)) for sample in samples])), given):
        return None
    measured = noise_of(samples, None, threads)
    if _near(measured.sigma, given):
        return None
    return (
        f"--sigma is {given:.4g}, but the noise measures {measured.sigma:.4g} in this file's units; "
        "leave --sigma out to use what is measured"
    )


def _near(measured: float, given: float) -> bool:
    return given / FAR <= measured <= given * FAR
