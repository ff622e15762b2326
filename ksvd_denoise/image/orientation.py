"""Which way up a picture is stored."""

import numpy as np

# For each EXIF orientation: whether to flip the stored rows, then the columns, then to swap the two.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of (..., rows, columns, channels) as a viewer shows them."""
    flip_rows, flip_columns, swap = TURNS.get(orientation, TURNS[1])
    pixels = pixels[..., :: -1 if flip_rows else 1, :: -1 if flip_columns else 1, :]
    return pixels.swapaxes(-3, -2) if swap else pixels
