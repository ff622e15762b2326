"""One file from start to end. This machine's threads and a cluster's workers call the same function."""

import sys
from collections.abc import Callable

from ..output.result import Failure, Result
from ..places import STDIO
from ..plan.plan import Job
from .records import Common, Follow
from .resources import Resources
from .steps import deliver, denoise, load


def run_job(job: Job, common: Common, resources: Resources, follow: Follow) -> Result | Failure:
    try:
        with resources.memory() as hold:
            return _run(job, common, resources, follow, hold)
    except Exception as error:  # whatever is wrong with one file, the others go on
        return Failure.of(error)


def _run(job: Job, common: Common, resources: Resources, follow: Follow, hold: Callable[[int], None]) -> Result:
    loaded = load(job.source, job, common)
    hold(sum(request.image.array.nbytes for request in loaded.requests))
    n_samples = sum(request.image.array.size for request in loaded.requests)
    with resources.cores_for(n_samples, common.n_files) as threads, follow(job.title) as progress:
        denoised = denoise(loaded, common.options, threads, progress)
    target = sys.stdout.buffer if job.target is STDIO else job.target
    return deliver(denoised, job, common.options, target, job.residual)
