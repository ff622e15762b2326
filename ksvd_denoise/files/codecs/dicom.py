"""DICOM, which is only read. pydicom decodes it, since imageio's own reader scrambles colour and overflows."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder

from ..errors import FileError
from ..formats import DICOM, check_size
from ..metadata.records import Metadata, Native
from ..picture import Picture


@dataclass(frozen=True)
class DicomHeader(Native):
    def names(self) -> list[str]:
        return ["the DICOM header (patient, geometry and window)"]

    def marks_measurements(self) -> bool:
        return True


def read(file: BinaryIO, max_pixels: int) -> Picture:
    """Grey samples come in the modality's units, such as Hounsfield's, since the rescaling cannot be carried."""
    dataset = pydicom.dcmread(file)
    if not any(name in dataset for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise FileError("the DICOM file holds no image, or is cut short")
    check_size(max_pixels, dataset.Columns, dataset.Rows, int(dataset.get("NumberOfFrames") or 1))
    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise FileError(f"DICOM in {syntax.name} is not supported: unpack it with gdcmconv --raw")
    pixels, model = dataset.pixel_array, dataset.PhotometricInterpretation
    if model == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
    elif dataset.SamplesPerPixel == 1:
        pixels = _in_modality_units(pixels, dataset)[..., None]
    picture = Picture.from_channels(pixels.astype(pixels.dtype.newbyteorder("="), copy=False), DICOM)
    return replace(picture, white_is_zero=model == "MONOCHROME1", metadata=Metadata(native=DicomHeader()))


def _in_modality_units(stored: np.ndarray, dataset: pydicom.Dataset) -> np.ndarray:
    """By the header, and not by the values, so that all the files of a series get one type."""
    is_plain = dataset.get("RescaleSlope") in (1, None) and not dataset.get("RescaleIntercept")
    if is_plain and "ModalityLUTSequence" not in dataset:
        return stored
    return apply_modality_lut(stored, dataset).astype(np.result_type(stored, np.float32))
