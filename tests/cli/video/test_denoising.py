"""Video files through the command, and through pipes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.cli.pictures import rms, save, scene, tree, with_noise
from tests.cli.videos import (
    COPY,
    HEIGHT,
    N_FRAMES,
    PATTERN,
    QUICK,
    TONE,
    WIDTH,
    clean_planes,
    noisy_y4m,
)

LUMA = WIDTH * HEIGHT


def planes_of(ffmpeg, name):
    return np.frombuffer(ffmpeg.samples(name), np.uint8).reshape(N_FRAMES, -1)


@pytest.mark.parametrize("target", ["out.mp4", "out.webm", "out.y4m"])
def test_every_plane_is_denoised(ksvd, ffmpeg, target):
    Path("in.y4m").write_bytes(noisy_y4m())
    [record] = ksvd("in.y4m", target, *QUICK, "--json", "-").records
    assert (record["width"], record["slices"], record["sigma"]) == (WIDTH, N_FRAMES, pytest.approx(15, rel=0.15))
    found, clean = planes_of(ffmpeg, target), clean_planes()
    assert rms(found[:, :LUMA], clean[:, :LUMA]) < 6 and rms(found[:, LUMA:], clean[:, LUMA:]) < 8


def test_deep_rgb_is_denoised_in_its_own_units(ksvd, ffmpeg):
    clean = np.stack([scene(channels=3) * 257] * 3)
    raw = with_noise(clean, 0.06 * 65535, "<u2").tobytes()
    ffmpeg.make("in.mkv", "-f rawvideo -pix_fmt rgb48le -s 64x64 -i - -c:v ffv1", raw)
    ksvd("in.mkv", "out.mkv", "--sigma", "6%", *QUICK)
    found = np.frombuffer(ffmpeg.samples("out.mkv", "-pix_fmt rgb48le"), "<u2").reshape(clean.shape)
    assert rms(found, clean) < 6 * 257 and np.count_nonzero(found % 257) > found.size / 2


def test_chroma_scales_what_the_chroma_planes_lose(ksvd, ffmpeg):
    ksvd("-", "out.y4m", "--sigma", 15, "--chroma", 0, *QUICK, stdin=noisy_y4m())
    found, before = planes_of(ffmpeg, "out.y4m"), with_noise(clean_planes())
    assert rms(found[:, LUMA:], before[:, LUMA:]) < 0.5 and rms(found[:, :LUMA], before[:, :LUMA]) > 12


def test_frames_one_by_one_are_as_pictures(ksvd, ffmpeg):
    ksvd("-", "out.y4m", "--sigma", 15, "--axes", "IYX", *QUICK, stdin=noisy_y4m())
    ksvd(save("last.npy", with_noise(clean_planes())[-1, :LUMA].reshape(HEIGHT, WIDTH)), "o.npy", "--sigma", 15, *QUICK)
    np.testing.assert_array_equal(planes_of(ffmpeg, "out.y4m")[-1, :LUMA], np.load("o.npy").ravel())


def test_a_saved_dictionary_reproduces_the_video_on_any_threads(ksvd):
    first = ksvd("-", "-", *QUICK, "--format", "mkv", "--save-dictionary", "d.npz", "--threads", 1, stdin=noisy_y4m())
    again = ksvd("-", "-", *QUICK, "--format", "mkv", "--dictionary", "d.npz", "--threads", 3, stdin=noisy_y4m())
    assert first.out == again.out


@pytest.mark.parametrize("n_blank", [0, 1])
def test_a_saved_dictionary_reproduces_frames_that_are_denoised_one_by_one(ksvd, n_blank):
    header, frames = noisy_y4m().split(b"\n", 1)
    stream = header + b"\n" + (b"FRAME\n" + b"\x80" * (LUMA * 3 // 2)) * n_blank + frames
    first, again = (
        ksvd("-", "-", *QUICK, "--axes", "IYX", option, "d.npz", stdin=stream)
        for option in ("--save-dictionary", "--dictionary")
    )
    assert first.out == again.out


def test_y4m_goes_through_pipes_with_its_header(ksvd):
    stream = noisy_y4m("C420mpeg2 XYSCSS=420MPEG2 XCOLORRANGE=FULL")
    assert ksvd("-", "-", *COPY, stdin=stream).out == stream


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_a_pipe_on_either_side_gives_the_bytes_of_file_to_file(ksvd, ffmpeg, extension):
    source = ffmpeg.make(f"in.{extension}", f"{PATTERN} {TONE}")
    ksvd(source, f"out.{extension}", *COPY)
    assert ksvd("-", "-", *COPY, stdin=source.read_bytes()).out == tree()[f"out.{extension}"]


def test_the_pipeline_of_the_manual(ksvd, ffmpeg):
    stream = ffmpeg.extract(ffmpeg.make("in.avi", PATTERN), "-vf bwdif -f yuv4mpegpipe")
    ksvd("-", "out.mkv", *COPY, stdin=stream)
    assert ffmpeg.times("out.mkv") == pytest.approx(np.arange(20) / 50)


def test_a_reader_that_closes_early(command, start):
    Path("in.y4m").write_bytes(noisy_y4m() + 20 * noisy_y4m().partition(b"\n")[2])
    process = start([*command, "in.y4m", "-", *COPY])
    assert process.stdout.read(9) == b"YUV4MPEG2"
    process.stdout.close()
    assert process.wait() == 1
    [line] = process.stderr.read().decode().splitlines()
    assert "closed the pipe" in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("format", ["y4m", "mp4"])
def test_a_full_disk(ksvd, format):
    assert ksvd("-", "/dev/full", *COPY, "--format", format, stdin=noisy_y4m(), status=1).says_only("no space left")


def test_a_video_is_taken_only_when_it_is_named(ksvd, ffmpeg):
    Path("in").mkdir()
    ffmpeg.make("in/a.mp4", PATTERN)
    assert ksvd("in", "out", status=1).err.startswith("error: in: no images in this folder (a video is taken only")
    save("in/b.png")
    assert "1 other file passed over" in ksvd("in", "out", *COPY).err and list(tree("out")) == ["b.png"]
    ksvd("in/*", "both", *COPY)
    assert sorted(tree("both")) == ["a.mp4", "b.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts memory in Linux's units")
def test_ten_times_the_frames_take_no_more_memory(command, ffmpeg):
    def peak(n_frames):
        source = ffmpeg.make(f"{n_frames}.mp4", f"-f lavfi -i color=s=480x360 -frames {n_frames} -preset ultrafast")
        script = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:])\n"
        script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        arguments = [*command, source, os.devnull, "--format", "y4m", "--sigma", "0"]
        return int(subprocess.check_output([sys.executable, "-c", script, *arguments])) * 1024

    assert peak(1000) - peak(100) < 50 * 480 * 360 * 1.5
