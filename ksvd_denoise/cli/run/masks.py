"""The picture that --mask names."""

import numpy as np

from ...files.convert.cropping import crop
from ...files.errors import FileError
from ...files.picture import Picture
from ...files.reading import read
from ..options import Options
from ..places import blaming
from .turning import stored_like


def read_mask(picture: Picture, options: Options) -> Picture:
    """For a picture that is not yet cropped: the mask as it will lie after that."""
    assert options.mask
    with blaming(options.mask):
        mask = read(options.mask, options.max_pixels)
    if mask.size != picture.size or mask.n_slices not in (1, picture.n_slices):
        sizes = ("x".join(map(str, (*each.size, each.n_slices)[: 2 + (each.n_slices > 1)])) for each in (mask, picture))
        raise FileError("--mask is {}, but the picture is {}".format(*sizes))
    return stored_like(picture, crop(mask, options.crop.region) if options.crop else mask)


def marked_in(mask: Picture, part: Picture) -> np.ndarray | None:
    """Its white pixels, to broadcast to the samples of an image; None for an image of another size.

    White is over half of the mask's own highest value, so that 0 and 1 will do in any depth.
    """
    if mask.pixels.shape[-3:-1] != part.pixels.shape[-3:-1] or mask.n_slices not in (1, part.n_slices):
        return None
    shades = np.nan_to_num(mask.pixels[..., : mask.n_channels].max(axis=-1))
    shades = np.float64(mask.white) - shades if mask.white_is_zero else shades
    marked = (shades > max(shades.max() / 2, 0)) & (mask.pixels[..., mask.n_channels] != 0 if mask.alpha else True)
    marked = marked.reshape(part.pixels.shape[:-1] if mask.n_slices > 1 else part.pixels.shape[-3:-1])
    return marked if part.n_channels == 1 else marked[..., None]
