"""Giving a file's axes other meanings than the file does."""

from dataclasses import replace

from ...checks import OptionError
from ...image.axes import arrange, channel_place, checked_axes, disarrange
from ..errors import FileError
from ..picture import Picture


def relabel(picture: Picture, axes: str) -> Picture:
    """With `axes`, in the order in which the file stores them, for each of its images that has as many."""
    if picture.axes.endswith("S") and len(picture.axes) == len(axes) + 1 and not set("SC") & set(axes.upper()):
        axes += "S"  # the colours go without saying
    parts = picture.parts
    chosen = [part for part in parts if len(part.axes) == len(axes)] or parts
    try:
        return Picture.from_parts([_relabelled(part, axes) if part in chosen else part for part in parts])
    except OptionError as error:
        raise FileError(f"--axes {error.problem}, read as {picture.axes}") from error


def as_filed(picture: Picture) -> Picture:
    """Arranged as it was read, so that its own format stores it the way that it came."""
    return _relabelled(picture, picture.filed_axes) if picture.filed_axes else picture


def as_labelled(picture: Picture) -> Picture:
    """For another format. A palette and packed bits belong to the channels that the file had."""
    has_new_channels = picture.filed_axes and channel_place(picture.filed_axes) != channel_place(picture.axes)
    return replace(picture, palette=None, bits=None) if has_new_channels else picture


def _relabelled(picture: Picture, axes: str) -> Picture:
    stored, place = disarrange(picture.pixels, picture.axes), channel_place(picture.axes)
    axes = checked_axes(axes, stored.shape)
    picture = replace(
        picture, pixels=arrange(stored, axes), stored_axes=axes, filed_axes=picture.filed_axes or picture.axes
    )
    same_channels = place == channel_place(axes)
    if same_channels and (picture.colour != "bands" or "S" not in axes) and not picture.colour_is_guess:
        return picture  # the file knows its colours and its alpha
    plain = Picture.from_array(stored, picture.format, axes)
    guessed = plain.colour == "rgb"
    return replace(picture, colour=plain.colour, n_extra=plain.n_extra, alpha=plain.alpha, colour_is_guess=guessed)
