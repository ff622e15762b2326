"""The steps that must come before noise can be read or removed."""

from ..model import Curve
from .colour import Colour
from .gaps import Gaps
from .step import Step
from .variance import Variance


def evening_steps(curve: Curve | None, n_planes: int) -> list[Step]:
    return [*([Variance(curve)] if curve else []), Gaps(), *[Colour()] * (n_planes == 3)]
