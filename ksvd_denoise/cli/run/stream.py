"""Pictures that arrive through a pipe: one, or frame after frame, each written as soon as it is done."""

import queue
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ...engine.stream import Stream
from ...files.codecs import capacity_of
from ...files.errors import FileError
from ...files.formats import PNG, Format, format_by_name
from ...files.frames import peek_at_format, split_frames
from ..options import Options
from ..output.result import Failure, Result
from ..places import blaming, is_pipe, open_source, open_target
from ..plan.plan import Job
from .job import run_video_job
from .records import Common, Denoised, Follow, Loaded
from .steps import deliver, denoise, load


def run_stream(job: Job, common: Common, threads: int, follow: Follow) -> Iterator[Result | Failure]:
    """A result for each frame, or one for a video. The first failure ends the stream: a gap would shift the rest."""
    overlap = _ahead if threads > 1 else iter
    try:
        format, source = peek_at_format(open_source(job.source))
        if format and format.is_video:
            yield run_video_job(source, format, job, common, threads, follow)
            return
        frames = overlap(_loaded_frames(source, job, common))
        denoised = _denoised_frames(frames, job, common.options, threads, follow)
        yield from _deliver_frames(overlap(denoised), job, common.options)
    except Exception as error:
        yield Failure.of(error)


def _loaded_frames(source: BinaryIO, job: Job, common: Common) -> Iterator[Loaded]:
    for number, frame in enumerate(split_frames(source, common.options.max_pixels)):
        loaded = load(frame, job, common, number)
        if number:
            _check_chained(job.target, loaded.format)
            if job.residual:
                _check_chained(job.residual, format_by_name(job.residual))
        yield loaded


def _check_chained(target: Path, format: Format | None) -> None:
    if not (is_pipe(target) or format == PNG or (format and capacity_of(format).holds("frames"))):
        raise FileError(f"several frames cannot go into {target}: write them as PNG or PPM, or to a pipe")


def _denoised_frames(
    frames: Iterator[Loaded], job: Job, options: Options, threads: int, follow: Follow
) -> Iterator[Denoised]:
    streams: list[Stream] = []
    looks_back = not (options.axes or "").upper().startswith("I")
    for loaded in frames:
        streams = streams or [Stream(options.shares_dictionary, looks_back) for _ in loaded.requests]
        with follow(job.title) as progress:
            denoised = denoise(loaded, options, threads, progress, [stream.run for stream in streams])
        options = replace(options, quiet=True)  # the sigma is doubted once at most
        yield denoised


def _deliver_frames(frames: Iterator[Denoised], job: Job, options: Options) -> Iterator[Result]:
    with ExitStack() as files:
        target = residual = None
        for denoised in frames:
            if target is None:  # not before there is something to write
                with blaming(job.target):
                    target = files.enter_context(open_target(job.target))
                if job.residual:
                    with blaming(job.residual):
                        residual = files.enter_context(open_target(job.residual))
            yield deliver(denoised, job, options, target, residual)
            job = replace(job, page=None)  # the report shows the first frame


def _ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made on another thread while the one before is used."""
    handover: queue.Queue[tuple[Item] | Exception | None] = queue.Queue(maxsize=1)

    def make() -> None:
        try:
            for item in items:
                handover.put((item,))
            handover.put(None)
        except Exception as error:
            handover.put(error)

    threading.Thread(target=make, daemon=True).start()
    while message := handover.get():
        if isinstance(message, Exception):
            raise message
        yield message[0]
