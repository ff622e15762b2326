"""The chunks that a PNG file is made of."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ..errors import FileError
from ..formats import check_size
from ..streams import read_exactly

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")


class Chunk(NamedTuple):
    kind: bytes
    data: bytes

    @property
    def is_critical(self) -> bool:
        return self.kind[:1].isupper()

    @property
    def is_safe_to_copy(self) -> bool:
        """Whether its author declared that it stays true when the pixels change."""
        return self.kind[3:].islower()

    def checksum(self) -> bytes:
        return zlib.crc32(self.data, zlib.crc32(self.kind)).to_bytes(4)

    def packed(self, checksum: bytes | None = None) -> bytes:
        return b"".join([len(self.data).to_bytes(4), self.kind, self.data, checksum or self.checksum()])


def read_chunks(stream: BinaryIO, max_pixels: int) -> Iterator[tuple[Chunk, bytes]]:
    """Each chunk after the signature with its stored checksum. Reads no byte beyond the last chunk."""
    size = None
    while True:
        length, kind = struct.unpack(">I4s", read_exactly(stream, 8))
        if kind == b"CgBI":
            raise FileError("Apple's CgBI variant of PNG is not supported")
        if not kind.isalpha() or length >= 2**31:
            raise FileError("damaged PNG file (a chunk has no valid name or length)")
        if (size is None) != (kind == b"IHDR") or (size is None and length != HEADER.size):
            raise FileError("damaged PNG file (it does not have one header, at its start)")
        chunk = Chunk(kind, read_exactly(stream, length))
        if size is None:
            size = HEADER.unpack(chunk.data)[:2]
            check_size(max_pixels, *size)
        elif kind == b"acTL":
            check_size(max_pixels, size[0], size[1], int.from_bytes(chunk.data[:4]))
        yield chunk, read_exactly(stream, 4)
        if kind == b"IEND":
            return


def read_frame(stream: BinaryIO, max_pixels: int) -> bytes:
    """The bytes of one whole PNG, from a stream that stands after its signature."""
    return b"".join([SIGNATURE, *(chunk.packed(stored) for chunk, stored in read_chunks(stream, max_pixels))])
