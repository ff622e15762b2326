"""What had to be assumed about a file, where the user may know better."""

import math

import numpy as np

from ...files.formats import MRC, MRC_GZ, NPY, TIFF
from ...files.picture import Picture
from ...image.axes import disarrange, ends_in_bands
from ..options import Options

_ROWS_SAMPLED = 64


def notes_on(picture: Picture, options: Options) -> tuple[str, ...]:
    guess = None if options.axes else _guess(picture, options)
    return (*picture.notes, guess) if guess else picture.notes


def _guess(picture: Picture, options: Options) -> str | None:
    axes, shape = picture.axes, disarrange(picture.pixels, picture.axes).shape
    if picture.colour_is_guess and not options.separate_channels:
        if picture.format == TIFF:
            return "its planes are stored as colours and denoised as such; if they are slices, give --separate-channels"
        if picture.alpha and _has_noisy_alpha(picture.pixels):
            return (
                "it is read as RGBA, so its fourth channel is copied, though it looks noisy; "
                f"to denoise all four, give --axes {axes.replace('S', 'C')}"
            )
    if picture.format == NPY and axes.endswith("C"):
        return f"its shape {shape} is read as {axes}, with {shape[-1]} separate channels last; --axes says otherwise"
    if picture.format in (MRC, MRC_GZ) and axes == "IYX":
        return "its header calls it a stack of separate images; for a volume or a movie, give --axes ZYX or TYX"
    if axes.endswith(("IYX", "ZYX")) and ends_in_bands(shape) and not options.crop:
        return f"its shape {shape} is read as {axes}; if the last axis holds channels, give --axes {axes[:-3]}YXC"
    return None


def _has_noisy_alpha(pixels: np.ndarray) -> bool:
    """Real alpha is flat or smooth nearly everywhere. Another volume is about as rough as the first three."""
    if pixels.shape[-2] < 3:
        return False
    picks = np.linspace(0, math.prod(pixels.shape[:-2]) - 1, _ROWS_SAMPLED, dtype=int)
    rows = np.nan_to_num(pixels[np.unravel_index(picks, pixels.shape[:-2])].astype(float), posinf=0, neginf=0)
    *colours, alpha = np.percentile(np.abs(np.diff(rows, 2, axis=1)), 75, axis=(0, 1))
    return bool(alpha > min(colours) / 2)
