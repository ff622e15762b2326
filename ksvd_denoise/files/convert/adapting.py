"""Adapting a picture to a format: what is refused, and what is converted or left out and then named."""

from dataclasses import replace

import numpy as np

from ...image.runs import row_runs
from ..codecs import capacity_of
from ..errors import FileError
from ..formats import FITS, HEIC, NPY, Depth, Format
from ..metadata.exif import Exif
from ..metadata.records import Metadata
from ..picture import Picture
from .depth import DTYPES, convert, to_integers, with_samples
from .relabelling import as_filed, as_labelled


def check_storable(picture: Picture, format: Format, depth: Depth | None = None) -> None:
    """Raise a FileError that names what `format` cannot hold. It touches no pixel."""
    if format.is_video:
        raise FileError(f"{format.name} is written only from a video; use TIFF for a stack")
    for part in _parts_to_write(picture, format):
        if problem := _problem_with_shape(part, format) or _problem_with_samples(part, format, depth):
            raise FileError(f"{format.name} cannot hold {problem}")


def _is_floats_only(format: Format) -> bool:
    return capacity_of(format).dtypes == ("float32",)


def _is_own(format: Format, picture: Picture) -> bool:
    """Whether it is the picture's format, or a variant that stores the same metadata."""
    return format.module == picture.format.module and _is_floats_only(format) == _is_floats_only(picture.format)


def _parts_to_write(picture: Picture, format: Format) -> list[Picture]:
    if not picture.more or capacity_of(format).holds("parts"):
        return [
            as_filed(part) if _is_own(format, part) else _in_colour(as_labelled(part), format) for part in picture.parts
        ]
    if picture.format == HEIC:  # it says which picture is the one to show
        return [picture.parts[0].losing("the pictures other than the primary one")]
    raise FileError(f"{format.name} cannot hold {len(picture.parts)} separate images; use TIFF")


def _in_colour(picture: Picture, format: Format) -> Picture:
    """The three planes of a FITS file are red, green and blue to any format that is made for viewing."""
    is_rgb = picture.format == FITS and picture.n_channels == 3 and format != NPY
    return replace(picture, colour="rgb") if is_rgb else picture


def _problem_with_shape(picture: Picture, format: Format) -> str | None:
    capacity = capacity_of(format)
    width, height = picture.size
    if max(width, height) > capacity.max_side:
        return f"{width}x{height} pixels: a side has at most {capacity.max_side}"
    if picture.n_slices > 1 and not (capacity.holds("stack") or capacity.holds("frames")):
        if not picture.animation:
            return f"a stack of {picture.n_slices} slices; use TIFF"
        if not capacity.holds("animation"):
            return f"an animation of {picture.n_slices} frames; use PNG, WebP or GIF"
    if picture.colour == "bands" and not capacity.holds("bands"):
        return f"{picture.n_channels} channels that are not colours; use TIFF"
    if capacity.only and picture.colour != "grey":
        return f"colour; use {'TIFF' if capacity.holds('stack') else 'PPM'}"
    return None


def _problem_with_samples(picture: Picture, format: Format, depth: Depth | None) -> str | None:
    capacity = capacity_of(format)
    dtype = DTYPES[depth] if depth else picture.pixels.dtype
    if capacity.only == "bilevel" and (depth or picture.bits != 1):
        return "shades of grey; use PGM"
    if capacity.dtypes is None or dtype.name in capacity.dtypes:
        return None
    if depth:
        return "floats; use TIFF" if depth == "float" else f"{depth}-bit integers; use PNG or TIFF"
    if _is_floats_only(format) or dtype == np.uint16:
        return None
    depths = "float" if "float32" in capacity.dtypes else "8 or 16" if "uint16" in capacity.dtypes else "8"
    kind = "floats" if dtype.kind == "f" else "samples"
    return f"{kind} ({dtype.name}); use TIFF, or --depth {depths}"


def adapt(picture: Picture, format: Format) -> Picture:
    """The picture as `format` can store it, with `losses` naming each thing that it had to give up."""
    check_storable(picture, format)
    parts = _parts_to_write(picture, format)
    for step in (
        Picture.in_row_order_of,
        _adapt_negative,
        _adapt_colour,
        _adapt_extra_channels,
        _adapt_samples,
        _adapt_metadata,
    ):
        parts = [step(part, format) for part in parts]
    return Picture.from_parts([replace(part, format=format) for part in parts])


def _adapt_negative(picture: Picture, format: Format) -> Picture:
    """Where zero cannot be white, a format for viewing keeps the look, and one for numbers keeps the values."""
    capacity = capacity_of(format)
    if not picture.white_is_zero or capacity.holds("white_is_zero"):
        return picture
    picture = replace(picture, white_is_zero=False)
    if "float32" in (capacity.dtypes or ["float32"]):
        return picture.losing("the mark that zero is white")
    pixels = picture.pixels.copy()
    pixels[..., : picture.n_channels] = picture.white - pixels[..., : picture.n_channels]
    return replace(picture, pixels=pixels).losing("the samples' values (inverted, since zero was white)")


def _adapt_colour(picture: Picture, format: Format) -> Picture:
    if picture.colour != "cmyk" or capacity_of(format).holds("cmyk"):
        return picture
    from ..codecs.pillow import cmyk_to_rgb

    if picture.pixels.dtype != np.uint8:
        picture = with_samples(picture, picture.samples, "8").losing("the depth (now 8 bits)")
    pixels = np.concatenate([cmyk_to_rgb(picture.samples, picture.metadata.icc), picture.pixels[..., 4:]], -1)
    rgb = replace(picture, pixels=pixels, colour="rgb", metadata=replace(picture.metadata, icc=None))
    return rgb.losing("CMYK (converted to sRGB)")


def _adapt_extra_channels(picture: Picture, format: Format) -> Picture:
    capacity = capacity_of(format)
    n = picture.n_channels
    if picture.n_extra > picture.alpha and not capacity.holds("extras"):
        pixels = picture.pixels[..., : n + picture.alpha]
        picture = replace(picture, pixels=pixels, n_extra=int(picture.alpha)).losing("the extra channels")
    if picture.alpha and not capacity.holds("alpha"):
        flat = replace(picture, pixels=_on_white(picture), n_extra=0, alpha=False, premultiplied=False)
        return replace(flat, palette=None).losing("alpha (the picture is laid on white)")
    if picture.alpha and capacity.drops_opaque_alpha and not picture.animation and _is_opaque(picture):
        return picture.losing("the alpha channel (it is opaque everywhere)")
    if picture.premultiplied and not capacity.holds("premultiplied"):
        return replace(picture, pixels=_unmultiplied(picture), premultiplied=False)
    return picture


def _is_opaque(picture: Picture) -> bool:
    return picture.pixels[..., picture.n_channels].min() == picture.white


def _on_white(picture: Picture) -> np.ndarray:
    n, white = picture.n_channels, picture.white
    paper = 0 if picture.colour == "cmyk" else white
    flat = np.empty_like(picture.pixels[..., :n])
    for run in row_runs(flat.shape):
        colours, cover = picture.pixels[run][..., :n], picture.pixels[run][..., n, None] / white
        flat[run] = _rounded(colours * (1 if picture.premultiplied else cover) + paper * (1 - cover), picture)
    return flat


def _unmultiplied(picture: Picture) -> np.ndarray:
    n, pixels = picture.n_channels, picture.pixels.copy()
    for run in row_runs(pixels.shape):
        colours, cover = pixels[run][..., :n], pixels[run][..., n, None] / picture.white
        colours[...] = _rounded(colours / np.where(cover > 0, cover, 1), picture)
    return pixels


def _rounded(values: np.ndarray, picture: Picture) -> np.ndarray:
    return np.rint(np.minimum(values, picture.white)) if picture.full_scale else values


def _adapt_samples(picture: Picture, format: Format) -> Picture:
    capacity = capacity_of(format)
    dtype, maxval = picture.pixels.dtype, picture.maxval
    if _is_floats_only(format):
        floats = with_samples(picture, picture.samples, "float", format)
        return floats if np.can_cast(dtype, np.float32) else floats.losing(f"the precision of {dtype.name}")
    if capacity.dtypes and dtype.name not in capacity.dtypes:
        return _rescaled(picture, np.dtype(np.uint8))
    if capacity.whites and dtype == np.uint16:
        return picture if maxval in capacity.whites else _rescaled(picture, dtype, capacity.whites[0])
    if maxval and not capacity.holds("maxval") and format != picture.format:
        return _rescaled(picture, dtype)
    return picture


def _rescaled(picture: Picture, dtype: np.dtype, maxval: int | None = None) -> Picture:
    """The same look with another white."""
    change = to_integers(picture, dtype, maxval)
    scaled = convert(picture, picture.pixels[..., : picture.n_channels], change)
    old, new = int(picture.white), int(scaled.white)
    if new < old:
        return scaled.losing(f"the {old.bit_length()}-bit depth (now {new.bit_length()} bits)")
    return scaled.losing(f"the range 0 to {old} (scaled to {new})")


def in_range_of(model: Picture, picture: Picture) -> Picture:
    """A picture of the same scene, brought to the model's white if one of the two has an unusual depth."""
    if not ((model.maxval or picture.maxval) and model.pixels.dtype.kind == picture.pixels.dtype.kind == "u"):
        return picture
    wanted, found = float(model.samples.mean()), float(picture.samples.mean())
    same_units = abs(found - wanted) <= abs(found * model.white / picture.white - wanted)  # 12 bits in 16
    return picture if same_units else _rescaled(picture, model.pixels.dtype, model.maxval)


def _adapt_metadata(picture: Picture, format: Format) -> Picture:
    capacity = capacity_of(format)
    if not capacity.holds("exif") or (capacity.ignores_orientation and not _is_own(format, picture)):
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
        "density": metadata.density and "the pixels' shape",
        "colour_codes": not (metadata.colour_codes.is_ordinary or metadata.icc) and "the HDR or wide colour space",
        "nodata": picture.nodata is not None and "the mark of the nodata value",
        "animation": picture.animation and "the animation's timing",
    }
    losses = [str(name) for feature, name in present.items() if name and not capacity.holds(feature)]
    losses += metadata.native.lost
    if not _is_own(format, picture):
        losses += metadata.native.names()
    return picture.losing(*losses)


def _has_dpi_in_exif(metadata: Metadata, format: Format) -> bool:
    return capacity_of(format).holds("exif") and Exif.parse(metadata.exif).dpi is not None
