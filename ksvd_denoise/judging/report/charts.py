"""Line charts as inline SVG."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 440, 250
LEFT, RIGHT, TOP, BOTTOM = 58, 420, 26, 206  # the edges of the plotting area
N_COLOURS = 6  # classes in the style sheet
MOST_MARKERS = 20


class Line(NamedTuple):
    label: str
    x: np.ndarray
    y: np.ndarray


class _Axis:
    """A scale that covers some values and ends on round numbers."""

    def __init__(self, values: np.ndarray, start: int, end: int, smallest_step: float = 0) -> None:
        low, high = float(values.min()), float(values.max())
        span = (high - low) or abs(high) / 10 or 1
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = max(smallest_step, next(n * unit for n in (1, 2, 5, 10, 20) if n * unit >= span / 5))
        first = math.floor(low / step)
        self.ticks = [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]
        self.ends = start, end

    def place(self, value: float) -> float:
        return round(float(np.interp(value, [self.ticks[0], self.ticks[-1]], self.ends)), 1)


def line_chart(lines: Sequence[Line], x_label: str, y_label: str, *, counts: bool = False) -> str:
    """y starts at 0, so that a small change looks small. `counts` keeps the ticks of x on whole numbers."""
    x = _Axis(np.concatenate([line.x for line in lines]), LEFT, RIGHT, smallest_step=int(counts))
    y = _Axis(np.concatenate([[0], *(line.y for line in lines)]), BOTTOM, TOP)
    parts = [
        *(f'<path class="grid" d="M{LEFT} {y.place(tick)}H{RIGHT}"/>' for tick in y.ticks),
        *(_text(f"{tick:.9g}", LEFT - 8, y.place(tick) + 4, "end") for tick in y.ticks),
        *(_text(f"{tick:.9g}", x.place(tick), BOTTOM + 18, "middle") for tick in x.ticks),
        _text(x_label, (LEFT + RIGHT) / 2, HEIGHT - 6, "middle"),
        _text(y_label, 0, 12, "start"),
        *(_trace(line, number, x, y) for number, line in enumerate(lines)),
    ]
    legend = "".join(
        f'<li class="line{number % N_COLOURS}">{escape(line.label)}</li>' for number, line in enumerate(lines)
    )
    title = escape(f"{y_label} against {x_label}")
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">'
        f'{"".join(parts)}</svg><ul class="legend">{legend if len(lines) > 1 else ""}</ul>'
    )


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def _trace(line: Line, number: int, x: _Axis, y: _Axis) -> str:
    points = [(x.place(across), y.place(up)) for across, up in zip(line.x, line.y, strict=True)]
    path = " ".join(f"{across},{up}" for across, up in points)
    marked = points if len(points) <= MOST_MARKERS else []
    markers = "".join(f'<circle cx="{across}" cy="{up}" r="3"/>' for across, up in marked)
    return f'<g class="line{number % N_COLOURS}"><polyline points="{path}"/>{markers}</g>'
