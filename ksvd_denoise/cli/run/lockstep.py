"""Several sequences that come from one source, such as a video's planes, denoised side by side."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...engine.sequence import denoise_sequence
from ...engine.tasks import Request
from ...engine.threads import Outcome
from ...image.image import Image
from ..options import Options
from .steps import result_dtype


class Step[Frame](NamedTuple):
    frame: Frame
    outcomes: list[Outcome]  # one for each sequence
    seconds: float  # spent denoising since the step before


def denoise_in_step[Frame](
    frames: Iterator[Frame],
    images_of: Callable[[Frame], Sequence[Image]],
    requests: Sequence[Request],
    options: Options,
    threads: int,
) -> Iterator[Step[Frame]]:
    """Each frame has an image for each request. It is held from when the engine asks for it until its step."""
    waiting: deque[Frame] = deque()
    queues: list[deque[Image]] = [deque() for _ in requests]  # itertools.tee would hold on to dozens
    reading = 0.0

    def read_one() -> bool:
        nonlocal reading
        started, frame = time.perf_counter(), next(frames, None)
        if frame is not None:
            waiting.append(frame)
            for queue, image in zip(queues, images_of(frame), strict=True):
                queue.append(image)
        reading += time.perf_counter() - started
        return frame is not None

    def images_in(queue: deque[Image]) -> Iterator[Image]:
        while queue or read_one():
            yield queue.popleft()

    sequences = [
        denoise_sequence(
            images_in(queue),
            request,
            threads,
            dtype=result_dtype(request, options),
            shares_dictionary=options.shares_dictionary,
        )
        for queue, request in zip(queues, requests, strict=True)
    ]
    started = time.perf_counter()
    for outcomes in zip(*sequences, strict=True):
        yield Step(waiting.popleft(), list(outcomes), time.perf_counter() - started - reading)
        started, reading = time.perf_counter(), 0.0
