"""How a format is told from a file or a name, and which codec that loads."""

import os
import subprocess
import sys

import pytest

from ksvd_denoise.files import formats
from ksvd_denoise.files.convert.adapting import check_storable
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import (
    FITS,
    HEIC,
    JPEG,
    PNG,
    TIFF,
)
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, picture_of, ramp, saved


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
