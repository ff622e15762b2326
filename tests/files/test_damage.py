"""A file that has lost bytes is refused in one line, or else comes out intact."""

import subprocess
from functools import cache, partial
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from ksvd_denoise.files import formats
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.metadata.records import Animation
from ksvd_denoise.files.reading import read
from tests.files.helpers import dicom_file, encode, fault, noise, picture_of, saved, spe_file

RGB, STACK = noise(48, 56, 3), noise(3, 48, 56, dtype="uint16")
N_PLACES = 60


def ours(format, pixels=RGB, **fields):
    return encode(picture_of(pixels, **fields), format)[0]


def tiff(pixels=STACK, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, pixels, **{"photometric": "minisblack"} | options)
    return buffer.getvalue()


def fits_file(kind):
    buffer = BytesIO()
    fits.HDUList([fits.PrimaryHDU(), kind(STACK)]).writeto(buffer)
    return buffer.getvalue()


MOVING = {"pixels": noise(3, 24, 28, 3), "animation": Animation((10, 20, 30))}
SAMPLES = {
    **{it.name + " gzipped" * it.gzipped: partial(ours, it) for it in formats.FORMATS},
    **{f"animated {it.name}": partial(ours, it, **MOVING) for it in (formats.PNG, formats.GIF, formats.WEBP)},
    **{name: partial(saved, RGB, name) for name in ("JPEG2000", "TGA", "PCX", "SGI", "QOI")},
    **{f"TIFF {name}": partial(tiff, compression=name, rowsperstrip=8) for name in ("lzw", "packbits", "zstd")},
    "MRC": partial(ours, formats.MRC, STACK[..., None]),
    "MRC gzipped": partial(ours, formats.MRC_GZ, STACK[..., None]),
    "PGM": partial(ours, formats.PGM, RGB[..., :1]),
    "PBM": partial(ours, formats.PBM, RGB[..., :1] // 128 * 255, bits=1),
    "progressive JPEG": partial(saved, RGB, "JPEG", progressive=True),
    "JPEG with restarts": partial(saved, RGB, "JPEG", restart_marker_rows=1),
    "CMYK JPEG": lambda: saved(Image.fromarray(RGB).convert("CMYK"), "JPEG"),
    "TIFF ImageJ": partial(tiff, imagej=True),
    "TIFF OME": partial(tiff, ome=True),
    "TIFF tiles": partial(tiff, tile=(16, 16), compression="zlib"),
    "TIFF JPEG": partial(tiff, RGB, photometric="rgb", compression="jpeg"),
    "TIFF libtiff": partial(saved, RGB, "TIFF", compression="tiff_lzw"),
    "TIFF LERC": partial(fault, "lerc_nan.tif"),
    "FITS extension": partial(fits_file, fits.ImageHDU),
    "FITS tiles": partial(fits_file, fits.CompImageHDU),
    "DICOM": partial(dicom_file, STACK),
    "SPE": partial(spe_file, STACK),
}
# In these, what is left can happen to be a valid file: they have neither a total length nor a checksum.
BASELINE_JPEGS = ("JPEG", "JPEG with restarts", "CMYK JPEG")
UNCHECKED = ("animated GIF", "QOI")


@cache
def sample(name):
    data = SAMPLES[name]()
    return data, read(data).pixels


def is_wrong(data, intact):
    try:
        pixels = read(data).pixels
    except FileError as error:
        assert str(error).isprintable() and "Error" not in str(error).partition("(")[0]
        return False
    return not np.array_equal(pixels, intact, equal_nan=True)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_anywhere(name, rng):
    data, intact = sample(name)
    places = [*rng.integers(len(data), size=N_PLACES), *rng.integers(200, size=10), *range(len(data) - 12, len(data))]
    assert [place for place in places if is_wrong(data[:place], intact)] == []


def passed_on_without_a_run(name, rng):
    data, intact = sample(name)
    starts = rng.integers(len(data) // 4, len(data) * 3 // 4, N_PLACES)
    runs = zip(starts, rng.integers(16, len(data) // 5, N_PLACES), strict=True)
    return [damaged for at, count in runs if is_wrong(damaged := data[:at] + data[at + count :], intact)]


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in (*BASELINE_JPEGS, *UNCHECKED)])
def test_a_file_without_a_run_from_its_middle(name, rng):
    assert len(passed_on_without_a_run(name, rng)) == 0


@pytest.mark.parametrize("name", BASELINE_JPEGS)
def test_a_jpeg_without_a_run_passes_only_if_libjpeg_cannot_tell(name, rng, program):
    passed = passed_on_without_a_run(name, rng)
    assert len(passed) < N_PLACES / 4
    for data in passed:
        assert not subprocess.run([program("convert"), "jpg:-", "null:"], input=data, capture_output=True).stderr


@pytest.mark.parametrize("name", UNCHECKED)
def test_a_format_without_checks_is_mostly_refused(name, rng):
    assert len(passed_on_without_a_run(name, rng)) < N_PLACES / 10


@pytest.mark.parametrize("name", ["missing_middle.jpg", "cut_with_end_marker.jpg"])
def test_a_jpeg_that_libjpeg_would_complete_is_refused(name):
    with pytest.raises(FileError, match="damaged JPEG data"):
        read(fault(name))


@pytest.mark.parametrize(
    "quirk",
    [
        lambda data: data[:-2] + bytes(300) + data[-2:],
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
        lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    ],
    ids=["padding", "unknown version", "bytes between segments"],
)
def test_a_jpeg_that_libjpeg_only_frowns_on_is_read(quirk):
    data = saved(RGB, "JPEG")
    np.testing.assert_array_equal(read(quirk(data)).pixels, Image.open(BytesIO(data)))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_a_sound_jpeg_has_pillow_s_pixels(subsampling):
    data = saved(RGB[:45, :51], "JPEG", subsampling=subsampling)
    np.testing.assert_array_equal(read(data).pixels, Image.open(BytesIO(data)))


@pytest.mark.parametrize("metadata", [None, {}], ids=["plain", "described"])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 16}, {"tile": (16, 16)}], ids=["strips", "tiles"])
@pytest.mark.parametrize("compression", ["lzw", "zlib", "packbits", "jpeg"])
def test_a_segment_that_lies_in_the_file_but_decodes_short(compression, layout, metadata):
    pack = getattr(imagecodecs, f"{compression}_encode")
    whole = pack(RGB[:16, :16, 0].copy())
    short = whole[:-100] + whole[-2:] if compression == "jpeg" else pack(RGB[:9, :16, 0].copy())
    options = {"shape": (2, 16, 16), "dtype": "uint8", "compression": compression, "metadata": metadata, **layout}
    assert read(tiff(iter([whole, whole]), **options)).n_slices == 2
    with pytest.raises(FileError, match=r"too few pixels|damaged JPEG data"):
        read(tiff(iter([whole, short]), **options))
