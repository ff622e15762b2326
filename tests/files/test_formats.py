"""What holds for every format: exact pixels, refusals, limits, threads and quiet."""

import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from ksvd_denoise.files import formats
from ksvd_denoise.files.codecs.png_chunks import HEADER, SIGNATURE, Chunk
from ksvd_denoise.files.convert.adapting import check_storable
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
    PBM,
    PFM,
    PGM,
    PNG,
    PNM,
    PPM,
    TIFF,
    WEBP,
)
from ksvd_denoise.files.metadata.records import Animation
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


@pytest.mark.parametrize(
    ("picture", "format", "depth", "cause"),
    [
        (picture_of(noise(8, 17000, 1)), WEBP, None, "17000x8 pixels: a side has at most 16383"),
        (picture_of(noise(3, 4, 4, 1)), JPEG, None, "a stack of 3 slices"),
        (picture_of(noise(3, 4, 4, 1)), PNG, None, "a stack of 3 slices"),
        (picture_of(noise(2, 4, 4, 1), animation=Animation((1, 1))), AVIF, None, "an animation of 2 frames"),
        (picture_of(noise(4, 4, 1, dtype="float32")), JPEG, None, "floats"),
        (picture_of(noise(4, 4, 1, dtype="int16")), PNG, None, "int16"),
        (picture_of(noise(4, 4, 1)), JPEG, "16", "16-bit"),
        (picture_of(noise(4, 4, 1)), PNG, "float", "floats"),
        (picture_of(noise(4, 4, 3), colour="bands"), PNG, None, "3 channels that are not colours"),
        (picture_of(noise(4, 4, 3)), PGM, None, "colour"),
        (picture_of(noise(4, 4, 1)), PBM, None, "grey"),
        (picture_of(noise(4, 4, 1), more=(picture_of(noise(2, 2, 1)),)), NPY, None, "2 separate images"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_beforehand(picture, format, depth, cause):
    with pytest.raises(FileError, match=f"{format.name} cannot hold .*{cause}"):
        check_storable(picture, format, depth)


@pytest.mark.parametrize(
    ("pixel", "fields", "format", "expected", "loss"),
    [
        (np.uint16([25700]), {}, BMP, [100], "16-bit depth"),
        (np.uint16([1023]), {"maxval": 1023}, TIFF, [65535], "0 to 1023"),
        (np.uint16([65535]), {}, AVIF, [1023], "now 10 bits"),
        (np.uint8([255, 0, 255, 0]), {}, PPM, [255, 255, 255], "alpha"),
        (np.uint8([20, 51]), {"premultiplied": True}, PNG, [100, 51], None),
        (np.uint8([255, 0, 0, 0]), {"colour": "cmyk", "alpha": False, "n_extra": 0}, PNG, [0, 255, 255], "CMYK"),
        (np.uint8([1, 2, 3, 4]), {"alpha": False}, PNG, [1, 2, 3], "extra channels"),
        (np.uint8([7]), {}, PPM, [7, 7, 7], None),
        (np.uint8([7]), {"nodata": 0}, PNG, [7], "nodata"),
    ],
)
def test_what_has_to_be_converted_keeps_its_look_and_is_named(pixel, fields, format, expected, loss):
    data, losses = encode(picture_of(pixel.reshape(1, 1, -1), **fields), format)
    assert read(data).pixels.ravel().tolist() == expected
    assert len(losses) == bool(loss) and all(loss in line for line in losses)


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


def bombs():
    def png(side, *chunks):
        return SIGNATURE + b"".join(
            c.packed() for c in (Chunk(b"IHDR", HEADER.pack(side, side, 8, 0, 0, 0, 0)), *chunks)
        )

    yield png(100_000)
    yield png(1000, Chunk(b"acTL", struct.pack(">II", 10**6, 0)))
    yield b"P5 100000 100000 255\n"
    yield saved(ramp(24, 40), "JPEG").replace(struct.pack(">HH", 24, 40), b"\xff\0\xff\0", 1)
    yield saved(ramp(24, 40), "BMP").replace(struct.pack("<ii", 40, 24), struct.pack("<ii", 10**5, 10**5), 1)
    frame = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
    yield b"GIF89a" + struct.pack("<HH", 4000, 4000) + b"\x80\0\0" + bytes(6) + frame * 100 + b";"
    yield b"RIFF\xff\0\0\0WEBPVP8X\x0a\0\0\0" + bytes(4) + (99_999).to_bytes(3, "little") * 2
    yield encode(picture_of(ramp(24, 40)), AVIF)[0].replace(struct.pack(">II", 40, 24), (10**5).to_bytes(4) * 2)
    yield encode(picture_of(noise(24, 40, 1)), NPY)[0].replace(b"(24, 40), }" + b" " * 8, b"(100000, 100000), }")
    cards = {"SIMPLE": True, "BITPIX": 8, "NAXIS": 2, "NAXIS1": 10**5, "NAXIS2": 10**5}
    yield fits.Header(cards).tostring().encode()
    buffer = BytesIO(saved(noise(4, 4), "TIFF"))
    with tifffile.TiffFile(buffer) as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(10**5, dtype=4)
    yield buffer.getvalue()


@pytest.mark.parametrize("data", list(bombs()), ids=lambda data: formats.identify(data).name)
def test_a_header_that_claims_too_much_is_refused_before_decoding(data):
    with pytest.raises(FileError, match="over the limit of 1,000,000,000"):
        read(data)


def test_the_default_limit_admits_the_largest_photos_and_long_stacks():
    formats.check_size(formats.MAX_PIXELS, 16320, 12240, channels=3)
    formats.check_size(formats.MAX_PIXELS, 512, 512, 2000)
    with pytest.raises(FileError):
        formats.check_size(formats.MAX_PIXELS, 512, 512, channels=60000)


def test_the_same_picture_gives_the_same_bytes_on_any_thread():
    def there_and_back(format):
        return rewritten(encode(picture_of(ramp()), format)[0])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(there_and_back, COLOUR * 2)) == list(map(there_and_back, COLOUR)) * 2


@pytest.mark.parametrize(
    ("file_name", "content", "is_image", "cause"),
    [
        ("a.png", b"some text", True, "not an image"),
        ("a.JPG", b"", True, "empty"),
        ("a.NEF", saved(ramp(), "TIFF"), True, "camera RAW"),
        ("cr2.tif", b"II*\0\x10\0\0\0CR\2\0", True, "camera RAW"),
        ("cr3.heic", b"\0\0\0\x18ftypcrx \0\0\0\1", True, "camera RAW"),
        ("notes.json", b"{}", False, "not an image"),
        ("BMW.txt", b"BMW and other makers of cars", False, "not an image"),
        ("._a.png", b"\0\5\x16\7", False, "not an image"),
        ("no extension", saved(ramp(), "PNG")[:60], True, "cut short"),
    ],
)
def test_files_in_a_folder(tmp_path, file_name, content, is_image, cause):
    path = tmp_path / file_name
    path.write_bytes(content)
    assert formats.looks_like_image(path) == is_image
    with pytest.raises(FileError, match=cause):
        read(path)


def test_content_counts_and_not_the_name(tmp_path):
    (tmp_path / "a.jpg").write_bytes(saved(ramp(), "PNG"))
    assert read(tmp_path / "a.jpg").format == PNG
    assert [formats.format_named(name) for name in (".JPG", "tiff", "doc", "")] == [JPEG, TIFF, None, None]
    with pytest.raises(FileError, match="no such file"):
        read(tmp_path / "missing.png")


def test_a_missing_extra_gets_the_line_that_installs_it(monkeypatch):
    data = encode(picture_of(ramp()), FITS)[0]
    monkeypatch.setattr(formats, "find_spec", lambda name: None)
    with pytest.raises(FileError, match="FITS needs the extra 'fits': pip install astropy"):
        read(data)
    with pytest.raises(FileError, match="pip install pillow-heif"):
        check_storable(picture_of(ramp()), HEIC)


def test_only_the_codec_in_use_is_loaded():
    script = """
import io, sys
from ksvd_denoise.files import atomic, formats
assert "numpy" not in sys.modules
from ksvd_denoise.files import frames, reading, writing
writing.write(reading.read(b"P5 1 1 255 a"), io.BytesIO(), formats.PNG)
assert not {"PIL", "tifffile", "astropy", "pillow_heif", "numba"} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
