"""Making a picture fit a format: what is refused, and what is converted or left out and then named."""

from dataclasses import replace

import numpy as np

from ..errors import FileError
from ..formats import AVIF, FITS, HEIC, NPY, PBM, PFM, PGM, WEBP, Depth, Format
from ..metadata.exif import Exif
from ..metadata.records import Metadata
from ..picture import Picture
from .depth import DTYPES, blocks, convert, plan_integers, white_of


def check_fit(picture: Picture, format: Format, depth: Depth | None = None) -> None:
    """Raise a FileError that names what `format` cannot hold. It touches no pixel."""
    format.check_installed()
    for part in _parts_to_write(picture, format):
        if problem := _misfit_of_shape(part, format) or _misfit_of_samples(part, format, depth):
            raise FileError(f"{format.name} cannot hold {problem}")


def _parts_to_write(picture: Picture, format: Format) -> list[Picture]:
    if not picture.more or format.can_hold("parts"):
        return [_in_colour(part, format) for part in picture.parts]
    if picture.format == HEIC:  # it says which picture is the one to show
        return [picture.parts[0].losing("the pictures other than the primary one")]
    raise FileError(f"{format.name} cannot hold {len(picture.parts)} separate images; use TIFF")


def _in_colour(picture: Picture, format: Format) -> Picture:
    """The three planes of a FITS file are red, green and blue to any format that is made for viewing."""
    is_rgb = picture.format == FITS and picture.colour == "bands" and format not in (FITS, NPY)
    return replace(picture, colour="rgb") if is_rgb else picture


def _misfit_of_shape(picture: Picture, format: Format) -> str | None:
    width, height = picture.size
    if max(width, height) > format.max_side:
        return f"{width}x{height} pixels: a side has at most {format.max_side}"
    if picture.n_slices > 1 and not (format.can_hold("stack") or format.can_hold("frames")):
        if not picture.animation:
            return f"a stack of {picture.n_slices} slices; use TIFF"
        if not format.can_hold("animation"):
            return f"an animation of {picture.n_slices} frames; use PNG, WebP or GIF"
    if picture.colour == "bands" and not format.can_hold("bands"):
        return f"{picture.n_channels} channels that are not colours; use TIFF"
    if format in (PGM, PBM) and picture.colour != "grey":
        return "colour; use PPM"
    return None


def _misfit_of_samples(picture: Picture, format: Format, depth: Depth | None) -> str | None:
    dtype = DTYPES[depth] if depth else picture.pixels.dtype
    if format == PBM and (depth or picture.bits != 1):
        return "shades of grey; use PGM"
    if format.dtypes is None or dtype.name in format.dtypes:
        return None
    if depth:
        return "floats; use TIFF" if depth == "float" else f"{depth}-bit integers; use PNG or TIFF"
    if format == PFM or dtype == np.uint16:
        return None
    depths = "8 or 16" if "uint16" in format.dtypes else "8"
    kind = "floats" if dtype.kind == "f" else "samples"
    return f"{kind} ({dtype.name}); use TIFF, or --depth {depths}"


def fit(picture: Picture, format: Format) -> Picture:
    """The picture as `format` can store it, with `losses` naming each thing that it had to give up."""
    check_fit(picture, format)
    parts = _parts_to_write(picture, format)
    for step in (_fit_colour, _fit_extra_channels, _fit_samples, _fit_metadata):
        parts = [step(part, format) for part in parts]
    return Picture.from_parts([replace(part, format=format) for part in parts])


def _fit_colour(picture: Picture, format: Format) -> Picture:
    if picture.colour != "cmyk" or format.can_hold("cmyk"):
        return picture
    from ..codecs.pillow import cmyk_to_rgb

    if picture.pixels.dtype != np.uint8:
        picture = picture.with_samples(picture.samples, "8").losing("the depth (now 8 bits)")
    pixels = np.concatenate([cmyk_to_rgb(picture.samples, picture.metadata.icc), picture.pixels[..., 4:]], -1)
    rgb = replace(picture, pixels=pixels, colour="rgb", metadata=replace(picture.metadata, icc=None))
    return rgb.losing("CMYK (converted to sRGB)")


def _fit_extra_channels(picture: Picture, format: Format) -> Picture:
    n = picture.n_channels
    if picture.n_extra > picture.alpha and not format.can_hold("extras"):
        pixels = picture.pixels[..., : n + picture.alpha]
        picture = replace(picture, pixels=pixels, n_extra=int(picture.alpha)).losing("the extra channels")
    if picture.alpha and not format.can_hold("alpha"):
        flat = replace(picture, pixels=_on_white(picture), n_extra=0, alpha=False, premultiplied=False)
        return replace(flat, palette=None).losing("alpha (the picture is laid on white)")
    if picture.alpha and format in (WEBP, AVIF) and not picture.animation and _is_opaque(picture):
        return picture.losing("the alpha channel (it is opaque everywhere)")  # their encoders leave it out
    if picture.premultiplied and not format.can_hold("premultiplied"):
        return replace(picture, pixels=_unmultiplied(picture), premultiplied=False)
    return picture


def _is_opaque(picture: Picture) -> bool:
    return picture.pixels[..., picture.n_channels].min() == white_of(picture)


def _on_white(picture: Picture) -> np.ndarray:
    n, white = picture.n_channels, white_of(picture)
    paper = 0 if picture.colour == "cmyk" else white
    flat = np.empty_like(picture.pixels[..., :n])
    for block in blocks(flat.shape):
        colours, cover = picture.pixels[block][..., :n], picture.pixels[block][..., n, None] / white
        flat[block] = _rounded(colours * (1 if picture.premultiplied else cover) + paper * (1 - cover), picture)
    return flat


def _unmultiplied(picture: Picture) -> np.ndarray:
    n, pixels = picture.n_channels, picture.pixels.copy()
    for block in blocks(pixels.shape):
        colours, cover = pixels[block][..., :n], pixels[block][..., n, None] / white_of(picture)
        colours[...] = _rounded(colours / np.where(cover > 0, cover, 1), picture)
    return pixels


def _rounded(values: np.ndarray, picture: Picture) -> np.ndarray:
    return np.rint(np.minimum(values, picture.full_scale)) if picture.full_scale else values


def _fit_samples(picture: Picture, format: Format) -> Picture:
    dtype, maxval = picture.pixels.dtype, picture.maxval
    if format == PFM:
        floats = picture.with_samples(picture.samples, "float", PFM)
        return floats if np.can_cast(dtype, np.float32) else floats.losing(f"the precision of {dtype.name}")
    if format.dtypes and dtype.name not in format.dtypes:
        return _rescaled(picture, np.dtype(np.uint8))
    if format in (AVIF, HEIC) and dtype == np.uint16:
        return picture if maxval in (1023, 4095) else _rescaled(picture, dtype, 1023)
    if maxval and not format.can_hold("maxval") and format != picture.format:
        return _rescaled(picture, dtype)
    return picture


def _rescaled(picture: Picture, dtype: np.dtype, maxval: int | None = None) -> Picture:
    """The same look with another white."""
    change = plan_integers(picture, dtype, maxval)
    scaled = picture.changed(convert(picture, picture.pixels[..., : picture.n_channels], change), change)
    old, new = int(white_of(picture)), int(white_of(scaled))
    if new < old:
        return scaled.losing(f"the {old.bit_length()}-bit depth (now {new.bit_length()} bits)")
    return scaled.losing(f"the range 0 to {old} (scaled to {new})")


def in_range_of(model: Picture, picture: Picture) -> Picture:
    """A picture of the same scene, brought to the model's white if one of the two has an unusual depth."""
    if not ((model.maxval or picture.maxval) and model.pixels.dtype.kind == picture.pixels.dtype.kind == "u"):
        return picture
    wanted, found = float(model.samples.mean()), float(picture.samples.mean())
    same_units = abs(found - wanted) <= abs(found * white_of(model) / white_of(picture) - wanted)  # 12 bits in 16
    return picture if same_units else _rescaled(picture, model.pixels.dtype, model.maxval)


def _fit_metadata(picture: Picture, format: Format) -> Picture:
    if not format.can_hold("exif"):
        picture = picture.upright()
    metadata = picture.metadata
    # What the picture has, by the feature that a format needs for it.
    present = {
        "icc": metadata.icc and "the ICC profile",
        "exif": metadata.exif and "EXIF",
        "xmp": metadata.xmp and "XMP",
        "iptc": metadata.iptc and "IPTC",
        "text": metadata.text and "the text comments",
        "dpi": metadata.dpi and not _has_dpi_in_exif(metadata, format) and "the resolution",
        "colour_codes": not (metadata.colour_codes.is_ordinary or metadata.icc) and "the HDR or wide colour space",
        "nodata": picture.nodata is not None and "the mark of the nodata value",
        "animation": picture.animation and "the animation's timing",
    }
    losses = [str(name) for feature, name in present.items() if name and not format.can_hold(feature)]
    losses += metadata.native.lost
    if format.module != picture.format.module or (picture.format == PFM) != (format == PFM):
        losses += metadata.native.names()
    return picture.losing(*losses)


def _has_dpi_in_exif(metadata: Metadata, format: Format) -> bool:
    return format.can_hold("exif") and Exif.parse(metadata.exif).dpi is not None
