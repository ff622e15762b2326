"""Which slices, layers and side views a page shows: all that fit, and few enough that it stays small."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...image.axes import arranged_order
from ...image.image import Image, Index
from ...image.marks import FILLED
from ...image.orientation import upright
from .records import Run
from .stretch import Look
from .views import View, spread

# With the residual and base64, a lossless sample costs a page at most about 3 bytes.
LOSSLESS_SAMPLES = 2_400_000
SIDE_VIEW_SAMPLES = 200_000  # of those
FEWEST_VIEWS, MOST_VIEWS = 3, 500  # of a stack that has as many
FEWEST_LAYERS = 9  # that are shown before any further slice
SHORTEST_SIDE_VIEW = 3  # in slices
_SAMPLED_PIXELS, _FEWEST_SAMPLED = 30_000, 500  # of a layer, and of each of its slices
_ROWS_TRIED = 31
_AXIS_NAMES = {"T": "time", "Z": "Z", "C": "channel", "I": "slice"}


class Axis(NamedTuple):
    """One that counts slices or layers."""

    name: str
    length: int
    shown: list[int]

    def label(self, position: int) -> str:
        return f"{self.name} {position + 1} of {self.length}"


class SideView(NamedTuple):
    """One row of the picture, slice below slice."""

    along: int  # the number of the axis that runs down
    row: int
    columns: range
    slices: range


@dataclass(frozen=True, eq=False)
class Selection:
    run: Run
    share: float = 1  # of the usual room

    @cached_property
    def _stacks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Before, after and the mask, the right way up."""
        image, turn = self.run.before, self.run.orientation
        mask = None if image.mask is None else upright(image.mask, turn)
        return upright(image.samples, turn), upright(image.like(self.run.after).samples, turn), mask

    @cached_property
    def _filled(self) -> np.ndarray | None:
        """Laid out like those."""
        marks = self.run.marks
        return None if marks is None else upright(self.run.before.like(marks).samples == FILLED, self.run.orientation)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._stacks[0].shape[-2], self._stacks[0].shape[-3]

    @property
    def _lengths(self) -> tuple[int, ...]:
        return self.run.before.samples.shape[:-3]

    @property
    def _per_layer(self) -> int:
        return 3 if self.run.before.is_colour else 1

    @property
    def _slice_samples(self) -> int:
        has_side_view = max(self._lengths, default=0) >= SHORTEST_SIDE_VIEW
        return int(self.share * (LOSSLESS_SAMPLES - SIDE_VIEW_SAMPLES * has_side_view))

    @property
    def _room(self) -> int:
        """For so many views."""
        fitting = self._slice_samples // (math.prod(self.size) * self._per_layer)
        return max(FEWEST_VIEWS, min(int(self.share * MOST_VIEWS), fitting))

    @cached_property
    def layers(self) -> Axis:
        length = self.run.before.samples.shape[-1] // self._per_layer
        count = min(length, max(FEWEST_LAYERS, self._room // math.prod(self._lengths)))
        return Axis("channel", length, spread(length, count))

    @cached_property
    def axes(self) -> list[Axis]:
        """Those that count slices. Where not all slices fit, the longest axes are thinned out first."""
        room = max(1, self._room // len(self.layers.shown))
        counts = [min(length, room) for length in self._lengths]
        while math.prod(counts) > room:
            counts[counts.index(max(counts))] -= 1
        letters = [self.run.before.axes[place] for place in arranged_order(self.run.before.axes)[: len(counts)]]
        long_ones = [letter for letter, length in zip(letters, self._lengths, strict=True) if length > 1]
        names = [_AXIS_NAMES[it] if long_ones.count(it) < 2 else f"axis {at}" for at, it in enumerate(letters, 1)]
        return list(map(Axis, names, self._lengths, map(spread, self._lengths, counts, strict=True), strict=True))

    @cached_property
    def slices(self) -> list[Index]:
        return list(product(*(axis.shown for axis in self.axes)))

    @property
    def n_views(self) -> int:
        return len(self.slices) * len(self.layers.shown)

    @property
    def lossless_pixels(self) -> int:
        """Each view's share of the page."""
        return self._slice_samples // self.n_views // self._per_layer

    def view(self, where: tuple[int | slice, ...], layer: int) -> View:
        index = (*where, ..., slice(layer * self._per_layer, (layer + 1) * self._per_layer))
        before, after, mask = self._stacks
        valid, filled = (None if flags is None else flags[index] for flags in (mask, self._filled))
        return View(Image(before[index], "YXC", valid), after[index], filled)

    def label(self, index: Index, without: int | None = None) -> str:
        """Such as "time 2 of 5, Z 3 of 6". `without` is the number of an axis to leave out."""
        places = enumerate(zip(self.axes, index, strict=True))
        return ", ".join(axis.label(at) for number, (axis, at) in places if axis.length > 1 and number != without)

    @cached_property
    def _samples(self) -> dict[int, list[tuple[np.ndarray, np.ndarray]]]:
        """For each layer and slice."""
        count = max(_SAMPLED_PIXELS // len(self.slices), _FEWEST_SAMPLED)
        count = min(count, 4 * math.prod(self.size))  # which misses few of a small view's pixels
        return {layer: [self.view(index, layer).sample(count) for index in self.slices] for layer in self.layers.shown}

    def sample(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """Finite samples of before and after, from every slice that is shown."""
        before, after = map(np.concatenate, zip(*self._samples[layer], strict=True))
        return before, after

    @cached_property
    def looks(self) -> dict[int, Look]:
        is_8_bit = self.run.before.value_range == (0, 255)
        return {layer: Look.fitted(*self.sample(layer), is_8_bit) for layer in self.layers.shown}

    @cached_property
    def opening(self) -> Index:
        """The slice to show first: the most central of those that hold something."""
        contrasts = sum(
            np.array([_contrast(self.looks[layer], after) for _, after in samples])
            for layer, samples in self._samples.items()
        )
        offsets = [
            sum(abs((at + 0.5) / length - 0.5) for at, length in zip(index, self._lengths, strict=True))
            for index in self.slices
        ]
        return self.slices[_most_central(np.asarray(contrasts), offsets)]

    @cached_property
    def side_views(self) -> list[SideView]:
        """One for each axis that is long enough, through the opening slice. A large one is cut to its middle."""
        numbers = [number for number, length in enumerate(self._lengths) if length >= SHORTEST_SIDE_VIEW]
        if not numbers:
            return []
        pixels = SIDE_VIEW_SAMPLES // (len(numbers) * len(self.layers.shown) * self._per_layer)
        width, row = self.size[0], self._telling_row()

        def along(number: int) -> SideView:
            length = self._lengths[number]
            depth = min(length, max(math.isqrt(pixels), pixels // width))
            columns = _around(width // 2, min(width, pixels // depth), width)
            return SideView(number, row, columns, _around(self.opening[number], depth, length))

        return list(map(along, numbers))

    def from_the_side(self, side: SideView, layer: int) -> View:
        where: list[int | slice] = [*self.opening, side.row, slice(side.columns.start, side.columns.stop)]
        where[side.along] = slice(side.slices.start, side.slices.stop)
        return self.view(tuple(where), layer)

    def _telling_row(self) -> int:
        height = self.size[1]
        rows = spread(height, min(height, _ROWS_TRIED))
        contrasts = np.zeros(len(rows))
        for layer, look in self.looks.items():
            view = self.view(self.opening, layer)
            contrasts += [_contrast(look, view.after[row][view.before.holds_data(row, view.after)]) for row in rows]
        return rows[_most_central(contrasts, [abs(row - height // 2) for row in rows])]


def _contrast(look: Look, samples: np.ndarray) -> float:
    return float(look.stretch.apply(samples.astype(np.float64)).std()) if samples.size else 0


def _most_central(contrasts: np.ndarray, offsets: list) -> int:
    """Of the candidates with at least half of the greatest contrast, the one with the least offset."""
    return int(np.where(contrasts >= contrasts.max() / 2, offsets, np.inf).argmin())


def _around(middle: int, count: int, length: int) -> range:
    start = min(max(middle - count // 2, 0), length - count)
    return range(start, start + count)
