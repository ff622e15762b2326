"""Files as cameras, telescopes and other programs write them."""

import base64
import gzip
import struct
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from tests.cli.pictures import load, noisy, rms, save, scene, with_noise


def save_mosaic(name, pattern, height, width):
    side = int(len(pattern) ** 0.5)
    gains = np.array([{"R": 4, "G": 10, "B": 2}[letter] for letter in pattern]).reshape(side, side)
    clean = scene(height, width) * np.tile(gains, (height, width))[:height, :width]
    fits.writeto(name, with_noise(clean, 40, np.uint16), fits.Header({"BAYERPAT": pattern}))
    return clean


@pytest.mark.parametrize(
    ("pattern", "height", "width"), [("RGGB", 95, 128), ("GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG", 190, 193)]
)
def test_the_colours_of_a_fits_mosaic_never_mix(ksvd, pattern, height, width):
    clean = save_mosaic("in.fits", pattern, height, width)
    ksvd("in.fits", "out.fits", "--preset", "fast", "--strip", "--report", "r.html", "--residual", "r.npy")
    result, header = fits.getdata("out.fits", header=True)
    assert (result.dtype, header["BAYERPAT"]) == (np.uint16, pattern)
    assert rms(result, clean) < 30
    assert np.array_equal(load("r.npy"), fits.getdata("in.fits") - result.astype(float))


def test_a_crop_keeps_a_mosaics_pattern(ksvd):
    save_mosaic("in.fits", "RGGB", 16, 16)
    assert ksvd("in.fits", "out.fits", "--crop", "1,0,8,8", status=1).says_only("multiples of 2")
    ksvd("in.fits", "out.fits", "--crop", "2,4,8,8", "--sigma", 0)
    assert np.array_equal(fits.getdata("out.fits"), fits.getdata("in.fits")[4:12, 2:10])


@pytest.mark.parametrize("name", ["out.png", "out.tif"])
def test_three_fits_planes_become_a_colour_picture(ksvd, name):
    fits.writeto("in.fits", np.moveaxis(noisy(channels=3), -1, 0))
    ksvd("in.fits", name, "--sigma", 0)
    with Image.open(name) as image:
        assert np.array_equal(image, noisy(channels=3))


@pytest.mark.parametrize(
    ("source", "channels", "options", "target", "white"),
    [
        ("in.png", 3, {}, "out.tif", 1),
        ("in.jpg", None, {}, "out.tif", 1),
        ("in.png", None, {}, "out.pfm", 1),
        ("in.png", 3, {}, "out.npy", 255),
        ("in.tif", None, {}, "out.tif", 255),
        ("in.tif", 3, {"imagej": True}, "out.tif", 255),
    ],
)
def test_a_photo_in_floats_has_white_at_1_and_measurements_keep_their_units(
    ksvd, source, channels, options, target, white
):
    ran = ksvd(save(source, noisy(channels=channels), **options), target, "--depth", "float", "--sigma", 0)
    np.testing.assert_allclose(load(target), load(source) / 255 * white, rtol=1e-6)
    assert ("0 to 255 became 0 to 1" in ran.err) == (white == 1)


def jpeg(pixels):
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG")
    return buffer.getvalue()


def tags(program, *arguments):
    return subprocess.run([program("exiftool"), "-m", *arguments], capture_output=True, check=True).stdout


def test_a_crop_leaves_no_preview_of_the_whole(ksvd, program):
    Path("small.jpg").write_bytes(jpeg(noisy(16, 16)))
    for name in ("a.jpg", "b.png", "c.tif", "d.webp"):
        save(f"in/{name}", noisy(channels=3))
    previews = [f"-{tag}<=small.jpg" for tag in ("ThumbnailImage", "XMP-xmp:ThumbnailImage", "PhotoshopThumbnail")]
    tags(program, "-overwrite_original", *previews, "-XMP:City=Oslo", "-IPTC:By-line=Someone", "in")
    ksvd("in", "out", "--crop", "0,0,8,8", "--sigma", 0)
    small = Path("small.jpg").read_bytes()
    assert tags(program, "-q", "-a", "-b", "-*thumbnail*", "in").count(small) >= 4
    assert small not in tags(program, "-q", "-a", "-b", "-*thumbnail*", "out")
    assert all(base64.b64encode(small)[:40] not in path.read_bytes() for path in Path("out").iterdir())
    found = tags(program, "-XMP:City", "-IPTC:By-line", "out")
    assert (found.count(b"Oslo"), found.count(b"Someone")) == (4, 3)


@pytest.mark.parametrize("has_preview", [False, True])
def test_a_crop_drops_a_maker_note_only_if_it_holds_a_preview(ksvd, has_preview):
    note, exif = b"Maker\0settings" + jpeg(noisy(16, 16)) * has_preview, Image.Exif()
    exif.get_ifd(0x8769)[0x927C] = note
    ran = ksvd(save("in.jpg", exif=exif), "out.jpg", "--crop", "0,0,8,8", "--sigma", 0)
    assert (note not in Path("out.jpg").read_bytes()) == ("maker note" in ran.err) == has_preview


def test_iptc_goes_into_png_and_out_again(ksvd, program):
    tags(program, "-IPTC:City=Oslo", save("in.jpg"))
    tags(program, "-IPTC:City=Oslo", save("other.png"))
    for source, target in (("in.jpg", "a.png"), ("a.png", "b.jpg"), ("other.png", "c.jpg")):
        assert "not kept" not in ksvd(source, target, "--sigma", 0).err
        assert tags(program, "-s3", "-IPTC:City", "-Comment", target).split() == [b"Oslo"]


def test_a_tiny_jpeg_that_claims_many_pixels_is_refused(ksvd):
    data = bytearray(jpeg(noisy(16, 16)))
    size = data.index(b"\xff\xc0") + 5
    data[size : size + 4] = (6000).to_bytes(2) * 2
    Path("in.jpg").write_bytes(data)
    assert ksvd("in.jpg", "out.jpg", "--sigma", 0, status=1).says_only("cut short")
    ksvd(save("blank.jpg", np.zeros((1000, 1000), np.uint8), progressive=True), "out.jpg", "--sigma", 0)


@pytest.mark.parametrize("has_alpha", [False, True])
def test_the_fourth_byte_of_a_plain_bmp_is_alpha_unless_it_is_all_zero(ksvd, has_alpha):
    pixels = np.dstack([noisy(channels=3), noisy(seed=1) * has_alpha])
    header = struct.pack("<2sI4xI IiiHH24x", b"BM", 54 + pixels.size, 54, 40, 64, 64, 1, 32)  # Pillow's declares alpha
    Path("in.bmp").write_bytes(header + pixels[::-1, :, [2, 1, 0, 3]].tobytes())
    ksvd("in.bmp", "out.png", "--sigma", 0)
    assert np.array_equal(load("out.png"), pixels[..., : 3 + has_alpha])


def test_a_large_gif_gets_its_colours_from_a_sample(ksvd):
    pixels = np.dstack([noisy(400, 400, 3), np.tri(400, dtype=np.uint8) * 255])
    ksvd(save("in.png", pixels), "out.gif", "--sigma", 0)
    with Image.open("out.gif") as image:
        result, shown = np.asarray(image.convert("RGBA")), pixels[..., 3] > 0
    assert np.array_equal(result[..., 3], pixels[..., 3])
    assert rms(result[shown], pixels[shown]) < 8


def test_gzip_is_named(ksvd):
    Path("in.fits.gz").write_bytes(gzip.compress(b"SIMPLE  ="))
    assert ksvd("in.fits.gz", "out.fits", status=1).says_only("gzip -dc")


def test_the_index_of_a_report_names_no_local_folder(ksvd, tmp_path):
    save("in/stack.npy", np.stack([noisy()] * 2))
    ksvd(tmp_path / "in", tmp_path / "out", "--format", "jpg", "--report", "index.html", status=1)
    page = Path("index.html").read_text(encoding="utf-8")
    assert "stack.jpg: JPEG cannot hold" in page and tmp_path.name not in page


@pytest.mark.parametrize("reference", ["", '<UUID FileName="in.tif">urn:uuid:1</UUID>'])
def test_ome_planes_that_stay_in_place_lose_only_the_old_name(ksvd, reference):
    planes = "".join(f'<TiffData FirstC="{c}" IFD="{c}" PlaneCount="1">{reference}</TiffData>' for c in range(2))
    description = (
        '<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        'UUID="urn:uuid:1"><Image ID="Image:0" Name="cells"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" '
        'Type="uint8" SizeX="64" SizeY="64" SizeC="2" SizeZ="1" SizeT="1" PhysicalSizeX="0.13" PhysicalSizeXUnit="µm">'
        f'<Channel ID="Channel:0" Name="DAPI"/><Channel ID="Channel:1" Name="GFP"/>{planes}</Pixels></Image></OME>'
    )
    save("in.tif", np.stack([noisy(), noisy(seed=1)]), description=description.encode(), metadata=None)
    ksvd("in.tif", "out.tif", "--sigma", 0)
    with tifffile.TiffFile("out.tif") as out:
        assert out.series[0].axes == "CYX" and np.array_equal(out.asarray(), load("in.tif"))
        assert tifffile.xml2dict(out.ome_metadata) == tifffile.xml2dict(description.replace(reference, ""))
        assert reference or out.ome_metadata == description


@pytest.mark.parametrize("options", [[], ["--depth", "8"], ["--depth", "float"]])
@pytest.mark.parametrize("white", [1023, 65535])
def test_a_reference_of_another_depth_gives_the_same_scores(ksvd, white, options):
    save("clean.png", np.rint(scene()).astype(np.uint8))
    Path("in.pgm").write_bytes(b"P5 64 64 %d\n" % white + np.rint(noisy() / 255 * white).astype(">u2").tobytes())
    common = ["--reference", "clean.png", "--sigma", "6%", "--preset", "fast", "--json", "-"]
    (wanted,) = ksvd(save("in.png"), "out.png", *common).records
    (found,) = ksvd("in.pgm", "out.tif", *common, *options).records
    assert found["psnr_before"] == pytest.approx(wanted["psnr_before"], abs=0.05)
    assert found["psnr"] == pytest.approx(wanted["psnr"], abs=0.5)


def test_an_array_with_one_channel_is_one_picture(ksvd):
    ksvd(save("a.npy", noisy()[..., None]), "a_out.npy", "--preset", "fast")
    ksvd(save("b.npy", noisy()), "b_out.npy", "--preset", "fast")
    assert np.array_equal(load("a_out.npy"), load("b_out.npy")[..., None])


@pytest.mark.parametrize(("suffix", "axis"), [("tif", 0), ("npy", -1)])
def test_four_slices_that_were_saved_like_colours(ksvd, suffix, axis):
    slices = np.stack([noisy(seed=seed) for seed in range(4)], axis)
    source = save(f"in.{suffix}", slices, **{"photometric": "rgb", "planarconfig": "separate"} if axis == 0 else {})
    assert ("--separate-channels" in ksvd(source, f"same.{suffix}", "--sigma", 0).err) == (suffix == "tif")
    ksvd(source, f"out.{suffix}", "--separate-channels", "--sigma", 15, "--preset", "fast")
    assert all(rms(plane, scene()) < 7 for plane in np.moveaxis(load(f"out.{suffix}"), axis, 0))
