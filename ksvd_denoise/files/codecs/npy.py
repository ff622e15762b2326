"""NumPy's .npy arrays, never through pickle."""

import math
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from ...image.axes import guess_axes
from ...image.runs import row_runs
from ..errors import FileError
from ..formats import NPY, Capacity, check_size
from ..metadata.records import Metadata, Native
from ..picture import Picture
from .samples import in_native_order

CAPACITIES = {NPY: Capacity("alpha bands stack maxval", None)}


class ChannelsLast(Native):
    """The array came with a last axis of channels, and keeps it."""

    def layout_only(self) -> Native:
        return self


def read(file: BinaryIO, max_pixels: int) -> Picture:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.kind not in "uif" or len(shape) < 2:
        raise FileError(f"an array of {dtype.name} with shape {shape} is not an image")
    has_channels = not guess_axes(shape).endswith("X")
    *slices, height, width, channels = shape if has_channels else (*shape, 1)
    check_size(max_pixels, width, height, math.prod(slices), channels)
    file.seek(0)
    picture = Picture.from_array(in_native_order(npy.read_array(file, allow_pickle=False)), NPY)
    native = ChannelsLast() if has_channels else Native()
    return replace(picture, colour_is_guess=picture.colour == "rgb", metadata=Metadata(native=native))


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    pixels, keeps_axes = picture.pixels, isinstance(picture.metadata.native, ChannelsLast)
    if picture.colour == "bands" and not keeps_axes:  # last, they would be read back as colours or as columns
        pixels = np.moveaxis(pixels, -1, -3)[..., None]
    shape = pixels.shape[:-1] if pixels.shape[-1] == 1 and not keeps_axes else pixels.shape
    npy.write_array_header_1_0(file, {"descr": pixels.dtype.str, "fortran_order": False, "shape": shape})
    for run in row_runs(pixels.shape):
        file.write(np.ascontiguousarray(pixels[run]).data)
    return []
