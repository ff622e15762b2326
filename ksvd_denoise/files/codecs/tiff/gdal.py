"""GDAL's metadata tag, in which a band's physical values are its samples times a scale, plus an offset."""

from collections.abc import Iterable
from xml.etree import ElementTree

from ...metadata.records import Units

_CALIBRATION = ("scale", "offset")


def calibration_only(text: bytes) -> bytes:
    return _packed(item for item in _items(text) if item.get("role") in (*_CALIBRATION, "unittype"))


def in_units(text: bytes, units: Units) -> bytes:
    """With the same physical values for the new samples, and without the statistics of the old ones."""
    items = [item for item in _items(text) if not item.get("name", "").startswith("STATISTICS_")]
    given = {
        (item.get("sample", "0"), item.get("role")): item.text for item in items if item.get("role") in _CALIBRATION
    }
    items = [item for item in items if item.get("role") not in _CALIBRATION]
    for band in dict.fromkeys(band for band, _ in given):
        scale, offset = float(given.get((band, "scale")) or 1), float(given.get((band, "offset")) or 0)
        for role, value in (("offset", offset + units.zero * scale), ("scale", scale / units.gain)):
            items.append(ElementTree.Element("Item", name=role.upper(), sample=band, role=role))
            items[-1].text = repr(float(value))
    return _packed(items)


def _items(text: bytes) -> list[ElementTree.Element]:
    try:
        return list(ElementTree.fromstring(text.rstrip(b"\0")))
    except ElementTree.ParseError:  # GDAL finds nothing in it either
        return []


def _packed(items: Iterable[ElementTree.Element]) -> bytes:
    root = ElementTree.Element("GDALMetadata")
    root.extend(items)
    return ElementTree.tostring(root, "unicode").encode() if len(root) else b""
