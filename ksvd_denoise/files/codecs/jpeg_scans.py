"""Decoding JPEG data with an ear for libjpeg's warnings, which Pillow and imagecodecs do not pass on.

libjpeg never fails on damaged scans: it warns, and makes up the rest of the picture.
"""

import re

import numpy as np
import simplejpeg

from ..errors import FileError, one_line

_DAMAGE = re.compile(r"premature end|bad (huffman|arithmetic) code|instead of RST|inconsistent progression", re.I)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_BEFORE_A_SCAN, _WITHIN_OR_AFTER_A_SCAN = b"\xc4\xda", bytes(range(0xD0, 0xDA))  # markers
_MOST_PADDING = 7  # bytes, by which some cameras align their markers
_COLOUR_SPACES = {1: "GRAY", 4: "CMYK"}


def decode_strictly(data: bytes, n_channels: int, progressive: bool = False) -> np.ndarray | None:
    """Refuses damaged scans. None for a file that is merely unusual, and needs a more lenient decoder."""
    try:
        return simplejpeg.decode_jpeg(data, _COLOUR_SPACES.get(n_channels, "RGB"), strict=True)
    except ValueError as error:
        if _DAMAGE.search(str(error)) or _has_data_left_over(data, str(error), progressive):
            cause = one_line(str(error)).removeprefix("Corrupt JPEG data: ")
            raise FileError(f"damaged JPEG data ({cause})") from error
        return None


def _has_data_left_over(data: bytes, warning: str, progressive: bool) -> bool:
    """A decoder that has lost its place may finish early. Zeros before the end marker are only padding."""
    found = _LEFT_OVER.search(warning)
    if not found:
        return False
    count, marker = int(found[1]), bytes.fromhex(found[2])
    if progressive and marker in _BEFORE_A_SCAN:
        return True
    return marker in _WITHIN_OR_AFTER_A_SCAN and count > _MOST_PADDING and bytes(count) + b"\xff\xd9" not in data
