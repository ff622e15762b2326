"""Which way up a picture is stored."""

import numpy as np

# For each EXIF orientation: whether to flip the stored rows, then the columns, then to swap the two.
TURNS = {1: (0, 0, 0), 2: (0, 1, 0), 3: (1, 1, 0), 4: (1, 0, 0), 5: (0, 0, 1), 6: (1, 0, 1), 7: (1, 1, 1), 8: (0, 1, 1)}


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of (..., rows, columns, channels) as a viewer shows them."""
    flip_rows, flip_columns, swap = TURNS.get(orientation, TURNS[1])
    pixels = pixels[..., :: -1 if flip_rows else 1, :: -1 if flip_columns else 1, :]
    return pixels.swapaxes(-3, -2) if swap else pixels
