"""WebP, still and animated. A lossless file stays lossless."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import numpy as np
from PIL.WebPImagePlugin import WebPImageFile

from ..formats import WEBP, Capacity
from ..metadata.records import Animation
from ..picture import Picture
from .containers import riff_chunk, riff_chunks
from .pillow import DEFAULT_QUALITY, from_array, metadata_of, open_image, read_frames

CAPACITIES = {
    WEBP: Capacity("alpha animation icc exif xmp", max_side=16383, drops_opaque_alpha=True, ignores_orientation=True)
}
_FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04, b"ANIM": 0x02}
_ALPHA_FLAG = 0x10
_FRAME_HEADER = 16
_NO_BLENDING = b"\x02"


def read(file: BinaryIO, max_pixels: int) -> Picture:
    image = open_image(WebPImageFile, file, max_pixels)
    picture = read_frames(image, WEBP, image.info["loop"])
    file.seek(0)
    lossless = all(name != b"VP8 " for name, _ in _picture_chunks(file.read()))
    return replace(picture, lossless=lossless, metadata=metadata_of(image.info))


def _picture_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    _, body = next(riff_chunks(data))
    for name, content in riff_chunks(body[len(b"WEBP") :]):
        if name == b"ANMF":
            yield from riff_chunks(content[_FRAME_HEADER:])
        elif name in (b"ALPH", b"VP8 ", b"VP8L"):
            yield name, content


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    """Frames are encoded singly and joined here: libwebp's animation encoder merges those that look alike."""
    metadata, losses = picture.metadata, []
    if metadata.icc and metadata.icc[16:20] == b"GRAY":
        metadata, losses = replace(metadata, icc=None), ["the grey ICC profile (WebP has only RGB)"]
    quality = quality or (100 if picture.lossless else DEFAULT_QUALITY)
    frames = [_encode(frame, quality) for frame in picture.pixels.reshape(-1, *picture.pixels.shape[-3:])]
    height, width = picture.pixels.shape[-3:-1]
    size = _three_bytes(width - 1) + _three_bytes(height - 1)
    before = {b"ICCP": metadata.icc, b"ANIM": picture.animation and _loop(picture.animation)}
    after = {b"EXIF": metadata.exif_block(), b"XMP ": metadata.xmp}
    flags = sum(_FLAGS[name] for name, content in (before | after).items() if content)
    flags += _ALPHA_FLAG * picture.alpha
    body = [
        b"WEBP",
        riff_chunk(b"VP8X", flags.to_bytes(4, "little") + size) if flags else b"",
        *(riff_chunk(name, content) for name, content in before.items() if content),
        *(_timed(frames, size, picture.animation) if picture.animation else frames),
        *(riff_chunk(name, content) for name, content in after.items() if content),
    ]
    file.write(riff_chunk(b"RIFF", b"".join(body)))
    return losses


def _encode(frame: np.ndarray, quality: int) -> bytes:
    # The efforts are those past which the file shrinks by a few percent and the time doubles.
    effort = {"lossless": True, "quality": 0, "method": 0} if quality == 100 else {"quality": quality, "method": 2}
    buffer = BytesIO()
    from_array(frame).save(buffer, "WEBP", exact=True, **effort)
    return b"".join(riff_chunk(*chunk) for chunk in _picture_chunks(buffer.getvalue()))


def _loop(animation: Animation) -> bytes:
    return bytes(4) + min(animation.plays, 65535).to_bytes(2, "little")


def _timed(frames: list[bytes], size: bytes, animation: Animation) -> Iterator[bytes]:
    for frame, duration in zip(frames, animation.durations, strict=True):
        yield riff_chunk(b"ANMF", bytes(6) + size + _three_bytes(round(duration)) + _NO_BLENDING + frame)


def _three_bytes(number: int) -> bytes:
    return min(number, 2**24 - 1).to_bytes(3, "little")
