"""PNG's ancillary chunks. From PNG to PNG they are copied; for other formats they are translated."""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from ...image.region import Region
from ..errors import FileError
from ..metadata.records import METRES_PER_INCH, ColourCodes, Metadata, Native, density_of, per_metre
from .png_chunks import Chunk

_TEXT = {b"tEXt", b"zTXt", b"iTXt"}
_COLOUR = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"}
_BY_COLOUR_TYPE = {b"bKGD", b"sBIT", b"pCAL"}
_LOOK = _COLOUR | _BY_COLOUR_TYPE | {b"pHYs", b"sCAL"}
_COPIED = _LOOK | _TEXT | {b"tIME", b"sPLT"}
_REWRITTEN = {b"tRNS", b"eXIf", b"acTL", b"fcTL", b"fdAT", b"hIST", b"iDOT"}
_TRANSLATED = _TEXT | {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"pHYs"}

_XMP_KEY = "XML:com.adobe.xmp"
_HEX_PROFILE = "Raw profile type "  # ImageMagick's way to store EXIF, XMP and IPTC as text
_HEX_EXIF = (b"Raw profile type exif\0", b"Raw profile type APP1\0")
_HEX_IPTC = (b"Raw profile type iptc\0", b"Raw profile type 8bim\0")
_ANY_XMP = (b"Raw profile type xmp\0", _XMP_KEY.encode() + b"\0")
_HEX_PROFILES = {"exif": "exif", "APP1": "exif", "xmp": "xmp", "iptc": "iptc", "8bim": "iptc"}
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04\0\0(.{4})", re.DOTALL)
_WITH_ALPHA = 4
_MOST_INFLATED = 1 << 26
_SRGB_GAMMA = 45455
_SRGB_PRIMARIES = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)


@dataclass(frozen=True)
class PngChunks(Native):
    chunks: tuple[Chunk, ...]
    storage: tuple[int, int]
    """The bit depth and colour type that some of the chunks refer to."""

    def names(self) -> list[str]:
        names = _named([chunk for chunk in self.chunks if chunk.kind not in _TRANSLATED])
        overridden = any(chunk.kind in (b"iCCP", b"sRGB", b"cICP") for chunk in self.chunks)
        if not overridden and any(map(_departs_from_srgb, self.chunks)):
            names.append("the gamma and primaries")
        return names

    def stripped(self) -> Self:
        return replace(self, chunks=tuple(chunk for chunk in self.chunks if chunk.kind in _LOOK))

    def cropped(self, region: Region) -> Self:
        """XMP and IPTC are written anew, without the previews that their chunks may hold."""
        offsets = [chunk for chunk in self.chunks if chunk.kind == b"oFFs"]
        chunks = tuple(c for c in self.chunks if c not in offsets and not c.data.startswith(_ANY_XMP + _HEX_IPTC))
        return replace(self, chunks=chunks, lost=(*self.lost, *_named(offsets)))


def _named(chunks: Sequence[Chunk]) -> list[str]:
    kinds = sorted({chunk.kind.decode() for chunk in chunks})
    return [f"the PNG chunk{'s' * (len(kinds) > 1)} {', '.join(kinds)}"] if kinds else []


def _departs_from_srgb(chunk: Chunk) -> bool:
    usual = {b"gAMA": (_SRGB_GAMMA,), b"cHRM": _SRGB_PRIMARIES}.get(chunk.kind, ())
    return any(abs(int.from_bytes(chunk.data[4 * i : 4 * i + 4]) - x) > 500 for i, x in enumerate(usual))


def read_metadata(chunks: Sequence[Chunk], storage: tuple[int, int]) -> tuple[Metadata, list[str]]:
    """The metadata, and the names of chunks that cannot be carried to any format."""
    ancillary = [chunk for chunk in chunks if not chunk.is_critical and chunk.kind not in _REWRITTEN]
    stale = [chunk for chunk in ancillary if chunk.kind not in _COPIED and not chunk.is_safe_to_copy]
    copied = [
        chunk
        for chunk in ancillary
        if (chunk.kind in _COPIED or chunk.is_safe_to_copy) and not chunk.data.startswith(_HEX_EXIF)
    ]
    translator = _Translator()
    for chunk in chunks:
        with suppress(ValueError, struct.error, zlib.error):  # viewers pass over a malformed chunk too
            translator.take(chunk)
    found = translator.found
    metadata = Metadata(**found, text=translator.text, native=PngChunks(tuple(copied), storage))
    return metadata.with_exif(metadata.exif), _named(stale)


class _Translator:
    def __init__(self) -> None:
        self.found: dict[str, Any] = {}
        self.text: dict[str, str] = {}
        self._allowance = _MOST_INFLATED

    def take(self, chunk: Chunk) -> None:
        kind, data = chunk
        if kind == b"eXIf":
            self.found["exif"] = data
        elif kind == b"iCCP":
            self.found["icc"] = self._inflate(data.partition(b"\0")[2][1:])
        elif kind == b"cICP":
            self.found["colour_codes"] = ColourCodes(*struct.unpack("BBxx", data))
        elif kind == b"pHYs":
            x, y, in_metres = struct.unpack(">IIB", data)
            if in_metres and x and y:
                self.found["dpi"] = (x * METRES_PER_INCH, y * METRES_PER_INCH)
            elif not in_metres:
                self.found["density"] = density_of(x, y)
        elif kind in _TEXT:
            key, _, rest = data.partition(b"\0")
            self._take_text(key.decode("latin-1"), self._text(kind, rest))

    def _text(self, kind: bytes, data: bytes) -> str:
        if kind != b"iTXt":
            return (self._inflate(data[1:]) if kind == b"zTXt" else data).decode("latin-1")
        _language, _translated_key, text = data[2:].split(b"\0", 2)
        return (self._inflate(text) if data[0] else text).decode(errors="replace")

    def _take_text(self, key: str, text: str) -> None:
        profile = _HEX_PROFILES.get(key.removeprefix(_HEX_PROFILE))
        if key == _XMP_KEY:
            self.found["xmp"] = text.encode()
        elif profile and key.startswith(_HEX_PROFILE):
            _name, _length, digits = text.lstrip().split("\n", 2)  # the name may hold spaces
            data = bytes.fromhex(digits)
            if data := _bare_iptc(data) if profile == "iptc" else data:
                self.found.setdefault(profile, data)
        else:
            self.text[key] = f"{self.text[key]}\n{text}" if key in self.text else text

    def _inflate(self, data: bytes) -> bytes:
        inflated = zlib.decompressobj().decompress(data, self._allowance + 1)
        self._allowance -= len(inflated)
        if self._allowance < 0:
            raise FileError(f"its metadata unpacks to more than {_MOST_INFLATED >> 20} MB")
        return inflated


def _bare_iptc(data: bytes) -> bytes:
    """Some programs store it alone, and others among Photoshop's resources."""
    if not data.startswith(b"8BIM"):
        return data
    resource = _IPTC_RESOURCE.search(data)
    return data[resource.end() :][: int.from_bytes(resource[1])] if resource else b""


def metadata_chunks(metadata: Metadata, storage: tuple[int, int] | None) -> tuple[list[Chunk], list[str]]:
    """The chunks to write and the names of those left out. `storage` is None with a new palette."""
    native, unfit = metadata.native, []
    if isinstance(native, PngChunks):
        outdated = set() if storage == native.storage else set(_BY_COLOUR_TYPE)
        if storage == (native.storage[0], native.storage[1] | _WITH_ALPHA):  # a transparent colour became alpha
            outdated.discard(b"bKGD")
        unfit = [chunk for chunk in native.chunks if chunk.kind in outdated]
        chunks = [chunk for chunk in native.chunks if chunk.kind not in outdated]
    else:
        chunks = list(_translated(metadata))
    if metadata.xmp and not any(chunk.data.startswith(_ANY_XMP) for chunk in chunks):
        chunks.append(Chunk(b"iTXt", _XMP_KEY.encode() + bytes(5) + metadata.xmp))
    if metadata.iptc and not any(chunk.data.startswith(_HEX_IPTC) for chunk in chunks):
        digits = f"\niptc\n{len(metadata.iptc):8}\n{metadata.iptc.hex()}\n"
        chunks.append(Chunk(b"tEXt", _HEX_IPTC[0] + digits.encode()))
    if exif := metadata.exif_block():
        chunks.append(Chunk(b"eXIf", exif))
    return chunks, _named(unfit)


def _translated(metadata: Metadata) -> Iterator[Chunk]:
    if not metadata.colour_codes.is_ordinary:
        yield Chunk(b"cICP", bytes([*metadata.colour_codes, 0, 1]))
    if metadata.icc:
        yield Chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc))
    if metadata.density:
        yield Chunk(b"pHYs", struct.pack(">IIB", *metadata.density, 0))
    elif metadata.dpi:
        yield Chunk(b"pHYs", struct.pack(">IIB", *per_metre(metadata.dpi), 1))
    for key, text in metadata.text.items():
        yield _text_chunk(key.encode("latin-1"), text)


def _text_chunk(key: bytes, text: str) -> Chunk:
    try:
        return Chunk(b"iTXt", key + bytes(5) + text.encode())
    except UnicodeEncodeError:  # a comment that was not UTF-8 keeps its bytes, in the chunk for Latin-1
        return Chunk(b"tEXt", key + b"\0" + text.encode(errors="surrogateescape"))
