"""Writing a picture, and saying what the format could not carry."""

from contextlib import nullcontext
from gzip import GzipFile
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from .atomic import atomic_file, is_stream
from .codecs import codec_of
from .convert.adapting import adapt
from .errors import explained
from .formats import Format
from .picture import Picture

_GZIP_LEVEL = 1  # as nibabel's; on voxels, higher ones take far longer and save little


def write(picture: Picture, target: Path | BinaryIO, format: Format, quality: int | None = None) -> list[str]:
    """Write to a path, atomically and over whatever is there, or to an open stream, which is then flushed.

    `quality` is from 1 to 100, for lossy formats. Returns what was not kept, as phrases such as "the ICC
    profile" that can follow "not kept: ". A reader that closes its pipe raises BrokenPipeError.
    """
    with explained(f"cannot be written as {format.name}"):
        if isinstance(target, Path):
            with atomic_file(target) as file:
                encode = _encode_in_memory if is_stream(target) else _encode
                return encode(picture, file, format, quality)
        return _encode_in_memory(picture, target, format, quality)


def _encode_in_memory(picture: Picture, stream: BinaryIO, format: Format, quality: int | None) -> list[str]:
    """Codecs seek and count from the file's start, which a stream does not allow."""
    buffer = BytesIO()
    losses = _encode(picture, buffer, format, quality)
    unwritten = buffer.getbuffer()
    while unwritten:  # an unbuffered stream may take only a part
        unwritten = unwritten[stream.write(unwritten) :]
    stream.flush()
    return losses


def _encode(picture: Picture, file: BinaryIO, format: Format, quality: int | None) -> list[str]:
    adapted = adapt(picture, format)
    losses = [loss for part in adapted.parts for loss in part.losses]
    with GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if format.gzipped else nullcontext(file) as target:
        losses += codec_of(format).write(adapted, target, quality)
    return list(dict.fromkeys(losses))
