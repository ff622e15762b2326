"""What shapes a picture's look or travels with it, as other programs see it."""

import base64
import json
from io import BytesIO
from xml.dom import minidom

import numpy as np
import pytest
import tifffile
from PIL import Image

from ksvd_denoise.files.codecs.containers import box
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.formats import AVIF, BMP, GIF, HEIC, JPEG, NPY, PNG, TIFF, WEBP
from ksvd_denoise.files.metadata.records import Metadata
from ksvd_denoise.files.metadata.xmp import without_attachments
from ksvd_denoise.files.reading import read
from tests.files.helpers import XMP, encode, fault, largest_difference, noise, picture_of, ramp, rewritten, run, saved
from tests.judging.browser.tab import chromium

DRAW_FRAMES = """async ([data, type]) => {
    const decoder = new ImageDecoder({data: Uint8Array.from(atob(data), letter => letter.charCodeAt(0)), type});
    await decoder.tracks.ready;
    await decoder.completed;
    const frames = [];
    for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex++) {
        const {image} = await decoder.decode({frameIndex});
        const context = new OffscreenCanvas(image.displayWidth, image.displayHeight).getContext("2d");
        context.drawImage(image, 0, 0);
        frames.push([...context.getImageData(0, 0, image.displayWidth, image.displayHeight).data]);
    }
    return frames;
}"""
DRAW = """async address => {
    const image = new Image();
    image.src = address;
    await image.decode();
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    return [image.height, [...context.getImageData(0, 0, image.width, image.height).data]];
}"""


def name(format):
    return format.name


@pytest.fixture(scope="module")
def page(program, tmp_path_factory):
    """Calls a JavaScript function. On a local file, since ImageDecoder needs a secure context."""
    blank = tmp_path_factory.mktemp("page") / "blank.html"
    blank.write_text("<!doctype html>")
    with chromium(program, scale=1) as driver:
        driver.get(blank.as_uri())
        yield lambda function, argument: driver.execute_script(f"return ({function})(arguments[0])", argument)


def in_chromium(page, data):
    height, values = page(DRAW, f"data:image/png;base64,{base64.b64encode(data).decode()}")
    return np.reshape(values, (height, -1, 4))


def frames_in_chromium(page, data, kind):
    return np.array(page(DRAW_FRAMES, [base64.b64encode(data).decode(), f"image/{kind.lower()}"]))


@pytest.mark.parametrize("format", [WEBP, PNG, JPEG, AVIF, BMP], ids=name)
def test_a_portrait_stands_upright_in_chromium(page, format):
    before, after = (
        in_chromium(page, it) for it in (fault("portrait.jpg"), rewritten(fault("portrait.jpg"), format)[0])
    )
    assert after.shape == before.shape == (64, 48, 4)
    assert np.abs(after - before).mean() < 3


def test_turned_pixels_leave_no_tag_that_would_turn_them_again():
    exif = Image.Exif()
    exif.update({274: 6, 34665: {40962: 40, 40963: 24}})
    xmp = XMP.replace(b"xmp:Rating", b'xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6" xmp:Rating')
    image = Image.open(BytesIO(rewritten(saved(ramp(), "JPEG", exif=exif, xmp=xmp), WEBP)[0]))
    assert image.size == (24, 40) and image.getexif()[274] == 1 and b'Orientation="1"' in image.info["xmp"]
    assert image.getexif().get_ifd(34665) == {40962: 24, 40963: 40}


@pytest.mark.parametrize("format", [GIF, PNG, WEBP], ids=name)
def test_a_later_frame_s_transparency_is_kept(page, format):
    before = frames_in_chromium(page, fault("late_transparency.gif"), "gif")
    assert before[0, 3::4].all() and not before[1, 3::4].all()
    out = encode(read(fault("late_transparency.gif")), format, quality=100)[0]
    np.testing.assert_array_equal(frames_in_chromium(page, out, format.name), before)


@pytest.mark.parametrize("disposal", [1, 2, 3])
def test_gif_frames_are_composed_as_chromium_composes_them(page, disposal):
    frames = np.repeat(noise(1, 12, 16, 4) & 0xC0 | np.uint8([0, 0, 0, 255]), 4, axis=0)
    for number in (1, 2, 3):
        frames[number, number : number + 4, 2:9] = (255, 0, 0, 255 * (number % 2))
    first, *later = map(Image.fromarray, frames)
    data = saved(first, "GIF", save_all=True, append_images=later, disposal=disposal)
    ours = np.asarray([Image.fromarray(frame).convert("RGBA") for frame in read(data).pixels])
    np.testing.assert_array_equal(
        (ours * (ours[..., 3:] > 0)).reshape(len(ours), -1), frames_in_chromium(page, data, "gif")
    )


def test_a_gif_s_profile_and_xmp_are_kept_or_named():
    assert rewritten(fault("profile.gif"))[1] == ["the ICC profile", "XMP"]
    out, losses = rewritten(fault("profile.gif"), PNG)
    info = Image.open(BytesIO(out)).info
    assert (
        not losses
        and info["icc_profile"][36:40] == b"acsp"
        and len(info["icc_profile"]) == int.from_bytes(info["icc_profile"][:4])
    )
    assert minidom.parseString(info["xmp"]).getElementsByTagName("dc:rights")


@pytest.mark.parametrize("route", [[PNG], [JPEG], [TIFF, PNG]], ids=["PNG", "JPEG", "through TIFF"])
@pytest.mark.parametrize("source", ["wide_pixels.jpg", "wide_pixels.png"])
def test_wide_pixels_stay_wide(program, source, route):
    data = fault(source)
    for format in route:
        data = rewritten(data, format)[0]
    [stream] = json.loads(run(program("ffprobe"), "-of", "json", "-show_streams", "-", input=data))["streams"]
    assert stream["sample_aspect_ratio"] == "64:45"


def test_the_pixels_shape_is_named_where_it_is_lost_and_turns_with_them():
    assert rewritten(fault("wide_pixels.png"), WEBP)[1] == ["the pixels' shape"]
    assert Metadata(6, density=(64, 45)).upright().density == (45, 64)


def motion_avif():
    metadata = Metadata(xmp=Image.open(BytesIO(fault("motion.jpg"))).info["xmp"])
    return encode(picture_of(ramp(), metadata=metadata), AVIF)[0] + box(b"mpvd", b"a video")


@pytest.mark.parametrize(
    "data", [fault("motion.jpg"), fault("motion.heic"), motion_avif()], ids=["JPEG", "HEIC", "AVIF"]
)
def test_a_motion_photo_s_video_is_named_and_no_longer_announced(program, data):
    def announces(file):
        return run(program("exiftool"), "-XMP:all", "-", input=file).count(b"Motion Photo")

    out, losses = rewritten(data)
    assert len(losses) == 1 and "video" in losses[0]
    assert announces(data) and not announces(out) and b"video/mp4" not in out


def test_the_rest_of_xmp_stays():
    announcing = XMP.replace(b"xmp:Rating", b'xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:Version="1" xmp:Rating')
    assert b"Version" not in without_attachments(announcing) and b'Rating="4"' in without_attachments(announcing)
    assert without_attachments(XMP) == XMP and without_attachments(b"<not xml") == b"<not xml"


@pytest.mark.parametrize("quality", [None, 60])
@pytest.mark.parametrize("format", [HEIC, AVIF, WEBP], ids=name)
def test_alpha_is_exact_or_named(format, quality):
    pixels = noise(32, 32, 4)
    out, losses = encode(picture_of(pixels), format, quality)
    assert np.array_equal(read(out).pixels[..., 3], pixels[..., 3]) != any("alpha" in loss for loss in losses)


def test_floats_with_a_white_zero_keep_their_look_or_else_their_values():
    data = fault("white_is_zero.tif")
    stored = tifffile.imread(BytesIO(data))
    out = rewritten(data, PNG, lambda picture: with_samples(picture, picture.samples, "8"))[0]
    assert largest_difference(np.asarray(Image.open(BytesIO(out))), 255 * (1 - stored.clip(0, 1))) <= 0.51
    assert tifffile.TiffFile(BytesIO(rewritten(data)[0])).pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
    out, losses = rewritten(data, NPY)
    assert np.array_equal(np.load(BytesIO(out)), stored) and "the mark that zero is white" in losses
