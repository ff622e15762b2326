import base64
import io
import pickle
import re

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from skimage.data import astronaut

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.report.index import entry_in
from ksvd_denoise.judging.report.pages import report_page
from ksvd_denoise.judging.report.records import Run
from ksvd_denoise.judging.scores import compare
from ksvd_denoise.judging.simulate import add_noise
from ksvd_denoise.noise.model import LayerNoise, NoiseModel
from ksvd_denoise.restore.dictionary import Dictionary


def images(page, layer):
    urls = re.findall(rf'<img class="{layer}" alt="" src="data:image/\w+;base64,([^"]+)"', page.decode())
    return [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls]


def boxes(page):
    return [[*map(int, box.split(","))] for box in re.findall(r'data-box="([^"]+)"', page.decode())]


@pytest.mark.parametrize("shape", [(3648, 5472, 3), (894, 894, 3), (1549, 1549, 1), (2450, 2450, 1)])
def test_even_pure_noise_stays_under_ten_megabytes_and_keeps_true_pixels(shape):
    before = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    after = before[::-1]
    page = report_page(Run("noise", image_of(before), after))
    assert len(page) < 10_000_000
    left, top, width, height = boxes(page)[-1]
    assert min(width, height) >= 256
    for layer, pixels in [("before", before), ("after", after)]:
        shown = np.atleast_3d(images(page, layer)[-1])
        np.testing.assert_array_equal(shown, pixels[top : top + height, left : left + width])


@pytest.mark.parametrize("orientation", range(9))
def test_the_picture_is_the_right_way_up(orientation):
    pixels = astronaut()[:20, :30]
    stored = Image.fromarray(pixels)
    stored.getexif()[0x0112] = orientation
    page = report_page(Run("turned", image_of(pixels), pixels, orientation=orientation))
    np.testing.assert_array_equal(images(page, "after")[0], ImageOps.exif_transpose(stored))


def test_the_colour_profile_is_kept():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    page = report_page(Run("a", image_of(astronaut()[:9]), astronaut()[:9], icc_profile=profile))
    assert images(page, "after")[0].info["icc_profile"] == profile


@pytest.mark.parametrize(("dtype", "offset", "scale"), [("u2", 1000, 200), ("f4", -1e-9, 1e-8), ("f8", 1e12, 50)])
def test_a_shallow_ramp_with_a_hot_pixel_fills_the_screen(dtype, offset, scale):
    ramp = np.tile(np.linspace(offset, offset + scale, 200), (100, 1)).astype(dtype)
    ramp[0, 0] = offset + 300 * scale
    row = np.array(images(report_page(Run("ramp", image_of(ramp), ramp)), "after")[0])[50]
    assert np.abs(row - np.linspace(0, 255, 200)).max() <= 3


def test_a_dark_sky_is_lifted():
    sky = add_noise(image_of(np.zeros((100, 100))), 1)
    sky[:10, :10] = 500
    assert 35 < np.median(images(report_page(Run("sky", image_of(sky), sky)), "before")[0]) < 70


def test_no_data_does_not_darken_the_overview():
    pixels = np.tile(np.linspace(1, 2, 1600, dtype=np.float32), (1600, 1))
    whole = np.array(images(report_page(Run("a", image_of(pixels), pixels)), "after")[0], int)
    pixels[::3, ::3], pixels[1::4, ::5] = np.nan, -9999
    holed = images(report_page(Run("a", image_of(pixels, valid=pixels != -9999), pixels)), "after")[0]
    assert np.abs(holed - whole).mean() < 1


def test_a_large_stack_shows_each_channel_at_slices_spread_along_each_axis():
    stack = np.arange(30 * 2, dtype=np.uint8).reshape(5, 6, 2, 1, 1) * np.ones((500, 500), np.uint8)
    page = report_page(Run("stack", image_of(stack, "TZCYX"), stack))
    *slices, _, _, _, _ = images(page, "after")  # then the side views
    assert [image.getpixel((0, 0)) for image in slices] == [14, 15, 20, 21, 38, 39, 44, 45]
    assert b"room for 8 of the stack's 60 pictures" in page


@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("TZYX", (30, 40, 66, 66)),
        ("TZCYX", (3, 3, 300, 66, 66)),
        ("TYXS", (900, 38, 38, 3)),
        ("ZYX", (4, 900, 4000)),
        ("YX", (2448, 2448)),
    ],
)
def test_pure_noise_with_many_atoms_and_a_large_profile_stays_under_ten_megabytes(axes, shape, rng):
    before, after = rng.integers(0, 256, (2, *shape), np.uint8)
    atoms = Dictionary(rng.normal(size=(6, 1024, 64)).astype(np.float32), np.ones((6, 1024), int))
    profile = None if "C" in axes else rng.bytes(8192)
    assert len(report_page(Run("a", image_of(before, axes), after, dictionary=atoms, icc_profile=profile))) < 10_000_000


def test_the_slices_of_a_stack_share_one_stretch():
    stack = np.arange(1000, 5000, 1000, np.uint16)[:, None, None] * np.ones((9, 40), np.uint16)
    shown = images(report_page(Run("a", image_of(stack, "ZYX"), stack)), "after")
    assert [image.getpixel((0, 0)) for image in shown[:4]] == [0, 85, 170, 255]


@pytest.mark.parametrize("content", ["", "7", "[1, 2, 3]", "[1, {&quot;Noise&quot;: [1, 2, null]}, 3]", "\xff"])
def test_a_damaged_entry_is_none(content):
    assert entry_in(f'<meta name="ksvd-denoise-entry" content="{content}">'.encode("latin-1"), "a.html") is None


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((1, 1), "u2"),
        np.full((5, 9), np.nan),
        np.full((9, 5), 7, "f2"),
        np.ones((1, 3_000_000), "i1"),
        np.full((3, 3, 9), np.nan),
    ],
)
def test_degenerate_pictures_get_a_page(pixels):
    noise = NoiseModel((LayerNoise(0, ((0, 0),)),))
    dictionary = Dictionary(np.eye(4, dtype=np.float32)[None], np.zeros((1, 4), int), ((0.0,),), ((0.0,),))
    comparison = compare(image_of(pixels[:, :9]), pixels[:, :9], pixels[:, :9])
    run = Run("odd", image_of(pixels), pixels, noise=noise, dictionary=dictionary, comparison=comparison)
    page = report_page(run)
    assert boxes(page)[0][3] == pixels.shape[-2]
    assert not re.search(rb'[ ",>]nan[ ",<]', page)
    entry = entry_in(report_page(run, index="index.html"), "odd.html")
    assert entry.name == "odd" and len(pickle.dumps(entry)) < 5000
