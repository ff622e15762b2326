"""What must hold for any bytes given to each parser of our own, and valid inputs to start from.

The property tests in tests/files/test_parsers.py and the fuzzer in run.py share these. A parser may raise a
FileError; any other exception is a fault, also one that was wrapped in an UnforeseenError on its way out.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from typing import NamedTuple

import imagecodecs
import numpy as np

from ksvd_denoise.files import formats
from ksvd_denoise.files.codecs import avif, gif_blocks, png_chunks, png_metadata, pnm
from ksvd_denoise.files.codecs.containers import attachments, box, boxes, riff_chunk, riff_chunks
from ksvd_denoise.files.errors import FileError, UnforeseenError
from ksvd_denoise.files.frames import split_frames
from ksvd_denoise.files.metadata import ifd
from ksvd_denoise.files.metadata.exif import Exif
from ksvd_denoise.files.metadata.records import Animation, Metadata
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.video.completeness import check_boxes, check_elements
from ksvd_denoise.files.writing import write
from ksvd_denoise.image.region import Region

MAX_PIXELS = 1 << 16


@contextmanager
def _may_refuse() -> Iterator[None]:
    try:
        yield
    except UnforeseenError:
        raise
    except FileError:
        pass


def check_png(data: bytes) -> None:
    """Chunks tile the file; and, with their checksums put right, whatever is read can be written back."""
    stream = BytesIO(data)
    with _may_refuse():
        found = list(png_chunks.read_chunks(stream, MAX_PIXELS))
        assert b"".join(chunk.packed(stored) for chunk, stored in found) == data[: stream.tell()]
        metadata, _ = png_metadata.read_metadata([chunk for chunk, _ in found], (8, 0))
        png_metadata.metadata_chunks(metadata.cropped(Region(0, 0, 1, 1)), None)
        metadata.native.names()
        _check_rewrite(read(png_chunks.SIGNATURE + b"".join(chunk.packed() for chunk, _ in found), MAX_PIXELS))


def check_frames(data: bytes) -> None:
    """Frames are pieces of the stream, in order, and a PNM frame that is read can be written back."""
    position = 0
    with _may_refuse():
        for frame in split_frames(BytesIO(data), MAX_PIXELS):
            start = data.index(frame, position)
            assert not data[position:start].strip()
            position = start + len(frame)
            if frame[:2] in pnm.MAGICS:
                _check_rewrite(pnm.read(BytesIO(frame), MAX_PIXELS))


def check_exif(data: bytes) -> None:
    """Nothing is refused, nothing swells, and a rebuilt block has the same fields."""
    exif = Exif.parse(data)
    assert exif.orientation in range(1, 9)
    assert exif.dpi is None or min(exif.dpi) > 0
    block = exif.block()
    assert Exif.parse(block).fields == exif.fields
    assert Exif.parse(exif.cropped(3, 2).oriented(6).block()).orientation == 6
    exif.colour_space_only()
    big = ifd.Layout("<", big=True)
    fields = ifd.Reader(BytesIO(data), big).directory(8)
    assert ifd.Reader(BytesIO(bytes(8) + ifd.pack(fields, big, 8)), big).directory(8) == fields


def check_containers(data: bytes) -> None:
    """Chunks, boxes and GIF frames lie within the data, and survive being packed again."""
    for parse, pack in ((riff_chunks, riff_chunk), (boxes, box)):
        with _may_refuse():
            parts = list(parse(data))
            assert sum(8 + len(content) for _, content in parts) <= len(data)
            assert list(parse(b"".join(pack(*part) for part in parts))) == parts
    with _may_refuse():
        assert all(content in data for _, content in avif.primary_properties(data))
    assert all(name.isprintable() for name in attachments(data))
    with _may_refuse():
        for frame in gif_blocks.read_blocks(data).frames:
            assert gif_blocks.read_blocks(frame.file).frames == [frame._replace(left=0, top=0)]


def check_video(data: bytes) -> None:
    """A file that is whole stays so when an empty part follows it."""
    for check, empty in ((check_boxes, box(b"free", b"")), (check_elements, b"\xec\x80")):
        with _may_refuse():
            check(BytesIO(data))
            try:
                check(BytesIO(data + empty))
            except FileError as error:
                raise AssertionError(error) from error


def _check_rewrite(picture: Picture) -> None:
    try:
        again = read(_encoded(picture, picture.format), MAX_PIXELS)
    except FileError as error:
        raise AssertionError(error) from error
    assert again.pixels.tobytes() == picture.pixels.tobytes()


def _encoded(picture: Picture, format: formats.Format) -> bytes:
    buffer = BytesIO()
    write(picture, buffer, format)
    return buffer.getvalue()


def _picture(*shape: int) -> Picture:
    return Picture.from_channels(np.random.default_rng(0).integers(0, 256, shape, np.uint8), formats.NPY)


def exif_seeds() -> list[bytes]:
    seeds = []
    for layout in (ifd.Layout("<"), ifd.Layout(">"), ifd.Layout("<", big=True)):
        fields: ifd.Directory = {
            271: ifd.Field(ifd.ASCII, b"A camera maker\0"),
            274: layout.field(ifd.SHORT, 6),
            282: layout.field(ifd.RATIONAL, 300, 1),
            283: layout.field(ifd.RATIONAL, 300, 1),
            ifd.EXIF: {
                ifd.MAKER_NOTE: ifd.Field(ifd.UNDEFINED, bytes(range(21)), offset=201),
                ifd.INTEROP: {1: ifd.Field(ifd.ASCII, b"R03\0")},
            },
            ifd.GPS: {2: layout.field(ifd.RATIONAL, 48, 1, 51, 1, 30, 1)},
        }
        seeds.append(bytes(8) + ifd.pack(fields, layout, 8) if layout.big else Exif(fields, layout).block() or b"")
    return seeds


def png_seeds() -> list[bytes]:
    metadata = Metadata(6, b"profile", exif_seeds()[0], b"<x/>", dpi=(72, 72), text={"Title": "é"})
    few = _picture(2, 2, 4)
    pictures = [
        replace(_picture(3, 4, 3), metadata=metadata),
        replace(_picture(2, 3, 4, 4), animation=Animation((10, 20))),
        replace(few, palette=few.pixels.reshape(-1, 4)),
        replace(_picture(3, 9, 1), bits=2),
    ]
    return [_encoded(picture, formats.PNG)[len(png_chunks.SIGNATURE) :] for picture in pictures]


def frame_seeds() -> list[bytes]:
    png = _encoded(_picture(2, 3, 1), formats.PNG)
    kinds = ((3, formats.PPM), (4, formats.PAM), (1, formats.PFM))
    seeds = [2 * _encoded(_picture(2, 3, channels), format) for channels, format in kinds]
    return [*seeds, png + png, b"P4 9 1\nab" + png, b"P2 # note\n2 1 999\n0 998\n", b"P1 2 2 0110"]


def container_seeds() -> list[bytes]:
    encoded = bytes(imagecodecs.avif_encode(_picture(4, 4, 4).pixels, speed=10))
    moving = replace(_picture(2, 2, 2, 4), animation=Animation((10, 20)), metadata=Metadata(text={"Comment": "a"}))
    webp = _encoded(_picture(4, 4, 4), formats.WEBP)[12:]
    return [encoded, dict(boxes(encoded))[b"meta"], webp, _encoded(moving, formats.GIF)]


def video_seeds() -> list[bytes]:
    movie, start = box(b"ftyp", b"isom") + box(b"moov", b""), b"\x1aE\xdf\xa3\x80\x18S\x80g"
    cluster = b"\x1fC\xb6u\xff\xa3\x82ab"
    fragment = box(b"moof", b"") + box(b"mdat", b"ab")
    return [movie + box(b"mdat", b"ab"), movie + 2 * fragment, start + b"\x89" + cluster, start + b"\xff" + 2 * cluster]


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


TARGETS = {
    "png": Target(check_png, png_seeds),
    "frames": Target(check_frames, frame_seeds),
    "exif": Target(check_exif, exif_seeds),
    "containers": Target(check_containers, container_seeds),
    "video": Target(check_video, video_seeds),
}
