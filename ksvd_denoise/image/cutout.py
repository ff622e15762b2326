"""The piece of an image that noise is measured on and removed from."""

from typing import Any, NamedTuple

import numpy as np

from .region import Region

Limits = tuple[float, float]


class Cutout(NamedTuple):
    """A region of one layer. A single slice of it has no depth axis."""

    pixels: np.ndarray  # (depth, rows, columns, 1 or 3) in the image's own dtype and any strides; never written to
    valid: np.ndarray | None = None  # bool (depth, rows, columns): False where there is no data; None if all have
    limits: Limits | None = None  # where integers clip

    @property
    def bounds(self) -> Region:
        depth, height, width, _ = self.pixels.shape
        return Region(0, 0, height, width, 0, depth)

    def channels(self, span: slice) -> "Cutout":
        return self._replace(pixels=self.pixels[..., span])

    def at(self, index: Any) -> "Cutout":
        return Cutout(self.pixels[index], None if self.valid is None else self.valid[index], self.limits)


def slices_of(cutouts: list[Cutout]) -> list[Cutout]:
    return [cutout.at(number) for cutout in cutouts for number in range(len(cutout.pixels))]
