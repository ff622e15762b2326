"""A page shows what it says."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from selenium.webdriver import Keys
from skimage.metrics import peak_signal_noise_ratio

from ksvd_denoise.cli.command import run
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.report.records import Run
from ksvd_denoise.noise.model import LayerNoise, NoiseModel
from tests.cli.pictures import load, noisy, save, scene
from tests.judging.browser.runs import striped
from tests.judging.browser.tab import drag

CLEAN = scene().round().astype(np.uint8)


def test_a_preview_is_called_one_and_true_pixels_are_not(tab, show):
    show(striped(shape=(2000, 3000)))
    assert "Outside the frames: a reduced preview, which hides noise" in tab.text("#preview")
    tab.press(*"1++")
    assert (tab.text("#zoom"), tab.text("#preview")) == ("400%", "")
    tab.find("canvas").send_keys(*[Keys.LEFT] * 16)
    assert tab.text("#zoom") == "400% preview" and "Only a reduced preview" in tab.text("#preview")
    assert set(tab.canvas_row()) == {128}, "the stripes are indeed gone"


@pytest.mark.parametrize("name", ["-it's <b>$HOME.png", "bottom_up.fits"])
def test_the_offered_command_crops_the_place_in_view(tab, report, rng, name):
    pixels = rng.integers(0, 256, (1700, 1800), np.uint8)
    fits.writeto(name, pixels, fits.Header({"ROWORDER": "BOTTOM-UP"})) if name.endswith("fits") else save(name, pixels)
    report(f"./{name}", "out.npy", "--sigma", 0, "--crop", "100,50,1600,1600")
    assert "cropped from x 100, y 50" in tab.text("header")
    tab.press(*"n1++")
    tab.mouse(*drag(tab.place("canvas", 0.2, 0.2), tab.place("canvas", 0.3, 0.4)))
    seen = tab.canvas_row()[2::4]

    program, *arguments = shlex.split(tab.find("#command").get_property("value"))
    assert program == "ksvd-denoise" and run(arguments) == 0
    [cropped] = map(load, Path().glob("crop-*.npy"))
    assert cropped.shape == pytest.approx(tab.box("canvas")[:1:-1] / 4, abs=1)
    middle_rows = cropped[len(cropped) // 2 - 1 :][:3]
    assert any(seen[5:-5].astype(np.uint8).tobytes() in row.tobytes() for row in middle_rows)

    tab.open(Path(arguments[-1]))
    x, y, _, _ = arguments[arguments.index("--crop") + 1].split(",")
    assert f"cropped from x {x}, y {y}" in tab.text("header") and tab.texts("#preview, #command") == []


def test_after_and_its_score_are_those_of_the_compressed_file(tab, report):
    report(save("in.png"), "out.jpg", "--quality", 10, "--reference", save("clean.png", CLEAN))
    saved = load("out.jpg")
    assert f"→ {peak_signal_noise_ratio(CLEAN, saved):.2f} dB" in tab.text("header")
    assert "before saving in JPEG" in tab.text("header") and "After, as saved in JPEG" in tab.texts(".tag")
    tab.press("1")
    tab.find("#split").send_keys(Keys.HOME)
    assert saved[32].tobytes() in tab.canvas_row().astype(np.uint8).tobytes()


def test_every_window_amplifies_the_residual_as_stated(tab, show):
    after = np.full((1600, 1600), 100, np.uint8)
    before = after + np.where(np.arange(1600) < 530, 20, 5).astype(np.uint8)
    show(Run("a", image_of(before), after))
    tab.click("label:has(#removed)")
    white = float(re.search(r"white \+([\d.]+)", tab.text("#scale"))[1])
    for removed in (20, 5):
        tab.press("n")
        assert (np.median(tab.canvas_row()[300:700]) - 128) / 128 * white == pytest.approx(removed, abs=white / 32)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", r", measured sigma [\d.]+ of 255, white noise"),
        ("--sigma 17", r"6.67%, given sigma 17 of 255 Time"),
        ("--simulate 20%", r"20%, simulated sigma 51 of 255 PSNR"),
        ("--simulate 30 --sigma auto", r", measured sigma .*; 30 was simulated"),
    ],
)
def test_the_source_of_sigma_is_said(tab, report, options, words):
    report(save("in.png"), "out.png", *options.split())
    assert re.search(words, tab.text("header"))


def test_the_source_of_the_atoms_and_the_curve_is_said(tab, report):
    save("in/a.png"), save("in/b.png"), save("stack.npy", np.stack([noisy()] * 2))

    def sources():
        return {text.partition(". ")[0].rstrip(".") for text in tab.texts("#atoms .fact, #learning .fact")}

    report("stack.npy", "out.npy")
    assert sources() == {"Learned from the first slice alone; each of the others learned its own"}
    report("stack.npy", "out.npy", "--save-dictionary", "d.npz")
    assert sources() == {"Learned from the file's slices together"}
    report("in/a.png", "out.png", "--dictionary", "d.npz")
    assert sources() == {"Learned from whatever d.npz was made from, in an earlier run"}
    report("in", "out", "--shared-dictionary")
    tab.open(Path("report_files/b.png.html"))
    assert sources() == {"Learned from the files of this run together, not from this picture alone"}


@pytest.mark.parametrize(
    ("options", "listed", "ending"),
    [
        ("--tolerance 0.9", "3 of at most 12", "converged after 3 iterations"),
        ("--iterations 2", "2 of at most 2", "reached its limit of 2 iterations"),
        ("--iterations 4 --tolerance 0", "4 of at most 4", "does not test for convergence"),
    ],
)
def test_the_iterations_that_ran_and_their_ending_are_said(tab, report, options, listed, ending):
    report(save("in.png"), "out.png", *options.split())
    assert f"iterations {listed}" in tab.text(".settings") and ending in tab.text("#learning")


def test_a_flat_learning_curve_looks_flat(tab, show):
    show(striped())
    assert tab.box("#learning polyline")[3] < tab.box("#learning svg")[3] / 50


def test_sigma_psnr_and_ssim_are_explained_in_a_line_each(tab, show):
    show(striped())
    assert tab.texts(".terms dt") == ["Sigma", "PSNR", "SSIM"]
    assert tab.box(".terms")[3] < 4 * tab.box(".terms dt")[3]


def test_the_noise_map_reads_true_against_its_scale(tab, show):
    levels = np.repeat([16.0, 48.0], 50).reshape(1, 1, 100)  # the typical level, 40, stands for a sigma of 20
    noise = NoiseModel((LayerNoise(20, ((40, 20),)),))
    turned = replace(striped(shape=(200, 320)), orientation=6)  # the stored right is shown at the bottom
    show(replace(turned, noise=noise, noise_maps=lambda index, layer: [levels]))
    tab.run("document.querySelector('#map').scrollIntoView()")
    scale, top = tab.screenshot("#map .scale span")[3], float(tab.text("#map .scale").split()[1])
    shades = [np.median(half) for half in np.array_split(tab.screenshot("#map img")[:, :100], 2)]
    assert np.interp(shades, scale, np.linspace(0, top, len(scale))) == pytest.approx([8, 24], abs=0.5)


def test_the_noise_map_follows_the_run(tab, report, rng):
    save("in.png", rng.normal(120, np.repeat([8, 24], 160), (200, 320)).clip(0, 255).astype(np.uint8))
    report("in.png", "out.png", "--preset", "fast", "--strength", 0.5)
    assert float(tab.text("#map .scale").split()[1]) == pytest.approx(24, rel=0.2)
    report("in.png", "out.png", "--preset", "fast", "--sigma", 12)
    assert "sigma is 12 all over" in tab.text("#map")


def test_what_was_repaired_is_counted_and_shown_in_its_place(tab, report):
    pixels = noisy(200, 320, 3).astype(np.uint16)
    pixels[150, 80] = 4000
    report(save("in.tif", pixels), "out.tif", "--preset", "fast", "--repair")
    assert "1 repaired (yellow) and 0 filled in" in tab.text("#mended")
    tab.run("document.querySelector('#mended').scrollIntoView()")
    shown = tab.screenshot("#mended img")
    assert np.argwhere(shown > 60).mean(axis=0) / shown.shape == pytest.approx([0.75, 0.25], abs=0.02)
