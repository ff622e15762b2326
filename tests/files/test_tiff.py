import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from ksvd_denoise.files.codecs.tiff import writing
from ksvd_denoise.files.convert.cropping import crop
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import NPY, PNG, TIFF
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.image.region import Region
from tests.files.helpers import encode, fault, largest_difference, noise, picture_of, ramp, rewritten, run, saved

LUT = noise(3, 256).astype(np.uint16) * 257
GEO_KEYS = (34735, "H", 8, (1, 1, 0, 1, 1024, 0, 1, 1), False)


def tiff(array, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, array, **{"photometric": "minisblack", **options})
    return buffer.getvalue()


def pages(*written, **options):
    buffer = BytesIO()
    with tifffile.TiffWriter(buffer, **options) as writer:
        for array, page_options in written:
            writer.write(array, **{"photometric": "minisblack", "metadata": None, **page_options})
    return buffer.getvalue()


def opened(data):
    return tifffile.TiffFile(BytesIO(data))


def corner(picture):
    return crop(picture, Region(2, 3, 5, 4))


def at_depth(depth):
    return lambda picture: with_samples(picture, picture.samples, depth)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        *((noise(n, 8, 9, dtype="uint16"), {"metadata": None}) for n in (2, 3, 4, 5)),
        (noise(2, 3, 8, 9), {}),
        (noise(2, 8, 9, 1), {}),
        (noise(4, 8, 9), {"truncate": True}),
        (noise(3, 8, 9, dtype="int16"), {"bigtiff": True, "byteorder": ">"}),
        (noise(3, 8, 9, dtype="uint16"), {"byteorder": ">", "compression": "lzw", "predictor": True}),
        (noise(3, 20, 40), {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
        (noise(2, 20, 40, dtype="uint16"), {"byteorder": ">", "tile": (16, 32), "compression": "zstd"}),
        (noise(2, 8, 9, 3), {"photometric": "rgb", "compression": "packbits"}),
        (noise(8, 9, 4), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        (noise(8, 9, 5), {"photometric": "separated", "planarconfig": "contig", "extrasamples": ["unassalpha"]}),
        (noise(8, 9, 6, dtype="float32"), {"planarconfig": "contig", "compression": "zlib", "predictor": True}),
        (noise(8, 9, dtype="uint16"), {"photometric": "miniswhite"}),
        (noise(8, 9, dtype="uint16") >> 4, {"bitspersample": 12}),
        (noise(8, 9) >> 4, {"bitspersample": 4, "photometric": "miniswhite"}),
        (noise(2, 8, 9) > 99, {"photometric": "miniswhite"}),
        (noise(2, 8, 9), {"photometric": "palette", "colormap": LUT}),
    ],
)
def test_storage_comes_out_as_it_went_in(array, options):
    data = tiff(array, **options)
    out, losses = rewritten(data)
    before, after = opened(data), opened(out)
    assert after.asarray().dtype == array.dtype and np.array_equal(after.asarray(), array) and not losses
    assert (after.byteorder, after.is_bigtiff) == (before.byteorder, before.is_bigtiff)
    for name in ("photometric", "planarconfig", "extrasamples", "bitspersample", "compression", "predictor", "tile"):
        assert getattr(after.pages[0], name) == getattr(before.pages[0], name), name
    assert tifffile.imread(BytesIO(rewritten(data, change=corner)[0])).size == array.size * 20 // np.prod(
        read(data).size
    )


@pytest.mark.parametrize(
    ("samples", "options", "colour", "n_channels", "alpha"),
    [
        (3, {}, "bands", 3, False),
        (2, {"extrasamples": ["unassalpha"]}, "grey", 1, True),
        (3, {"extrasamples": ["unspecified", "unassalpha"]}, "bands", 2, True),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"]}, "rgb", 3, False),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"], "extratags": [GEO_KEYS]}, "bands", 4, False),
        (4, {"photometric": "separated"}, "cmyk", 4, False),
    ],
)
def test_which_samples_are_denoised(samples, options, colour, n_channels, alpha):
    picture = read(tiff(noise(8, 9, samples), planarconfig="contig", **options))
    assert (picture.colour, picture.n_channels, picture.alpha) == (colour, n_channels, alpha)


def test_white_as_zero_looks_the_same_elsewhere():
    data = tiff(noise(8, 9), photometric="miniswhite")
    assert np.array_equal(read(rewritten(data, PNG)[0]).samples, 255 - noise(8, 9))
    assert np.array_equal(read(rewritten(data, change=at_depth("16"))[0]).samples >> 8, 255 - noise(8, 9))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", ["raw", "jpeg"])
def test_ycbcr_is_read_as_rgb(compression, orientation):
    image = Image.fromarray(ramp()).convert("YCbCr")
    picture = read(rewritten(saved(image, "TIFF", compression=compression, tiffinfo={274: orientation}))[0])
    assert largest_difference(picture.pixels, ramp()) <= 8 and picture.metadata.orientation == orientation


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_a_fax(compression):
    page = noise(30, 70) > 200
    assert np.array_equal(Image.open(BytesIO(rewritten(saved(page, "TIFF", compression=compression))[0])), page)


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


def test_pages_keep_their_order_and_their_own_tags():
    arrays = [noise(8, 9), noise(8, 9, seed=1), noise(5, 6), noise(8, 9, seed=2)]
    data = pages(*((array, {"description": f"page {n}"}) for n, array in enumerate(arrays)))
    assert [part.n_slices for part in read(data).parts] == [2, 1, 1]
    for n, (page, array) in enumerate(zip(opened(rewritten(data)[0]).pages, arrays, strict=True)):
        assert page.description == f"page {n}" and np.array_equal(page.asarray(), array)


def test_a_stack_that_was_written_page_by_page_is_one_stack():
    data = pages(*((plane, {"metadata": {}}) for plane in noise(4, 8, 9)))
    assert np.array_equal(read(data).samples, noise(4, 8, 9))
    assert [series.shape for series in opened(rewritten(data, change=corner)[0]).series] == [(5, 4)] * 4


def test_the_axes_of_an_array_survive():
    assert opened(encode(picture_of(noise(2, 3, 8, 9, 1)), TIFF)[0]).asarray().shape == (2, 3, 8, 9)


def geotiff(array, *tags):
    return tiff(array, extratags=[GEO_KEYS, *tags], metadata=None)


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [("int16", "-9999", -9999), ("float64", "-1.7e308", -1.7e308), ("float32", "-3.4028235e+38", np.finfo("f4").min)],
)
def test_nodata(dtype, text, value):
    array = noise(8, 9, dtype=dtype)
    array[2, 3] = value
    data = geotiff(array, (42113, "s", 0, text, False))
    assert np.argwhere(~read(data).image.valid).tolist() == [[2, 3]]
    assert opened(rewritten(data)[0]).pages[0].tags[42113].value == text
    for depth in ("8", "float"):
        assert np.argwhere(~read(rewritten(data, change=at_depth(depth))[0]).image.valid).tolist() == [[2, 3]]
    assert "the georeferencing" in rewritten(data, NPY)[1]


def test_a_crop_stays_at_its_place_on_the_ground():
    scaled = geotiff(noise(8, 9), (33550, "d", 3, (30, 20, 0)), (33922, "d", 6, (0, 0, 0, 1000, 5000, 0)))
    assert opened(rewritten(scaled, change=corner)[0]).pages[0].tags[33922].value == (0, 0, 0, 1090, 4960, 0)
    turned = geotiff(noise(8, 9), (34264, "d", 16, (2, 1, 0, 100, 1, -2, 0, 500, *[0] * 7, 1)))
    matrix = opened(rewritten(turned, change=corner)[0]).pages[0].tags[34264].value
    assert (matrix[3], matrix[7]) == (108, 499)


def test_a_mask_page_marks_data_and_overviews_are_named():
    mask = noise(8, 9) > 50
    data = pages((noise(8, 9), {}), (mask, {"subfiletype": 4}), (noise(4, 5), {"subfiletype": 1}))
    assert np.array_equal(read(data).image.valid, mask)
    out, losses = rewritten(data)
    assert np.array_equal(read(out).image.valid, mask) and any("reduced copies" in loss for loss in losses)


def test_exif_and_gps_of_a_bigtiff(program, monkeypatch):
    exiftool = program("exiftool")
    picture = read(run(exiftool, "-LensModel=50mm", "-GPSLatitude=48.5", "-", input=tiff(noise(8, 9))))
    monkeypatch.setattr(writing, "_MOST_FOR_CLASSIC", 0)
    tagged = encode(picture)[0]
    assert opened(tagged).is_bigtiff
    again = opened(rewritten(tagged)[0]).pages[0].tags  # exiftool misnames the GPS tags of a BigTIFF
    assert again[34665].value["LensModel"] == "50mm" and again[34853].value["GPSLatitude"][:4] == (48, 1, 30, 1)
    found = run(exiftool, "-n", "-s3", "-LensModel", "-GPSLatitude", "-", input=rewritten(tagged, PNG)[0])
    assert found.split() == [b"50mm", b"48.5"]


def test_a_palette_with_alpha(program):
    convert = program("convert")
    data = run(convert, "-", "-type", "PaletteAlpha", "tiff:-", input=saved(ramp(8, 9, 4), "PNG"))
    assert opened(data).pages[0].photometric == tifffile.PHOTOMETRIC.PALETTE
    theirs = np.frombuffer(run(convert, "-", "-depth", 8, "rgba:-", input=data), np.uint8).reshape(8, 9, 4)
    assert largest_difference(read(rewritten(data)[0]).pixels, theirs) <= 1


@pytest.mark.parametrize(
    "data",
    [
        tiff(ramp(), photometric="rgb", extratags=[(50706, "B", 4, (1, 4, 0, 0))]),
        pages((ramp(), {"photometric": "rgb", "subfiletype": 1, "subifds": 1}), (noise(8, 8), {"photometric": "cfa"})),
    ],
    ids=["DNG", "thumbnail first"],
)
def test_camera_raw_is_known_by_its_content(data):
    with pytest.raises(FileError, match="camera RAW"):
        read(data)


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


def test_a_scanimage_stack_keeps_its_last_page():
    data = pages(*((plane, {"description": "state.configPath=''"}) for plane in noise(12, 8, 9)))
    assert np.array_equal(read(data).samples, noise(12, 8, 9))


def test_a_scanimage_stack_whose_pages_are_unevenly_spaced():
    stored = [np.asarray(page) for page in ImageSequence.Iterator(Image.open(BytesIO(fault("scanimage.tif"))))]
    assert len(stored) == 12 and np.array_equal(read(rewritten(fault("scanimage.tif"))[0]).samples, stored)
