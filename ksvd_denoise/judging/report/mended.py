"""Where pixels were filled in or repaired."""

import math

import numpy as np

from ...image.marks import FILLED, REPAIRED
from ...image.orientation import upright
from .markup import data_url
from .selection import Selection

_MAP_SIDE = 512  # at most
_COLOURS = np.zeros((3, 3), np.uint8)
_COLOURS[[FILLED, REPAIRED]] = [90, 170, 255], [255, 200, 60]


def mended_section(selection: Selection) -> str:
    """Nothing, unless the run was to mend."""
    run = selection.run
    if run.marks is None:
        return ""
    marks = run.before.like(run.marks).samples.max(axis=-1)
    shown, step = marks[selection.opening], math.ceil(max(marks.shape[-2:]) / _MAP_SIDE)
    for axis in (0, 1):  # so that a single pixel still shows
        shown = np.maximum.reduceat(shown, np.arange(0, shown.shape[axis], step), axis)
    label = selection.label(selection.opening)
    return (
        f'<section class="wide" id="mended"><h2>Mended</h2><p>Pixels: {np.count_nonzero(marks == REPAIRED):,} '
        f"repaired (yellow) and {np.count_nonzero(marks == FILLED):,} filled in (blue).</p>"
        f'<figure><img alt="The mended pixels" src="{data_url(upright(_COLOURS[shown], run.orientation))}">'
        f"<figcaption>{label}</figcaption></figure></section>"
    )
