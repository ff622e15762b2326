"""Keeping XMP true. It is carried byte for byte unless something that it says has changed."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

# A value that is a JPEG or PNG in base 64: thumbnails, and the originals and depth maps of phones.
_PICTURE = re.compile(rb"""(?<=[>"'])\s*+(?:/9j/|iVBORw0KGgo)[^<"']*""")
_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)[2-8]""")
# A namespace and a name in it, of the properties that announce what is stored after the picture.
_ANNOUNCEMENT = re.compile(
    r"http://ns\.google\.com/photos/\S+ (MotionPhoto|MicroVideo|Directory)|http://ns\.adobe\.com/hdr-gain-map/"
)


def without_previews(xmp: bytes) -> bytes:
    return _PICTURE.sub(b"", xmp)


def turned_upright(xmp: bytes) -> bytes:
    return _ORIENTATION.sub(rb"\g<1>1", xmp)


def without_attachments(xmp: bytes) -> bytes:
    """No longer announcing a motion photo's video or a gain map. What is not XML announces nothing."""
    try:
        document = minidom.parseString(xmp.rstrip(b"\0"))
    except ExpatError, LookupError, ValueError:
        return xmp
    before = document.toxml()
    for element in document.getElementsByTagName("*")[1:]:
        for attribute in filter(_announces, list(element.attributes.values())):
            element.removeAttribute(attribute.name)
        if _announces(element) and element.parentNode:
            element.parentNode.removeChild(element)
    return xmp if document.toxml() == before else "".join(node.toxml() for node in document.childNodes).encode()


def _announces(node: minidom.Attr | minidom.Element) -> bool:
    return bool(_ANNOUNCEMENT.match(f"{node.namespaceURI} {node.localName}"))
