"""MRC and CCP4 maps, with mrcfile's reading of the header. Rows are taken as stored."""

import math
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from mrcfile import utils
from mrcfile.dtypes import HEADER_DTYPE

from ...image.runs import row_runs
from ..errors import FileError
from ..formats import MRC, MRC_GZ, Capacity, check_size
from ..metadata.records import Metadata
from ..picture import Picture
from ..streams import read_exactly
from .mrc_header import MrcHeader
from .voxels import read_voxels

_DTYPES = ("int8", "uint8", "int16", "uint16", "float16", "float32")
CAPACITIES = dict.fromkeys((MRC, MRC_GZ), Capacity("stack maxval", _DTYPES, only="grey"))
_UNSUPPORTED_MODES = {3: "complex", 4: "complex", 16: "RGB", 101: "4-bit"}
_IMAGES, _VOLUME, _VOLUMES = 0, 1, 401  # space groups


def read(file: BinaryIO, max_pixels: int) -> Picture:
    fields = _parse(read_exactly(file, HEADER_DTYPE.itemsize))
    if kind := _UNSUPPORTED_MODES.get(int(fields.mode)):
        raise FileError(f"MRC with {kind} voxels is not supported")
    dtype = utils.data_dtype_from_header(fields)
    check_size(max_pixels, int(fields.nx), int(fields.ny), int(fields.nz))
    if fields.nsymbt < 0:
        raise FileError("damaged MRC file (its extended header has a negative size)")
    header = MrcHeader(fields, read_exactly(file, int(fields.nsymbt)))
    shape = utils.data_shape_from_header(fields)
    if math.prod(shape[:-2]) != fields.nz:
        raise FileError("damaged MRC file (its sections do not make whole volumes)")
    voxels, losses = read_voxels(file, shape, np.dtype(np.uint8) if header.has_unsigned_bytes else dtype)
    axes = ("IYX" if fields.ispg == _IMAGES else "IZYX")[-len(shape) :]
    return replace(Picture.from_array(voxels, MRC, axes), metadata=Metadata(native=header), losses=losses)


def _parse(data: bytes) -> np.recarray:
    """By the byte order in which the columns have an axis from 1 to 3, since many machine stamps are wrong."""
    little, big = (
        np.frombuffer(data, HEADER_DTYPE.newbyteorder(order)).reshape(()).view(np.recarray) for order in "<>"
    )
    return big if big.mapc in (1, 2, 3) else little


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    header, pixels, losses = picture.metadata.native, picture.pixels, []
    if not isinstance(header, MrcHeader):
        pixels, header = _as_sections(picture)
    fields = header.fields.copy()
    is_as_read = fields.mode == 0 and (pixels.dtype == np.uint8) == header.has_unsigned_bytes and pixels.itemsize == 1
    if not is_as_read:
        fields.mode = utils.mode_from_dtype(pixels.dtype)
        losses += ["the 8-bit depth (now 16 bits, with the same values)"] * (pixels.dtype == np.uint8)
    fields.ny, fields.nx = pixels.shape[-3:-1]
    fields.nsymbt = len(header.extended)
    fields.dmin, fields.dmax, fields.dmean, fields.rms = _statistics(pixels)
    if picture.history and 0 <= fields.nlabl < len(fields.label):
        fields.label[fields.nlabl] = picture.history.encode()
        fields.nlabl += 1
    file.write(fields.tobytes() + header.extended)
    dtype = pixels.dtype if is_as_read else utils.data_dtype_from_header(fields)
    for run in row_runs(pixels.shape):
        file.write(np.ascontiguousarray(pixels[run], dtype).data)
    return losses


def _as_sections(picture: Picture) -> tuple[np.ndarray, MrcHeader]:
    """For a picture from another format: its pixels with any depth next to the rows, and a new header."""
    pixels, labels = picture.pixels, picture.image.axes
    fields = np.zeros((), HEADER_DTYPE).view(np.recarray)
    fields.map, fields.nversion = b"MAP ", 20141
    fields.machst = utils.machine_stamp_from_byte_order(fields.mode.dtype.byteorder)
    fields.mapc, fields.mapr, fields.maps = 1, 2, 3
    fields.cellb = 90, 90, 90
    fields.nz, fields.mz, fields.my, fields.mx = picture.n_slices, 1, *pixels.shape[-3:-1]
    if "Z" in labels:
        pixels = np.moveaxis(pixels, labels.index("Z"), -4)
        fields.mz, fields.ispg = pixels.shape[-4], _VOLUME if pixels.ndim == 4 else _VOLUMES
    return pixels, MrcHeader(fields)


def _statistics(pixels: np.ndarray) -> tuple[float, float, float, float]:
    """The least, the greatest and the mean value, and their deviation. Viewers set their contrast by these."""
    summaries = []
    for run in row_runs(pixels.shape):
        values = pixels[run][np.isfinite(pixels[run])].astype(np.float64)
        if values.size:
            summaries.append((values.size, values.min(), values.max(), values.mean(), values.var()))
    if not summaries:
        return 0, -1, -2, -1  # the format's way to say that they are unknown
    counts, lows, highs, means, variances = np.transpose(summaries)
    mean = np.average(means, weights=counts)
    return lows.min(), highs.max(), mean, math.sqrt(np.average(variances + (means - mean) ** 2, weights=counts))
