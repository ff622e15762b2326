"""Which parts of a picture a page shows: few enough that it stays small, and always some true pixels."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..layout import exact_float, holds_data
from .records import Run
from .stretch import Stretch

# With the residual and base64, a lossless sample costs a page at most about 3 bytes.
LOSSLESS_SAMPLES = 2_400_000
OVERVIEW_PIXELS = 1_500_000
OVERVIEW_SIDE = 4096
FEWEST_VIEWS, MOST_VIEWS = 3, 9  # of a stack that has as many
_STRETCH_PIXELS = 30_000


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Piece(NamedTuple):
    """A part of a view, as floats with the axes (Y, X, channel). NaN marks no data."""

    box: Box  # what it covers, in the picture's pixels
    before: np.ndarray
    after: np.ndarray
    reduction: int = 1


@dataclass(frozen=True, eq=False)
class View:
    """One slice of one layer, the right way up, with the axes (Y, X, channel)."""

    label: str
    layer: int
    before: np.ndarray
    after: np.ndarray
    mask: np.ndarray
    is_8_bit: bool

    @property
    def box(self) -> Box:
        return Box(0, 0, self.before.shape[1], self.before.shape[0])

    @cached_property
    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Finite samples of before and after, from all over the view."""
        # Not on a grid, which could fall in step with a pattern in the picture.
        places = tuple(np.random.default_rng(0).integers(self.before.shape[:2], size=(_STRETCH_PIXELS, 2)).T)
        before, after, mask = (array[places] for array in (self.before, self.after, self.mask))
        usable = holds_data(mask, before, after)
        return before[usable], after[usable]

    @cached_property
    def stretch(self) -> Stretch:
        return Stretch() if self.is_8_bit else Stretch.fitted(*self.sample)

    def pieces(self, n_views: int) -> list[Piece]:
        """The whole view if it fits its share of the page; else an overview, then windows of true pixels."""
        pixels = LOSSLESS_SAMPLES // n_views // self.before.shape[2]
        _, _, width, height = self.box
        if width * height <= pixels:
            return [self.window(self.box)]
        reduction = max(2, math.sqrt(width * height * n_views / OVERVIEW_PIXELS), max(self.box) / OVERVIEW_SIDE)
        boxes = _spread_boxes(width, height, pixels, across=3 if n_views == 1 else 2)
        return [self.overview(math.ceil(reduction)), *map(self.window, boxes)]

    def window(self, box: Box) -> Piece:
        part = np.s_[box.top : box.top + box.height, box.left : box.left + box.width]
        usable = holds_data(self.mask[part], self.before[part], self.after[part])
        before, after = (
            np.where(usable, array[part].astype(exact_float(array)), np.nan) for array in (self.before, self.after)
        )
        return Piece(box, before, after)

    def overview(self, reduction: int) -> Piece:
        """The means of square blocks. The last few rows and columns, short of a block, are left out."""
        height, width = self.before.shape[:2]
        down, across = min(reduction, height), min(reduction, width)
        height, width = height - height % down, width - width % across
        before, after, mask = (array[:height, :width] for array in (self.before, self.after, self.mask))
        box = Box(0, 0, width, height)
        return Piece(box, _reduce(before, mask, down, across), _reduce(after, mask, down, across), reduction)


def choose_views(run: Run) -> list[View]:
    """As many layers as fit a page, each at slices spread evenly through the stack."""
    layout = run.layout
    arrays = layout.samples(run.before), layout.samples(run.after), layout.mask(run.before)
    *leading, height, width, channels = arrays[0].shape
    per_layer = 3 if layout.is_colour(run.before) else 1
    n_slices, n_layers = math.prod(leading), channels // per_layer
    room = max(FEWEST_VIEWS, min(MOST_VIEWS, LOSSLESS_SAMPLES // (height * width * per_layer)))
    layers = _spread(n_layers, min(n_layers, MOST_VIEWS))
    slices = _spread(n_slices, min(n_slices, max(1, room // len(layers))))
    is_8_bit = layout.bounds(run.before) == (0, 255)

    def view(position: int, layer: int) -> View:
        index, shown = np.unravel_index(position, leading), slice(layer * per_layer, (layer + 1) * per_layer)
        before, after, mask = (_upright(array[index][..., shown], run.orientation) for array in arrays)
        places = [("slice", position, n_slices), ("channel", layer, n_layers)]
        label = ", ".join(f"{name} {at + 1} of {count}" for name, at, count in places if count > 1)
        return View(label, layer, before, after, mask, is_8_bit)

    return [view(position, layer) for position, layer in product(slices, layers)]


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the pixels as their EXIF orientation says to show them."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _spread(length: int, count: int) -> list[int]:
    """The middles of `count` equal parts of a length."""
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]


def _spread_boxes(width: int, height: int, pixels: int, across: int) -> list[Box]:
    """A grid of separate windows that hold at most `pixels` in all."""
    side = math.isqrt(pixels) // across

    def spans(length: int) -> list[tuple[int, int]]:
        size = min(side, length)
        return [(middle - size // 2, size) for middle in _spread(length, min(across, length // size))]

    return [Box(left, top, w, h) for (top, h), (left, w) in product(spans(height), spans(width))]


def _reduce(pixels: np.ndarray, mask: np.ndarray, down: int, across: int) -> np.ndarray:
    """The mean of the data in each block, or NaN."""

    def sums(band: np.ndarray) -> np.ndarray:
        rows = band.reshape(-1, down, *band.shape[1:]).sum(axis=1, dtype=exact_float(pixels))
        return np.sum([rows[:, offset::across] for offset in range(across)], axis=0)

    def means(rows: slice) -> np.ndarray:
        usable = holds_data(mask[rows], pixels[rows])
        if usable.all():
            return sums(pixels[rows]) / (down * across)
        with np.errstate(invalid="ignore"):
            return sums(np.where(usable, pixels[rows], 0)) / sums(usable)

    step = 32 * down  # in bands, to bound the memory
    return np.concatenate([means(slice(top, top + step)) for top in range(0, len(pixels), step)])
