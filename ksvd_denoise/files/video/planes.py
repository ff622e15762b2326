"""A frame's samples as images, in the video's own planes and depth, and back."""

import re
from collections.abc import Sequence

import av
import numpy as np

from ...image.image import Image
from ..errors import FileError

_SUBSAMPLINGS = {(4, 4): "444", (2, 4): "422", (2, 2): "420", (4, 2): "440", (1, 4): "411", (1, 1): "410"}
_PLANES_OF_RGB = (2, 0, 1)  # they are stored as green, blue and red


def planar_layout(name: str) -> str | None:
    """The pixel format that holds the same samples with a plane for each component. None if there is none."""
    format = av.VideoFormat(name, 4, 4)
    depths, n_components = {component.bits for component in format.components}, len(format.components)
    is_unusual = format.has_palette or format.is_bayer or re.search(r"f(16|32)|xyz", name)
    if is_unusual or len(depths) != 1 or not 8 <= min(depths) <= 16 or n_components == 2:
        return None
    depth, alpha = "" if depths == {8} else f"{min(depths)}le", "a" * (n_components == 4)
    if n_components == 1:
        return f"gray{depth}"
    if format.is_rgb:
        return f"gbr{alpha}p{depth}"
    return f"yuv{alpha}{_SUBSAMPLINGS[format.chroma_width(), format.chroma_height()]}p{depth}"


def in_layout(frame: av.VideoFrame, name: str) -> av.VideoFrame:
    """The same samples, with the same range, in another arrangement."""
    return frame if frame.format.name == name else frame.reformat(format=name, threads=1)


def as_planar(frame: av.VideoFrame) -> av.VideoFrame:
    layout = planar_layout(frame.format.name)
    if layout is None:
        raise FileError(f"video in the pixel format {frame.format.name} is not supported: convert it with ffmpeg")
    return in_layout(frame, layout)


def images_of(frame: av.VideoFrame) -> list[Image]:
    """Copies, from a planar frame: one in colour for RGB, or else a grey one for each plane. Alpha is left out."""
    planes, limits = _planes(frame), (0, 2 ** frame.format.components[0].bits - 1)
    valid = planes[3] != 0 if len(planes) == 4 else None
    if frame.format.is_rgb:
        return [Image(np.stack([planes[number] for number in _PLANES_OF_RGB], -1), "YXS", valid, limits)]
    return [
        Image(plane.copy(), "YX", valid if plane.shape == planes[0].shape else None, limits) for plane in planes[:3]
    ]


def store(arrays: Sequence[np.ndarray], frame: av.VideoFrame) -> None:
    """The inverse of `images_of`. The frame keeps all else that it carries, such as its time and its captions."""
    frame.make_writable()  # the decoder may still predict from it
    planes = _planes(frame)
    if frame.format.is_rgb:
        planes, arrays = [planes[number] for number in _PLANES_OF_RGB], list(np.moveaxis(arrays[0], -1, 0))
    for plane, array in zip(planes, arrays, strict=False):
        plane[:] = array


def _planes(frame: av.VideoFrame) -> list[np.ndarray]:
    dtype = "u1" if frame.format.components[0].bits == 8 else "<u2"
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]
