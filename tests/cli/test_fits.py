"""FITS as observatories and cfitsio write it, through the command and past fitsverify."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from ksvd_denoise.files.codecs.fits_roles import is_side_image
from tests.cli.pictures import load, noisy, rms, save
from tests.files.helpers import FAULTS

QUICK = ("--preset", "fast")


@pytest.fixture
def verify(program):
    def check(path):
        said = subprocess.run([program("fitsverify"), path], capture_output=True, text=True, check=False)
        assert "and 0 error(s)" in said.stdout, said.stdout + said.stderr

    return check


def changed_units(name):
    with fits.open(FAULTS / name) as old, fits.open("out.fits") as new:
        return [unit.name for unit, was in zip(new, old, strict=True) if not np.array_equal(unit.data, was.data)]


def test_the_segments_of_a_sensor_are_all_denoised(ksvd):
    assert "copied" not in ksvd(FAULTS / "segments.fits", "out.fits", *QUICK).err
    assert changed_units("segments.fits") == ["SEGMENT10", "SEGMENT11", "SEGMENT12"]


def test_side_extensions_are_copied_and_named(ksvd):
    assert "copied, not denoised: SAMP, TIME, APERTURE" in ksvd(FAULTS / "side_extensions.fits", "out.fits", *QUICK).err
    assert changed_units("side_extensions.fits") == ["SCI"]


def test_a_name_counts_by_its_whole_words():
    side = "DQ ERR ERROR IVAR VAR_POISSON SEGMAP SEG_MAP BADPIXMASK UNCERT WHT EXPMAP WAVELENGTH WCSDVARR D2IMARR CON"
    assert [name for name in side.split() if not is_side_image(name)] == []
    assert list(filter(is_side_image, ["SCI", "Segment11", "FERRET", "EXPANDED", "DECONVOLVED", "CCD1", ""])) == []


@pytest.mark.parametrize("options", [[], ["--strip"], ["--crop", "2,2,40,40"], ["--depth", "float"]])
def test_what_fpack_made_comes_out_valid(ksvd, verify, options):
    ksvd(FAULTS / "fpack.fits.fz", "out.fits", "--sigma", 0, *options)
    verify("out.fits")
    expected = fits.getdata(FAULTS / "fpack.fits.fz")
    np.testing.assert_array_equal(
        fits.getdata("out.fits", 1), expected[2:42, 2:42] if "--crop" in options else expected
    )


@pytest.mark.parametrize("extension", ["png", "tif", "jpg", "npy"])
@pytest.mark.parametrize("order", ["BOTTOM-UP", "TOP-DOWN"])
def test_rows_are_shown_as_roworder_says(ksvd, order, extension):
    fits.writeto("in.fits", noisy(), fits.Header({"ROWORDER": order}))
    ksvd("in.fits", f"out.{extension}", "--sigma", 0)
    is_mirrored = order == "BOTTOM-UP" and extension != "npy"
    assert rms(load(f"out.{extension}"), noisy()[::-1] if is_mirrored else noisy()) < 3 * (extension == "jpg") + 1e-9


def test_the_residual_and_the_reference_lie_like_the_output(ksvd):
    fits.writeto("in.fits", noisy(), fits.Header({"ROWORDER": "BOTTOM-UP"}))
    save("shown.png", noisy()[::-1])
    ran = ksvd("in.fits", "out.png", "--residual", "rest.tif", "--reference", "shown.png", "--json", "-", *QUICK)
    np.testing.assert_array_equal(load("out.png") + load("rest.tif"), load("shown.png"))
    assert ran.records[0]["psnr_before"] is None
    assert ksvd("shown.png", "b.png", "--reference", "in.fits", "--json", "-", *QUICK).records[0]["psnr_before"] is None


def test_fits_to_fits_keeps_the_stored_order(ksvd):
    ksvd(FAULTS / "bottom_up.fits", "out.fits", "--sigma", 0)
    assert changed_units("bottom_up.fits") == [] and fits.getval("out.fits", "ROWORDER") == "BOTTOM-UP"


@pytest.mark.parametrize(
    ("crop", "data", "bias"), [("2,8,60,30", "[3:58,1:30]", "[59:60,1:30]"), ("10,0,20,48", "[1:20,1:48]", None)]
)
def test_sections_follow_a_crop_or_go(ksvd, verify, crop, data, bias):
    ran = ksvd(FAULTS / "sections.fits", "out.fits", "--crop", crop, "--sigma", 0)
    header = fits.getheader("out.fits")
    assert [header.get(key) for key in ("DATASEC", "TRIMSEC", "BIASSEC")] == [data, data, bias]
    assert ("not kept: the card BIASSEC" in ran.err) == (bias is None)
    verify("out.fits")


@pytest.mark.parametrize("options", [[], ["--strip"]])
@pytest.mark.parametrize("source", ["sections.fits", "wide_pixels.png"])
def test_history_says_that_the_pixels_were_processed(ksvd, verify, source, options):
    ksvd(FAULTS / source, "out.fits", *QUICK, *options)
    [line] = fits.getheader("out.fits")["HISTORY"]
    assert re.fullmatch(r"Denoised with ksvd-denoise \d+\.\d+\S*", line)
    verify("out.fits")


def test_cards_that_astropy_cannot_parse_are_carried(ksvd):
    fits.writeto("in.fits", noisy(), fits.Header({"NUMBER": 67, "ODD": "x", "OBJECT": "M 12"}))
    odd = b"CONTINUE= ''redset=no keep' /   'redset=no".ljust(80)
    Path("in.fits").write_bytes(re.sub(b"ODD.{77}", odd, Path("in.fits").read_bytes(), count=1))
    ksvd("in.fits", "out.fits", "--sigma", 0, "--crop", "0,0,32,32")
    assert odd in Path("out.fits").read_bytes() and fits.getval("out.fits", "OBJECT") == "M 12"


def test_an_xmm_image_is_written_with_its_header(ksvd, verify, data):
    source = data / "sky" / "image_M12c.fits"
    ksvd(source, "out.fits", "--sigma", 0)
    header = source.read_bytes().partition(b"END".ljust(80))[0]
    assert Path("out.fits").read_bytes().startswith(header)
    verify("out.fits")
