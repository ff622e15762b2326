"""The names that outputs take from their inputs, and the order of names."""

import os
import re
import zlib
from pathlib import Path

from ...files.formats import Format, extension_of, format_by_name

_LONGEST_NAME = 255  # bytes, on the usual file systems


def natural(name: str) -> list[int | str]:
    """A key that sorts IMG_9 before IMG_10."""
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"(\d+)", name.casefold()))]


def pages_folder(index: Path) -> Path:
    return extended(index.parent / index.stem, "_files")


def renamed(name: Path, format: Format | None) -> Path:
    if format is None or format_by_name(name) == format:
        return name
    return extended(without_extension(name) if format_by_name(name) else name, format.extension)


def without_extension(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(extension_of(path)))


def extended(path: Path, ending: str) -> Path:
    """A name that would grow too long is cut, and kept apart from others by a digest."""
    name = path.name
    if len(os.fsencode(name + ending)) > _LONGEST_NAME:
        ending = f"~{zlib.crc32(os.fsencode(name)):08x}{ending}"
    while len(os.fsencode(name + ending)) > _LONGEST_NAME:
        name = name[:-1]
    return path.parent / (name + ending)
