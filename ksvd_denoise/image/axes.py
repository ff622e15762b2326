"""Axes, named by a letter each, in the array's own order: "TZCYX".

Y and X are rows and columns, Z is depth and T time. S holds the samples of a colour: grey or RGB, with or without
alpha. C holds channels that never mix, and I pictures that have nothing to do with each other.
"""

from collections.abc import Sequence
from typing import Any, Literal

from ..checks import OptionError, check_count

ChannelAxis = int | Literal["auto"] | None

_MOST_CHANNELS = 4
_FEWEST_COLUMNS, _FAR_SHORTER = 32, 5
_NAMES = {
    "X": "x col column columns width lon longitude",
    "Y": "y row rows height lat latitude",
    "Z": "z depth plane slice",
    "T": "t time frame",
    "S": "s samples rgb rgba color colour",
    "C": "c ch channel channels band bands",
}


def checked_axes(axes: object, shape: Sequence[int] | None = None) -> str:
    """The axes in capitals, if they make sense, and for an array of this shape."""
    letters = axes.upper() if isinstance(axes, str) else ""
    if not {"X", "Y"} <= set(letters) <= {*_NAMES, "I"} or any(letters.count(letter) > 1 for letter in _NAMES):
        raise OptionError("axes", f"must hold Y and X, with Z, T, S and C once at most and any I, not {axes!r}")
    if shape is not None and len(letters) != len(shape):
        raise OptionError("axes", f"names {len(letters)} axes, but the picture has the shape {tuple(shape)}")
    if shape is not None and "S" in letters and shape[letters.index("S")] > 4:
        raise OptionError("axes", f"gives a colour {shape[letters.index('S')]} samples: name separate channels C")
    return letters


def ends_in_bands(shape: Sequence[int]) -> bool:
    """Whether the last axis is so much shorter than the two before it that it can hardly be the columns."""
    return len(shape) > 2 and shape[-1] < _FEWEST_COLUMNS and _FAR_SHORTER * shape[-1] <= min(shape[-3:-1])


def unlabelled(lengths: Sequence[int]) -> str:
    """For axes that count slices and have no names. The last that is too long to hold channels may hold a sequence.

    Whether its slices belong together is then found out from the pixels.
    """
    place = max((at for at, length in enumerate(lengths) if length > _MOST_CHANNELS), default=None)
    return "".join("Z" if at == place else "I" for at in range(len(lengths)))


def guess_axes(shape: Sequence[int], channel_axis: ChannelAxis = "auto") -> str:
    """Rows and columns come last but for the channels: to "auto", a last axis of 1, 3 or 4, or a far shorter one."""
    if len(shape) < 2:
        raise ValueError(f"an image needs rows and columns, but its shape is {shape}")
    if channel_axis == "auto":
        channel_axis = -1 if len(shape) > 2 and (shape[-1] in (1, 3, 4) or ends_in_bands(shape)) else None
    if channel_axis is None:
        return unlabelled(shape[:-2]) + "YX"
    if len(shape) == 2:
        raise OptionError("channel_axis", f"must be None for an image of shape {shape}")
    place = check_count("channel_axis", channel_axis, -len(shape), len(shape) - 1) % len(shape)
    others = unlabelled([*shape[:place], *shape[place + 1 :]][:-2]) + "YX"
    return others[:place] + ("S" if shape[place] in (1, 3, 4) else "C") + others[place:]


def axes_from_names(names: Sequence[object], shape: Sequence[int]) -> str:
    """The axes that these names of dimensions stand for. The shape decides what they leave open."""
    letters = ""
    for name in names:
        meant = (letter for letter, words in _NAMES.items() if str(name).lower() in words.split())
        letters += next((letter for letter in meant if letter not in letters), "I")
    if not {"X", "Y"} <= set(letters):
        guessed = guess_axes(shape, channel_place(letters) if {"S", "C"} & set(letters) and len(shape) > 2 else "auto")
        return separated(guessed) if "C" in letters and "S" not in letters else guessed
    if "S" in letters:
        return letters if shape[letters.index("S")] <= 4 else letters.replace("S", "I")
    return letters[:-1] + "S" if letters.endswith("I") and guess_axes(shape).endswith("S") else letters


def separated(axes: str) -> str:
    """With the samples of a colour taken for channels that never mix."""
    return axes.replace("C", "I").replace("S", "C") if "S" in axes else axes


def channel_place(axes: str) -> int | None:
    """Where the channels are. Beside colours, a C axis counts among the slices."""
    return next((axes.index(letter) for letter in "SC" if letter in axes), None)


def arranged_order(axes: str) -> list[int]:
    """The places of the axes that count slices, then of the rows, the columns and any channels."""
    last = [place for place in (axes.index("Y"), axes.index("X"), channel_place(axes)) if place is not None]
    return [place for place in range(len(axes)) if place not in last] + last


def arrange(array: Any, axes: str) -> Any:
    """A view as (..., rows, columns, channels)."""
    order = arranged_order(axes)
    arranged = array if order == sorted(order) else array.transpose(order)  # which would be tasks in a dask graph
    return arranged[..., None] if channel_place(axes) is None else arranged


def disarrange(pixels: Any, axes: str) -> Any:
    """The inverse of `arrange`."""
    order, array = arranged_order(axes), pixels[..., 0] if channel_place(axes) is None else pixels
    return array if order == sorted(order) else array.transpose([*map(order.index, sorted(order))])
