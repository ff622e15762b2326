"""A video from start to end, with only a few of its frames in memory."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

import av

from ...engine.tasks import Request
from ...files.errors import FileError
from ...files.formats import Format
from ...files.video.failures import refusing
from ...files.video.planes import images_of, store
from ...files.video.reading import Video, open_video
from ...files.video.writing import Writer, open_writer
from ...image.axes import separated
from ...image.image import Image
from ...presets import MOST_STRENGTH
from ...progress import Listener, Progress
from ...restore.dictionary import Dictionary
from ..options import Options, flag
from ..output.result import Result, added
from ..places import blaming, is_pipe, open_target
from ..plan.plan import Job
from .loading import to_be_mended
from .lockstep import Step, denoise_in_step
from .mended import count_marks
from .records import Common
from .steps import doubt_about

_ONLY_FOR_PICTURES = ("crop", "depth", "mask", "reference", "simulate", "residual", "report")


def run_video(file: BinaryIO, format: Format, job: Job, common: Common, threads: int, progress: Listener) -> Result:
    options, written = common.options, job.format or format
    _check_options(options, written)
    with open_video(file, format, options.max_pixels) as video, ExitStack() as output:
        with blaming(job.target):
            target = output.enter_context(open_target(job.target))
            writer = output.enter_context(
                open_writer(video, target, is_pipe(job.target), written, options.quality, options.strip)
            )
        result = _denoise(video, writer, job, common, threads, progress)
        with blaming(job.target):
            output.close()
    return replace(result, losses=tuple(writer.losses), notes=video.notes)


def _check_options(options: Options, written: Format) -> None:
    if not written.is_video:
        raise FileError(f"a video cannot be written as {written.name}: use MP4, MOV, MKV, WebM or Y4M")
    for name in _ONLY_FOR_PICTURES:
        if getattr(options, name):
            raise FileError(f"{flag(name)} is not for a video: try it on a few frames, taken out with ffmpeg")
    if (options.axes or "TYX").upper().removesuffix("S") not in ("TYX", "IYX"):
        raise FileError("--axes must be TYX for a video, or IYX to denoise its frames one by one")


def _denoise(video: Video, writer: Writer, job: Job, common: Common, threads: int, progress: Listener) -> Result:
    options, failure = common.options, "cannot be written"

    def frames() -> Iterator[av.VideoFrame]:
        for item in video.contents():
            if isinstance(item, av.VideoFrame):
                yield item
            else:
                with blaming(job.target), refusing(failure):
                    writer.carry(item)

    requests = _requests(video.first, common)
    result = None
    for step in _steps(frames(), requests, options, threads):
        result = _with_step(result or _first_result(step, requests[0], options, threads), step, requests[0], options)
        store([outcome.array for outcome in step.outcomes], step.frame)
        with blaming(job.target), refusing(failure):
            writer.write(step.frame)
        progress(Progress("restore", video.fraction_read))
    progress(Progress("restore", 1))
    assert result  # a video without a frame has been refused
    return result


def _images(frame: av.VideoFrame, options: Options) -> list[Image]:
    images = [to_be_mended(image, options) for image in images_of(frame)]
    return [replace(image, axes=separated(image.axes)) for image in images] if options.separate_channels else images


def _requests(frame: av.VideoFrame, common: Common) -> list[Request]:
    """One for RGB. Or else one for luma, and one for each chroma plane."""
    options, settings, given = common.options, common.options.settings, common.dictionary
    for_chroma = replace(settings, strength=min(settings.strength * settings.chroma, MOST_STRENGTH))
    images = _images(frame, options)
    sigma = options.sigma.in_units(2 ** frame.format.components[0].bits - 1) if options.sigma else None
    return [Request(images[0], sigma, settings, given)] + [
        Request(image, sigma, for_chroma, given and given.for_planes(range(number, number + 1)))
        for number, image in enumerate(images[1:], start=1)
    ]


def _steps(
    frames: Iterator[av.VideoFrame], requests: list[Request], options: Options, threads: int
) -> Iterator[Step[av.VideoFrame]]:
    are_unrelated = (options.axes or "").upper().startswith("I")
    for sequence in (iter([frame]) for frame in frames) if are_unrelated else [frames]:
        for step in denoise_in_step(sequence, lambda frame: _images(frame, options), requests, options, threads):
            yield step
        if options.shares_dictionary:
            requests = [
                replace(request, dictionary=request.dictionary or outcome.dictionary)
                for request, outcome in zip(requests, step.outcomes, strict=True)
            ]


def _first_result(step: Step[av.VideoFrame], request: Request, options: Options, threads: int) -> Result:
    """The noise that it gives is that of luma."""
    size = step.frame.width, step.frame.height
    return Result(
        *(size[::-1] if step.frame.rotation % 180 else size),
        slices=0,
        sigma=0,
        noise=step.outcomes[0].noise.describe() if request.sigma is None else None,
        seconds=0,
        doubt=doubt_about(request, options, threads),
    )


def _with_step(result: Result, step: Step[av.VideoFrame], request: Request, options: Options) -> Result:
    """With one more frame. The dictionary is the first that is learned: a blank opening needs none."""
    luma, learned = step.outcomes[0], [outcome.dictionary for outcome in step.outcomes if outcome.dictionary]
    if learned and not result.dictionary and (options.atlas or options.save_dictionary):
        result = replace(result, dictionary=Dictionary.joined(learned))
    return replace(
        result,
        slices=result.slices + 1,
        ways=tuple(dict.fromkeys(result.ways + luma.ways)),
        sigma=result.sigma + (luma.noise.sigma - result.sigma) / (result.slices + 1),
        seconds=result.seconds + step.seconds,
        mended=added(result.mended, count_marks([request], [luma])),
    )
