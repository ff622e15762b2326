"""HEIC, through pillow-heif, which turns the pixels upright as it decodes."""

from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
import pillow_heif

from ..errors import FileError
from ..formats import HEIC, Capacity, check_size
from ..metadata.records import ColourCodes, Native
from ..picture import Picture
from .containers import attachments, boxes
from .pillow import metadata_of
from .threads import allowance

CAPACITIES = {HEIC: Capacity("alpha parts colour_codes icc exif xmp", ("uint8", "uint16"), 16384, (1023, 4095))}
_HDR_KEYS = (
    "content_light_level",
    "mastering_display_colour_volume",
    "ambient_viewing_environment",
    "nominal_diffuse_white_luminance",
)
_BT601 = 6
# Otherwise x265 would write the machine's processor into the file, and its bytes would depend on the threads.
_ENCODER = {"preset": "ultrafast", "tu-intra-depth": "1", "x265:frame-threads": "1", "x265:info": "0"}
_DEFAULT_QUALITY = 75  # on this encoder's scale, already closer than JPEG at 95


@dataclass(frozen=True)
class HeicInfo(Native):
    info: dict[str, Any]
    """Keywords of pillow-heif that shape the look."""

    def names(self) -> list[str]:
        is_square = len(set(self.info.get("pixel_aspect_ratio") or ())) < 2
        return ["the HDR light levels"] * any(key in self.info for key in _HDR_KEYS) + ["the pixels' shape"] * (
            not is_square
        )


def read(file: BinaryIO, max_pixels: int) -> Picture:
    data = file.read()
    _, brands = next(boxes(data))
    if b"msf1" in brands:
        raise FileError("a HEIC sequence is not supported; convert it to animated PNG or WebP")
    pillow_heif.options.DECODE_THREADS = allowance.threads  # they share the tiles that cameras store
    heif = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    images = sorted(heif, key=lambda image: not image.info["primary"])
    for image in images:
        check_size(max_pixels, *image.size, len(images))
    picture = Picture.from_parts([_picture(image) for image in images]).losing(*attachments(data))
    return replace(picture, metadata=picture.metadata.without_attachments()) if picture.losses else picture


def _picture(image: pillow_heif.HeifImage) -> Picture:
    info = image.info
    pixels = np.atleast_3d(np.asarray(image))[:, : image.size[0]]
    pillow_heif.set_orientation(info)
    codes = info.get("nclx_profile")
    metadata = replace(
        metadata_of(info),
        orientation=1,
        colour_codes=ColourCodes(codes["color_primaries"], codes["transfer_characteristics"])
        if codes
        else ColourCodes(),
        native=HeicInfo({key: info[key] for key in (*_HDR_KEYS, "pixel_aspect_ratio") if key in info}),
    )
    extras = {"depth_images": "the depth map", "aux": "the gain map or mattes", "metadata": "the maker's data"}
    return replace(
        Picture.from_channels(pixels, HEIC),
        premultiplied=image.premultiplied_alpha,
        maxval=2 ** info["bit_depth"] - 1 if info["bit_depth"] > 8 else None,
        metadata=metadata,
        losses=tuple(name for key, name in extras.items() if info.get(key)),
    )


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    heif = pillow_heif.HeifFile()
    for part in picture.parts:
        _add(heif, part)
    # The encoder has one quality for colour and alpha, and alpha must not change.
    has_alpha = any(part.alpha for part in picture.parts)
    lossless = quality == 100 or (quality is None and has_alpha)
    encoder = _ENCODER | {"x265:pools": str(allowance.threads)}
    heif.save(file, quality=-1 if lossless else quality or _DEFAULT_QUALITY, chroma=444, enc_params=encoder)
    return ["alpha's exact values (leave --quality out to keep them)"] * (has_alpha and not lossless)


def _add(heif: pillow_heif.HeifFile, picture: Picture) -> None:
    height, width, channels = picture.pixels.shape[-3:]
    bits = (picture.maxval or 255).bit_length()
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + (f";{bits}" if bits > 8 else "")
    image = heif.add_frombytes(mode, (width, height), picture.pixels.tobytes())
    metadata = picture.metadata
    exif = metadata.exif_block()
    image.info |= {
        "bit_depth": bits,
        "icc_profile": metadata.icc,
        "exif": exif and b"Exif\0\0" + exif,
        "xmp": metadata.xmp,
        "color_primaries": metadata.colour_codes.primaries,
        "transfer_characteristics": metadata.colour_codes.transfer,
        "matrix_coefficients": _BT601,
        "full_range_flag": 1,
    }
    if isinstance(metadata.native, HeicInfo):
        image.info |= metadata.native.info
