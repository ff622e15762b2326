"""--repair, --fill and --mask."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.cli.pictures import load, noisy, rms, save, scene, tree
from tests.judging.test_report import images

SCRATCH = np.add.outer(np.arange(64) // 3, np.arange(80)) % 30 < 2


def with_hot_pixels(pixels):
    pixels = pixels.astype(np.uint16)
    pixels[5::12, 7::12] = 3000
    return pixels


def test_a_photo_s_own_glints_are_not_called_hot_pixels(ksvd):
    assert "--repair" not in ksvd(Path(__file__).parents[2] / "sample_images/noisy/camera.png", "out.png").err


def test_heavy_salt_and_pepper_is_named(ksvd, rng):
    salted = np.where(rng.random((64, 64)) < 0.3, rng.choice([0, 255], (64, 64)), noisy()).astype(np.uint8)
    assert "--repair" in ksvd(save("in.png", salted), "out.png").err


def test_outliers_are_kept_and_named_unless_repair_is_asked_for(ksvd):
    save("in.tif", with_hot_pixels(noisy()))
    assert "--repair" in ksvd("in.tif", "kept.tif").err and load("kept.tif").max() > 2500
    assert "--repair" not in ksvd(save("plain.png"), "plain-out.png").err
    ran = ksvd("in.tif", "out.tif", "--repair", "--json", "-", "--report", "r.html")
    count = ran.records[0]["repaired"]  # a bright neighbour may be taken for the fringe of a ray
    assert 25 <= count < 32 and ran.records[0]["filled"] == 0 and ran.says_only(f"{count} pixels repaired")
    assert rms(load("out.tif"), scene()) < 6
    assert f"{count} repaired (yellow)" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(1)])
@pytest.mark.parametrize("channels", [None, 3])
def test_a_mask_is_filled_and_nothing_else_changes(ksvd, white, channels):
    clean = scene(64, 80, channels).round().astype(np.uint8)
    damaged = clean.copy()
    damaged[SCRATCH] = 255
    ran = ksvd(save("in.png", damaged), "out.png", "--mask", save("mask.tif", white * SCRATCH), "--sigma", 0)
    assert ran.says_only(f"{SCRATCH.sum()} pixels filled in")
    assert (load("out.png") == clean)[~SCRATCH].all() and rms(load("out.png"), clean) < 1


def test_a_mask_follows_the_orientation_and_the_crop(ksvd):
    clean, exif = scene(64, 80).round().astype(np.uint8), Image.Exif()
    exif[274] = 6
    Image.fromarray(np.where(SCRATCH, 255, clean).astype(np.uint8)).save("in.png", exif=exif)
    save("mask.png", np.rot90(SCRATCH, -1) * np.uint8(255))
    ksvd("in.png", "out.png", "--mask", "mask.png", "--sigma", 0, "--crop", "4,8,50,60")
    assert load("out.png").max() <= clean.max() + 3


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.eye(9), "--mask is 9x9, but the picture is 64x64"), (np.ones((64, 64)), "no pixel is left")]
)
def test_a_senseless_mask_gets_one_line(ksvd, mask, cause):
    ran = ksvd(save("in.png"), "out.png", "--mask", save("mask.png", (255 * mask).astype(np.uint8)), status=1)
    assert ran.says_only(cause) and "out.png" not in tree()


def test_a_mask_must_exist_and_is_never_overwritten(ksvd):
    assert ksvd(save("in.png"), "out.png", "--mask", "none.png", status=2).says_only("none.png")
    assert ksvd("in.png", "mask.png", "--force", "--mask", save("mask.png"), status=2).says_only("mask.png")


def test_nodata_and_transparency_are_filled(ksvd):
    clean = scene(64, 80).round().astype(np.uint8)
    tifffile.imwrite("in.tif", clean * ~SCRATCH, extratags=[(42113, "s", 0, "0")])
    Image.fromarray(np.dstack([clean * ~SCRATCH, np.uint8(255) * ~SCRATCH])).save("in.png")
    ksvd("in.tif", "in.png", "out/", "--fill", "--sigma", 0)
    assert rms(load("out/in.tif"), clean) < 1 and rms(load("out/in.png"), np.dstack([clean, 0 * clean + 255])) < 1


def test_a_shared_dictionary_is_not_learned_from_what_the_mask_hides(ksvd):
    save("mask.png", np.uint8(255) * SCRATCH)
    for shade in (0, 255):
        save(f"{shade}/a.png", np.where(SCRATCH, np.uint8(shade), noisy(64, 80)))
        ksvd(shade, f"out{shade}", "--mask", "mask.png", "--sigma", 15, "--save-dictionary", f"{shade}.npz")
    assert tree()["0.npz"] == tree()["255.npz"]


def test_the_report_and_the_residual_show_what_a_mask_removed(ksvd):
    damaged = np.where(SCRATCH, 255, scene(64, 80)).astype(np.uint8)
    mask, sides = save("mask.png", np.uint8(255) * SCRATCH), ("--report", "r.html", "--residual", "rest.npy")
    ksvd(save("in.png", damaged), "out.png", "--mask", mask, "--sigma", 0, *sides)
    np.testing.assert_array_equal(images(tree()["r.html"], "before")[0], damaged)
    np.testing.assert_array_equal(images(tree()["r.html"], "after")[0], load("out.png"))
    np.testing.assert_array_equal(load("out.png") + load("rest.npy"), damaged)


@pytest.mark.parametrize("hole", [np.nan, -9999])
def test_the_report_shows_holes_before_and_none_after(ksvd, hole):
    holed = np.where(SCRATCH, hole, scene(64, 80)).astype(np.float32)
    tifffile.imwrite("in.tif", holed, extratags=[(42113, "s", 0, "-9999")])
    ksvd("in.tif", "out.tif", "--fill", "--sigma", 0, "--report", "r.html")
    before, after = (np.array(images(tree()["r.html"], side)[0])[SCRATCH] for side in ("before", "after"))
    assert not before.any() and np.corrcoef(after, scene(64, 80)[SCRATCH])[0, 1] > 0.99


def test_a_pixel_counts_once_however_many_channels_it_has(ksvd):
    options = ("--mask", save("mask.png", np.uint8(255) * SCRATCH), "--separate-channels", "--sigma", 0)
    ran = ksvd(save("in.png", noisy(64, 80, 3)), "out.png", *options, "--report", "r.html")
    assert ran.says_only(f"{SCRATCH.sum()} pixels filled") and f"{SCRATCH.sum()} filled in".encode() in tree()["r.html"]


def test_a_signed_mask_whose_white_is_its_lowest_value(ksvd):
    tifffile.imwrite("mask.tif", np.where(SCRATCH, -32768, 32767).astype(np.int16), photometric="miniswhite")
    ran = ksvd(save("in.png", noisy(64, 80)), "out.png", "--mask", "mask.tif", "--sigma", 0)
    assert ran.says_only(f"{SCRATCH.sum()} pixels filled in")
