"""Small pictures, and the other programs' view of a file."""

import json
import struct
import subprocess
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image, ImageCms

from ksvd_denoise.files import formats
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.writing import write

FAULTS = Path(__file__).parent / "faults"
"""Files as GDAL, cfitsio, ffmpeg and others write them, made for this project."""
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"/>'
    b"</rdf:RDF></x:xmpmeta>"
)
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(*shape, dtype="uint8", seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def ramp(height=24, width=40, channels=3):
    """Smooth enough for a lossy format, and different in every corner and channel."""
    y, x = np.mgrid[:height, :width]
    planes = [20 + 150 * x / width + 60 * y / height, 30 + 200 * y / height, 220 - 100 * x / width, 50 + x]
    return np.dstack(planes[:channels]).astype(np.uint8)


def picture_of(pixels, **fields):
    return replace(Picture.from_channels(pixels, formats.NPY), **fields)


def encode(picture, format=None, quality=None):
    buffer = BytesIO()
    losses = write(picture, buffer, format or picture.format, quality)
    return buffer.getvalue(), losses


def rewritten(data, format=None, change=lambda picture: picture):
    """The file as the command would write it if there were no noise."""
    parts = [with_samples(part, part.samples.copy()) for part in change(read(data)).parts]
    return encode(Picture.from_parts(parts), format)


def saved(image, format, **options):
    buffer = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, format, **options)
    return buffer.getvalue()


def largest_difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).max()


def run(*command, input=None):
    return subprocess.run(list(map(str, command)), input=input, capture_output=True, check=True).stdout


def exiftool_tags(exiftool, paths, *options):
    """For each file, its tags by name."""
    return json.loads(run(exiftool, "-json", "-n", *options, *paths))


def fault(name):
    return (FAULTS / name).read_bytes()


def spe_file(frames, version=2.5, gap=0):
    """Princeton Instruments' format, of 16-bit frames with `gap` bytes after each."""
    header, data = bytearray(4100), b"".join(frame.astype("<u2").tobytes() + bytes(gap) for frame in frames)
    count, height, width = frames.shape
    fields = {42: ("H", width), 108: ("h", 3), 656: ("H", height), 678: ("Q", 4100 + len(data)), 1446: ("i", count)}
    for place, (kind, value) in (fields | {1992: ("f", version), 2996: ("I", 0x01234567)}).items():
        struct.pack_into("<" + kind, header, place, value)
    return bytes(header) + data


def dicom_file(pixels, model="MONOCHROME2", **tags):
    """With a preamble that looks like TIFF, as the standard allows."""
    dataset, buffer = pydicom.Dataset(), BytesIO()
    dataset.SOPClassUID, dataset.preamble = pydicom.uid.CTImageStorage, b"II*\0\x08".ljust(128, b"\0")
    dataset.set_pixel_data(pixels, model, 8 * pixels.itemsize, generate_instance_uid=False)
    dataset.update({"SOPInstanceUID": "1.2.3", **tags})
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
