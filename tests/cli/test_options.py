import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import ksvd_denoise
from ksvd_denoise.cli.options import Options, flag
from tests.cli.pictures import load, noisy, rms, save, scene, tree

FLAGS = {flag(field.name) for field in fields(Options)} - {"--paths"}


def test_the_manual_has_a_row_for_every_option_and_for_no_other():
    manual = (Path(__file__).parents[2] / "docs" / "command.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`-.*?) \|", manual, re.MULTILINE)
    assert set(re.findall(r"--[a-z-]+", " ".join(first_cells))) - {"--help"} == FLAGS


def test_help_has_groups_options_and_examples(ksvd):
    text = re.sub(r"\x1b\[[\d;]*m", "", ksvd("--help").out.decode())
    for word in (*FLAGS, "Noise", "Method", "Dictionary", "Files", "Judging", "Running", "Examples"):
        assert word in text


def test_version(ksvd):
    assert ksvd("--version").out.decode().split() == ["ksvd-denoise", ksvd_denoise.__version__]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numba scipy numpy"),
        ("--version", "numba scipy numpy rich"),
        ("in.png out.png --dry-run", "numba scipy numpy rich"),
        ("in.png out.png --sigma 15", "rich skimage dask distributed tifffile astropy ksvd_denoise.judging"),
        ("in.png out.png", "av ksvd_denoise.engine.stream ksvd_denoise.files.frames ksvd_denoise.files.codecs.pnm"),
    ],
)
def test_only_what_is_needed_is_imported(arguments, unwanted):
    save("in.png")
    script = (
        "import sys; from ksvd_denoise.cli.command import run; "
        "assert run(sys.argv[1:]) == 0; print('\\n', *sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments.split()], capture_output=True, check=True)
    modules = set(done.stdout.decode().splitlines()[-1].split())
    assert "typer" in modules
    assert not modules & set(unwanted.split())


@pytest.mark.parametrize(
    "option",
    [
        *(f"--sigma {value}" for value in ("-1", "nan", "inf", "much", "%", "5%%")),
        *(f"--crop {value}" for value in ("1,2,3", "0,0,0,5", "-1,0,5,5", "a,b,c,d")),
        "--sigma",
        "--sigam 3",
        "--strength nan",
        "--chroma -1",
        "--preset quick",
        "--patch-size 1",
        "--atoms 0",
        "--atoms 2.5",
        "--iterations -1",
        "--tolerance 2",
        "--budget -1",
        "--sparsity 0",
        "--update qr",
        "--init noise",
        "--seed -1",
        "--format docx",
        "--quality 101",
        "--depth 12",
        "--max-pixels 0",
        "--threads 0",
        "--simulate auto",
        "--reference missing.png",
        "--dictionary missing.npz",
        "--dictionary in.png",
        "--residual r.xyz",
        "--atlas atoms",
        "--force --skip-existing",
        "--simulate 5 --reference in.png",
        "--dictionary d.npz --shared-dictionary",
    ],
)
def test_a_senseless_option_gets_one_line_that_names_it(ksvd, option):
    save("in.png")
    assert ksvd("in.png", "out.png", *option.split(), status=2).says_only(option.split()[0])
    assert list(tree()) == ["in.png"]


@pytest.mark.parametrize(
    ("arguments", "word"),
    [([], "--help"), (["in.png"], "OUTPUT"), (["in.png", "o.xyz"], "o.xyz"), (["", "o"], "empty")],
)
def test_missing_and_senseless_names(ksvd, arguments, word):
    save("in.png")
    assert ksvd(*arguments, status=2).says_only(word)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sigma": 15, "preset": "fast", "strength": 0.7, "chroma": 1.5, "seed": 3},
        {"sigma": 15, "preset": "classic", "patch_size": 6, "atoms": 50, "iterations": 2, "init": "patches"},
        {"sigma": 15, "tolerance": 0.5, "budget": 0.9, "sparsity": 2, "update": "svd"},
    ],
)
def test_the_command_gives_the_pixels_of_the_library(ksvd, options):
    image = noisy(channels=3)
    ksvd(save("in.png", image), "out.png", *(f"{flag(name)}={value}" for name, value in options.items()))
    np.testing.assert_array_equal(load("out.png"), ksvd_denoise.denoise(image, **options))


def test_no_polish(ksvd):
    image = noisy(channels=3)
    ksvd(save("in.png", image), "out.png", "--no-polish")
    np.testing.assert_array_equal(load("out.png"), ksvd_denoise.denoise(image, polish=False))
    assert (load("out.png") != ksvd_denoise.denoise(image)).any()


def test_the_closing_line_has_size_sigma_and_seconds(ksvd):
    save("in.png", noisy(48, 80))
    assert re.fullmatch(r"a.png: 80x48, sigma 15, \d+\.\d\d s\n", ksvd("in.png", "a.png", "--sigma", 15).err)
    assert re.search(r"sigma 1[3-6][.\d]* \(measured: white noise\)", ksvd("in.png", "b.png").err)
    assert ksvd("in.png", "c.png", "-q") == (0, b"", "")


def test_separate_channels_do_not_mix(ksvd):
    image = noisy(channels=3)
    image[..., 1] = 0
    ksvd(save("in.png", image), "out.png", "--separate-channels")
    assert not load("out.png")[..., 1].any()
    assert rms(load("out.png")[..., 0], scene()) < 7


def test_crop_and_depth(ksvd):
    ksvd(save("in.png"), "out.png", "--crop", "8,4,40,32", "--depth", "16", "--sigma", 15)
    result = load("out.png")
    assert (result.shape, result.dtype) == ((32, 40), np.uint16)
    assert rms(result / 257, scene()[4:36, 8:48]) < 7
    assert (result % 257).any(), "the added bits hold something"


def test_format_and_quality(ksvd):
    save("in.png")
    for quality in (20, 95):
        ksvd("in.png", f"{quality}.data", "--format", "jpg", "--quality", quality, "--sigma", 0)
    files = tree()
    assert files["20.data"].startswith(b"\xff\xd8")
    assert len(files["20.data"]) < len(files["95.data"]) / 2


def test_a_loss_is_named_even_when_quiet(ksvd):
    save("in.png", np.dstack([noisy(channels=3), np.full((64, 64), 128, np.uint8)]))
    assert ksvd("in.png", "out.jpg", "-q").says_only("in.png", "not kept", "alpha")
