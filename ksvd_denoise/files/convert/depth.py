"""Storing samples in a given type: scaling, rounding and clipping, a few rows at a time."""

from dataclasses import dataclass, replace

import numpy as np

from ...image.runs import row_runs
from ..codecs import capacity_of
from ..codecs.packing import spread_step
from ..formats import Depth, Format
from ..metadata.records import Units
from ..picture import Picture

DTYPES: dict[str, np.dtype] = {"8": np.dtype(np.uint8), "16": np.dtype(np.uint16), "float": np.dtype(np.float32)}
_FLOAT_MAX = float(np.finfo(np.float32).max)
NOISE_MARGIN = 0.25
"""The share of a range by which noise may overshoot it, in floats that are still taken to have that range."""


@dataclass(frozen=True)
class Change:
    """New samples are (old - zero) * gain."""

    dtype: np.dtype
    maxval: int | None = None
    zero: float = 0
    gain: float = 1
    alpha_gain: float = 1
    nodata: float | None = None
    losses: tuple[str, ...] = ()


def with_samples(
    picture: Picture, samples: np.ndarray, depth: Depth | None = None, format: Format | None = None
) -> Picture:
    """The picture with new samples, of the shape and in the units of its own.

    They are rounded and clipped if need be, and not copied if they can be stored as they are. With a `depth`, pass
    unrounded floats, so that the added bits hold something, and the `format` to be written.
    """
    samples, old = samples[..., None] if picture.n_channels == 1 else samples, picture.pixels.dtype
    fills_its_type = old.kind == "u" and not picture.maxval and not picture.bits
    if depth is None or (DTYPES[depth] == old and fills_its_type):
        return replace(picture, pixels=_converted(picture, samples, Change(old, picture.maxval, nodata=picture.nodata)))
    change = _to_floats(picture, format) if depth == "float" else to_integers(picture, DTYPES[depth])
    return convert(picture, samples, change)


def convert(picture: Picture, samples: np.ndarray, change: Change) -> Picture:
    """The picture with these samples (channels last), after a change of depth."""
    step = spread_step(picture.bits or 8)  # a file's calibration is of its stored levels
    native = picture.metadata.native.at_new_depth(Units(change.zero / step, change.gain * step))
    return replace(
        picture,
        pixels=_converted(picture, samples, change),
        maxval=change.maxval,
        bits=None,
        palette=None,
        nodata=change.nodata,
        metadata=replace(picture.metadata, native=native),
        losses=picture.losses + change.losses,
    )


def _to_floats(picture: Picture, format: Format | None) -> Change:
    """Photo editors take 1 for white. Measurements keep their units."""
    white, has_white = picture.white, picture.pixels.dtype in (np.uint8, np.uint16)
    when = capacity_of(format).float_white if format else "never"
    if has_white and picture.nodata is None and (when == "always" or (when == "photos" and picture.is_photo)):
        return Change(DTYPES["float"], gain=1 / white, alpha_gain=1 / white, losses=(_new_units(0, white, 1),))
    nodata = None if picture.nodata is None else float(np.float32(np.clip(picture.nodata, -_FLOAT_MAX, _FLOAT_MAX)))
    return Change(DTYPES["float"], alpha_gain=1 / white, nodata=nodata)


def _new_units(low: float, high: float, top: int) -> str:
    return f"the samples' units ({low:.6g} to {high:.6g} became 0 to {top})"


def to_integers(picture: Picture, dtype: np.dtype, maxval: int | None = None) -> Change:
    """Integers keep their look, from full scale to full scale."""
    top = maxval or np.iinfo(dtype).max
    losses: tuple[str, ...] = ()
    if picture.pixels.dtype in (np.uint8, np.uint16):
        zero, gain = 0.0, top / picture.white
    else:
        zero, gain, losses = _scaling_of(picture, top)
    nodata = None
    if picture.nodata is not None:
        nodata = float(np.clip(np.rint(np.nan_to_num((picture.nodata - zero) * gain)), 0, top))
    return Change(dtype, maxval, zero, gain, top / picture.white, nodata, losses)


def _scaling_of(picture: Picture, top: int) -> tuple[float, float, tuple[str, ...]]:
    """Data with no set white: 0-1 is full scale, counts that fit stay counts, and the rest is stretched."""
    low, high, has_gaps = _value_range(picture)
    losses = ("NaN and infinity (clipped, NaN to 0)",) if has_gaps else ()
    floats = picture.pixels.dtype.kind == "f"
    margin = NOISE_MARGIN if floats else 0
    for white in (1, top) if floats else (top,):
        fills_it = high > (margin if white == 1 else 1) or not floats
        if fills_it and -margin * high <= low and high <= white * (1 + margin):
            clipped = (f"values outside 0 to {white} (clipped)",) if low < 0 or high > white else ()
            return 0, top / white, losses + clipped
    return low, top / ((high - low) or 1), (*losses, _new_units(low, high, top))


def _value_range(picture: Picture) -> tuple[float, float, bool]:
    low, high, has_gaps = np.inf, -np.inf, False
    for run in row_runs(picture.pixels.shape):
        values = picture.pixels[run][..., : picture.n_channels]
        finite = np.isfinite(values)
        has_gaps |= not finite.all()
        values = values[finite & (values != picture.nodata) if picture.nodata is not None else finite]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    return (low, high, has_gaps) if low <= high else (0, 1, has_gaps)


@np.errstate(over="ignore", invalid="ignore")
def _converted(picture: Picture, samples: np.ndarray, change: Change) -> np.ndarray:
    """New pixels from `samples` (channels last) and the picture's own extra channels."""
    n = picture.n_channels
    if samples.shape != (*picture.pixels.shape[:-1], n):
        raise ValueError(f"samples of shape {samples.shape} do not fit pixels of {picture.pixels.shape}")
    plain = change.gain == 1 and change.zero == 0 and samples.dtype == change.dtype
    if plain and not picture.n_extra and picture.nodata is None:
        return samples
    pixels = np.empty(picture.pixels.shape, change.dtype)
    for run in row_runs(pixels.shape):
        old, new, values = picture.pixels[run], pixels[run], samples[run]
        if picture.premultiplied and picture.full_scale:  # a colour cannot exceed its own opacity
            values = np.minimum(values, np.maximum(old[..., :n], old[..., n, None]))
        new[..., :n] = _stored(values, change.zero, change.gain, change)
        new[..., n:] = _stored(old[..., n:], 0, change.alpha_gain, change)
        if change.nodata is not None:
            _keep_nodata(new[..., :n], old[..., :n] == picture.nodata, change.nodata)
    return pixels


def _stored(values: np.ndarray, zero: float, gain: float, change: Change) -> np.ndarray:
    if zero != 0 or gain != 1:
        values = (values.astype(np.float64) - zero) * gain
    if change.dtype.kind == "f" or values.dtype == change.dtype:
        return values
    limits = np.iinfo(change.dtype)
    top = change.maxval or np.nextafter(float(limits.max), 0)  # as a float, the maximum may round up
    values = np.clip(values, limits.min, top, dtype=np.float64)
    return np.rint(np.nan_to_num(values, copy=False), out=values)


def _keep_nodata(new: np.ndarray, gaps: np.ndarray, nodata: float) -> None:
    """Gaps stay gaps, and data that was rounded onto the nodata value steps off it."""
    if new.dtype.kind != "f":
        new[(new == nodata) & ~gaps] = nodata + (-1 if nodata > 0 else 1)
    new[gaps] = nodata
