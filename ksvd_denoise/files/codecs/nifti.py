"""NIfTI-1 and NIfTI-2 in one file, with nibabel's reading of the header. What is still true of it stays byte for byte.

The axes come in their stored order, TZYX, which is the reverse of nibabel's.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from nibabel import Nifti1Header, Nifti2Header

from ...image.runs import row_runs
from ..errors import FileError
from ..formats import NIFTI, NIFTI_GZ, Capacity, check_size
from ..metadata.records import Metadata
from ..picture import Picture
from ..streams import read_exactly
from .nifti_header import NiftiHeader
from .samples import from_physical, to_physical
from .voxels import read_voxels

_DTYPES = (*(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)), "float32", "float64")
CAPACITIES = dict.fromkeys((NIFTI, NIFTI_GZ), Capacity("alpha bands stack maxval", _DTYPES))
_MOST_AXES = 7
_LONGEST_IN_NIFTI_1 = 32767
_LABELS, _CIFTI = (1002, 1003), range(3000, 3100)  # intent codes


def read(file: BinaryIO, max_pixels: int) -> Picture:
    start = read_exactly(file, Nifti1Header.sizeof_hdr)
    kind = Nifti2Header if start[4:7] == b"n+2" else Nifti1Header
    fields = kind(start + read_exactly(file, kind.sizeof_hdr - len(start)), check=False)
    dtype, dims = fields.get_data_dtype(), fields.get_data_shape()
    _check_content(fields)
    check_size(max_pixels, dims[0], dims[1], math.prod(dims[2:]))
    # An offset of 0 is wrong, and means the first possible one.
    extensions = read_exactly(file, max(int(fields["vox_offset"]) - kind.sizeof_hdr, 4))
    letters = "XYZTC" if math.prod(dims[5:]) == 1 else "XYZTIII"
    sizes = [(letter, size) for letter, size in zip(letters, dims, strict=False) if size > 1 or letter in "XY"][::-1]
    if dtype.names:  # RGB or RGBA
        sizes, dtype = [*sizes, ("S", len(dtype.names))], np.dtype(np.uint8)
    stored, losses = read_voxels(file, [size for _, size in sizes], dtype)
    scaling = (None, None) if sizes[-1][0] == "S" else fields.get_slope_inter()
    scaled = scaling not in ((None, None), (1, 0))
    picture = Picture.from_array(
        to_physical(stored, *scaling) if scaled else stored, NIFTI, "".join(letter for letter, _ in sizes)
    )
    return replace(picture, metadata=Metadata(native=NiftiHeader(fields, extensions, scaled)), losses=losses)


def _check_content(fields: Nifti1Header) -> None:
    dtype, intent = fields.get_data_dtype(), int(fields["intent_code"])
    if dtype.name not in _DTYPES and not dtype.names:
        raise FileError(f"NIfTI with {fields.get_value_label('datatype')} voxels is not supported")
    if intent in _LABELS:
        raise FileError("its NIfTI header says that it holds labels, which have no noise")
    if intent in _CIFTI or len(fields.get_data_shape()) < 2:
        raise FileError("the NIfTI file holds a list of values, not an image")


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    header, pixels = picture.metadata.native, picture.pixels
    if not isinstance(header, NiftiHeader):
        pixels, header = _as_volume(picture)
    fields, (height, width, n_channels) = header.fields.copy(), pixels.shape[-3:]
    is_packed = picture.colour == "rgb" and pixels.dtype == np.uint8
    dims = [width, height, *fields.get_data_shape()[2:]]
    if not is_packed:  # channels are whole volumes, along an axis after time
        pixels = np.moveaxis(pixels, -1, 0)[..., None]
        if math.prod(dims) < pixels.size:
            dims += [1] * (4 - len(dims)) + [n_channels]
    _set_dims(fields, dims)
    if not header.scaled:
        fields.set_data_dtype("RGBA"[:n_channels] if is_packed else pixels.dtype)
    fields["vox_offset"] = len(fields.binaryblock) + len(header.extensions)
    file.write(fields.binaryblock + header.extensions)
    dtype = pixels.dtype if is_packed else fields.get_data_dtype()
    slope, intercept = float(fields["scl_slope"]), float(fields["scl_inter"])
    for run in row_runs(pixels.shape):
        values = from_physical(pixels[run], slope, intercept, dtype) if header.scaled else pixels[run]
        file.write(np.ascontiguousarray(values, dtype).data)
    is_unmarked = not is_packed and (picture.alpha or picture.colour == "rgb")
    return ["the mark that the channels are colours or alpha"] * is_unmarked


def _as_volume(picture: Picture) -> tuple[np.ndarray, NiftiHeader]:
    """For a picture from another format: its pixels with depth and time in NIfTI's places, and a new header."""
    labels = picture.image.axes.partition("Y")[0]
    unlabelled = [place for place, label in enumerate(labels) if label not in "ZT"]
    pixels, places = picture.pixels, []
    for label in "ZT":
        if label in labels or unlabelled:
            places.append(labels.index(label) if label in labels else unlabelled.pop())
        elif label == "Z" and labels:  # time alone still comes after a depth
            pixels = pixels[..., None, :, :, :]
            places.append(len(labels))
    pixels = pixels.transpose(*unlabelled, *reversed(places), -3, -2, -1)
    fields = Nifti1Header() if max(pixels.shape) <= _LONGEST_IN_NIFTI_1 else Nifti2Header()
    _set_dims(fields, pixels.shape[-2::-1])
    return pixels, NiftiHeader(fields)


def _set_dims(fields: Nifti1Header, dims: Sequence[int]) -> None:
    """nibabel's own way would reset the spacings of the axes that are not in use."""
    if len(dims) > _MOST_AXES:
        raise FileError(f"NIfTI cannot hold more than {_MOST_AXES} axes; use TIFF")
    fields["dim"][: len(dims) + 1] = len(dims), *dims
