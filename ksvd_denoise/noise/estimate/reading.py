"""From the slices of a sample to their cells, by the same steps in training and in use."""

from collections.abc import Sequence

import numpy as np

from ...image.cutout import Cutout
from ..model import Curve
from ..patches import middle_and_spread
from ..whiten.evening import evening_steps
from ..whiten.scale import Scale
from ..whiten.step import Source


def scale_for(slices: Sequence[Cutout], curve: Curve | None) -> Scale:
    return Scale(curve.start, curve.unit) if curve else Scale(*middle_and_spread(slices))


def evened(cutout: Cutout, scale: Scale, curve: Curve | None) -> Source:
    planes, missing = scale.to_planes(cutout)
    for step in evening_steps(curve, len(planes)):
        step.forward(planes, missing)
    return Source(planes, missing)


def inside_frame(cutout: Cutout) -> Cutout:
    """The smallest rectangle that holds the data, so that a framed picture is read exactly as the bare one."""
    if cutout.valid is None or not cutout.valid.any():
        return cutout
    rows, columns = (np.flatnonzero(cutout.valid.any(axis=axis)) for axis in (1, 0))
    inside = cutout.at(np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
    return inside._replace(valid=None) if np.all(inside.valid) else inside
