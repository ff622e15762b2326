"""The two ways in which files nest their parts: WebP's RIFF chunks, and the ISO boxes of AVIF, HEIC and JPEG 2000."""

from collections.abc import Iterator

from ..errors import CUT_SHORT, FileError, one_line


def riff_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each chunk at this level."""
    position = 0
    while position < len(data):
        start = position + 8
        end = start + int.from_bytes(data[position + 4 : start], "little")
        if end > len(data):
            raise FileError(CUT_SHORT)
        yield data[position : position + 4], data[start:end]
        position = end + end % 2


def riff_chunk(name: bytes, content: bytes) -> bytes:
    return name + len(content).to_bytes(4, "little") + content + bytes(len(content) % 2)


def boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each box at this level."""
    position = 0
    while position < len(data):
        start, size = position + 8, int.from_bytes(data[position : position + 4])
        if size == 1:
            start, size = start + 8, int.from_bytes(data[start : start + 8])
        elif size == 0:
            size = len(data) - position
        if not start <= position + size <= len(data):
            raise FileError(CUT_SHORT)
        yield data[position + 4 : position + 8], data[start : position + size]
        position += size


def box(name: bytes, content: bytes) -> bytes:
    return (8 + len(content)).to_bytes(4) + name + content


def attachments(data: bytes) -> list[str]:
    """The names of what a HEIC or AVIF file holds beside its pictures."""
    names = []
    try:
        for name, _ in boxes(data):
            if name not in (b"ftyp", b"meta", b"mdat", b"free", b"skip"):
                names.append(
                    "the motion photo's video" if name == b"mpvd" else f"the box {one_line(name.decode('latin-1'))}"
                )
    except FileError:  # if it was the picture that is cut short, its decoder says so
        names.append("the data after the picture")
    return names
