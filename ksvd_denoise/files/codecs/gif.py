"""GIF, still and animated."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from ..errors import FileError
from ..formats import GIF, Capacity
from ..metadata.records import Metadata, as_text
from ..picture import Picture
from ..streams import CUT_SHORT
from .packing import Indexed, index
from .pillow import from_array, open_image, read_frames

CAPACITIES = {GIF: Capacity("alpha animation text", max_side=65535)}
_TRAILER = b";"
_KEEP, _CLEAR = 1, 2
_PALETTE_SAMPLE = 1 << 15  # pixels; choosing the colours from all takes several times as long as the rest


def read(file: BinaryIO, max_pixels: int) -> Picture:
    if b"\0" + _TRAILER not in file.read()[-1024:]:  # Pillow would return the frames that it finds
        raise FileError(CUT_SHORT)
    file.seek(0)
    image = open_image(GifImagePlugin.GifImageFile, file, max_pixels)
    repeats = image.info.get("loop")
    metadata = Metadata(text=as_text(image.info.get("comment")))
    plays = 1 if repeats is None else repeats and repeats + 1
    return replace(read_frames(image, GIF, plays), metadata=metadata)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    """Frames are encoded singly: Pillow's animation writer merges equal ones and changes colours."""
    frames = picture.pixels.reshape(-1, *picture.pixels.shape[-3:])
    durations = picture.animation.durations if picture.animation else (0,)
    file.writelines(_head(picture))
    losses: list[str] = []
    previous: np.ndarray | None = None
    for frame, duration in zip(frames, durations, strict=True):
        colours = np.broadcast_to(frame[..., : picture.n_channels], (*frame.shape[:2], 3))
        shown = frame[..., -1] >= 128 if picture.alpha else np.ones(frame.shape[:2], bool)
        if picture.alpha and not np.isin(frame[..., -1], (0, 255)).all():
            losses.append("partial transparency")
        # An opaque frame may have more than 256 colours, if what it changes in the last one has not.
        changes = None if previous is None else _index(colours, (colours != previous).any(axis=-1))
        indexed = changes or _index(colours, shown)
        if indexed is None:
            indexed = _quantise(colours, shown)
            losses.append("the colours beyond GIF's 256")
        file.write(_encode(indexed, duration, _CLEAR if picture.alpha else _KEEP))
        previous = None if picture.alpha else colours
    file.write(_TRAILER)
    return losses


def _head(picture: Picture) -> Iterator[bytes]:
    height, width = picture.pixels.shape[-3:-1]
    yield b"GIF89a" + struct.pack("<HHBxx", width, height, 0x70)
    if picture.animation and (plays := picture.animation.plays) != 1:
        yield b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<Hx", min(max(plays - 1, 0), 65535))
    if comment := picture.metadata.comment():
        pieces = [comment[start : start + 255] for start in range(0, len(comment), 255)]
        yield b"!\xfe" + b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def _index(colours: np.ndarray, shown: np.ndarray) -> Indexed | None:
    """With an RGBA palette, in which all that is not shown shares one entry."""
    pixels = np.dstack([colours, shown.astype(np.uint8)])
    pixels[~shown] = pixels.reshape(-1, 4)[np.argmin(shown)]
    return index(pixels)


def _quantise(colours: np.ndarray, shown: np.ndarray) -> Indexed:
    visible = np.where(shown[..., None], colours, colours.reshape(-1, 3)[np.argmax(shown)])
    step = max(1, math.isqrt(shown.size // _PALETTE_SAMPLE))
    image = from_array(visible[::step, ::step]).quantize(256 if shown.all() else 255)
    if step > 1:
        image = from_array(visible).quantize(palette=image, dither=Image.Dither.NONE)
    indexed = _index(np.asarray(image.convert("RGB")), shown)
    assert indexed is not None
    return indexed


def _encode(indexed: Indexed, duration: float, disposal: int) -> bytes:
    image = Image.fromarray(indexed.indices[..., 0])
    image.putpalette(indexed.palette[:, :3].tobytes())
    options: dict[str, Any] = {"disposal": disposal, "include_color_table": True}
    if not indexed.palette[:, 3].all():
        options["transparency"] = int(np.argmin(indexed.palette[:, 3]))
    duration = min(round(duration, -1), 655350)  # GIF counts in hundredths of a second
    pieces = GifImagePlugin.getdata(image, duration=duration, **options)
    data = b"".join(pieces)
    pieces.clear()  # the list belongs to a class, which only the garbage collector frees
    return data
