"""The markup of the before-and-after viewer: its controls, and the pictures that its scripts draw."""

import json
import math
from html import escape

from .markup import data_attributes, data_url, fill
from .selection import Axis, Selection, SideView
from .stretch import MOST_BRIGHTNESS, Look
from .views import Piece

SCRIPTS = ("views.js", "camera.js", "drawing.js", "crop.js", "gestures.js", "viewer.js")
RESIDUAL_STEP = 8  # a quarter of the residual's RMS: the eye misses nothing, and its PNG halves
OVERVIEW_QUALITY = 80


def viewer(selection: Selection) -> str:
    run, layers = selection.run, selection.layers
    left, top = run.cropping.corner or (0, 0)
    sliders = [*map(_slider, selection.axes, selection.opening, strict=True), _slider(layers, layers.shown[0])]
    views = [_slice(selection, index, layer) for index in selection.slices for layer in layers.shown]
    views += [_side_view(selection, side, layer) for side in selection.side_views for layer in layers.shown]
    return fill(
        "viewer.html",
        cuts=_cuts(selection),
        sliders="".join(sliders),
        most_stops=int(math.log2(MOST_BRIGHTNESS)),
        after=escape(_name_of_after(selection)),
        left_out=_left_out(selection),
        cropping=data_attributes(
            left=left,
            top=top,
            upward=int(run.cropping.counts_upward),
            step=run.before.mosaic,
            pixels=selection.lossless_pixels,
            command=run.cropping.command,
            extension=run.cropping.extension,
        ),
        views="".join(views),
    )


def _name_of_after(selection: Selection) -> str:
    compression = selection.run.compression
    if compression is None:
        return "After"
    return f"After, {'as' if compression.is_shown else 'not yet'} saved in {compression.format}"


def _slider(axis: Axis, start: int) -> str:
    return fill(
        "slider.html",
        name=axis.name,
        last=len(axis.shown) - 1,
        start=axis.shown.index(start),
        positions=data_attributes(shown=json.dumps(axis.shown), length=axis.length),
    )


def _cuts(selection: Selection) -> str:
    """The choice between slices and side views."""
    if not selection.side_views:
        return ""
    names = [selection.axes[side.along].name for side in selection.side_views]
    sides = {name: "Side view" + f" along {name}" * (len(names) > 1) for name in names}
    return "".join(
        f'<label><input type="radio" name="cut" value="{name}" {"" if name else "checked"}>{text}</label>'
        for name, text in {"": "Slices", **sides}.items()
    )


def _left_out(selection: Selection) -> str:
    total = selection.layers.length * math.prod(axis.length for axis in selection.axes)
    if selection.n_views == total:
        return ""
    return f"This page has room for {selection.n_views} of the stack's {total:,} pictures, evenly spread."


def _slice(selection: Selection, index: tuple[int, ...], layer: int) -> str:
    pieces = selection.view(index, layer).pieces(selection.lossless_pixels, selection.n_views)
    width, height = selection.size
    return _view(selection, pieces, layer, width=width, height=height, index=json.dumps(index))


def _side_view(selection: Selection, side: SideView, layer: int) -> str:
    view, axis, cropping = selection.from_the_side(side, layer), selection.axes[side.along], selection.run.cropping
    left, top = cropping.corner or (0, 0)
    y = top + (selection.size[1] - 1 - side.row if cropping.counts_upward else side.row)
    place = ", ".join(filter(None, [f"y {y}", selection.label(selection.opening, without=side.along)]))
    caption = (
        f"The row at {place}: x {left + side.columns[0]} to {left + side.columns[-1]} runs across, "
        f"and {axis.name} {side.slices[0] + 1} to {side.slices[-1] + 1} of {axis.length} down."
    )
    extent = {"width": len(side.columns), "height": len(side.slices), "left": side.columns[0], "top": side.slices[0]}
    return _view(selection, [view.window(view.region)], layer, cut=axis.name, caption=caption, **extent)


def _view(selection: Selection, pieces: list[Piece], layer: int, **data: object) -> str:
    look = selection.looks[layer]
    attributes = data_attributes(
        **data,
        layer=layer,
        reduction=pieces[0].reduction,
        brightness=look.brightness,
        reach=f"{look.reach:.3g}",
        note=look.stretch.describe(),
    )
    images = "".join(_piece(piece, look, selection.run.icc_profile) for piece in pieces)
    return f'<div class="view" {attributes}>{images}</div>'


def _piece(piece: Piece, look: Look, icc_profile: bytes | None) -> str:
    removed = piece.before - piece.after
    if piece.reduction == 1:
        quality, residual = None, data_url(look.residual(removed, RESIDUAL_STEP))
    else:  # brightening a dark overview amplifies the errors of its JPEG too
        quality = 100 - (100 - OVERVIEW_QUALITY) // look.brightness
        residual = data_url(look.residual(removed), quality=OVERVIEW_QUALITY)
    sides = {
        "before": data_url(look.stretch.apply(piece.before), quality=quality, icc_profile=icc_profile),
        "after": data_url(look.stretch.apply(piece.after), quality=quality, icc_profile=icc_profile),
        "residual": residual,
    }
    images = "".join(f'<img class="{name}" alt="" src="{url}">' for name, url in sides.items())
    top, left, height, width, *_ = piece.region
    return f'<div data-box="{left},{top},{width},{height}">{images}</div>'
