"""The Netpbm family: PBM, PGM, PPM, PAM and PFM. A file may hold several frames in a row."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, takewhile
from typing import BinaryIO, Self

import numpy as np

from ...image.runs import row_runs
from ..errors import CUT_SHORT, FileError
from ..formats import PAM, PBM, PFM, PGM, PNM, PPM, Capacity, check_size
from ..metadata.records import Metadata, Native, Units, as_text
from ..picture import Picture
from ..streams import read_exactly
from .packing import spread

CAPACITIES = {
    **dict.fromkeys((PNM, PPM), Capacity("frames maxval text", ("uint8", "uint16"))),
    PGM: Capacity("frames maxval text", ("uint8", "uint16"), only="grey"),
    PBM: Capacity("frames maxval text", only="bilevel"),
    PAM: Capacity("frames maxval text alpha cmyk bands", ("uint8", "uint16")),
    PFM: Capacity("", ("float32",), float_white="always"),
}

MAGICS = {b"P1": 1, b"P2": 1, b"P3": 3, b"P4": 1, b"P5": 1, b"P6": 3, b"P7": 0, b"Pf": 1, b"PF": 3}
"""With the number of channels of each; PAM states its own."""
_PLAIN, _BILEVEL, _FLOAT = (b"P1", b"P2", b"P3"), (b"P1", b"P4"), (b"Pf", b"PF")
_TUPLE_TYPES = {"grey": b"GRAYSCALE", "rgb": b"RGB", "cmyk": b"CMYK", "bands": b"BANDS"}
_LONGEST_HEADER = 1 << 20
_COMMENT = re.compile(rb"#([^\r\n]*)")


@dataclass(frozen=True)
class Header:
    magic: bytes
    width: int
    height: int
    channels: int
    maxval: int = 1
    scale: float = 0
    """PFM only; negative for little-endian samples."""
    tuple_type: bytes = b""
    raw: bytes = field(default=b"", compare=False)

    @property
    def dtype(self) -> np.dtype:
        if self.magic in _FLOAT:
            return np.dtype("<f4" if self.scale < 0 else ">f4")
        return np.dtype(">u2" if self.maxval > 255 else "u1")


@dataclass(frozen=True)
class PfmScale(Native):
    scale: float = 1

    def names(self) -> list[str]:
        return ["the PFM scale factor"] if self.scale != 1 else []

    def at_new_depth(self, units: Units) -> Self:
        return self if units.are_same else replace(self, scale=1, lost=tuple(self.names()))


def next_magic(stream: BinaryIO) -> bytes:
    """The first two bytes of the next frame, after any white space; none at the end."""
    while (first := stream.read(1)).isspace():
        pass
    return first + stream.read(len(first))


def read_header(magic: bytes, stream: BinaryIO, max_pixels: int) -> Header:
    """From a stream that stands after the magic number. Reads no byte beyond the header."""
    raw = bytearray(magic)
    try:
        header = _parse(magic, _words(stream, raw))
    except (KeyError, ValueError) as error:
        raise FileError("damaged PNM file (its header cannot be understood)") from error
    if not 0 < header.maxval < 65536 or not math.isfinite(header.scale):
        raise FileError("damaged PNM file (its maximum value is out of range)")
    check_size(max_pixels, header.width, header.height, channels=header.channels)
    return replace(header, raw=bytes(raw))


def _words(stream: BinaryIO, raw: bytearray) -> Iterator[bytes]:
    """Each word up to and including the byte that ends it, which are also added to `raw`."""
    word, in_comment = bytearray(), False
    while len(raw) < _LONGEST_HEADER:
        byte = read_exactly(stream, 1)
        raw += byte
        in_comment = byte == b"#" or (in_comment and byte not in b"\r\n")
        if not in_comment and not byte.isspace():
            word += byte
        elif not in_comment and word:
            yield bytes(word)
            word.clear()
    raise ValueError("the header does not end")


def _parse(magic: bytes, words: Iterator[bytes]) -> Header:
    if magic == b"P7":
        listed = list(takewhile(lambda word: word != b"ENDHDR", words))
        following = dict(pairwise(listed))
        width, height, depth, maxval = (int(following[key]) for key in b"WIDTH HEIGHT DEPTH MAXVAL".split())
        return Header(magic, width, height, depth, maxval, tuple_type=following.get(b"TUPLTYPE", b""))
    width, height = map(int, islice(words, 2))
    header = Header(magic, width, height, MAGICS[magic])
    if magic in _BILEVEL:
        return header
    return replace(header, scale=float(next(words))) if magic in _FLOAT else replace(header, maxval=int(next(words)))


def read_raster(header: Header, stream: BinaryIO) -> bytes:
    """The plain formats have one frame, which runs to the end."""
    if header.magic in _PLAIN:
        return stream.read()
    row = -(-header.width // 8) if header.magic == b"P4" else header.width * header.channels
    return read_exactly(stream, header.height * row * header.dtype.itemsize)


def read(file: BinaryIO, max_pixels: int) -> Picture:
    header = read_header(file.read(2), file, max_pixels)
    frames = [_decode(header, read_raster(header, file))]
    while (magic := next_magic(file)) in MAGICS:
        if read_header(magic, file, max_pixels) != header:
            raise FileError("holds PNM frames of different kinds; give it on standard input")
        check_size(max_pixels, header.width, header.height, len(frames) + 1, header.channels)
        frames.append(_decode(header, read_raster(header, file)))
    if magic:  # most often the header's line end was changed, and every sample is off by a byte
        raise FileError("damaged PNM file (it is longer than its header says)")
    picture = _interpret(header, np.stack(frames) if len(frames) > 1 else frames[0])
    comment = b"\n".join(line.removeprefix(b" ") for line in _COMMENT.findall(header.raw))
    return replace(picture, metadata=Metadata(text=as_text(comment), native=PfmScale(abs(header.scale) or 1)))


def _decode(header: Header, raster: bytes) -> np.ndarray:
    shape = (header.height, header.width, header.channels)
    if header.magic in _PLAIN:
        values = _plain_values(header, raster, math.prod(shape))
    elif header.magic == b"P4":
        rows = np.frombuffer(raster, np.uint8).reshape(header.height, -1)
        values = np.unpackbits(rows, axis=1, count=header.width)
    else:
        values = np.frombuffer(raster, header.dtype)
    if header.magic not in _FLOAT and values.max() > header.maxval:
        raise FileError("damaged PNM file (a sample is above the stated maximum)")
    pixels = values.astype(header.dtype.newbyteorder("="), copy=False).reshape(shape)
    if header.magic in _BILEVEL:
        return spread(1 - pixels, 1)
    return pixels[::-1] if header.magic in _FLOAT else pixels


def _plain_values(header: Header, raster: bytes, count: int) -> np.ndarray:
    text = _COMMENT.sub(b"", raster)
    if re.search(rb"[^\d\s]", text):
        raise FileError("damaged PNM file (it holds something other than numbers)")
    if header.magic == b"P1":
        values = np.frombuffer(re.sub(rb"\s", b"", text), np.uint8) - ord("0")
    else:
        values = np.fromstring(text.strip(), np.uint64, sep=" ")
    if len(values) < count:
        raise FileError(CUT_SHORT)
    return values[:count]


def _interpret(header: Header, pixels: np.ndarray) -> Picture:
    if header.magic in _FLOAT:
        return Picture.from_channels(pixels, PFM)
    if header.magic in _BILEVEL:
        return Picture(pixels, PNM, "grey", bits=1)
    maxval = None if header.maxval in (255, 65535) else header.maxval
    if header.magic != b"P7" or (not header.tuple_type and header.channels in (1, 3)):
        return replace(Picture.from_channels(pixels, PAM if header.magic == b"P7" else PNM), maxval=maxval)
    alpha = header.tuple_type.endswith(b"_ALPHA") and header.channels > 1
    picture = Picture(pixels, PAM, "bands", int(alpha), alpha, maxval=maxval)
    if picture.n_channels == 1:
        return replace(picture, colour="grey")
    if picture.n_channels == 3 and header.tuple_type.startswith(b"RGB"):
        return replace(picture, colour="rgb")
    if picture.n_channels == 4 and header.tuple_type.startswith(b"CMYK"):
        return replace(picture, colour="cmyk")
    return picture


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    pixels = picture.pixels
    if picture.format == PPM:
        pixels = np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
    bilevel = picture.bits == 1 and picture.format in (PNM, PBM)
    header = _header(picture, pixels.shape[-1], bilevel)
    dtype = np.dtype("<f4") if picture.format == PFM else pixels.dtype.newbyteorder(">")
    for index in np.ndindex(pixels.shape[:-3]):
        frame = pixels[index][::-1] if picture.format == PFM else pixels[index]
        file.write(header)
        for run in row_runs(frame.shape):
            rows = np.packbits(frame[run] < 128, axis=1) if bilevel else frame[run]
            file.write(np.ascontiguousarray(rows, dtype).data)
    return ["the stack's axes"] if pixels.ndim > 4 else []


def _header(picture: Picture, channels: int, bilevel: bool) -> bytes:
    height, width = picture.pixels.shape[-3:-1]
    if picture.format == PFM:
        native = picture.metadata.native
        scale = native.scale if isinstance(native, PfmScale) else 1
        return b"%s\n%d %d\n%r\n" % (b"PF" if channels == 3 else b"Pf", width, height, -float(scale))
    comment = b"".join(b"# %s\n" % line for line in picture.metadata.comment().splitlines())
    if picture.format == PAM:
        tuple_type = _TUPLE_TYPES[picture.colour] + b"_ALPHA" * picture.alpha
        fields = (comment, width, height, channels, int(picture.white), tuple_type)
        return b"P7\n%sWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL %d\nTUPLTYPE %s\nENDHDR\n" % fields
    if bilevel:
        return b"P4\n%s%d %d\n" % (comment, width, height)
    return b"%s\n%s%d %d\n%d\n" % (b"P6" if channels == 3 else b"P5", comment, width, height, int(picture.white))
