from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageSequence

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import GIF, PNG, TIFF, WEBP
from ksvd_denoise.files.metadata.records import Animation
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, largest_difference, noise, picture_of, ramp, rewritten, run, saved

TIMING = Animation((30, 100, 1500), plays=3)


def animated(frames, format, **options):
    first, *others = map(Image.fromarray, frames)
    return saved(first, format, save_all=True, append_images=others, **options)


def frames_by_pillow(data, mode):
    return np.stack([np.asarray(frame.convert(mode)) for frame in ImageSequence.Iterator(Image.open(BytesIO(data)))])


@pytest.mark.parametrize("format", [PNG, WEBP, GIF], ids=lambda format: format.name)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_every_frame_and_its_timing_is_kept_even_if_two_are_equal(format, mode):
    frames = noise(2, 9, 11, len(mode))[[0, 1, 1]]
    if mode == "RGBA":
        frames = np.where(frames[..., 3:] > 127, frames | np.uint8([0, 0, 0, 255]), 0)
    data, losses = rewritten(encode(picture_of(frames, animation=TIMING, lossless=True), format)[0])
    assert np.array_equal(frames_by_pillow(data, mode), frames)
    assert read(data).animation == TIMING and not losses


def test_an_animated_png_may_have_16_bits():
    frames = noise(3, 5, 6, 3, dtype="uint16")
    assert np.array_equal(read(encode(picture_of(frames, animation=TIMING), PNG)[0]).pixels, frames)


@pytest.mark.parametrize("disposal", [0, 1, 2])
@pytest.mark.parametrize("blend", [0, 1])
def test_png_frames_are_composed_as_ffmpeg_does_it(program, tmp_path, disposal, blend):
    frames = np.repeat(noise(1, 12, 12, 4) | 1, 4, axis=0)
    for number in range(1, 4):
        frames[number, number : number + 5, 2 * number : 9] = noise(5, 9 - 2 * number, 4, seed=number) | 1
    path = tmp_path / "a.png"
    path.write_bytes(animated(frames, "PNG", disposal=[0, disposal, disposal, 0], blend=blend, duration=40))
    theirs = run(program("ffmpeg"), "-i", path, "-f", "rawvideo", "-pix_fmt", "rgba", "-")
    assert (
        largest_difference(read(path).pixels, np.frombuffer(theirs, np.uint8).reshape(frames.shape)) <= 5
    )  # it truncates


def test_a_png_whose_still_picture_is_no_frame():
    frames = noise(3, 4, 5, 3)
    picture = read(animated(frames, "PNG", default_image=True))
    assert np.array_equal(picture.pixels, frames[1:]) and "still picture" in picture.losses[0]


def test_a_gif_may_show_more_than_256_colours():
    frames = np.repeat(noise(1, 16, 32, 3), 3, axis=0)
    frames[0, :, 8:], frames[1, :, 20:] = 0, 0
    data, losses = encode(picture_of(frames, animation=TIMING), GIF)
    assert np.array_equal(frames_by_pillow(data, "RGB"), frames) and not losses


def test_too_many_colours_and_soft_edges_are_named():
    pixels = ramp(channels=4) + np.uint8([0, 0, 0, 60])
    data, losses = encode(picture_of(pixels), GIF)
    shown = pixels[..., 3] >= 128
    assert np.array_equal(read(data).pixels[..., 3] == 255, shown)
    assert largest_difference(read(data).samples[shown], pixels[shown][:, :3]) < 12
    assert losses == ["partial transparency", "the colours beyond GIF's 256"]


@pytest.mark.parametrize(("options", "plays"), [({}, 1), ({"loop": 0}, 0), ({"loop": 2}, 3)])
def test_a_gif_counts_repeats_not_plays(options, plays):
    data = animated(noise(2, 4, 4), "GIF", duration=50, **options)
    assert read(data).animation == Animation((50, 50), plays)
    assert Image.open(BytesIO(rewritten(data)[0])).info.get("loop") == options.get("loop")


def test_a_gif_that_ends_after_a_frame_is_cut_short():
    data = encode(picture_of(noise(3, 4, 4, 1), animation=TIMING), GIF)[0]
    with pytest.raises(FileError, match="cut short"):
        read(data[: data.rindex(b"!\xf9\4")])


def test_an_animation_becomes_a_stack():
    data, losses = encode(picture_of(noise(3, 4, 5, 3), animation=TIMING), TIFF)
    assert read(data).n_slices == 3 and losses == ["the animation's timing"]


def test_animated_avif_is_refused():
    with pytest.raises(FileError, match="animated AVIF"):
        read(animated(noise(2, 16, 16, 3), "AVIF", speed=10))
