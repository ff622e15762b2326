"""Files that are the frames of one sequence, with only a few of them in memory."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple

from ...image.image import Image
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
    for _, in_folder in groupby(_frames(plan, common, tally), lambda frame: frame.job.source.parent):
        for number, (_, frames) in enumerate(groupby(in_folder, lambda frame: frame.kind)):
            first = next(frames)
            if number:
                tally.display.say(f"{first.job.name}: {_NEW_SEQUENCE}")
            requests = [replace(request, dictionary=request.dictionary or shared) for request in first.loaded.requests]
            for step in denoise_in_step(chain([first], frames), _images_of, requests, options, threads):
                if options.shares_dictionary:
                    shared = shared or step.outcomes[0].dictionary
                if step.frame.is_wanted:
                    tally.add(step.frame.job, _delivered(step, common, threads))


def _frames(plan: Plan, common: Common, tally: Tally) -> Iterator[_Frame]:
    wanted = {job.source: job for job in plan.jobs}
    for place, job in enumerate(plan.all_jobs):
        near = plan.all_jobs[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]
        if not any(other.source in wanted and other.source.parent == job.source.parent for other in near):
            continue
        job = wanted.get(job.source, job)
        try:
            loaded = load(job.source, job, common)
        except Exception as error:  # whatever is wrong with one file, the others go on
            if job.source in wanted:
                tally.add(job, Failure.of(error))
        else:
            yield _Frame(job, loaded, job.source in wanted)


def _images_of(frame: _Frame) -> list[Image]:
    return [request.image for request in frame.loaded.requests]


def _delivered(step: Step[_Frame], common: Common, threads: int) -> Result | Failure:
    job = step.frame.job
    try:
        denoised = judged(step.frame.loaded, step.outcomes, step.seconds, common.options, threads)
        return deliver(denoised, job, common.options, job.target, job.residual)
    except Exception as error:
        return Failure.of(error)
