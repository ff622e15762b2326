"""Kinds of picture that other tools get wrong."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps

from tests.cli.pictures import load, noisy, rms, save, scene, tree, with_noise


def test_a_dim_16_bit_ramp(ksvd):
    ramp = np.tile(np.linspace(1000, 1200, 128), (96, 1))
    image = with_noise(ramp, 8, np.uint16)
    ksvd(save("in.png", image), "out.png", "--sigma", 8)
    result = load("out.png")
    assert result.dtype == np.uint16
    assert abs(result.mean() - image.mean()) < 0.5
    assert rms(result, ramp) < rms(image, ramp) / 2


def test_floats_are_not_clipped_and_may_have_any_scale(ksvd):
    y, x = np.mgrid[-32:32, -32:32]
    sky = -0.2 + 500 * np.exp(-(x**2 + y**2) / 6)
    image = with_noise(sky, 0.05, np.float32)
    results = []
    for number, scale in enumerate((1.0, 2.0**-20, 2.0**20)):
        ksvd(save(f"{number}.tif", image * np.float32(scale)), f"out{number}.tif", "--sigma", 0.05 * scale)
        results.append(load(f"out{number}.tif") / np.float32(scale))
    assert results[0].dtype == np.float32
    assert results[0].max() == pytest.approx(499.8, abs=1)
    assert np.median(results[0]) == pytest.approx(-0.2, abs=0.01)
    assert rms(results[0][:16], -0.2) < 0.02
    np.testing.assert_allclose(results[1:], [results[0]] * 2, atol=1e-3)


def test_sigma_is_in_the_files_units_or_a_percentage(ksvd):
    image = with_noise(scene(96, 96), 20)
    save("16.png", image.astype(np.uint16) * 257)
    assert "warning" not in ksvd(save("8.png", image), "a.png", "--sigma", 20).err
    assert "warning" not in ksvd("16.png", "b.png", "--sigma", "7.84%").err
    difference = abs(load("b.png") / 257 - load("a.png"))
    assert np.percentile(difference, 99) < 1 and difference.max() < 2

    warning = ksvd("16.png", "c.png", "--sigma", 20).err.splitlines()[0]
    assert warning.startswith("warning: 16.png: --sigma is 20")
    assert float(warning.split("measures ")[1].split()[0]) == pytest.approx(20 * 257, rel=0.15)


def test_a_percentage_of_floats_is_refused(ksvd):
    save("in.npy", np.ones((9, 9), np.float32))
    assert ksvd("in.npy", "out.npy", "--sigma", "5%", status=1).says_only("in.npy", "full scale")


def test_black_stays_black_and_nothing_wraps_around(ksvd):
    halves = np.repeat([[0.0, 255.0]], 96, 0).repeat(48, 1)
    ksvd(save("in.png", with_noise(halves, 25)), "out.png", "--sigma", 25)
    black, white = np.hsplit(load("out.png"), 2)
    assert black.max() < 60 and white.min() > 195
    assert black.mean() < 3 and white.mean() > 252


def test_a_shallow_ramp_shows_no_plateaus_and_no_grid(ksvd):
    ramp = np.tile(20_000 + 1.5 * np.arange(256), (192, 1))
    ksvd(save("in.png", with_noise(ramp, 30, np.uint16)), "out.png", "--sigma", 30)
    result = load("out.png").astype(float)
    profile = result.mean(axis=0)[8:-8]
    assert (profile[4:] - profile[:-4]).min() > 0.4 * 4 * 1.5
    for axis in (0, 1):
        steps = abs(np.diff(result - ramp, axis=axis)).mean(axis=1 - axis)[8:176]
        for period in (7, 8):
            phases = steps.reshape(-1, period).mean(axis=0)
            assert phases.max() < 1.3 * phases.min()


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.bmp", "out.ppm", "out.npy"])
def test_sigma_0_changes_nothing(ksvd, name):
    ksvd(save("in.png", noisy(channels=3)), name, "--sigma", 0)
    np.testing.assert_array_equal(load(name), noisy(channels=3))


@pytest.mark.parametrize("options", [[], ["--sigma", 20]])
@pytest.mark.parametrize("value", [0, 7, 128, 255])
def test_a_constant_picture_is_unchanged(ksvd, value, options):
    ksvd(save("in.png", np.full((40, 40, 3), value, np.uint8)), "out.png", *options)
    assert (load("out.png") == value).all()


@pytest.mark.parametrize("options", [[], ["--sigma", 5]])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (7, 7), (8, 64), (9, 13), (9, 13, 3)])
def test_tiny_pictures(ksvd, shape, options):
    ksvd(save("in.png", with_noise(np.full(shape, 200.0), 5)), "out.png", *options)
    assert load("out.png").shape == shape
    assert abs(load("out.png") - 200.0).max() < 20


def test_what_is_hidden_under_alpha_stays_hidden(ksvd):
    image = np.dstack([with_noise(np.full((64, 64, 3), (60.0, 160, 60)), 10), np.full((64, 64), 255, np.uint8)])
    image[:, 32:] = (255, 0, 255, 0)
    image[:8, :32, 3] = 77
    ksvd(save("in.png", image), "out.png", "--sigma", 10)
    result = load("out.png")
    np.testing.assert_array_equal(result[..., 3], image[..., 3])
    np.testing.assert_array_equal(result[:, 32:], image[:, 32:])
    np.testing.assert_allclose(result[:, 31, :3].mean(axis=0), (60, 160, 60), atol=3)


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf, -9999.0])
def test_pixels_without_data_stay_and_do_not_bleed(ksvd, gap):
    clean = scene(96, 96)
    image = with_noise(clean, 10, np.float32)
    [whole] = ksvd(save("whole.tif", image), "a.tif", "--json", "-").records
    image[50:70, 50:80] = image[10, 10] = gap
    save("gaps.tif", image, extratags=[("GDAL_NODATA", "s", 0, "-9999", True)])
    [gaps] = ksvd("gaps.tif", "b.tif", "--json", "-").records
    result, has_data = load("b.tif"), np.isfinite(image) & (image != gap)
    np.testing.assert_array_equal(result[~has_data], image[~has_data])
    assert gaps["sigma"] == pytest.approx(whole["sigma"], rel=0.1)
    around = np.s_[48:72, 48:82]
    assert rms(result[around][has_data[around]], clean[around][has_data[around]]) < 5


@pytest.mark.parametrize("options", [[], ["--sigma", 1]])
def test_a_picture_of_nan_alone(ksvd, options):
    ran = ksvd(save("in.tif", np.full((20, 20), np.nan, np.float32)), "out.tif", "--json", "-", *options)
    assert np.isnan(load("out.tif")).all()
    assert len(ran.records) == 1


@pytest.mark.parametrize("n_slices", [2, 3, 4, 5])
def test_the_slices_of_a_grey_stack_stay_apart(ksvd, n_slices):
    clean = np.full((n_slices, 48, 48), 100.0)
    clean[1] = scene(48, 48)
    ksvd(save("in.tif", with_noise(clean, 10), photometric="minisblack"), "out.tif", "--sigma", 10)
    with tifffile.TiffFile("out.tif") as tiff:
        assert [page.shape for page in tiff.pages] == [(48, 48)] * n_slices
    result = load("out.tif")
    assert rms(result[1], clean[1]) < 5
    assert rms(np.delete(result, 1, 0), 100) < 2


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_hyperstack_keeps_its_axes_and_calibration(ksvd, kind):
    clean = np.full((2, 2, 3, 32, 40), 1000.0)
    clean[1, 0, 1] += 10 * scene(32, 40)
    metadata = {
        "imagej": {"spacing": 0.5, "unit": "um"},
        "ome": {"PhysicalSizeX": 0.13, "PhysicalSizeY": 0.13, "PhysicalSizeZ": 0.5, "PhysicalSizeXUnit": "µm"},
    }[kind]
    options = {kind: True, "resolution": (1 / 0.13, 1 / 0.13), "metadata": {"axes": "TZCYX", **metadata}}
    ksvd(save("in.tif", with_noise(clean, 50, np.uint16), photometric="minisblack", **options), "out.tif")
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        assert (after.series[0].axes, after.series[0].shape) == ("TZCYX", clean.shape)
        assert after.pages[0].resolution == pytest.approx(before.pages[0].resolution)
        if kind == "imagej":
            assert metadata.items() <= after.imagej_metadata.items()
        else:
            assert all(f'{name}="{value}"' in after.ome_metadata for name, value in metadata.items())
    errors = np.sqrt(np.square(load("out.tif") - clean).mean(axis=(3, 4)))
    assert errors[1, 0, 1] < 40
    assert np.sort(errors, axis=None)[-2] < 15


def photo(name, orientation=1):
    """A picture with a profile that is not sRGB, a date, a lens and a place."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.DateTimeOriginal: "2021:03:04 05:06:07", ExifTags.Base.LensModel: "Nifty 50"}
    )
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(
        {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (48.0, 8.0, 0.0)}
    )
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))
    save(name, noisy(48, 80, 3), exif=exif, icc_profile=profile, quality=98)
    return profile


def as_shown(name):
    with Image.open(name) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


@pytest.mark.parametrize("name", ["out.jpg", "out.png", "out.bmp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_same_way_up(ksvd, orientation, name):
    photo("in.jpg", orientation)
    ksvd("in.jpg", name, "--sigma", 0)
    assert rms(as_shown(name), as_shown("in.jpg")) < 5


@pytest.mark.parametrize("name", ["out.jpg", "out.png", "out.webp", "out.avif", "out.tif"])
def test_profile_and_tags_cross_formats(ksvd, program, start, name):
    profile = photo("in.jpg", orientation=6)
    assert "not kept" not in ksvd("in.jpg", name).err
    with Image.open(name) as image:
        assert image.info["icc_profile"] == profile
    assert as_shown(name).shape == (80, 48, 3)
    tags = start([program("exiftool"), "-s3", "-DateTimeOriginal", "-LensModel", "-GPSLatitude", name])
    assert tags.communicate()[0].decode().splitlines() == ["2021:03:04 05:06:07", "Nifty 50", "48 deg 8' 0.00\" N"]


def test_strip_drops_the_tags_and_keeps_the_look(ksvd):
    profile = photo("in.jpg", orientation=6)
    ksvd("in.jpg", "out.jpg", "--strip")
    with Image.open("out.jpg") as image:
        assert image.info["icc_profile"] == profile
        assert not image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert b"Nifty" not in Path("out.jpg").read_bytes()
    assert as_shown("out.jpg").shape == (80, 48, 3)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr("ksvd_denoise.cli.run.steps.run_on_threads", lambda *_, **__: pytest.fail("work was begun"))


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "cause"),
    [
        ((8, 17000), np.uint8, "out.webp", "16383"),
        ((5, 9, 9), np.uint8, "out.jpg", "stack"),
        ((9, 9), "f4", "out.jpg", "floats"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_before_any_work(ksvd, no_work, shape, dtype, name, cause):
    assert ksvd(save("in.npy", np.ones(shape, dtype)), name, status=1).says_only(name, "cannot hold", cause)
    assert list(tree()) == ["in.npy"]


def test_a_header_that_claims_too_much(ksvd, no_work):
    data = bytearray(save("in.png").read_bytes())
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("huge.png").write_bytes(data)
    assert ksvd("huge.png", "out.png", status=1).says_only("huge.png", "1,000,000,000", "--max-pixels")
    assert ksvd("-", "-", stdin=bytes(data), status=1).says_only("--max-pixels")
    assert ksvd("in.png", "out.png", "--max-pixels", 4095, status=1).says_only("4,095")


def test_pngsuite(ksvd, data):
    originals = sorted((data / "pngsuite").glob("*.png"))
    ran = ksvd(data / "pngsuite", "out", "-r", "--sigma", 0, "--threads", 2, status=1)
    assert len(originals) == len(tree("out")) == 161
    for original in originals:
        np.testing.assert_array_equal(load(Path("out", original.name)), load(original), original.name)
    errors = [line for line in ran.err.splitlines() if line.startswith("error")]
    invalid = sorted((data / "pngsuite" / "invalid").glob("*.png"))
    assert [sum(str(path) in line for line in errors) for path in invalid] == [1] * 14
    assert len(errors) == 14
