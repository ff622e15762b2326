"""What holds for every format: exact pixels, one-line refusals, the limit, and the same bytes on any thread."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from ksvd_denoise.files.codecs.threads import allowance
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.errors import FileError, silence_libraries
from ksvd_denoise.files.formats import (
    AVIF,
    BMP,
    FITS,
    FORMATS,
    HEIC,
    JPEG,
    NPY,
    PAM,
    PFM,
    PNG,
    PNM,
    PPM,
    TIFF,
    WEBP,
)
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, largest_difference, noise, picture_of, ramp, rewritten, run, saved

NUMBERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "uint64", "float32", "float64"]
EXACT = [
    *((format, dtype, n) for format in (PNG, PAM, TIFF) for dtype in ("uint8", "uint16") for n in (1, 2, 3, 4)),
    *((format, dtype, 1) for format in (TIFF, NPY, FITS) for dtype in NUMBERS),
    *((PNM, dtype, n) for dtype in ("uint8", "uint16") for n in (1, 3)),
    *((format, "float32", n) for format, n in ((PFM, 1), (PFM, 3), (TIFF, 4), (NPY, 3), (NPY, 4))),
    *((format, "uint8", n) for format in (BMP, WEBP, AVIF) for n in (3, 4)),
    (BMP, "uint8", 1),
    (TIFF, "float16", 1),
]
COLOUR = [format for format in FORMATS if format.name not in ("PGM", "PBM", "MRC")]


def name(value):
    return getattr(value, "name", None)


@pytest.mark.parametrize(("format", "dtype", "channels"), EXACT, ids=name)
@pytest.mark.parametrize("size", [(1, 1), (9, 13)])
def test_lossless_formats_give_back_every_bit(format, dtype, channels, size):
    pixels = noise(*size, channels, dtype=dtype)
    data, losses = encode(picture_of(pixels), format, quality=100)
    again = read(rewritten(data)[0])
    assert again.pixels.dtype == dtype and np.array_equal(again.pixels, pixels)
    assert again.alpha == (channels in (2, 4)) and not losses


@pytest.mark.parametrize("format", [JPEG, WEBP, AVIF, HEIC], ids=name)
def test_lossy_formats_are_close_by_default_and_follow_the_quality(format):
    assert largest_difference(read(encode(picture_of(ramp()), format)[0]).pixels, ramp()) <= 8
    rough, fine = (encode(picture_of(noise(64, 64, 3)), format, quality)[0] for quality in (20, None))
    assert len(rough) < 0.7 * len(fine)


@pytest.mark.parametrize("channels", [1, 2])
def test_grey_avif_is_lossless_by_default_and_stays_so(channels):
    pixels = noise(24, 40, channels)
    assert np.array_equal(read(rewritten(encode(picture_of(pixels), AVIF)[0])[0]).pixels, pixels)


@pytest.mark.parametrize("format", [WEBP, AVIF, HEIC], ids=name)
def test_alpha_survives_a_lossy_format(format):
    pixels = np.dstack([ramp(), noise(24, 40)])
    assert np.array_equal(read(encode(picture_of(pixels), format)[0]).pixels[..., 3], pixels[..., 3])


@pytest.mark.parametrize("format", [AVIF, HEIC], ids=name)
@pytest.mark.parametrize("maxval", [1023, 4095])
@pytest.mark.parametrize("channels", [1, 3])
def test_ten_and_twelve_bits_stay(format, maxval, channels):
    pixels = (ramp(channels=channels) * (maxval / 255)).astype(np.uint16)
    data, losses = encode(picture_of(pixels, maxval=maxval), format)
    again = read(data)
    assert again.maxval == maxval and not losses
    assert largest_difference(again.pixels, pixels) < 0.02 * maxval


@pytest.mark.parametrize(
    ("format", "coder", "dtype", "channels"),
    [
        (PNG, "png", "uint16", 4),
        (PAM, "pam", "uint16", 4),
        (PPM, "ppm", "uint16", 3),
        (TIFF, "tiff", "uint16", 4),
        (BMP, "bmp", "uint8", 3),
        (BMP, "bmp", "uint8", 4),
    ],
    ids=name,
)
def test_imagemagick_reads_what_we_write_and_we_what_it_writes(program, format, coder, dtype, channels):
    pixels = noise(7, 9, channels, dtype=dtype)
    data = encode(picture_of(pixels), format)[0]
    convert = [program("convert"), f"{coder}:-", "-depth", 8 * pixels.itemsize, "-endian", "LSB"]
    assert run(*convert, "rgba"[:channels] + ":-", input=data) == pixels.tobytes()
    assert np.array_equal(read(run(*convert[:-2], f"{coder}:-", input=data)).pixels, pixels)


def test_of_several_pictures_in_a_heic_the_primary_one_goes_to_a_format_that_holds_one():
    data = encode(picture_of(ramp(), more=(picture_of(ramp(16, 16)),)), HEIC)[0]
    assert [part.size for part in read(rewritten(data)[0]).parts] == [(40, 24), (16, 16)]
    png, losses = rewritten(data, PNG)
    assert read(png).size == (40, 24) and losses == ["the pictures other than the primary one"]


def test_pfm_rows_run_upwards():
    pixels = noise(3, 4, dtype="float32")
    assert np.array_equal(read(saved(pixels, "PPM")).samples, pixels)
    assert np.array_equal(Image.open(BytesIO(encode(picture_of(pixels[..., None]), PFM)[0])), pixels)


@pytest.mark.parametrize(
    ("data", "samples", "out"),
    [
        (b"P1\n3 1\n1 01", [0, 255, 0], b"P4\n3 1\n\xa0"),
        (b"P2\n# a note\n2 1\n1000\n7\n1000\n", [7, 1000], b"P5\n# a note\n2 1\n1000\n\0\x07\x03\xe8"),
        (b"P3 1 1 15 1 2 3", [1, 2, 3], b"P6\n1 1\n15\n\1\2\3"),
        (b"P5 1 1 255\na\nP5 1 1 255\nb", [97, 98], b"P5\n1 1\n255\naP5\n1 1\n255\nb"),
    ],
)
def test_the_kinds_of_pnm(data, samples, out):
    assert read(data).samples.ravel().tolist() == samples
    assert rewritten(data) == (out, [])


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF"])
def test_a_palette_stays_while_the_colours_fit_one(format):
    image = Image.fromarray(noise(20, 21, 3)).quantize(16)
    data = saved(image, format)
    again = Image.open(BytesIO(rewritten(data)[0]))
    assert again.mode == "P" and np.array_equal(again, image)
    assert np.array_equal(again.convert("RGB"), image.convert("RGB"))
    for samples, mode, n_losses in ((read(data).samples // 2, "P", 0), (noise(20, 21, 3), "RGB", 1)):
        out, losses = encode(with_samples(read(data), samples))
        again = Image.open(BytesIO(out))
        assert (again.mode, len(losses)) == (mode, n_losses) and np.array_equal(again.convert("RGB"), samples)


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF", "PPM"])
def test_black_and_white_stays_one_bit(format):
    picture = read(saved(noise(5, 11) > 127, format))
    grey = noise(5, 11, seed=1)
    again = Image.open(BytesIO(encode(with_samples(picture, grey))[0]))
    assert again.mode == "1" and np.array_equal(again, grey > 127)


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 3), (5, 6, 4), (3, 5, 6), (2, 5, 6, 3), (2, 1, 5, 6)])
def test_an_array_keeps_its_shape_in_any_order(shape):
    array, buffer = np.asfortranarray(noise(*shape, dtype="int16").astype(">i2")), BytesIO()
    np.save(buffer, array)
    assert read(buffer.getvalue()).colour == ("rgb" if shape[-1] < 5 else "grey")
    assert np.array_equal(np.load(BytesIO(rewritten(buffer.getvalue())[0])), array)


@pytest.mark.parametrize("array", [np.array([[{}]]), np.zeros(5), np.zeros((2, 2), complex), np.zeros((0, 5))])
def test_an_array_that_is_no_image_is_refused(array):
    buffer = BytesIO()
    np.save(buffer, array)
    with pytest.raises(FileError, match=r"not an image|no pixels"):
        read(buffer.getvalue())


@pytest.mark.parametrize("format", COLOUR, ids=name)
def test_a_truncated_file_is_refused_in_one_line_and_in_silence(format, capfd):
    silence_libraries()  # as the command does
    data = encode(picture_of(noise(40, 50, 3)), format)[0]
    for length in (12, 40, len(data) // 2, len(data) * 3 // 4):
        with pytest.raises(FileError) as refusal:
            read(data[:length])
        assert str(refusal.value).isprintable()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("format", COLOUR, ids=name)
def test_the_limit_holds_for_every_format(format):
    data = encode(picture_of(ramp(64, 64)), format)[0]
    assert read(data, max_pixels=3 * 64 * 64).size == (64, 64)
    with pytest.raises(FileError, match="over the limit of 4,095; raise it with --max-pixels"):
        read(data, max_pixels=64 * 64 - 1)


@pytest.mark.parametrize("format", [AVIF, HEIC], ids=name)
def test_a_codec_s_threads_change_no_byte(format, monkeypatch):
    def there_and_back(threads):
        monkeypatch.setattr(allowance, "threads", threads)
        return rewritten(encode(picture_of(noise(200, 260, 3)), format)[0])

    assert there_and_back(1) == there_and_back(3)


def test_the_same_picture_gives_the_same_bytes_on_any_thread():
    def there_and_back(format):
        return rewritten(encode(picture_of(ramp()), format)[0])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(there_and_back, COLOUR * 2)) == list(map(there_and_back, COLOUR)) * 2
