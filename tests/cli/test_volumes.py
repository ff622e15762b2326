"""NIfTI and MRC through the command, as nibabel and mrcfile write and read them."""

import gzip
import io
from pathlib import Path

import mrcfile
import nibabel
import numpy as np
import pytest

from ksvd_denoise.files.reading import read
from tests.cli.pictures import load, rms, save, scene, tree, with_noise
from tests.files.helpers import noise

QUICK = ("--preset", "fast")
COPY = ("--sigma", 0)
CLEAN = np.stack([np.roll(scene(48, 56), shift, 1) for shift in range(4)])
AFFINE = np.array([[0, -1.5, 0, 90], [2, 0, 0, -126], [0, 0, 3, -72], [0, 0, 0, 1]])


def nifti(name, voxels, kind=nibabel.Nifti1Image, order="<", scaling=None):
    """`voxels` are in their stored order, with the columns last."""
    image = kind(voxels.T, AFFINE, kind.header_class(endianness=order), dtype=voxels.dtype)
    image.set_qform(AFFINE, "scanner")
    image.header["descrip"], image.header["cal_max"] = b"a patient", 200
    image.header["pixdim"][4] = 2.5
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a remark"))
    if scaling:
        image.header.set_slope_inter(*scaling)
    image.to_filename(name)
    return Path(name)


def voxels_of(name):
    return np.asarray(nibabel.load(name).dataobj).T


def mrc(name, voxels, is_stack=False, **fields):
    with mrcfile.new(name, voxels, compression="gzip" if name.endswith(".gz") else None) as file:
        if is_stack:
            file.set_image_stack()
        file.voxel_size = 1.5, 2, 3
        file.set_extended_header(np.frombuffer(b"tilt angles".ljust(32), "V1"))
        file.header.exttyp = b"SERI"
        for field, value in fields.items():
            file.header[field] = value
    return Path(name)


def check_valid(name):
    said = io.StringIO()
    assert mrcfile.validate(name, said), said.getvalue()


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz"])
def test_nifti_is_denoised_under_the_same_header(ksvd, name):
    target = name.replace("in", "out")
    assert ksvd(nifti(name, with_noise(CLEAN, dtype=np.int16)), target, *QUICK).says_only("56x48x4")
    before, after = nibabel.load(name).header, nibabel.load(target).header
    assert after.binaryblock == before.binaryblock and after.extensions == before.extensions
    assert rms(voxels_of(target), CLEAN) < 6


@pytest.mark.parametrize(
    ("shape", "dtype", "axes", "options"),
    [
        ((8, 9), "uint8", "YX", {}),
        ((4, 8, 3), "float32", "ZYX", {"order": ">"}),
        ((2, 3, 8, 9), "float64", "TZYX", {"kind": nibabel.Nifti2Image}),
        ((5, 1, 8, 9), "int32", "TYX", {}),
        ((3, 1, 2, 8, 9), "int8", "ZYXC", {}),
        ((2, 3, 2, 1, 8, 9), "uint16", "IITYX", {}),
        ((3, 8, 9), "int16", "ZYX", {"scaling": (0.0123, -7)}),
    ],
)
def test_nifti_has_its_axes_and_comes_back_byte_for_byte(ksvd, shape, dtype, axes, options):
    source = nifti("in.nii", noise(*shape, dtype=dtype), **options)
    image = read(source).image
    assert image.axes == axes
    stored = np.moveaxis(image.array, -1, 0) if "C" in axes else image.array
    np.testing.assert_allclose(stored, voxels_of(source).squeeze(), rtol=1e-6, atol=1e-4)
    assert ksvd("-", "-", *COPY, stdin=source.read_bytes()).out == source.read_bytes()


def test_nifti_in_colour(ksvd):
    colours = noise(2, 8, 9, 3)
    source = nifti("in.nii", colours.view([(name, "u1") for name in "RGB"])[..., 0])
    assert read(source).image.axes == "ZYXS" and np.array_equal(read(source).pixels, colours)
    assert ksvd(source, "-", *COPY, "--residual", "rest.nii").out == source.read_bytes()
    assert voxels_of("rest.nii").shape == (3, 1, 2, 8, 9)


@pytest.mark.parametrize(("depth", "step"), [("8", 0.6), ("16", 0.51), ("float", 1e-3)])
@pytest.mark.parametrize(("dtype", "scaling"), [("int16", (0.5, -1000)), ("float32", None)])
def test_nifti_keeps_physical_values_at_another_depth(ksvd, dtype, scaling, depth, step):
    ksvd(nifti("in.nii", CLEAN.astype(dtype), scaling=scaling), "out.nii", *COPY, "--depth", depth)
    assert nibabel.load("out.nii").get_data_dtype() == {"8": "u1", "16": "u2", "float": "f4"}[depth]
    np.testing.assert_allclose(voxels_of("out.nii"), voxels_of("in.nii"), atol=step)


def test_a_crop_of_nifti_stays_in_its_place_and_a_strip_keeps_only_that(ksvd):
    ksvd(nifti("in.nii", with_noise(CLEAN)), "out.nii", *COPY, "--crop", "5,7,20,30", "--strip")
    expected, found = nibabel.load("in.nii").slicer[5:25, 7:37], nibabel.load("out.nii")
    np.testing.assert_array_equal(found.dataobj, expected.dataobj)
    np.testing.assert_allclose([found.get_qform(), found.get_sform()], [expected.affine] * 2, atol=1e-4)
    assert b"patient" not in tree()["out.nii"] and b"remark" not in tree()["out.nii"]


def test_a_residual_lies_where_the_volume_does(ksvd):
    source = nifti("in.nii", with_noise(CLEAN, dtype=np.int16), scaling=(2, 10))
    ksvd(source, "out.nii", "--residual", "rest.nii.gz", *QUICK)
    np.testing.assert_array_equal(nibabel.load("rest.nii.gz").affine, AFFINE)
    np.testing.assert_allclose(voxels_of("rest.nii.gz"), voxels_of("in.nii") - voxels_of("out.nii"), atol=1.001)


@pytest.mark.parametrize(
    ("axes", "shape", "dims"),
    [("IYX", (5, 8, 9), (9, 8, 5)), ("TYX", (5, 8, 9), (9, 8, 1, 5)), ("ZTYX", (5, 6, 8, 9), (9, 8, 5, 6))],
)
def test_depth_and_time_of_another_format_find_their_places(ksvd, axes, shape, dims):
    voxels = noise(*shape, dtype="int16")
    ksvd(save("in.npy", voxels), "out.nii.gz", *COPY, "--axes", axes)
    assert nibabel.load("out.nii.gz").shape == dims
    np.testing.assert_array_equal(voxels_of("out.nii.gz").squeeze(), voxels.swapaxes(0, 1) if "Z" in axes else voxels)
    ksvd("in.npy", "out.mrc", *COPY, "--axes", axes)
    check_valid("out.mrc")
    with mrcfile.open("out.mrc") as file:
        assert file.is_volume_stack() if "Z" in axes else file.is_image_stack()
        np.testing.assert_array_equal(file.data, voxels_of("out.nii.gz").squeeze())


def test_a_header_that_another_format_cannot_hold_is_named(ksvd):
    assert "not kept: the NIfTI header" in ksvd(nifti("in.nii", with_noise(CLEAN)), "a.tif", *COPY).err
    assert "not kept: the MRC header" in ksvd(mrc("in.mrc", np.float32(CLEAN)), "b.tif", *COPY).err
    assert np.array_equal(load("a.tif"), with_noise(CLEAN)) and np.array_equal(load("b.tif"), np.float32(CLEAN))


def test_a_folder_keeps_double_extensions_and_passes_over_other_maps(ksvd):
    Path("in").mkdir()
    nifti("in/a.nii.gz", with_noise(CLEAN))
    mrc("in/b.map", np.float32(CLEAN))
    Path("in/script.map").write_text("{}")
    assert "1 other file passed over" in ksvd("in", "same", *COPY).err
    ksvd("in", "other", *COPY, "--format", "mrc.gz")
    assert sorted(tree("same")) == ["a.nii.gz", "b.map"] and sorted(tree("other")) == ["a.mrc.gz", "b.mrc.gz"]


@pytest.mark.parametrize("name", ["in.mrc", "in.map.gz"])
def test_mrc_is_denoised_under_its_header_with_new_statistics(ksvd, name):
    target = name.replace("in", "out")
    assert ksvd(mrc(name, with_noise(CLEAN, dtype=np.float32), origin=(1, 2, 3)), target, *QUICK).says_only("56x48x4")
    check_valid(target)
    with mrcfile.open(name) as before, mrcfile.open(target) as after:
        changed = {field for field in before.header.dtype.names if np.any(before.header[field] != after.header[field])}
        assert changed == {"dmin", "dmax", "dmean", "rms", "nlabl", "label"}
        assert after.get_labels()[:-1] == before.get_labels() and "ksvd-denoise" in after.get_labels()[-1]
        assert after.extended_header.tobytes() == before.extended_header.tobytes()
        assert rms(after.data, CLEAN) < 6


@pytest.mark.parametrize(
    ("shape", "dtype", "axes"),
    [((8, 9), "<f2", "YX"), ((3, 8, 9), ">i2", "ZYX"), ((3, 8, 9), "i1", "IYX"), ((2, 3, 8, 9), "<u2", "IZYX")],
)
def test_mrc_has_its_axes_and_its_type(ksvd, shape, dtype, axes):
    voxels = noise(*shape, dtype=dtype.lstrip("<>")).astype(dtype)
    source = mrc("in.mrc", voxels, is_stack=axes == "IYX")
    assert read(source).image.axes == axes and np.array_equal(read(source).samples, voxels)
    assert ("--axes ZYX" in ksvd(source, "out.mrc", *COPY).err) == (axes == "IYX")
    assert mrcfile.read("out.mrc").dtype == dtype and np.array_equal(mrcfile.read("out.mrc"), voxels)


def test_imod_s_unsigned_bytes_do_not_wrap_around(ksvd):
    stamped = bytes(40) + (1146047817).to_bytes(4, "little") + bytes(40)
    ksvd(mrc("in.mrc", with_noise(CLEAN).view(np.int8), extra2=stamped), "out.mrc", *QUICK)
    assert rms(mrcfile.read("out.mrc").view(np.uint8), CLEAN) < 6


def test_an_older_mrc_without_its_mark(ksvd):
    data = mrc("in.mrc", np.float32(CLEAN)).read_bytes()
    Path("in.mrc").write_bytes(data[:208] + bytes(8) + data[216:])
    ksvd("in.mrc", "out.tif", *COPY)
    np.testing.assert_array_equal(load("out.tif"), np.float32(CLEAN))


@pytest.mark.parametrize(
    ("origin", "moved", "start"), [((0, 0, 0), (0, 0, 0), (4, 6, 0)), ((1, 1, 1), (7, 13, 1), (0, 0, 0))]
)
def test_a_crop_of_mrc_stays_in_its_place(ksvd, origin, moved, start):
    ksvd(mrc("in.mrc", np.float32(CLEAN), origin=origin), "out.mrc", *COPY, "--crop", "4,6,20,30", "--strip")
    check_valid("out.mrc")
    with mrcfile.open("out.mrc") as file:
        assert (file.voxel_size.item(), file.header.origin.item(), file.nstart.item()) == ((1.5, 2, 3), moved, start)
        assert np.array_equal(file.data, np.float32(CLEAN)[:, 6:36, 4:24]) and not file.extended_header.size


def labels():
    image = nibabel.Nifti1Image(noise(8, 9, 2), AFFINE)
    image.header.set_intent("label")
    return image.to_bytes()


def wrong_checksum():
    data = bytearray(gzip.compress(nifti("a.nii", noise(2, 80, 90)).read_bytes()))
    data[-2000] ^= 1
    return data


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nifti("a.nii", np.ones((2, 8, 9), np.complex64)).read_bytes(), "complex64 voxels"),
        (lambda: mrc("a.mrc", np.ones((2, 8, 9), np.complex64)).read_bytes(), "complex voxels"),
        (lambda: nibabel.Nifti1Pair(noise(8, 9, 2), AFFINE).header.binaryblock, "nib-convert"),
        (lambda: nifti("a.nii.gz", noise(2, 80, 90)).read_bytes()[:-3], "cut short"),
        (wrong_checksum, "CRC"),
        (labels, "labels"),
    ],
)
def test_what_is_refused_leaves_no_output(ksvd, make, cause):
    Path("in").write_bytes(make())
    assert ksvd("in", "out.nii", status=1).says_only(cause) and not Path("out.nii").exists()
