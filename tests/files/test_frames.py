from io import BytesIO

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import HEAD_SIZE, PAM, PFM, PNG, PNM
from ksvd_denoise.files.frames import split_frames
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, noise, picture_of, ramp, run, saved


@st.composite
def frames(draw):
    shape = draw(st.integers(1, 5)), draw(st.integers(1, 5)), draw(st.sampled_from([1, 3]))
    pixels = noise(*shape, dtype=draw(st.sampled_from(["uint8", "uint16"])), seed=draw(st.integers(0, 99)))
    return encode(picture_of(pixels), draw(st.sampled_from([PNG, PNM, PAM, PFM])))[0]


@given(st.lists(frames(), min_size=1, max_size=4))
def test_each_frame_is_given_before_a_byte_of_the_next_is_asked_for(sent):
    stream, received = BytesIO(b"".join(sent)), []
    for frame in split_frames(stream):
        received.append(frame)
        assert stream.tell() == sum(map(len, received))
    assert received == sent


@given(frames(), frames(), st.floats(0, 1))
@example(saved(ramp(), "PNG"), saved(ramp(), "PPM"), 0)
def test_a_stream_that_ends_within_a_frame_gives_the_whole_ones_and_then_fails(first, second, share):
    found = split_frames(BytesIO(first + second[: 1 + int(share * (len(second) - 2))]))
    assert next(found) == first
    with pytest.raises(FileError):
        next(found)


def test_samples_that_look_like_white_space_or_a_header_are_samples():
    frame = b"P5 # size:\n4 3#max:\n255\n\n P5 1 1 255"
    assert list(split_frames(BytesIO(frame + b"\n" + frame))) == [frame, frame]
    assert read(frame).pixels.tobytes() == b"\n P5 1 1 255"


def test_another_format_is_one_frame():
    jpeg = saved(ramp(), "JPEG")
    assert list(split_frames(BytesIO(jpeg))) == [jpeg]


def test_bytes_after_a_single_png_are_no_frame():
    png = saved(ramp(), "PNG")
    assert list(split_frames(BytesIO(png + b"made by some program"))) == [png]
    with pytest.raises(FileError, match="follows frame 1"):
        list(split_frames(BytesIO(png + b"damage" + png)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"hello " * 5000, "not an image"), (b"P6 100000 100000 255\n", "--max-pixels")],
    ids=["empty", "text", "huge"],
)
def test_a_bad_stream_is_refused_on_its_first_bytes(data, cause):
    stream = BytesIO(data)
    with pytest.raises(FileError, match=cause):
        next(split_frames(stream))
    assert stream.tell() <= HEAD_SIZE + 2


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_frames_in_a_row_are_never_read_as_just_the_first(format):
    with pytest.raises(FileError, match=f"several {format} frames"):
        read(saved(ramp(), format) * 2)


@pytest.mark.parametrize("codec", ["png", "ppm", "pam"])
def test_the_frames_of_ffmpeg(program, codec):
    source = [program("ffmpeg"), "-f", "lavfi", "-i", "testsrc=size=32x24", "-frames:v", 3, "-pix_fmt", "rgb24"]
    stream = BytesIO(run(*source, "-c:v", codec, "-f", "image2pipe", "-"))
    pixels = b"".join(read(frame).pixels.tobytes() for frame in split_frames(stream))
    assert pixels == run(*source, "-f", "rawvideo", "-")
