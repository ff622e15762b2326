"""Files that are the frames of one sequence, with only a few of them in memory."""

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from ...engine.tasks import Request
from ...image.image import Image
from ..options import Options
from ..output.result import Failure, Result
from ..output.tally import Tally
from ..plan.plan import Job, Plan
from .lockstep import Step, denoise_in_step
from .records import Common, Loaded
from .steps import deliver, judged, load

_NEIGHBOURS = 8  # finished files that a resumed run reads again, on either side of the others
_NEW_SEQUENCE = "its size or type is not that of the file before it, so a new sequence begins"


class _Frame(NamedTuple):
    job: Job
    loaded: Loaded
    is_wanted: bool  # or else it is only a neighbour

    @property
    def kind(self) -> Hashable:
        """What the frames of a sequence have in common."""
        return tuple((it.array.shape, it.array.dtype, it.axes, it.limits, it.mosaic) for it in _images_of(self))


def run_sequences(plan: Plan, common: Common, threads: int, tally: Tally) -> None:
    """The files of each folder are a sequence. One that cannot be read is named and left out."""
    options, shared = common.options, None
    wanted = {job.source: job for job in plan.jobs}
    for _, in_folder in groupby(plan.all_jobs, lambda job: job.source.parent):
        readable = _frames(list(in_folder), wanted, common, tally)
        for number, (_, frames) in enumerate(groupby(readable, lambda frame: frame.kind)):
            first = next(frames)
            if number:
                tally.display.say(f"{first.job.name}: {_NEW_SEQUENCE}")
            requests = [replace(request, dictionary=request.dictionary or shared) for request in first.loaded.requests]
            for step in _steps(chain([first], frames), requests, options, threads, tally):
                if options.shares_dictionary:
                    shared = shared or step.outcomes[0].dictionary
                if step.frame.is_wanted:
                    tally.add(step.frame.job, _delivered(step, common, threads))


def _frames(jobs: list[Job], wanted: dict[Path, Job], common: Common, tally: Tally) -> Iterator[_Frame]:
    """Of one folder: those that are left to do, and their neighbours."""
    for place, job in enumerate(jobs):
        if not any(near.source in wanted for near in jobs[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]):
            continue
        job = wanted.get(job.source, job)
        try:
            loaded = load(job.source, job, common, place)
        except Exception as error:  # whatever is wrong with one file, the others go on
            if job.source in wanted:
                tally.add(job, Failure.of(error))
        else:
            yield _Frame(job, loaded, job.source in wanted)


def _steps(
    frames: Iterator[_Frame], requests: list[Request], options: Options, threads: int, tally: Tally
) -> Iterator[Step[_Frame]]:
    """If the engine fails, so do the frames that this sequence has left. Other sequences go on."""
    unfinished: deque[_Frame] = deque()

    def handed_over() -> Iterator[_Frame]:
        for frame in frames:
            unfinished.append(frame)
            yield frame

    try:
        for step in denoise_in_step(handed_over(), _images_of, requests, options, threads):
            unfinished.popleft()
            yield step
    except Exception as error:
        for frame in chain(unfinished, frames):
            if frame.is_wanted:
                tally.add(frame.job, Failure.of(error))


def _images_of(frame: _Frame) -> list[Image]:
    return [request.image for request in frame.loaded.requests]


def _delivered(step: Step[_Frame], common: Common, threads: int) -> Result | Failure:
    job = step.frame.job
    try:
        denoised = judged(step.frame.loaded, step.outcomes, step.seconds, common.options, threads)
        return deliver(denoised, job, common.options, job.target, job.residual)
    except Exception as error:
        return Failure.of(error)
