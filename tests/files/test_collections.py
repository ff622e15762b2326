"""Public collections of odd files, before and after, as other decoders and exiftool see them."""

import re
from io import BytesIO
from xml.etree.ElementTree import canonicalize

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import PNG, TIFF, looks_like_image
from ksvd_denoise.files.reading import read
from tests.files.helpers import exiftool_tags, rewritten, run

REFUSED = {"logluv-3c-16b.tiff": "LOGLUV"}
# exiftool's groups and tags that tell how the pixels are coded, and not what they are.
CODING_GROUPS = (
    "SourceFile",
    "ExifTool",
    "System",
    "File",
    "Composite",
    "JFIF",
    "Adobe",
    "QuickTime",
    "Meta",
    "RIFF",
    "GIF",
)
CODING_TAGS = ("Strip", "Tile", "RowsPerStrip", "Compression", "PlanarConfiguration", "SampleFormat", "FillOrder")
CODING_TAGS += (
    "JPEGTables",
    "YCbCr",
    "ReferenceBlackWhite",
    "ThumbnailOffset",
    "Matteing",
    "Predictor",
    "PreviewImage",
)


def images(data, *folders):
    return [path for folder in folders for path in sorted((data / folder).iterdir()) if looks_like_image(path)]


def frames_by_pillow(source):
    return np.stack([np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(Image.open(source))])


def test_every_valid_file_of_pngsuite_keeps_its_pixels(data, program, tmp_path):
    paths = images(data, "pngsuite")
    assert len(paths) == 161
    for path in paths:
        out, losses = rewritten(path.read_bytes())
        assert np.array_equal(imagecodecs.png_decode(out), imagecodecs.png_decode(path.read_bytes())), path
        assert b"tRNS" in path.read_bytes() or out[24:26] == path.read_bytes()[24:26], path  # depth and type
        assert losses == ["the PNG chunk bKGD"] * (path.name == "tbbn0g04.png"), path  # 4 bits with alpha
        (tmp_path / path.name).write_bytes(out)
    as_raw = ["-depth", 16, "-append", "rgba:-"]
    theirs = run(program("convert"), *paths, *as_raw)
    assert run(program("convert"), *(tmp_path / path.name for path in paths), *as_raw) == theirs


def test_every_invalid_file_of_pngsuite_is_refused(data, capfd):
    paths = images(data, "pngsuite/invalid")
    assert len(paths) == 14
    for path in paths:
        with pytest.raises(FileError, match=r"^[ -~]+$"):
            read(path)
    assert capfd.readouterr() == ("", "")


def test_tiffs_are_read_as_libtiff_reads_them(data):
    """Through Pillow, for each that it can show in 8 bits."""
    compared = 0
    for path in images(data, "tiff"):
        if path.name in REFUSED or "float64" in path.name:
            continue
        picture, image = read(path), Image.open(path)
        if picture.pixels.dtype == np.uint8 and not picture.alpha and picture.n_slices == 1:
            mode = {"grey": "L", "rgb": "RGB", "cmyk": "CMYK"}[picture.colour]
            assert np.array_equal(picture.samples, image.convert(mode)), path
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize("folder", ["stacks", "tiff", "misc", "exif-orientation"])
def test_a_file_comes_out_the_same(data, program, tmp_path, folder):
    paths = []
    for path in images(data, folder):
        if path.name in REFUSED:
            with pytest.raises(FileError, match=REFUSED[path.name]):
                read(path)
            continue
        out, losses = rewritten(path.read_bytes())
        assert not losses, path
        check_pixels(path, out)
        (tmp_path / path.name).write_bytes(out)
        paths.append(path)
    tags = exiftool_tags(program("exiftool"), [*paths, *(tmp_path / path.name for path in paths)], "-G1")
    changed = [
        (path.name, key, value, after.get(key))
        for path, before, after in zip(paths, tags, tags[len(paths) :], strict=False)
        for key, value in before.items()
        if after.get(key) != value and not is_about_coding(key, value)
    ]
    assert changed == []


def is_about_coding(key, value):
    group, _, tag = key.partition(":")
    is_ycbcr = (tag, value) == ("PhotometricInterpretation", 6)
    is_default = (tag, value) == ("BitsPerSample", 1)
    is_ome = "<TiffData" in str(value)  # compared in check_pixels
    return group in CODING_GROUPS or tag.startswith(CODING_TAGS) or is_ycbcr or is_default or is_ome


def check_pixels(path, out):
    before, after = read(path), read(out)
    for name in ("colour", "alpha", "premultiplied", "maxval", "bits", "animation", "lossless"):
        assert getattr(after, name) == getattr(before, name), (path, name)
    assert after.metadata.icc == before.metadata.icc
    for old, new in zip(before.parts, after.parts, strict=True):
        assert (new.pixels.shape, new.pixels.dtype) == (old.pixels.shape, old.pixels.dtype), path
        if before.format.lossy and not before.lossless:
            assert np.abs(new.pixels[::3].astype(np.int16) - old.pixels[::3]).mean() < 0.006 * old.full_scale, path
        else:
            assert np.array_equal(new.pixels, old.pixels), path
    if before.animation:
        assert np.array_equal(frames_by_pillow(BytesIO(out))[..., :3], before.samples), path
    if before.animation and before.format != PNG:  # Pillow blends the frames of a PNG wrongly
        assert np.array_equal(frames_by_pillow(path)[..., :3], before.samples), path
    if before.format == TIFF and "fax" not in path.name:
        with tifffile.TiffFile(path) as old, tifffile.TiffFile(BytesIO(out)) as new:
            assert new.series[0].axes == old.series[0].axes, path
            assert np.array_equal(new.asarray(), old.asarray()), path
            assert ome_without_plane_list(new) == ome_without_plane_list(old), path


def ome_without_plane_list(tiff):
    return tiff.is_ome and canonicalize(re.sub("<TiffData([^>]*/>|.*?</TiffData>)", "", tiff.ome_metadata))
