"""EXIF blocks. They are carried byte for byte, and rebuilt only when something in them has to change."""

import re
from dataclasses import dataclass
from io import BytesIO

from . import ifd
from .ifd import EXIF, INTEROP, LONG, MAKER_NOTE, SHORT, Directory, Layout

ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
_WIDTH, _HEIGHT, _PIXEL_WIDTH, _PIXEL_HEIGHT = 256, 257, 40962, 40963
_OTHER_WAY = {_WIDTH: _HEIGHT, _PIXEL_WIDTH: _PIXEL_HEIGHT, X_RESOLUTION: Y_RESOLUTION}
_OTHER_WAY |= {down: across for across, down in _OTHER_WAY.items()}
_COLOUR_SPACE, _GAMMA = 40961, 42240
_JPEG_START = re.compile(rb"\xd8\xff[\xc4\xdb\xe0\xe1][\0\1]")  # some makers overwrite the byte before
_HEADERS = {"<": b"II*\0", ">": b"MM\0*"}


@dataclass
class Exif:
    """The main directory with its children. `block` leaves the thumbnail out."""

    fields: Directory
    layout: Layout
    has_thumbnail: bool = False

    @classmethod
    def parse(cls, block: bytes | None) -> Exif:
        """A missing or unreadable block has no fields."""
        if not block or len(block) < 8 or block[:4] not in _HEADERS.values():
            return cls({}, Layout())
        layout = Layout("<" if block.startswith(b"II") else ">")
        reader, (offset,) = ifd.Reader(BytesIO(block), layout), layout.offset.unpack_from(block, 4)
        return cls(reader.directory(offset), layout, reader.has_next(offset))

    def block(self) -> bytes | None:
        if not self.fields:
            return None
        layout = Layout(self.layout.order)
        return _HEADERS[layout.order] + layout.offset.pack(8) + ifd.pack(self.fields, layout, 8)

    @property
    def orientation(self) -> int:
        values = self.layout.numbers(self.fields.get(ORIENTATION))
        return int(values[0]) if values and values[0] in range(1, 9) else 1

    @property
    def dpi(self) -> tuple[float, float] | None:
        x, y, unit = (
            self.layout.numbers(self.fields.get(tag)) for tag in (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT)
        )
        per_inch = {2.0: 1, 3.0: 2.54}.get(unit[0] if unit else 2)
        if not (per_inch and len(x) == len(y) == 2 and all(number > 0 for number in (*x, *y))):
            return None
        return x[0] / x[1] * per_inch, y[0] / y[1] * per_inch

    @property
    def has_maker_preview(self) -> bool:
        child = self.fields.get(EXIF)
        return isinstance(child, dict) and bool(_JPEG_START.search(ifd.bytes_of(child.get(MAKER_NOTE))))

    def oriented(self, orientation: int) -> Exif:
        if orientation == self.orientation:
            return self
        return Exif(self.fields | {ORIENTATION: self.layout.field(SHORT, orientation)}, self.layout)

    def transposed(self) -> Exif:
        """With what it says of the width said of the height, and the reverse."""

        def swapped(directory: Directory) -> Directory:
            return {
                _OTHER_WAY.get(tag, tag): swapped(it) if tag == EXIF and isinstance(it, dict) else it
                for tag, it in directory.items()
            }

        return Exif(swapped(self.fields), self.layout)

    def cropped(self, width: int, height: int) -> Exif:
        def updated(directory: Directory, sizes: dict[int, int]) -> Directory:
            return directory | {tag: self.layout.field(LONG, sizes[tag]) for tag in sizes if tag in directory}

        fields = updated(self.fields, {_WIDTH: width, _HEIGHT: height})
        if isinstance(child := fields.get(EXIF), dict):
            fields[EXIF] = child = updated(child, {_PIXEL_WIDTH: width, _PIXEL_HEIGHT: height})
            if self.has_maker_preview:
                del child[MAKER_NOTE]
        return Exif(fields, self.layout)

    def colour_space_only(self) -> Exif:
        """Cameras mark Adobe RGB here, with no profile: by these tags alone does a viewer know."""
        child = self.fields.get(EXIF)
        if isinstance(child, dict) and isinstance(interop := child.get(INTEROP), dict):
            is_adobe_rgb = ifd.bytes_of(interop.get(1)).startswith(b"R03")
            if is_adobe_rgb:
                kept = {tag: child[tag] for tag in (_COLOUR_SPACE, _GAMMA, INTEROP) if tag in child}
                return Exif({EXIF: kept}, self.layout)
        return Exif({}, self.layout)
