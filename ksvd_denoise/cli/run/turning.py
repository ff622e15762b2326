"""Two pictures of one scene may store it turned or mirrored."""

from dataclasses import replace

from ...files.picture import Picture
from ...image.orientation import upright

BOTTOM_UP = 4  # as an orientation
_OPPOSITE_TURNS = {6: 8, 8: 6}  # every other orientation undoes itself


def stored_like(model: Picture, picture: Picture) -> Picture:
    """A picture of the same scene, with its pixels lying the way that the model's are stored."""
    picture = picture.in_row_order_of(model.format)
    is_mirrored = model.in_row_order_of(picture.format).bottom_up != model.bottom_up
    shown, turn = picture.upright(), BOTTOM_UP if is_mirrored else model.metadata.orientation
    return replace(shown, pixels=upright(shown.pixels, _OPPOSITE_TURNS.get(turn, turn)))
