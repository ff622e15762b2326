import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.pictures import load, noisy, png_frames, rms, save, scene, tree, with_noise

posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")


def frame(pixels, suffix=".png"):
    path = save(f"frame{suffix}", pixels)
    data = path.read_bytes()
    path.unlink()
    return data


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".ppm", ".npy"])
def test_a_pipe_on_either_side_gives_the_bytes_of_file_to_file(ksvd, suffix):
    source = save(f"in{suffix}", noisy(channels=3))
    ksvd(source, f"out{suffix}")
    expected = tree()[f"out{suffix}"]
    assert ksvd("-", "-", stdin=source.read_bytes()).out == expected
    assert ksvd(source, "-").out == expected
    ksvd("-", f"piped{suffix}", stdin=source.read_bytes())
    assert tree()[f"piped{suffix}"] == expected


@posix
def test_process_substitution_and_dev_stdout(ksvd, command, program, start):
    ksvd(save("in.png"), "out.png")
    shell = start([program("bash"), "-c", '"$@" <(cat in.png) /dev/stdout', "bash", *command])
    assert shell.communicate()[0] == tree()["out.png"]
    assert shell.returncode == 0


def test_a_file_named_like_the_pipe(ksvd):
    save("in.png").rename("-")
    ksvd("./-", "out.png")
    assert rms(load("out.png"), scene()) < 7


def test_a_reader_that_closes_early(command, start):
    process = start([*command, save("in.png", noisy(600, 600)), "-", "--sigma", 0])
    assert process.stdout.read(4) == b"\x89PNG"
    process.stdout.close()
    assert process.wait() == 1
    [line] = process.stderr.read().decode().splitlines()
    assert "closed the pipe" in line


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", [".png", ".ppm"])
def test_three_frames_in_give_three_frames_out(ksvd, suffix, threads):
    frames = [frame(noisy(channels=3, seed=seed), suffix) for seed in range(3)]
    singly = [ksvd("-", "-", "--sigma", 15, stdin=data).out for data in frames]
    ran = ksvd("-", "-", "--sigma", 15, "--axes", "IYX", "--threads", threads, "--json", "log", stdin=b"".join(frames))
    assert ran.out == b"".join(singly)
    assert ran.says_only("3 frames")
    assert len(Path("log").read_text().splitlines()) == 3


def test_each_frame_is_written_before_the_next_arrives(ksvd, command, start):
    frames = [frame(noisy(seed=seed)) for seed in range(3)]
    answers = [ksvd("-", "-", stdin=b"".join(frames[:count])).out for count in (1, 2, 3)]
    answers = [later.removeprefix(earlier) for earlier, later in zip([b"", *answers], answers, strict=False)]
    process = start([*command, "-", "-", "--threads", 2])
    for data, expected in zip(frames, answers, strict=True):
        process.stdin.write(data)
        process.stdin.flush()
        assert process.stdout.read(len(expected)) == expected
    assert process.communicate()[0] == b""
    assert process.returncode == 0


def test_a_frame_gains_from_those_before_it(ksvd):
    frames = b"".join(frame(noisy(seed=seed)) for seed in range(5))
    ran, apart = (ksvd("-", "-", *axes, stdin=frames) for axes in ([], ["--axes", "IYX"]))
    errors = [rms(png_frames(each.out)[-1], scene()) for each in (ran, apart)]
    assert errors[0] < 0.8 * errors[1] and "across slices" in ran.err and "slices" not in apart.err


def test_each_frame_gets_simulated_noise_of_its_own(ksvd):
    first, second = png_frames(ksvd("-", "-", "--simulate", 15, "--sigma", 0, stdin=frame(np.uint8(scene())) * 2).out)
    assert rms(first, second) == pytest.approx(15 * 2**0.5, rel=0.05)


@pytest.mark.parametrize(("suffix", "axes"), [(".tif", "IYX"), (".npy", "IYX"), (".png", "IYX"), (".npy", "TYXC")])
def test_axes_mean_for_a_piped_stack_what_they_mean_for_its_file(ksvd, suffix, axes):
    stack = np.stack([noisy(32, 32, 2 if "C" in axes else None, seed=seed) for seed in range(6)])
    frames = {"save_all": True, "append_images": [*map(Image.fromarray, stack[1:])]} if suffix == ".png" else {}
    source = save(f"in{suffix}", stack[0] if frames else stack, **frames)
    ksvd(source, f"out{suffix}", "--axes", axes, "--sigma", 15)
    assert ksvd("-", "-", "--axes", axes, "--sigma", 15, stdin=source.read_bytes()).out == tree()[f"out{suffix}"]


def test_the_noise_of_a_stream_is_held_until_it_really_changes(ksvd):
    frames = [frame(with_noise(scene(96, 96), sigma, seed=seed)) for seed, sigma in enumerate((8, 8, 8, 24))]
    sigmas = [line["sigma"] for line in ksvd("-", "out.png", "--json", "-", stdin=b"".join(frames)).records]
    assert sigmas[0] == sigmas[1] == sigmas[2] == pytest.approx(8, rel=0.15)
    assert sigmas[3] == pytest.approx(24, rel=0.15)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stream_that_is_cut_short(ksvd, threads):
    stream = frame(noisy()) * 2 + frame(noisy())[:500]
    ran = ksvd("-", "-", "--threads", threads, stdin=stream, status=1)
    assert len(png_frames(ran.out)) == 2
    assert ran.err.startswith("error: standard input, frame 3: ")
    ksvd("-", "out.png", "--threads", threads, stdin=stream, status=1)
    assert not tree()


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"hello", "not an image")])
def test_a_pipe_without_a_picture(ksvd, data, cause):
    ran = ksvd("-", "-", stdin=data, status=1)
    assert ran.says_only("standard input", cause) and not ran.out


def test_frames_are_not_hidden_in_a_file_of_one_picture(ksvd):
    assert "several frames" in ksvd("-", "out.jpg", stdin=frame(noisy()) * 2, status=1).err
    assert "r.tif" in ksvd("-", "-", "--residual", "r.tif", stdin=frame(noisy()) * 2, status=1).err
    assert not tree()


@posix
def test_closed_standard_streams(ksvd, command, program, start):
    expected = ksvd(save("in.png"), "-").out
    shell = start([program("bash"), "-c", '"$@" in.png - <&- 2>&-', "bash", *command])
    assert shell.communicate()[0] == expected


def pipeline(start, *commands):
    processes = []
    for arguments in commands:
        source = processes[-1].stdout if processes else subprocess.DEVNULL
        processes.append(start(arguments, stdin=source, stderr=None))
    out = processes[-1].stdout.read()
    assert [process.wait() for process in processes] == [0] * len(commands)
    return out


@pytest.mark.parametrize("codec", ["png", "ppm"])
def test_video_between_two_ffmpegs(command, program, start, codec):
    ffmpeg = [program("ffmpeg"), "-v", "error"]
    clean = np.stack([np.roll(scene(channels=3), 2 * number, 1) for number in range(5)])
    for number, pixels in enumerate(with_noise(clean)):
        save(f"{number}.png", pixels)
    raw = pipeline(
        start,
        [*ffmpeg, "-i", "%d.png", "-f", "image2pipe", "-c:v", codec, "-"],
        [*command, "-", "-"],
        [*ffmpeg, "-f", "image2pipe", "-c:v", codec, "-i", "-", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"],
    )
    assert rms(np.frombuffer(raw, np.uint8).reshape(clean.shape), clean) < 7


def test_between_two_imagemagicks(command, program, start):
    magick = shutil.which("magick") or program("convert")
    clean = scene(channels=3) * 257
    save("in.tif", with_noise(clean, 15 * 257, np.uint16))
    pipeline(start, [magick, "in.tif", "png:-"], [*command, "-", "-"], [magick, "-", "-compress", "none", "out.tif"])
    assert load("out.tif").dtype == np.uint16
    assert rms(load("out.tif"), clean) < 7 * 257
