"""One file from start to end. This machine's threads and a cluster's workers call the same function."""

import sys
from collections.abc import Callable
from typing import BinaryIO

from ...files.formats import Format, format_of_file
from ..output.result import Failure, Result
from ..places import STDIO, open_source
from ..plan.plan import Job
from .records import Common, Follow
from .resources import MOST_BYTES_HELD, Resources
from .steps import deliver, denoise, load


def run_job(job: Job, common: Common, resources: Resources, follow: Follow) -> Result | Failure:
    try:
        with resources.memory() as hold:
            return _run(job, common, resources, follow, hold)
    except Exception as error:  # whatever is wrong with one file, the others go on
        return Failure.of(error)


def _run(job: Job, common: Common, resources: Resources, follow: Follow, hold: Callable[[int], None]) -> Result:
    format = format_of_file(job.source)
    if format and format.is_video:
        hold(MOST_BYTES_HELD)
        with resources.all_cores() as threads, open_source(job.source) as file:
            return run_video_job(file, format, job, common, threads, follow)
    loaded = load(job.source, job, common)
    hold(sum(request.image.array.nbytes for request in loaded.requests))
    n_samples = sum(request.image.array.size for request in loaded.requests)
    with resources.cores_for(n_samples, common.n_files) as threads, follow(job.title) as progress:
        denoised = denoise(loaded, common.options, threads, progress)
    target = sys.stdout.buffer if job.target is STDIO else job.target
    return deliver(denoised, job, common.options, target, job.residual)


def run_video_job(file: BinaryIO, format: Format, job: Job, common: Common, threads: int, follow: Follow) -> Result:
    format.check_installed()
    from .video import run_video

    with follow(job.title) as progress:
        return run_video(file, format, job, common, threads, progress)
