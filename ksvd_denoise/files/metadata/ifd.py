"""The tag directories of TIFF and EXIF, read and written with every value's bytes and type untouched.

Pillow changes types and fails on odd values when it writes EXIF, and tifffile cannot write it at all.
"""

import os
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE, IFD, LONG8, IFD8 = 1, 2, 3, 4, 5, 7, 12, 13, 16, 18
EXIF, GPS, INTEROP, MAKER_NOTE = 34665, 34853, 40965, 37500

# The struct format of each type's values.
_FORMATS = dict(enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], start=1))
_FORMATS |= {LONG8: "Q", 17: "q", IFD8: "Q", 129: "B"}
_CHILDREN: dict[int | None, tuple[int, ...]] = {None: (EXIF, GPS), EXIF: (INTEROP,)}
_FARTHEST_MAKER_NOTE = 1 << 15


@dataclass(frozen=True)
class Field:
    type: int
    data: bytes
    offset: int = field(default=0, compare=False)
    """Where the data was in its file."""

    @property
    def count(self) -> int:
        return len(self.data) // struct.calcsize("=" + _FORMATS[self.type])


type Directory = dict[int, Field | Directory]


class Layout(NamedTuple):
    order: str = "<"
    big: bool = False
    """BigTIFF, with offsets of 8 bytes."""

    @property
    def offset(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "I"))

    @property
    def length(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "H"))

    @property
    def entry(self) -> struct.Struct:
        """Tag, type, count, and the value or its offset."""
        return struct.Struct(self.order + ("HHQ8s" if self.big else "HHI4s"))

    def field(self, type: int, *numbers: float) -> Field:
        return Field(type, struct.pack(f"{self.order}{len(numbers)}{_FORMATS[type][0]}", *numbers))

    def numbers(self, value: Field | Directory | None) -> Sequence[float]:
        """A rational gives two; anything but a field gives none."""
        if not isinstance(value, Field):
            return ()
        format = _FORMATS[value.type]
        return struct.unpack(f"{self.order}{value.count * len(format)}{format[0]}", value.data)


def bytes_of(value: Field | Directory | None) -> bytes:
    return value.data if isinstance(value, Field) else b""


class Reader:
    """Reads what can be read: a field that points outside the file is passed over."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._size = file.seek(0, os.SEEK_END)
        self._seen: dict[tuple[int, int], bytes] = {}  # pages may share one value
        self._allowance = 2 * self._size  # overlapping values must not multiply a small file

    def directory(self, offset: int, skip: Collection[int] = (), parent: int | None = None) -> Directory:
        directory: Directory = {}
        for tag, type, count, value in self._layout.entry.iter_unpack(self._table(offset)):
            if tag in skip or tag in directory or (found := self._field(type, count, value)) is None:
                continue
            if tag not in (EXIF, GPS, INTEROP):
                directory[tag] = found
            elif tag in _CHILDREN.get(parent, ()) and type in (LONG, IFD, LONG8, IFD8):
                directory[tag] = self.directory(int(self._layout.numbers(found)[0]), parent=tag)
        return directory

    def has_next(self, offset: int) -> bool:
        end = offset + self._layout.length.size + len(self._table(offset))
        return any(self._bytes(end, self._layout.offset.size))

    def _table(self, offset: int) -> bytes:
        length = self._bytes(offset, self._layout.length.size)
        count = self._layout.length.unpack(length)[0] if length else 0
        return self._bytes(offset + len(length), count * self._layout.entry.size)

    def _field(self, type: int, count: int, value: bytes) -> Field | None:
        if type not in _FORMATS or not count:
            return None
        size = count * struct.calcsize("=" + _FORMATS[type])
        if size <= len(value):
            return Field(type, value[:size])
        (offset,) = self._layout.offset.unpack(value)
        data = self._bytes(offset, size)
        return Field(type, data, offset) if data else None

    def _bytes(self, offset: int, size: int) -> bytes:
        if (offset, size) not in self._seen:
            if offset < 8 or offset + size > self._size or size > self._allowance:
                return b""
            self._allowance -= size
            self._file.seek(offset)
            self._seen[offset, size] = self._file.read(size)
        return self._seen[offset, size]


def pack(directory: Directory, layout: Layout, start: int) -> bytes:
    """The directory, its values and its children, to be stored at the even offset `start`."""
    table_size = layout.length.size + len(directory) * layout.entry.size + layout.offset.size
    entries, values = {}, bytearray()
    # The maker note and its parent go first, so that its old place is still free.
    for tag in sorted(directory, key=lambda tag: (tag not in (EXIF, MAKER_NOTE), tag)):
        value, position = directory[tag], start + table_size + len(values)
        if isinstance(value, dict):
            entries[tag] = (LONG8 if layout.big else LONG, 1, layout.offset.pack(position))
            values += pack(value, layout, position)
        elif len(value.data) <= layout.offset.size:
            entries[tag] = (value.type, value.count, value.data)
        else:
            # Many maker notes hold offsets from the start of the file, and break when they are moved.
            if tag == MAKER_NOTE and position < value.offset < _FARTHEST_MAKER_NOTE:
                values += bytes(value.offset - position)
                position = value.offset
            entries[tag] = (value.type, value.count, layout.offset.pack(position))
            values += value.data + bytes((position + len(value.data)) % 2)
    table = b"".join(layout.entry.pack(tag, *entries[tag]) for tag in sorted(entries))
    return layout.length.pack(len(entries)) + table + layout.offset.pack(0) + values
