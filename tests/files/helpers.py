"""Small pictures, and the other programs' view of a file."""

import json
import subprocess
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

from ksvd_denoise.files import formats
from ksvd_denoise.files.convert.depth import with_samples
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.writing import write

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
