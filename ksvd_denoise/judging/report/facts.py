"""The figures at the head of a page, which are also its row in an index."""

import math
from typing import NamedTuple

from ..peak import peak_of
from ..scores import figure
from .records import Run
from .selection import Selection

_TIMES = " \N{MULTIPLICATION SIGN} "
_COUNTED_AS = {"time": "time points", "Z": "Z slices", "channel": "channels"}


class Fact(NamedTuple):
    text: str
    detail: str = ""  # in smaller print
    order: float = 0  # by which an index sorts


def facts_of(selection: Selection) -> dict[str, Fact]:
    run = selection.run
    facts = {"Picture": _picture(selection)}
    if run.noise is not None:
        facts["Noise"] = _noise(run)
    if run.comparison is not None:
        facts["PSNR"], facts["SSIM"] = _score(run, "psnr", 2, " dB"), _score(run, "ssim", 3, "")
    if run.seconds is not None:
        facts["Time"] = Fact(f"{run.seconds:.2f} s", order=run.seconds)
    return facts


def _picture(selection: Selection) -> Fact:
    run, (width, height) = selection.run, selection.size
    channels = run.before.samples.shape[-1]
    kind = "colour" if run.before.is_colour else "grey" if channels == 1 else f"{channels} channels"
    axes = [axis for axis in selection.axes if axis.length > 1]
    details = [
        _TIMES.join(f"{axis.length} {_COUNTED_AS.get(axis.name, 'slices')}" for axis in axes),
        run.part,
        run.cropping.corner and "cropped from x {}, y {} of the file".format(*run.cropping.corner),
    ]
    pixels = width * height * math.prod(axis.length for axis in axes)
    return Fact(f"{width}{_TIMES}{height}, {kind}", "; ".join(filter(None, details)), pixels)


def _noise(run: Run) -> Fact:
    """First as a share of the full scale, since sigmas in different units cannot be compared."""
    assert run.noise
    sigma, full_scale = run.noise.sigma, run.full_scale or peak_of(run.before) or 1
    detail = f"sigma {sigma:.4g} of {full_scale:.6g}"
    if run.sigma_was == "measured":
        detail += f", {run.noise.describe()}"
    if run.sigma_was != "simulated" and run.added_sigma is not None:
        detail += f"; {run.added_sigma:.4g} was simulated"
    return Fact(f"{100 * sigma / full_scale:.3g}%, {run.sigma_was}", detail, sigma / full_scale)


def _score(run: Run, name: str, decimals: int, unit: str) -> Fact:
    assert run.comparison
    before, after = (getattr(score, name) for score in run.comparison[:2])
    detail = ""
    if compression := run.compression:
        earlier = (
            f"{figure(getattr(compression.score_before, name), decimals)}{unit} " if compression.score_before else ""
        )
        detail = f"{earlier}before saving in {compression.format}"
    text = f"{figure(before, decimals)} → {figure(after, decimals)}{unit}"
    return Fact(text, detail, -math.inf if after is None else after)
