"""Inputs of which the command must say how it took them, or that it did not."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile

from ksvd_denoise import denoise
from tests.cli.pictures import load, noisy, rms, save, scene, tree
from tests.files.helpers import FAULTS, dicom_file, saved

QUICK = ("--sigma", 15, "--preset", "fast")


def volumes(count):
    return np.stack([noisy(seed=seed) for seed in range(count)], axis=-1)


def test_a_map_of_a_few_classes_is_untouched(ksvd):
    ksvd(FAULTS / "landcover.tif", "out.tif")
    np.testing.assert_array_equal(load("out.tif"), load(FAULTS / "landcover.tif"))


def test_indices_that_are_measurements_are_denoised(ksvd):
    table = np.tile(np.arange(256, dtype=np.uint16)[::-1] * 257, (3, 1))
    save("in.tif", colormap=table, extratags=[(33550, "d", 3, (1, 1, 0))])
    ksvd("in.tif", "out.tif")
    assert rms(load("out.tif"), scene()) < 7
    with tifffile.TiffFile("out.tif") as out:
        np.testing.assert_array_equal(out.pages[0].colormap, table)


@pytest.mark.parametrize("count", [2, 5, 6])
def test_a_far_shorter_last_axis_is_not_columns(ksvd, count):
    err = ksvd(save("in.npy", volumes(count)), "out.npy", "--residual", "rest.npy", *QUICK).err
    assert "YXC" in err and "--axes" in err and load("rest.npy").shape == (64, 64, count)
    expected = denoise(volumes(count), 15, preset="fast", axes="YXC")
    np.testing.assert_array_equal(load("out.npy"), expected)
    np.testing.assert_array_equal(denoise(volumes(count), 15, preset="fast"), expected)


def test_narrow_pages_of_another_format_are_doubted(ksvd):
    assert "give --axes YXC" in ksvd(save("in.tif", volumes(5), photometric="minisblack"), "out.tif", "--sigma", 0).err


@pytest.mark.parametrize(
    "fourth", [noisy(seed=9), 255, scene() > 120, np.arange(64) * 4], ids=["noisy", "opaque", "mask", "ramp"]
)
def test_a_noisy_fourth_volume_stays_alpha_and_a_line_says_so(ksvd, fourth):
    array = np.stack([volumes(4)] * 2)
    array[..., 3] = fourth
    err = ksvd(save("in.npy", array), "out.npy", *QUICK).err
    np.testing.assert_array_equal(load("out.npy")[..., 3], array[..., 3])
    assert ("--axes IYXC" in err) == np.array_equal(fourth, noisy(seed=9))


def test_the_summary_counts_what_was_passed_over(ksvd):
    save("in/a.png")
    for name in ("notes.txt", "deep/cells.czi", "cells.zarr/zarr.json", "cells.zarr/0", ".DS_Store"):
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_text("ZISRAWFILE")
    assert ksvd("-r", "in", "out", *QUICK).says_only("1 file denoised", "3 other files passed over")
    assert ksvd("in/cells.zarr", "out.tif", status=1).says_only("Zarr", "from_zarr")


def test_a_format_that_is_only_read_becomes_tiff(ksvd):
    Path("in").mkdir()
    Path("in/a.tga").write_bytes(saved(noisy(), "TGA"))
    Path("in/IM0001").write_bytes(dicom_file(noisy()))
    assert "not kept: the DICOM header" in ksvd("in", "out", "--sigma", 0).err
    assert sorted(tree("out")) == ["IM0001.tif", "a.tga.tif"]
    assert all(np.array_equal(load(path), noisy()) for path in Path("out").iterdir())
    assert ksvd("-", "-", "--sigma", 0, stdin=saved(noisy(), "TGA")).out == Path("out/a.tga.tif").read_bytes()


@pytest.mark.parametrize("options", [[], ["--format", "webp"]])
def test_the_longest_names_get_their_pages(ksvd, options):
    for last in "ab":
        save(f"in/{'é' * 125}{last}.png")
    ksvd("in", "out", "--report", "index.html", *QUICK, *options)
    links = set(re.findall(r'href="(index_files/[^"]+)"', Path("index.html").read_text(encoding="utf-8")))
    assert len(tree("out")) == len(links) == 2 and all(Path(unquote(link)).exists() for link in links)


def test_only_the_command_silences_other_libraries(command):
    script = """
import logging, warnings
from ksvd_denoise.files import reading, writing
from ksvd_denoise.files.codecs import fits, jpeg, tiff
for module in ("PIL.Image", "astropy.io", "tifffile.tifffile"):
    warnings.warn_explicit(f"warned by {module}", UserWarning, "file.py", 1, module)
logging.getLogger("tifffile").warning("logged by tifffile")
"""
    err = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert err.count("warned by") == 3 and "logged by" in err
    Path("cut.fits").write_bytes((FAULTS / "sections.fits").read_bytes()[:4000])
    for source in ("cut.fits", FAULTS / "cut_imagej.tif"):
        ran = subprocess.run([*command, source, "out.tif"], capture_output=True, check=False)
        assert ran.returncode == 1 and len(ran.stderr.splitlines()) == 1
