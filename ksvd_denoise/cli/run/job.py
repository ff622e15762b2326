"""One file from start to end. This machine's threads and a cluster's workers call the same function."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ...progress import Listener
from ...restore.dictionary import Dictionary
from ..options import Options
from ..output.result import Failure, Result
from ..places import STDIO
from ..plan.plan import Job
from .resources import Machine
from .steps import deliver, denoise, load

Follow = Callable[[str], AbstractContextManager[Listener]]
"""Gives the listener for the picture of this name, while it is being denoised."""


@dataclass(frozen=True)
class Batch:
    """What the files of a run have in common."""

    options: Options
    dictionary: Dictionary | None
    n_files: int


def run_job(job: Job, batch: Batch, machine: Machine, follow: Follow) -> Result | Failure:
    try:
        with machine.memory() as hold:
            return _run(job, batch, machine, follow, hold)
    except Exception as error:  # whatever is wrong with one file, the others go on
        return Failure.of(error)


def _run(job: Job, batch: Batch, machine: Machine, follow: Follow, hold: Callable[[int], None]) -> Result:
    loaded = load(job.source, job, batch.options)
    hold(sum(subject.noisy.nbytes for subject in loaded.subjects))
    n_samples = sum(subject.noisy.size for subject in loaded.subjects)
    with machine.cores_for(n_samples, batch.n_files) as threads, follow(job.title) as progress:
        denoised = denoise(loaded, batch.options, batch.dictionary, threads, progress)
    target = sys.stdout.buffer if job.target is STDIO else job.target
    return deliver(denoised, job, batch.options, target, job.residual)
