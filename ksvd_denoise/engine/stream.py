"""Run the tasks on frames as they come, carrying on what must not waver, in memory that does not grow."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..image.image import Image
from ..noise.model import NoiseModel
from ..progress import Listener
from ..restore.dictionary import Dictionary
from .sampling import samples_of
from .sharing import learn_with_depth, noise_of
from .tasks import Request
from .threads import Outcome, run_on_threads

_LOOK_BACK = 5  # frames


@dataclass
class Stream:
    shares_dictionary: bool = False  # whether all frames use the atoms of the first
    looks_back: bool = True
    noise: NoiseModel | None = None
    dictionary: Dictionary | None = None
    earlier: list[Image] = field(default_factory=list)

    def run(self, request: Request, threads: int, progress: Listener, dtype: Any = None) -> Outcome:
        """Denoise the next frame with the help of those before it."""
        frame, settings = request.image, request.settings
        frames = [*(each for each in self.earlier if _are_alike(each, frame)), frame]
        self.earlier = frames[-_LOOK_BACK:] if self.looks_back and frame.sequence_place is None else []
        if len(frames) > 1 and settings.cubic:  # learning atoms with depth for each frame would take too long
            request = replace(request, settings=replace(settings, cubic=replace(settings.cubic, iterations=0)))
        return self.run_among(frames, range(len(frames) - 1, len(frames)), request, threads, progress, dtype)[0]

    def run_among(
        self, frames: list[Image], run: range, request: Request, threads: int, progress: Listener, dtype: Any = None
    ) -> list[Outcome]:
        """Denoise a run of the frames with the help of the others."""
        image = _joined(frames) if len(frames) > 1 else frames[0]
        request = replace(request, image=image, run=run if len(frames) > 1 else None)
        if request.sigma is None:  # an estimate that wavers from frame to frame would show as flicker
            measured = frames[run.start] if len(run) == 1 else image
            self.noise = noise_of(samples_of(measured), None, threads).steadied(self.noise)
            request = replace(request, sigma=self.noise)
        if self.shares_dictionary and not self.dictionary and len(run) > 1:
            self.dictionary = learn_with_depth(request, threads, progress)
        outcome = run_on_threads(
            replace(request, dictionary=self.dictionary or request.dictionary), threads, progress, dtype
        )
        if self.shares_dictionary:
            self.dictionary = outcome.dictionary
        if len(frames) == 1:
            return [outcome]
        marks = outcome.marks
        return [
            outcome._replace(array=outcome.array[at].copy(), marks=None if marks is None else marks[at].copy())
            for at in run
        ]


def _are_alike(one: Image, other: Image) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in ("axes", "limits", "mosaic")) and (
        (one.array.shape, one.array.dtype) == (other.array.shape, other.array.dtype)
    )


def _joined(frames: list[Image]) -> Image:
    """Along a new first axis, of time."""
    first, valid = frames[0], None
    if any(frame.valid is not None for frame in frames):
        valid = np.stack([frame.whole_valid() for frame in frames])
    holes = np.stack([frame.holes for frame in frames]) if np.ndim(first.holes) else first.holes
    axes = "T" + first.axes.replace("Z", "I").replace("T", "I")
    return replace(first, array=np.stack([frame.array for frame in frames]), axes=axes, valid=valid, holes=holes)
