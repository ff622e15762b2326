"""Reading a picture by its content, whatever its name."""

from dataclasses import replace
from gzip import GzipFile
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from .codecs import codec_of
from .errors import FileError, explained
from .formats import HEAD_SIZE, MAX_PIXELS, RAW_EXTENSIONS, RAW_REFUSAL, Format, identify, is_camera_raw
from .picture import Picture
from .unsupported import refusal_for


def read(source: Path | bytes, max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode a local file, which may be a named pipe, or a file's bytes."""
    with explained("cannot be read"):
        if isinstance(source, bytes):
            return _decode(BytesIO(source), max_pixels)
        with source.open("rb") as file:
            if source.suffix.lower() in RAW_EXTENSIONS:
                raise FileError(RAW_REFUSAL)
            if file.seekable():
                return _decode(file, max_pixels, source.suffix)
            head = file.read(HEAD_SIZE)
            recognise(head)
            return _decode(BytesIO(head + file.read()), max_pixels)


def recognise(head: bytes, extension: str = "") -> Format:
    """The format of a file that begins with `head`, or the reason why it has none."""
    if not head:
        raise FileError("the file is empty")
    if is_camera_raw(head):
        raise FileError(RAW_REFUSAL)
    format = identify(head, extension)
    if format is None:
        raise FileError(refusal_for(head))
    return format


def _decode(file: BinaryIO, max_pixels: int, extension: str = "") -> Picture:
    format = recognise(file.read(HEAD_SIZE), extension)
    if format.is_video:
        raise FileError("is a video, where a picture is needed")
    file.seek(0)
    codec = codec_of(format)
    with explained(f"damaged or unsupported {format.name} file"):
        if format.gzipped:
            return replace(codec.read(GzipFile(fileobj=file, mode="rb"), max_pixels), format=format)
        return codec.read(file, max_pixels)
