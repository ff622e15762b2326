"""Profiles, EXIF, XMP, text and orientation, within a format and from one to another."""

import itertools
from dataclasses import replace
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from ksvd_denoise.files.convert.cropping import crop
from ksvd_denoise.files.formats import AVIF, BMP, GIF, HEIC, JPEG, NPY, PNG, PPM, TIFF, WEBP
from ksvd_denoise.files.metadata import ifd
from ksvd_denoise.files.metadata.exif import Exif
from ksvd_denoise.files.metadata.records import ColourCodes, Metadata
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.image.region import Region
from tests.files.helpers import (
    ICC,
    XMP,
    encode,
    exiftool_tags,
    largest_difference,
    picture_of,
    ramp,
    rewritten,
    run,
    saved,
)

TAGGED = [JPEG, PNG, TIFF, WEBP, AVIF, HEIC]
TAGS = {
    "Make": "Camera works",
    "LensModel": "50mm f/1.8",
    "DateTimeOriginal": "2020:01:02 03:04:05",
    "ExposureTime": 0.004,
    "GPSLatitude": 48.5,
    "Rating": 4,
}


def name(format):
    return format.name


def photo(orientation=1, **options):
    exif = Image.Exif()
    exif.update({271: TAGS["Make"], 274: orientation})
    exif[ifd.EXIF] = {42036: TAGS["LensModel"], 36867: TAGS["DateTimeOriginal"], 33434: 0.004, 40962: 40}
    exif[ifd.GPS] = {1: "N", 2: (48.0, 30.0, 0.0)}
    return saved(ramp(), "JPEG", quality=95, exif=exif, icc_profile=ICC, xmp=XMP, **options)


def shown(data):
    if data[4:12] == b"ftypheic" or data[4:12] == b"ftypheix":
        return np.asarray(pillow_heif.open_heif(data).to_pillow())
    return np.asarray(ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("RGB"))


def test_exiftool_finds_the_tags_after_any_two_formats(program, tmp_path):
    paths = []
    for first, second in itertools.product(TAGGED, TAGGED):
        data, losses = rewritten(rewritten(photo(), first)[0], second)
        assert read(data).metadata.icc == ICC and not losses
        paths.append(tmp_path / f"{first.name}{second.extension}")
        paths[-1].write_bytes(data)
    for tags in exiftool_tags(program("exiftool"), paths):
        assert {key: tags.get(key) for key in TAGS} == TAGS, tags["SourceFile"]
        assert "sRGB" in tags["ProfileDescription"] and "Warning" not in tags


@pytest.mark.parametrize("format", [JPEG, PNG, WEBP, AVIF], ids=name)
def test_exif_and_xmp_are_the_same_bytes(format):
    source = photo(1 if format == WEBP else 6)  # for WebP the pixels would be turned, and the tag with them
    data = rewritten(source, format)[0]
    assert read(source).metadata.exif in data and XMP in data


@pytest.mark.parametrize("format", [*TAGGED, BMP, PPM], ids=name)
def test_every_orientation_shows_the_same_way_up_even_when_stripped(format):
    for orientation, change in itertools.product(range(1, 9), (replace, Picture.stripped)):
        data = rewritten(photo(orientation), format, change)[0]
        assert largest_difference(shown(data), shown(photo(orientation))) < 12
        assert largest_difference(read(data).upright().pixels, shown(data)) < 3
        assert largest_difference(shown(rewritten(data, PNG)[0]), shown(data)) < 3


@pytest.mark.parametrize("format", TAGGED, ids=name)
def test_strip_leaves_the_profile_and_nothing_that_describes(format):
    described = rewritten(photo(6, comment="a secret"), format)[0]
    data = rewritten(described, change=Picture.stripped)[0]
    assert read(data).metadata.icc == ICC
    assert not any(text in data for text in (b"Camera", b"50mm", b"2020:", b"Rating", b"secret"))
    assert ifd.GPS not in Exif.parse(read(data).metadata.exif).fields


def test_strip_keeps_the_mark_of_adobe_rgb():
    interop = {1: ifd.Field(ifd.ASCII, b"R03\0")}
    exif = Exif({271: ifd.Field(ifd.ASCII, b"maker\0"), ifd.EXIF: {ifd.INTEROP: interop}}, ifd.Layout())
    assert Exif.parse(Metadata(exif=exif.block()).stripped().exif).fields == {ifd.EXIF: {ifd.INTEROP: interop}}


def test_a_format_without_metadata_names_all_that_it_drops():
    losses = rewritten(photo(comment="hello", dpi=(300, 300)), NPY)[1]
    assert losses == ["the ICC profile", "EXIF", "XMP", "the text comments", "the resolution"]


@pytest.mark.parametrize("format", [JPEG, PNG, TIFF, BMP], ids=name)
def test_the_resolution_and_profile(format):
    data = rewritten(photo(dpi=(300, 150)), format)[0]
    assert Image.open(BytesIO(data)).info["dpi"] == pytest.approx((300, 150), abs=0.02)
    assert read(data).metadata.dpi == pytest.approx((300, 150), abs=0.02) and read(data).metadata.icc == ICC


@pytest.mark.parametrize("format", [JPEG, PNG, TIFF, GIF, PPM], ids=name)
def test_a_comment_in_any_script(format):
    assert "夜空 café".encode() in rewritten(saved(ramp(), "JPEG", comment="夜空 café".encode()), format)[0]


def test_a_comment_that_is_not_utf_8_reaches_png_whole():
    out, losses = rewritten(saved(ramp(), "JPEG", comment="café".encode("latin-1")), PNG)
    assert Image.open(BytesIO(out)).text == {"Comment": "café"} and not losses


def test_a_microscope_s_resolution_is_named_where_jpeg_cannot_hold_it():
    out, losses = rewritten(saved(ramp(), "PNG", dpi=(254_000, 254_000)), JPEG)
    assert read(out).metadata.dpi is None and losses == ["the resolution (beyond JPEG's range)"]


def test_iptc_passes_through_tiff(program, tmp_path):
    exiftool = program("exiftool")
    data = run(exiftool, "-IPTC:By-line=Someone", "-", input=photo())
    paths = [tmp_path / name for name in ("same.jpg", "a.tif", "back.jpg")]
    paths[0].write_bytes(rewritten(data)[0])
    paths[1].write_bytes(rewritten(data, TIFF)[0])
    paths[2].write_bytes(rewritten(paths[1].read_bytes(), JPEG)[0])
    assert [tags["By-line"] for tags in exiftool_tags(exiftool, paths)] == ["Someone"] * 3
    assert rewritten(data, WEBP)[1] == ["IPTC"]


def test_a_crop_drops_the_thumbnail_of_the_whole_and_corrects_the_size(program, tmp_path):
    thumbnail = tmp_path / "thumbnail.jpg"
    thumbnail.write_bytes(saved(ramp(8, 8), "JPEG"))
    data = run(program("exiftool"), f"-ThumbnailImage<={thumbnail}", "-", input=photo())
    assert thumbnail.read_bytes() in rewritten(data)[0]
    assert rewritten(data, TIFF)[1] == ["the EXIF thumbnail"]
    cropped = rewritten(data, change=lambda picture: crop(picture, Region(0, 0, 10, 10)))[0]
    assert thumbnail.read_bytes() not in cropped
    assert Image.open(BytesIO(cropped)).getexif().get_ifd(ifd.EXIF)[40962] == 10


def test_metadata_too_long_for_jpeg_is_named_and_the_orientation_kept():
    exif = Exif({270: ifd.Field(ifd.ASCII, b"x" * 70000)}, ifd.Layout()).block()
    data, losses = encode(picture_of(ramp(), metadata=Metadata(6, exif=exif, xmp=b" " * 70000)), JPEG)
    assert losses == ["EXIF (too long for JPEG)", "XMP (too long for JPEG)"]
    assert read(data).metadata.orientation == 6


def test_damaged_exif_is_carried_and_stops_nothing():
    data = saved(ramp(), "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0 rubbish")
    assert b"rubbish" in rewritten(data, PNG)[0]


@pytest.mark.parametrize("format", [PNG, AVIF, HEIC], ids=name)
def test_the_mark_of_hdr(format):
    hdr = ColourCodes(primaries=9, transfer=16)
    data = rewritten(encode(picture_of(ramp(), metadata=Metadata(colour_codes=hdr)), format)[0])[0]
    assert read(data).metadata.colour_codes == hdr
    assert largest_difference(read(data).pixels, ramp()) <= 8
    assert rewritten(data, JPEG)[1] == ["the HDR or wide colour space"]


def test_png_chunks_that_still_apply_are_copied_and_the_others_named():
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Zoë", zip=True)
    info.add(b"gAMA", (100000).to_bytes(4))
    info.add(b"prVt", b"safe to copy")
    info.add(b"prVT", b"depends on the pixels")
    data, losses = rewritten(saved(ramp(), "PNG", pnginfo=info))
    assert Image.open(BytesIO(data)).info == {"Author": "Zoë", "gamma": 1}
    assert b"safe to copy" in data and losses == ["the PNG chunk prVT"]
    jpeg, losses = rewritten(data, JPEG)
    assert "Author: Zoë".encode() in jpeg and losses == ["the PNG chunk prVt", "the gamma and primaries"]


def test_exif_that_imagemagick_stored_as_text():
    block = b"Exif\0\0" + read(photo(8)).metadata.exif
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nexif\n{len(block):8}\n{block.hex()}\n", zip=True)
    assert read(saved(ramp(), "PNG", pnginfo=info)).metadata.orientation == 8


def test_a_damaged_comment_does_not_cost_the_picture():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", "intact")
    picture = read(saved(ramp(), "PNG", pnginfo=info).replace(b"intact", b"broken"))
    assert np.array_equal(picture.pixels, ramp()) and picture.losses == ("the damaged PNG chunk tEXt",)


def test_jpeg_segments_are_copied_and_what_follows_the_picture_is_named():
    segment = b"\xff\xec\0\x09Ducky\0\0"
    data, losses = rewritten(photo(extra=segment) + b"\0\0\0\x18ftypmp42")
    assert segment in data and "after the picture" in losses[0]
    assert rewritten(data, PNG)[1] == ["the JPEG segment APP12"]


def test_an_mpo_gives_its_main_picture():
    preview = Image.fromarray(ramp(8, 8))
    data, losses = rewritten(saved(ramp(), "MPO", save_all=True, append_images=[preview], quality=95))
    assert Image.open(BytesIO(data)).format == "JPEG" and "further pictures" in losses[0]
    assert largest_difference(read(data).pixels, ramp()) <= 8


@pytest.mark.parametrize("progressive", [False, True])
def test_cmyk_jpeg_stays_cmyk(progressive):
    inks = ramp(channels=4)
    picture = read(saved(Image.fromarray(inks, "CMYK"), "JPEG", quality=98, progressive=progressive))
    assert "C" in picture.image.axes and not picture.alpha
    for format in (JPEG, TIFF):
        image = Image.open(BytesIO(encode(picture, format)[0]))
        assert image.mode == "CMYK" and largest_difference(np.asarray(image), inks) <= 4
