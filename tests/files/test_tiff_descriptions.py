"""TIFF whose description gives its structure: ImageJ, OME and tifffile's own."""

from io import BytesIO

import numpy as np
import pytest

from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import NPY, TIFF
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from tests.files.helpers import encode, noise, picture_of, rewritten
from tests.files.tiffs import LUT, at_depth, corner, opened, pages, tiff


def hyperstack(dialect, array, **metadata):
    calibration = {"spacing": 0.5, "unit": "um"} if dialect == "imagej" else {"PhysicalSizeX": 0.13}
    metadata = {"axes": "TZCYX", **calibration, **metadata}
    return tiff(array, **{dialect: True}, resolution=(1 / 0.13, 1 / 0.13), metadata=metadata)


@pytest.mark.parametrize("dialect", ["imagej", "ome"])
def test_a_hyperstack_keeps_axes_and_calibration_and_its_channels_are_bands(dialect):
    array = noise(2, 4, 3, 8, 9, dtype="uint16")
    data = hyperstack(dialect, array)
    picture = read(data)
    assert "C" in picture.image.axes and np.array_equal(picture.samples, np.moveaxis(array, 2, -1))
    out, losses = rewritten(data)
    before, after = opened(data), opened(out)
    assert after.series[0].axes == "TZCYX" and np.array_equal(after.asarray(), array) and not losses
    assert after.pages[0].description == before.pages[0].description
    assert after.pages[0].resolution == before.pages[0].resolution
    assert after.series[0].dataoffset is not None  # in one run, as ImageJ needs it
    assert np.array_equal(np.load(BytesIO(rewritten(data, NPY)[0])), array)


@pytest.mark.parametrize("dialect", ["imagej", "ome"])
def test_the_description_follows_a_crop_and_a_new_depth(dialect):
    array = noise(2, 4, 3, 8, 9, dtype="uint16")
    out = opened(rewritten(hyperstack(dialect, array), change=lambda p: at_depth("float")(corner(p)))[0])
    assert (out.series[0].kind, out.series[0].axes, out.series[0].dtype) == (dialect, "TZCYX", "float32")
    assert np.array_equal(out.asarray(), array[..., 2:7, 3:7])
    assert dialect == "imagej" or 'Type="float"' in out.ome_metadata


@pytest.mark.parametrize(("dialect", "note"), [("imagej", "Info"), ("ome", "Description")])
def test_strip_keeps_a_hyperstack_whole(dialect, note):
    array = noise(2, 2, 2, 8, 9)
    look = {"LUTs": [noise(3, 256)] * 2} if dialect == "imagej" else {"Name": "patient"}
    out = rewritten(hyperstack(dialect, array, **{note: "patient"}, **look), change=Picture.stripped)[0]
    assert not any("patient".encode(encoding) in out for encoding in ("ascii", "utf-16-le"))
    assert opened(out).series[0].axes == "TZCYX" and np.array_equal(opened(out).asarray(), array)
    assert (noise(3, 256).tobytes() if dialect == "imagej" else b'PhysicalSizeX="0.13"') in out


def test_imagej_indices_are_the_measurements():
    data = tiff(noise(8, 9), imagej=True, photometric="palette", colormap=LUT, metadata={"min": 3, "xorigin": 5})
    assert np.array_equal(read(data).samples, noise(8, 9))
    out = opened(rewritten(data, change=corner)[0])
    assert np.array_equal(out.pages[0].colormap, LUT) and out.imagej_metadata["xorigin"] == 2
    assert rewritten(data, change=at_depth("8")) == rewritten(data)
    out, losses = rewritten(data, change=at_depth("16"))
    assert opened(out).pages[0].photometric == 1 and b"min=" not in out and len(losses) == 2


def ome(planes, size_z, size_c=1):
    pixels = f'DimensionOrder="XYZCT" Type="uint8" SizeX="9" SizeY="8" SizeZ="{size_z}" SizeC="{size_c}" SizeT="1"'
    namespace = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<OME xmlns="{namespace}" UUID="urn:uuid:1"><Image><Pixels {pixels}>{planes}</Pixels></Image></OME>'


def test_ome_planes_in_another_order_and_under_the_old_name():
    own = '<UUID FileName="noisy.ome.tif">urn:uuid:1</UUID>'
    planes = "".join(f'<TiffData IFD="{2 - z}" FirstZ="{z}" PlaneCount="1">{own}</TiffData>' for z in range(3))
    out = rewritten(tiff(noise(3, 8, 9), description=ome(planes, 3), metadata=None))[0]
    assert np.array_equal(opened(out).asarray(), noise(3, 8, 9)[::-1]) and b"noisy.ome.tif" not in out


@pytest.mark.parametrize("size_z", [2, 10**9])
def test_one_file_of_an_ome_data_set_is_read_alone(tmp_path, size_z):
    (tmp_path / "other.tif").write_bytes(tiff(noise(8, 9, seed=1)))
    other = '<TiffData FirstZ="1" IFD="0"><UUID FileName="other.tif">urn:uuid:2</UUID></TiffData>'
    description = ome('<TiffData IFD="0"/>' + other, size_z)
    (tmp_path / "this.tif").write_bytes(tiff(noise(8, 9), description=description, metadata=None))
    picture = read(tmp_path / "this.tif")
    assert np.array_equal(picture.samples, noise(8, 9))
    assert opened(encode(picture)[0]).pages[0].description == description


def test_several_ome_series():
    arrays = noise(2, 8, 9), noise(3, 12, 10, dtype="uint16")
    data = pages(*((array, {"metadata": {"axes": "ZYX"}}) for array in arrays), ome=True)
    for series, array in zip(opened(rewritten(data, change=corner)[0]).series, arrays, strict=True):
        assert series.kind == "ome" and np.array_equal(series.asarray(), array[:, 2:7, 3:7])


def test_a_stack_that_was_written_page_by_page_is_one_stack():
    data = pages(*((plane, {"metadata": {}}) for plane in noise(4, 8, 9)))
    assert np.array_equal(read(data).samples, noise(4, 8, 9))
    assert [series.shape for series in opened(rewritten(data, change=corner)[0]).series] == [(5, 4)] * 4


def test_the_axes_of_an_array_survive():
    assert opened(encode(picture_of(noise(2, 3, 8, 9, 1)), TIFF)[0]).asarray().shape == (2, 3, 8, 9)


@pytest.mark.parametrize("stale", ['{"shape": [3, 50, 60]}', "ImageJ=1.54\nimages=3\nslices=3\n"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_description_that_an_editor_left_behind_does_not_count(stale, compression):
    data = tiff(noise(30, 30), description=stale, metadata=None, compression=compression)
    out, losses = rewritten(data)
    assert np.array_equal(read(out).samples, noise(30, 30)) and not losses


def test_a_stack_that_lists_only_its_first_page():
    data = tiff(noise(6, 30, 30), imagej=True, truncate=True, metadata={"axes": "ZYX"})
    assert np.array_equal(opened(rewritten(data)[0]).asarray(), noise(6, 30, 30))
    with pytest.raises(FileError, match="truncated"):
        read(data[:-1000])
