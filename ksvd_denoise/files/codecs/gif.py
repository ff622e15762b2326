"""GIF, still and animated."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from ..errors import FileError, one_line
from ..formats import GIF, Capacity, check_size
from ..metadata.records import Animation, Metadata, as_text
from ..picture import Picture
from .gif_blocks import APPLICATION, CLEAR, COMMENT, KEEP, RESTORE, TRAILER, Extension, Frame, joined, read_blocks
from .packing import Indexed, index
from .pillow import from_array, open_image, read_frames, to_array

CAPACITIES = {GIF: Capacity("alpha animation text", max_side=65535)}
_XMP_END = b"\x01\xff\xfe"
_IMAGEMAGICK = b"ImageMagick"  # it notes its gamma in every file, and no viewer reads that
_PALETTE_SAMPLE = 1 << 15  # pixels; choosing the colours from all takes several times as long as the rest


def read(file: BinaryIO, max_pixels: int) -> Picture:
    blocks = read_blocks(file.read())
    first = blocks.frames[0]
    width, height = max(blocks.width, first.left + first.width), max(blocks.height, first.top + first.height)
    check_size(max_pixels, width, height, len(blocks.frames))
    metadata, plays, losses = _read_extensions(blocks.extensions)
    if len(blocks.frames) == 1 and (first.width, first.height) == (width, height):
        picture = read_frames(_open(first, max_pixels), GIF, plays)
    else:
        shown = _compose(blocks.frames, width, height, max_pixels)
        shown = shown[..., :3] if shown[..., 3].all() else shown
        animation = Animation(tuple(frame.duration for frame in blocks.frames), plays) if len(shown) > 1 else None
        picture = replace(Picture.from_channels(shown if animation else shown[0], GIF), animation=animation)
    return replace(picture, metadata=metadata).losing(*losses, *["the pixels' shape"] * (not blocks.is_square))


def _open(frame: Frame, max_pixels: int) -> Image.Image:
    return open_image(GifImagePlugin.GifImageFile, BytesIO(frame.file), max_pixels)


def _compose(frames: list[Frame], width: int, height: int, max_pixels: int) -> np.ndarray:
    """Whole frames, as browsers show them. Pillow's have no transparency unless the first one has."""
    shown, canvas = np.empty((len(frames), height, width, 4), np.uint8), np.zeros((height, width, 4), np.uint8)
    for number, frame in enumerate(frames):
        if frame.left + frame.width > width or frame.top + frame.height > height:
            raise FileError("damaged GIF file (a frame lies outside the picture)")
        patch = to_array(_open(frame, max_pixels), "RGBA")
        region = canvas[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
        before = region.copy()
        np.copyto(region, patch, where=patch[..., 3:] >= region[..., 3:])
        shown[number] = canvas
        if frame.disposal in (CLEAR, RESTORE):
            region[...] = before if frame.disposal == RESTORE else 0
    return shown


def _read_extensions(extensions: list[Extension]) -> tuple[Metadata, int, list[str]]:
    """The metadata, how often the animation plays, and the names of the extensions that are not understood."""
    comment = b"\n".join(b"".join(pieces) for label, pieces in extensions if label == COMMENT and pieces)
    named = {pieces[0]: pieces[1:] for label, pieces in extensions if label == APPLICATION and pieces}
    icc, loop = (b"".join(named.pop(name, [])) for name in (b"ICCRGBG1012", b"NETSCAPE2.0"))
    xmp = joined(named.pop(b"XMP DataXMP", [])).partition(_XMP_END)[0]  # its text is not cut into pieces
    repeats = int.from_bytes(loop[1:3], "little")
    losses = [f"the GIF extension {one_line(name.decode('latin-1'))}" for name in named if name != _IMAGEMAGICK]
    losses += ["the GIF's lettering"] * any(label not in (COMMENT, APPLICATION) for label, _ in extensions)
    plays = repeats and repeats + 1 if loop.startswith(b"\1") else 1
    return Metadata(icc=icc or None, xmp=xmp or None, text=as_text(comment)), plays, losses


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
        file.write(_encode(indexed, duration, CLEAR if picture.alpha else KEEP))
        previous = None if picture.alpha else colours
    file.write(TRAILER)
    return losses


def _head(picture: Picture) -> Iterator[bytes]:
    height, width = picture.pixels.shape[-3:-1]
    yield b"GIF89a" + struct.pack("<HHBxx", width, height, 0x70)
    if picture.animation and (plays := picture.animation.plays) != 1:
        yield b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<Hx", min(max(plays - 1, 0), 65535))
    if comment := picture.metadata.comment():
        pieces = [comment[start : start + 255] for start in range(0, len(comment), 255)]
        yield b"!\xfe" + joined(pieces) + b"\0"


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
