"""TIFF that is cut short or contradicts itself, which tifffile would often patch up."""

import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
import tifffile

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, fault, noise
from tests.files.tiffs import pages, tiff


@pytest.mark.parametrize("options", [{"metadata": None}, {"imagej": True}, {"ome": True}, {"compression": "lzw"}])
def test_a_truncated_stack_fails_and_a_whole_one_on_another_thread_does_not(options):
    data = tiff(noise(6, 30, 30), **options)

    def outcome(length):
        try:
            return read(data[:length]).samples.size // 900
        except FileError as error:
            assert re.search("cut short|damaged", str(error))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [len(data) // 2, len(data), len(data) - 900] * 4)) == [None, 6, None] * 4


@pytest.mark.parametrize(
    ("name", "cause"), [("cut_imagej", "fewer slices"), ("cut_ome", "description"), ("cut_tiles", "cut short")]
)
def test_a_file_that_tifffile_would_patch_up_is_refused(name, cause):
    with pytest.raises(FileError, match=cause):
        read(fault(f"{name}.tif"))


@pytest.mark.parametrize(
    "data",
    [
        tiff(noise(3, 20, 20), metadata=None, bigtiff=True, byteorder=">"),
        tiff(noise(3, 20, 20), ome=True, compression="zlib"),
        tiff(noise(3, 20, 20), truncate=True),
        tiff(noise(20, 20), tile=(16, 16)),
        tiff(noise(20, 20) > 99, rowsperstrip=3),
        pages((noise(20, 20), {}), (noise(20, 20) > 99, {"subfiletype": 4})),
    ],
    ids=["BigTIFF", "OME", "one directory", "tiles", "strips", "mask"],
)
def test_no_cut_changes_the_picture_unnoticed(data):
    def outcome(length):
        try:
            return encode(read(data[:length]))
        except FileError:
            return None

    whole = outcome(len(data))
    assert whole and [length for length in range(8, len(data), 7) if outcome(length) not in (None, whole)] == []


def test_an_imagej_stack_that_ends_within_its_second_slice_is_refused():
    data = tiff(noise(6, 30, 30), imagej=True, truncate=True, metadata={"axes": "ZYX"})
    with pytest.raises(FileError, match="fewer slices"):
        read(data[: -4 * 900 - 450])


def overwritten(data, tag, value):
    buffer = BytesIO(data)
    with tifffile.TiffFile(buffer) as file:
        file.pages[0].tags[tag].overwrite(value)
    return buffer.getvalue()


@pytest.mark.parametrize("rows", [2, 8])
def test_too_few_or_too_many_strips_are_refused(rows):
    with pytest.raises(FileError, match="strips or tiles"):
        read(overwritten(tiff(noise(8, 9), rowsperstrip=4, compression="zlib"), "RowsPerStrip", rows))


def test_a_short_last_strip_may_be_counted_as_a_full_one():
    data = overwritten(tiff(noise(8, 9), rowsperstrip=5), "StripByteCounts", (45, 45))
    assert np.array_equal(read(data).samples, noise(8, 9))
    with pytest.raises(FileError, match="cut short"):
        read(data[:-1])


def test_a_damaged_tag_is_forgiven_and_named():
    data = tiff(noise(8, 9), software="x" * 99)
    picture = read(overwritten(data, "Software", "y" * 200)[:-50])
    assert np.array_equal(picture.samples, noise(8, 9)) and picture.losses == ("the damaged TIFF tags",)
