"""Videos that are damaged, or cannot be written as asked."""

import sys
from pathlib import Path

import pytest

from ksvd_denoise.cli.command import run
from tests.cli.pictures import tree
from tests.cli.videos import COPY, PATTERN, TONE, noisy_y4m


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("in.mp4", TONE),
        ("in.mp4", "-movflags faststart"),
        ("in.mp4", "-movflags frag_keyframe+empty_moov"),
        ("in.mkv", TONE),
        ("in.webm", "-live 1"),
        ("in.y4m", ""),
    ],
)
def test_a_cut_or_a_missing_run_is_refused_or_harmless(capfd, ffmpeg, rng, name, coding):
    data = ffmpeg.make(name, f"{PATTERN} {coding}").read_bytes()
    arguments = [name, "out.y4m", "--sigma", "0", "--quiet"]
    assert run(arguments) == 0
    intact, n_refused = Path("out.y4m").read_bytes(), 0
    for place in rng.integers(1, len(data) - 200, 12):
        for damaged in (data[:place], data[:place] + data[place + 101 :]):
            Path("out.y4m").unlink(missing_ok=True)
            Path(name).write_bytes(damaged)
            capfd.readouterr()
            if run(arguments) == 0:
                assert Path("out.y4m").read_bytes() == intact
            else:
                [line] = capfd.readouterr().err.splitlines()
                assert "unexpected" not in line and list(tree()) == [name]
                n_refused += 1
    assert n_refused > 20


@pytest.mark.parametrize(
    ("name", "coding"),
    [("in.mp4", ""), ("in.mp4", "-c:v mpeg4"), ("in.mkv", "-c:v ffv1"), ("in.mkv", "-write_crc32 0")],
)
def test_frames_that_the_decoder_would_patch_up_are_refused(ksvd, ffmpeg, name, coding):
    data = ffmpeg.make(name, f"{PATTERN} {coding}").read_bytes()
    Path(name).write_bytes(data[: len(data) // 2] + bytes(200) + data[len(data) // 2 + 200 :])
    assert ksvd(name, "out.mkv", *COPY, status=1).says_only("damaged") and list(tree()) == [name]


@pytest.mark.parametrize(
    ("name", "made", "arguments", "cause"),
    [
        ("in.mp4", PATTERN, "out.tif", "a video cannot be written as TIFF"),
        ("in.mp4", PATTERN, "out.mp4 --crop 0,0,8,8", "--crop is not for a video"),
        ("in.mp4", PATTERN, "out.mp4 --axes ZYX", "--axes must be TYX"),
        ("in.mp4", PATTERN, "out.mp4 --max-pixels 1000", "over the limit of 1,000"),
        ("in.mp4", TONE, "out.mp4", "holds no video"),
        ("in.png", f"{PATTERN} -frames 1", "out.mp4", "MP4 is written only from a video"),
        ("in.avi", PATTERN, "out.mp4", "AVI is not supported: put it into MKV"),
        ("in.ts", PATTERN, "out.mp4", "MPEG-TS is not supported"),
        ("in.mkv", f"{PATTERN} -c:v ffv1 -pix_fmt gray16le", "out.mp4", "cannot hold gray16le video"),
        ("in.y4m", f"{PATTERN} -vf scale=95:63", "out.mov", "95x63 pixels; use MKV"),
        ("in.mov", f"{PATTERN} -c:v png -pix_fmt pal8", "out.mov", "pal8 is not supported"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_output(ksvd, ffmpeg, name, made, arguments, cause):
    assert ksvd(ffmpeg.make(name, made), *arguments.split(), status=1).says_only(cause) and list(tree()) == [name]


def test_without_the_extra_the_line_names_it(ksvd, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert ksvd("-", "-", stdin=noisy_y4m(), status=1).says_only("needs the extra 'video'")
