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
    holes: np.ndarray | None = None  # like `valid`: where pixels without data are to be filled in
    repairs: bool = False  # whether outliers are to be found and filled in

    @property
    def bounds(self) -> Region:
        depth, height, width, _ = self.pixels.shape
        return Region(0, 0, height, width, 0, depth)

    def channels(self, span: slice) -> Cutout:
        return self._replace(pixels=self.pixels[..., span])

    def at(self, index: Any) -> Cutout:
        valid, holes = (None if flags is None else flags[index] for flags in (self.valid, self.holes))
        return Cutout(self.pixels[index], valid, self.limits, holes, self.repairs)


def slices_of(cutouts: list[Cutout]) -> list[Cutout]:
    return [cutout.at(number) for cutout in cutouts for number in range(len(cutout.pixels))]
