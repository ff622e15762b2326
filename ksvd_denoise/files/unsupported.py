"""Formats that are known and not read, each with what to do instead. Needs no third-party library."""

import os
import re
from pathlib import Path

_LIBRARY = "and pass the array to ksvd_denoise.denoise"
_MICROSCOPE = f"convert it to OME-TIFF with Bio-Formats' bfconvert, or load it in Python {_LIBRARY}"
_REMUX = "put it into MKV without loss, with ffmpeg -fflags +genpts -i IN -c copy OUT.mkv"
_FORMATS = {
    "XISF": (rb"XISF0100", "save it as FITS from PixInsight or Siril"),
    "Zeiss CZI": (rb"ZISRAWFILE", _MICROSCOPE),
    "Nikon ND2": (rb"\xda\xce\xbe\x0a", _MICROSCOPE),
    "Leica LIF": (rb"\x70\0\0\0.{4}\x2a", _MICROSCOPE),
    "HDF5": (rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n", f"open it with h5py {_LIBRARY}"),
    "NetCDF": (rb"CDF[\x01\x02\x05]", f"open it with xarray {_LIBRARY}"),
    "NIfTI in a pair of files": (rb".{344}ni1\0|.{4}ni2\0", "join them with nib-convert in.hdr out.nii"),
    "AVI": (rb"RIFF.{4}AVI ", _REMUX),
    "MPEG-TS": (rb"(G.{187}){8}|(.{4}G.{187}){8}", _REMUX),
    "OpenEXR": (rb"\x76\x2f\x31\x01", "convert it to a TIFF of floats"),
    "JPEG XL": (rb"\xff\x0a|\0\0\0\x0cJXL ", "convert it to PNG with djxl"),
    "Photoshop's format": (rb"8BPS", "save a copy as TIFF"),
    "PostScript or PDF": (rb"%!PS|\xc5\xd0\xd3\xc6|%PDF", "export the picture as PNG or TIFF"),
}
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")

ZARR_REFUSAL = f"Zarr is not supported: open it with dask.array.from_zarr {_LIBRARY}"


def refusal_for(head: bytes) -> str:
    """Why a file that begins with `head`, and is in none of our formats, is not read."""
    if head.startswith(b"\x1f\x8b"):
        return "is compressed with gzip: unpack it first, or pipe it in with gzip -dc"
    for name, (signature, advice) in _FORMATS.items():
        if re.match(signature, head, re.DOTALL):
            return f"{name} is not supported: {advice}"
    return "not an image in a supported format"


def is_zarr(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _ZARR_MARKS)
