"""Formats that are only read, and those that are only named."""

from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import EpsImagePlugin, Image

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import PNG, TIFF
from ksvd_denoise.files.reading import read
from tests.files.helpers import dicom_file, noise, rewritten, run, saved, spe_file


@pytest.mark.parametrize(
    ("extension", "layout"),
    [
        *[("tga", layout) for layout in ("gray", "rgb24", "rgba")],
        *[("sgi", layout) for layout in ("gray", "rgb24", "rgba")],
        *[("jp2", layout) for layout in ("gray", "rgb24", "rgb48le", "gray16le")],
        *[(extension, "rgb24") for extension in ("pcx", "ras", "qoi")],
    ],
)
def test_what_ffmpeg_writes_is_read_as_ffmpeg_reads_it(program, tmp_path, extension, layout):
    ffmpeg, path = [program("ffmpeg"), "-v", "error"], tmp_path / f"in.{extension}"
    channels = {"gra": 1, "rgb": 4 if layout == "rgba" else 3}[layout[:3]]
    pixels, raw = (
        noise(20, 30, channels, dtype="<u2" if "le" in layout else "u1"),
        ["-f", "rawvideo", "-pix_fmt", layout],
    )
    exact = ["-c:v", "jpeg2000", "-pred", 1] * (extension == "jp2") + ["-rle", 0] * (extension == "sgi")
    run(*ffmpeg, *raw, "-s", "30x20", "-i", "-", *exact, path, input=pixels.tobytes())
    picture = read(path)
    assert picture.pixels.shape == pixels.shape and picture.alpha == (layout == "rgba") and not picture.losses
    assert picture.pixels.tobytes() == run(*ffmpeg, "-i", path, *raw, "-")


@pytest.mark.parametrize("mode", ["1", "P", "LA"])
def test_tga_of_other_modes(mode):
    image = Image.fromarray(noise(8, 9, 3)).convert(mode)
    out = rewritten(saved(image, "TGA"), PNG)[0]
    np.testing.assert_array_equal(Image.open(BytesIO(out)).convert("RGBA"), image.convert("RGBA"))


def test_jpeg_2000_keeps_its_depth_and_alpha_and_names_its_metadata():
    pixels = noise(40, 50, 3, dtype="uint16") >> 4
    data = bytes(imagecodecs.jpeg2k_encode(pixels, bitspersample=12, reversible=True))
    assert np.array_equal(read(data).pixels, pixels) and read(data).maxval == 4095
    assert "metadata" in read(data + b"\0\0\0\x0cxml <a/>").losses[0]
    assert read(saved(noise(8, 9, 4), "JPEG2000")).alpha


def test_dicom_comes_in_the_modality_s_units():
    stored = noise(2, 8, 9, dtype="uint16") >> 4
    out, losses = rewritten(dicom_file(stored, RescaleSlope=2, RescaleIntercept=-1024), TIFF)
    np.testing.assert_array_equal(tifffile.imread(BytesIO(out)), 2.0 * stored - 1024)
    assert losses == ["the DICOM header (patient, geometry and window)"]


def test_dicom_in_colour_and_as_a_negative():
    np.testing.assert_array_equal(read(dicom_file(noise(8, 9, 3), "RGB")).pixels, noise(8, 9, 3))
    for format in (PNG, TIFF):
        out = rewritten(dicom_file(noise(8, 9), "MONOCHROME1"), format)[0]
        np.testing.assert_array_equal(Image.open(BytesIO(out)), 255 - noise(8, 9))


@pytest.mark.parametrize("version", [2.5, 3])
def test_spe(version, tmp_path):
    frames = noise(3, 8, 9, dtype="uint16")
    data = spe_file(frames, version)
    assert np.array_equal(read(data).samples, frames) and read(data).losses == ("the SPE header",)
    (tmp_path / "unmarked.SPE").write_bytes(data[:2996] + bytes(4) + data[3000:])
    assert np.array_equal(read(tmp_path / "unmarked.SPE").samples, frames)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"XISF0100", "XISF.*FITS"),
        (b"ZISRAWFILE", "CZI.*bfconvert"),
        (b"\xda\xce\xbe\x0a", "ND2.*bfconvert"),
        (b"\x70\0\0\0\1\2\0\0\x2a", "LIF.*bfconvert"),
        (b"\x89HDF\r\n\x1a\n", "HDF5.*h5py"),
        (b"MATLAB 7.3".ljust(512) + b"\x89HDF\r\n\x1a\n", "HDF5.*h5py"),
        (saved(noise(8, 9), "EPS"), "PostScript"),
        (saved(noise(8, 9), "SGI", bpc=2), "SGI of 16 bits"),
        (spe_file(noise(2, 8, 9, dtype="uint16"), 3, gap=8), "between its frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_format_and_a_way_on(data, cause, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", pytest.fail)
    with pytest.raises(FileError, match=cause):
        read(data + bytes(100))
