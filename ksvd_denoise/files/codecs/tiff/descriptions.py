"""Descriptions that give a file's structure (ImageJ, OME, tifffile), and must follow the pixels."""

import json
import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple
from xml.dom import minidom

import numpy as np

from ....image.region import Region

Dialect = Literal["ImageJ", "OME", "shape"]

_IMAGEJ_VALUES = re.compile(rb"^(min|max|cf|c\d|vunit)=.*\n?", re.MULTILINE)
_SHAPE = re.compile(rb'\{.*"shape": ?\[[\d, ]*\].*\}')
_OME_TYPES = {"float32": "float", "float64": "double"}
_OME_STRUCTURE = {"Image", "Pixels", "Channel", "TiffData", "UUID", "BinaryOnly"}
_OME_DESCRIPTIVE = {"Name", "Creator", "Fluor"}


class Series(NamedTuple):
    width: int
    height: int
    dtype: np.dtype
    n_pages: int
    old_page_numbers: tuple[int, ...]


def dialect(description: bytes) -> Dialect | None:
    text = description.strip(b"\0 \r\n")
    if text.startswith((b"ImageJ=", b"SCIFIO=")):
        return "ImageJ"
    if text.endswith(b"OME>"):
        return "OME"
    return "shape" if _SHAPE.fullmatch(text) else None


def stripped(description: bytes) -> bytes:
    """The structure and calibration alone."""
    kind = dialect(description)
    if kind == "shape":
        found = json.loads(description.rstrip(b"\0"))
        return json.dumps({key: found[key] for key in ("shape", "axes") if key in found}).encode()
    if kind != "OME":
        return description if kind else b""
    document = _parse(description)
    for element in document.getElementsByTagName("*")[1:]:
        if element.localName not in _OME_STRUCTURE:
            _remove(element)
    for element in document.getElementsByTagName("*"):
        for name in _OME_DESCRIPTIVE.intersection(element.attributes.keys()):
            element.removeAttribute(name)
    return document.toxml("UTF-8")


def imagej_cropped(description: bytes, region: Region) -> bytes:
    def shifted(match: re.Match[bytes]) -> bytes:
        return b"%sorigin=%r" % (match[1], float(match[2]) - (region.left if match[1] == b"x" else region.top))

    return re.sub(rb"(?m)^([xy])origin=([-+.\deE]+)", shifted, description)


def imagej_without_values(description: bytes) -> bytes:
    """Without the display range and the calibration of sample values."""
    return _IMAGEJ_VALUES.sub(b"", description)


def shape_updated(description: bytes, shape: tuple[int, ...]) -> bytes:
    """For pages that may have been cropped, or expanded from a palette."""
    found = json.loads(description.rstrip(b"\0"))
    unchanged = [n for n in found["shape"] if n != 1] == [n for n in shape if n != 1]
    if unchanged and found["shape"] and "truncated" not in found:
        return description
    found.pop("truncated", None)  # every page is written with its own directory
    found["shape"] = shape
    if len(found.get("axes", shape)) != len(shape):
        del found["axes"]
    return json.dumps(found).encode()


def ome_planes(description: bytes) -> int:
    """How many planes it claims, without building a list of them."""
    sizes = (re.findall(rb'Size[ZCT]="(\d+)"', pixels) for pixels in re.findall(rb"Pixels [^>]*", description))
    counts = re.findall(rb'(?:PlaneCount|NumPlanes)="(\d+)"', description)
    return max(sum(math.prod(map(int, size)) for size in sizes), sum(map(int, counts)))


def ome_updated(description: bytes, written: Sequence[Series], whole: bool) -> bytes:
    """With the size and type of what is written; the same bytes if they are still true.

    A `whole` data set has its planes listed anew if they have moved, since they are written in their natural
    order. It also loses the old file's name, which would lead readers back to the noisy pixels.
    """
    document = _parse(description)
    before = document.toxml()
    first_page = 0
    for number, pixels in enumerate(document.getElementsByTagNameNS("*", "Pixels")):
        series = written[min(number, len(written) - 1)]
        _set_size_and_type(pixels, series)
        if whole:
            if series.old_page_numbers != tuple(range(first_page, first_page + series.n_pages)):
                _list_planes(document, pixels, first_page, series.n_pages)
            for reference in pixels.getElementsByTagNameNS("*", "UUID"):
                _remove(reference)
            first_page += series.n_pages
    return description if document.toxml() == before else document.toxml("UTF-8")


def _set_size_and_type(pixels: minidom.Element, series: Series) -> None:
    pixels.setAttribute("SizeX", str(series.width))
    pixels.setAttribute("SizeY", str(series.height))
    name = "Type" if pixels.hasAttribute("Type") else "PixelType"
    new_type = "bit" if series.dtype == bool else _OME_TYPES.get(series.dtype.name, series.dtype.name)
    if pixels.getAttribute(name).lower() != new_type:
        pixels.setAttribute(name, new_type)
        if pixels.hasAttribute("SignificantBits"):
            pixels.removeAttribute("SignificantBits")


def _list_planes(document: minidom.Document, pixels: minidom.Element, first_page: int, n_pages: int) -> None:
    blocks = pixels.getElementsByTagNameNS("*", "TiffData")
    run = document.createElementNS(blocks[0].namespaceURI, blocks[0].tagName)
    run.setAttribute("IFD", str(first_page))
    run.setAttribute("PlaneCount", str(n_pages))
    pixels.insertBefore(run, blocks[0])
    for block in blocks:
        _remove(block)


def _parse(description: bytes) -> minidom.Document:
    return minidom.parseString(description.strip(b"\0 \r\n"))


def _remove(element: minidom.Element) -> None:
    if element.parentNode:
        element.parentNode.removeChild(element)
