"""A picture that the viewer can show, and the pieces of it that a page has room for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...image.image import Image
from ...image.region import Region

OVERVIEW_PIXELS = 1_500_000  # on one page
OVERVIEW_SIDE = 4096


class Piece(NamedTuple):
    """A part of a view, as floats with the axes (Y, X, channel). NaN marks no data."""

    region: Region  # what it covers, in the picture's pixels
    before: np.ndarray
    after: np.ndarray
    reduction: int = 1


@dataclass(frozen=True, eq=False)
class View:
    """A flat part of one layer, the right way up, with the axes (Y, X, channel)."""

    before: Image
    after: np.ndarray
    filled: np.ndarray | None = None  # where `after` was made up, whatever `before` holds

    @cached_property
    def _sides(self) -> tuple[Image, Image]:
        """Before and after, each with the places where it holds data."""
        valid = self.before.valid
        if valid is not None and self.filled is not None:
            valid = valid | self.filled
        return self.before, replace(self.before, array=self.after, valid=valid)

    @property
    def region(self) -> Region:
        return Region(0, 0, *self.after.shape[:2])

    def sample(self, n_pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """Finite samples of before and after, from all over the view but not from what was filled in."""
        # Not on a grid, which could fall in step with a pattern in the picture.
        places = tuple(np.random.default_rng(0).integers(self.after.shape[:2], size=(n_pixels, 2)).T)
        usable = self.before.holds_data(places, self.after)
        if self.filled is not None:
            usable &= ~self.filled[places]
        return self.before.array[places][usable], self.after[places][usable]

    def pieces(self, pixels: int, n_views: int) -> list[Piece]:
        """The whole view if it has at most so many pixels; else an overview, then windows that hold as many."""
        height, width = self.after.shape[:2]
        if width * height <= pixels:
            return [self.window(self.region)]
        reduction = max(2, math.sqrt(width * height * n_views / OVERVIEW_PIXELS), max(height, width) / OVERVIEW_SIDE)
        regions = _spread_windows(width, height, pixels, across=3 if n_views == 1 else 2)
        return [self.overview(math.ceil(reduction)), *map(self.window, regions)]

    def window(self, region: Region) -> Piece:
        part = region.rows, region.columns
        before, after = (
            np.where(side.holds_data(part), side.array[part].astype(np.result_type(np.float32, side.array)), np.nan)
            for side in self._sides
        )
        return Piece(region, before, after)

    def overview(self, reduction: int) -> Piece:
        """The means of square blocks. The last few rows and columns, short of a block, are left out."""
        height, width = self.after.shape[:2]
        down, across = min(reduction, height), min(reduction, width)
        region = Region(0, 0, height - height % down, width - width % across)
        before, after = (_reduce(side, region, down, across) for side in self._sides)
        return Piece(region, before, after, reduction)


def spread(length: int, count: int) -> list[int]:
    """The middles of `count` equal parts of a length."""
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]


def _spread_windows(width: int, height: int, pixels: int, across: int) -> list[Region]:
    """A grid of separate windows that hold at most `pixels` in all."""
    side = math.isqrt(pixels) // across

    def spans(length: int) -> list[tuple[int, int]]:
        size = min(side, length)
        return [(middle - size // 2, size) for middle in spread(length, min(across, length // size))]

    return [Region(top, left, h, w) for (top, h), (left, w) in product(spans(height), spans(width))]


def _reduce(image: Image, region: Region, down: int, across: int) -> np.ndarray:
    """The mean of the data in each block, or NaN."""

    def sums(band: np.ndarray) -> np.ndarray:
        rows = band.reshape(-1, down, *band.shape[1:]).sum(axis=1, dtype=np.result_type(np.float32, image.array))
        return np.sum([rows[:, offset::across] for offset in range(across)], axis=0)

    def means(rows: slice) -> np.ndarray:
        pixels, usable = image.array[rows, region.columns], image.holds_data((rows, region.columns))
        if usable.all():
            return sums(pixels) / (down * across)
        with np.errstate(invalid="ignore"):
            return sums(np.where(usable, pixels, 0)) / sums(usable)

    step = 32 * down  # in bands, to bound the memory
    return np.concatenate([means(slice(top, min(top + step, region.height))) for top in range(0, region.height, step)])
