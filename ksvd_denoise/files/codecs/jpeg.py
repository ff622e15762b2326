"""JPEG, with its application segments. Of an MPO, the main picture."""

from dataclasses import dataclass, replace
from io import BytesIO
from typing import BinaryIO, Self

from PIL.JpegImagePlugin import JpegImageFile

from ...image.region import Region
from ..errors import CUT_SHORT, FileError
from ..formats import JPEG, Capacity
from ..metadata.exif import Exif
from ..metadata.ifd import EXIF, MAKER_NOTE
from ..metadata.records import Metadata, Native, as_text, density_of
from ..picture import Picture
from .jpeg_scans import decode_strictly
from .pillow import DEFAULT_QUALITY, from_array, metadata_of, open_image, to_array

CAPACITIES = {JPEG: Capacity("cmyk icc exif xmp dpi density text iptc", max_side=65500)}
_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_APP0, _JUMBF, _PHOTOSHOP, _COMMENT = 0xE0, 0xEB, 0xED, 0xFE
_LONGEST_SEGMENT = 65533
_LONGEST_EXIF = _LONGEST_SEGMENT - len(b"Exif\0\0")
_LONGEST_XMP = _LONGEST_SEGMENT - len(b"http://ns.adobe.com/xap/1.0/\0")
_IPTC_RESOURCE = 0x0404
_MOST_DPI = 65535
_JFIF_UNIT = 13  # its place in the file
# Segments that are written anew, or that point to pictures after the end of this one.
_NOT_COPIED = (
    b"JFIF\0",
    b"JFXX\0",
    b"Exif\0",
    b"http://ns.adobe.com/xap/1.0/\0",
    b"ICC_PROFILE\0",
    b"Adobe",
    b"MPF\0",
    b"urn:iso:std:iso:ts:21496",
)


@dataclass(frozen=True)
class JpegSegments(Native):
    segments: tuple[tuple[int, bytes], ...]
    """Marker and content."""
    only_iptc: bool
    """Whether Photoshop's segment holds nothing but IPTC, which other formats take too."""

    def names(self) -> list[str]:
        markers = {marker for marker, _ in self.segments} - ({_PHOTOSHOP} if self.only_iptc else set())
        return [f"the JPEG segment APP{marker - _APP0}" for marker in sorted(markers)]

    def stripped(self) -> Self:
        return replace(self, segments=())

    def cropped(self, region: Region) -> Self:
        """They hold previews, paths and depth maps of the whole picture."""
        return replace(self, segments=(), lost=(*self.lost, *self.names()))


def read(file: BinaryIO, max_pixels: int) -> Picture:
    image = open_image(JpegImageFile, file, max_pixels)
    losses = _check_end(file.read(), image)
    segments = [
        (_APP0 + int(name[3:]), data)
        for name, data in image.applist
        if name != "COM" and not data.startswith(_NOT_COPIED)
    ]
    if any(marker == _JUMBF for marker, _ in segments):
        losses.append("the content credentials (they sign the old pixels)")
    resources = image.info.get("photoshop", {})
    metadata = metadata_of(image.info)
    has_unit = image.info.get("jfif_unit")
    dpi = image.info.get("dpi") if has_unit else None
    metadata = replace(
        metadata.without_attachments() if losses else metadata,
        dpi=dpi if dpi and all(dpi) else Exif.parse(metadata.exif).dpi,
        density=None if has_unit else density_of(*image.info.get("jfif_density", (1, 1))),
        iptc=resources.get(_IPTC_RESOURCE),
        text=as_text(b"\n".join(data for name, data in image.applist if name == "COM")),
        native=JpegSegments(
            tuple(segment for segment in segments if segment[0] != _JUMBF),
            only_iptc=resources.keys() <= {_IPTC_RESOURCE, 0x0425},  # the second is IPTC's checksum
        ),
    )
    file.seek(0)
    pixels = decode_strictly(file.read(), image.layers, progressive="progressive" in image.info)
    if pixels is None or image.mode == "CMYK":  # Pillow knows when inks are stored inverted
        pixels = to_array(image, image.mode)
    picture = Picture(pixels, JPEG, "cmyk") if image.mode == "CMYK" else Picture.from_channels(pixels, JPEG)
    return replace(picture, metadata=metadata).losing(*losses)


def _check_end(scans: bytes, image: JpegImageFile) -> list[str]:
    """Name what follows the picture. Coded data never holds a marker, so the first end marker is its own."""
    end = scans.find(_END)
    if end * 8 < image.width * image.height // 64:  # Huffman's code takes a bit a block; libjpeg would invent the rest
        raise FileError(CUT_SHORT)
    trailer = scans[end + len(_END) :]
    if "mp" in image.info:
        return ["the further pictures (MPO: preview, gain map, depth or second view)"] * (_START in trailer)
    if trailer.startswith(_START) and not image.info.keys() & {"exif", "xmp"}:
        raise FileError("holds several JPEG frames in a row; send PNG or PPM frames (ffmpeg -c:v ppm)")
    return ["the data after the picture (such as a motion photo's video)"] * bool(trailer.strip(b"\0\xff\r\n"))


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    metadata = picture.metadata
    exif, losses = _exif_that_fits(metadata)
    xmp = metadata.xmp or b""
    if len(xmp) > _LONGEST_XMP:
        xmp, losses = b"", [*losses, "XMP (too long for JPEG)"]
    dpi = metadata.dpi if metadata.dpi and 1 <= min(metadata.dpi) <= max(metadata.dpi) <= _MOST_DPI else None
    if metadata.dpi and not dpi and not Exif.parse(exif).dpi:
        losses.append("the resolution (beyond JPEG's range)")
    buffer = BytesIO()  # given a real file, Pillow does not notice a write that a full disk cut short
    from_array(picture.pixels.reshape(picture.pixels.shape[-3:]), "CMYK" if picture.colour == "cmyk" else None).save(
        buffer,
        "JPEG",
        quality=quality or DEFAULT_QUALITY,
        subsampling="4:4:4",
        dpi=metadata.density or dpi or (0, 0),
        icc_profile=metadata.icc,
        exif=exif and b"Exif\0\0" + exif,
        xmp=xmp,
        extra=_other_segments(metadata),
    )
    if metadata.density:  # Pillow writes none but in inches
        buffer.getbuffer()[_JFIF_UNIT] = 0
    file.write(buffer.getbuffer())
    return losses


def _exif_that_fits(metadata: Metadata) -> tuple[bytes, list[str]]:
    block = metadata.exif_block() or b""
    if len(block) <= _LONGEST_EXIF:
        return block, []
    exif = Exif.parse(block)
    if isinstance(child := exif.fields.get(EXIF), dict):
        child.pop(MAKER_NOTE, None)
    if len(block := exif.block() or b"") <= _LONGEST_EXIF:
        return block, ["EXIF's maker note and thumbnail (too long for JPEG)"]
    return replace(metadata, exif=None).exif_block() or b"", ["EXIF (too long for JPEG)"]


def _other_segments(metadata: Metadata) -> bytes:
    segments = list(metadata.native.segments) if isinstance(metadata.native, JpegSegments) else []
    if metadata.iptc and all(marker != _PHOTOSHOP for marker, _ in segments):
        size = len(metadata.iptc)
        resource = b"8BIM" + _IPTC_RESOURCE.to_bytes(2) + bytes(2) + size.to_bytes(4) + metadata.iptc
        segments += _spread_over_segments(_PHOTOSHOP, b"Photoshop 3.0\0", resource + bytes(size % 2))
    segments += _spread_over_segments(_COMMENT, b"", metadata.comment())
    return b"".join(bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data for marker, data in segments)


def _spread_over_segments(marker: int, prefix: bytes, data: bytes) -> list[tuple[int, bytes]]:
    room = _LONGEST_SEGMENT - len(prefix)
    return [(marker, prefix + data[start : start + room]) for start in range(0, len(data), room)]
