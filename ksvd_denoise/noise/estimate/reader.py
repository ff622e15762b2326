"""Read a sample once, though it is both measured and fitted."""

import zlib
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ...image.cutout import Cutout
from ..whiten.step import Source
from .map import Reading, read_sample

Reader = Callable[[Sequence[Cutout], Sequence[Source], bool], Reading | None]


class RememberingReader:
    """As `read_sample`. It knows a sample by its contents, since a frame changes what is read."""

    def __init__(self) -> None:
        self._readings: dict[Hashable, Reading | None] = {}

    def __call__(self, slices: Sequence[Cutout], sources: Sequence[Source], has_curve: bool) -> Reading | None:
        contents = (
            zlib.crc32(np.ascontiguousarray(each).data) for source in sources for each in source if each is not None
        )
        key = (has_curve, *(each.pixels.shape for each in slices), *contents)
        if key not in self._readings:
            self._readings[key] = read_sample(slices, sources, has_curve)
        return self._readings[key]
