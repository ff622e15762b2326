"""Still AVIF of 8, 10 and 12 bits.

Pillow reads the metadata but has only 8 bits; imagecodecs has every depth but no metadata. So imagecodecs
makes the pixels, and the metadata is added to its file here.
"""

import struct
from dataclasses import dataclass, replace
from io import BytesIO
from typing import BinaryIO, Self

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from ...image.region import Region
from ..errors import FileError
from ..formats import AVIF, Capacity, check_size
from ..metadata.records import ColourCodes, Metadata, Native
from ..picture import Picture
from ..streams import read_exactly
from .containers import attachments, box, boxes
from .pillow import DEFAULT_QUALITY, metadata_of
from .threads import allowance

CAPACITIES = {
    AVIF: Capacity("alpha colour_codes icc exif xmp", ("uint8", "uint16"), 32768, (1023, 4095), drops_opaque_alpha=True)
}

Property = tuple[bytes, bytes]

_VERSION_0 = bytes(4)
_PRIMARY = 1
"""The item number that libavif gives to the picture."""
_LOCATION = struct.Struct(">HHHII")
_ESSENTIAL = 0x80
_COPIED = {b"pasp": "the pixels' shape", b"clli": "the HDR light levels", b"mdcv": "the HDR light levels"}
_COPIED |= {b"clap": "the display crop"}
# For each EXIF orientation: quarter turns anticlockwise, then a mirror (0 top to bottom, 1 left to right).
_TURNS = {2: (0, 1), 3: (2, None), 4: (0, 0), 5: (1, 0), 6: (3, None), 7: (3, 0), 8: (1, None)}
_SPEED = 9


@dataclass(frozen=True)
class AvifProperties(Native):
    properties: tuple[Property, ...]

    def names(self) -> list[str]:
        return [_COPIED[name] for name, data in self.properties if name != b"pasp" or data[:4] != data[4:]]

    def cropped(self, region: Region) -> Self:
        kept = tuple(item for item in self.properties if item[0] != b"clap")
        return replace(self, properties=kept, lost=(_COPIED[b"clap"],) * (kept != self.properties))


def read(file: BinaryIO, max_pixels: int) -> Picture:
    data = file.read()
    top = dict(boxes(data))
    if b"moov" in top:
        raise FileError("animated AVIF is not supported; convert it to animated PNG or WebP")
    properties = primary_properties(top[b"meta"])
    named = dict(properties)
    check_size(max_pixels, *struct.unpack(">4xII", named[b"ispe"]))
    codes = next((data for name, data in properties if name == b"colr" and data.startswith(b"nclx")), None)
    primaries, transfer, matrix = struct.unpack_from(">4xHHH", codes) if codes else (2, 2, 2)
    metadata = replace(
        metadata_of(AvifImageFile(BytesIO(data)).info),
        colour_codes=ColourCodes(primaries, transfer),
        native=AvifProperties(tuple(item for item in properties if item[0] in _COPIED)),
    )
    pixels = np.atleast_3d(imagecodecs.avif_decode(data, numthreads=allowance.threads))
    losses = attachments(data) + ["the HDR gain map"] * (b"tmap" in top[b"ftyp"])
    return replace(
        Picture.from_channels(pixels, AVIF),
        maxval=None if pixels.dtype == np.uint8 else 4095 if _has_12_bits(named) else 1023,
        lossless=matrix == 0,
        metadata=metadata.without_attachments() if losses else metadata,
        losses=tuple(losses),
    )


def _has_12_bits(properties: dict[bytes, bytes]) -> bool:
    return properties[b"pixi"][5] == 12 if b"pixi" in properties else bool(properties[b"av1C"][2] & 0x20)


def primary_properties(meta: bytes) -> list[Property]:
    """Those of the main picture, and not of its alpha, thumbnail or gain map."""
    parts = dict(boxes(meta[4:]))
    tables = dict(boxes(parts.get(b"iprp", b"")))
    listed = list(boxes(tables.get(b"ipco", b"")))
    numbers = _associations(tables.get(b"ipma", b"")).get(int.from_bytes(parts.get(b"pitm", b"")[4:]), [])
    return [listed[number - 1] for number, _ in numbers if 0 < number <= len(listed)]


def _associations(ipma: bytes) -> dict[int, list[tuple[int, bool]]]:
    """For each item, the numbers of its properties and whether each is essential."""
    stream = BytesIO(ipma)
    version, flags, count = struct.unpack(">B2xBI", read_exactly(stream, 8))
    width = 2 if flags & 1 else 1
    top_bit = 1 << (8 * width - 1)
    items = {}
    for _ in range(count):
        item = int.from_bytes(read_exactly(stream, 4 if version else 2))
        entries = [int.from_bytes(read_exactly(stream, width)) for _ in range(read_exactly(stream, 1)[0])]
        items[item] = [(entry % top_bit, entry >= top_bit) for entry in entries]
    return items


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    pixels = picture.pixels.reshape(picture.pixels.shape[-3:])
    is_grey = picture.pixels.shape[-1] < 3  # a grey AVIF does not say whether it is lossless, so it is taken to be
    quality = quality or (100 if picture.lossless or is_grey else DEFAULT_QUALITY)
    bare = imagecodecs.avif_encode(
        np.ascontiguousarray(pixels),
        quality,
        speed=_SPEED,
        bitspersample=(picture.maxval or 255).bit_length(),
        primaries=picture.metadata.colour_codes.primaries,
        transfer=picture.metadata.colour_codes.transfer,
        numthreads=1,
    )
    file.write(_with_metadata(bytes(bare), picture.metadata))
    return []


def _with_metadata(bare: bytes, metadata: Metadata) -> bytes:
    """libavif's file with further items and properties."""
    top = dict(boxes(bare))
    parts = dict(boxes(top[b"meta"][4:]))
    parts[b"iprp"] = _with_properties(parts[b"iprp"], _properties(metadata))
    items = {
        item: bare[offset : offset + length] for item, _, _, offset, length in _LOCATION.iter_unpack(parts[b"iloc"][8:])
    }
    exif = metadata.exif_block()
    for kind, content in ((b"Exif\0", exif and bytes(4) + exif), (b"mime\0application/rdf+xml\0", metadata.xmp)):
        if content:
            item = max(items) + 1
            items[item] = content
            entry = box(b"infe", struct.pack(">B3xH2x", 2, item) + kind)
            parts[b"iinf"] = _VERSION_0 + len(items).to_bytes(2) + parts[b"iinf"][6:] + entry
            reference = box(b"cdsc", struct.pack(">HHH", item, 1, _PRIMARY))
            parts[b"iref"] = parts.get(b"iref", _VERSION_0) + reference

    def head(data_start: int) -> bytes:
        located = parts | {b"iloc": _locations(items, data_start)}
        meta = _VERSION_0 + b"".join(box(*part) for part in located.items())
        return box(b"ftyp", top[b"ftyp"]) + box(b"meta", meta)

    return head(len(head(0)) + 8) + box(b"mdat", b"".join(items.values()))


def _locations(items: dict[int, bytes], offset: int) -> bytes:
    table = _VERSION_0 + b"\x44\0" + len(items).to_bytes(2)  # offsets and lengths of four bytes
    for item, content in items.items():
        table += _LOCATION.pack(item, 0, 1, offset, len(content))
        offset += len(content)
    return table


def _properties(metadata: Metadata) -> list[Property]:
    """Descriptions first, then crop, turn and mirror, as the standard orders them."""
    properties = [(b"colr", b"prof" + metadata.icc)] if metadata.icc else []
    if isinstance(metadata.native, AvifProperties):
        properties += sorted(metadata.native.properties, key=lambda item: item[0] == b"clap")
    turns, mirror = _TURNS.get(metadata.orientation, (0, None))
    properties += [(b"irot", bytes([turns]))] if turns else []
    return properties + ([] if mirror is None else [(b"imir", bytes([mirror]))])


def _with_properties(iprp: bytes, added: list[Property]) -> bytes:
    tables = dict(boxes(iprp))
    listed, items = list(boxes(tables[b"ipco"])), _associations(tables[b"ipma"])
    for name, content in added:
        listed.append((name, content))
        transforms = name in (b"clap", b"irot", b"imir")
        for item in items if transforms else [_PRIMARY]:  # the alpha plane turns with the picture
            items[item].append((len(listed), transforms))
    ipma = _VERSION_0 + len(items).to_bytes(4)
    for item, entries in items.items():
        ipma += item.to_bytes(2) + bytes([len(entries), *(n + _ESSENTIAL * needed for n, needed in entries)])
    return box(b"ipco", b"".join(box(*item) for item in listed)) + box(b"ipma", ipma)
