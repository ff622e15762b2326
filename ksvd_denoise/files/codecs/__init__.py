"""One module for each format, or family of formats, with the same three names.

`CAPACITIES` says what each of its formats can store.
`read(file, max_pixels) -> Picture` takes a seekable binary file, and calls `check_size` before it decodes.
`write(picture, file, quality) -> list[str]` takes a picture that has been adapted to the capacity, and returns
whatever else it had to leave out. A format that is not `writable` has only `read`.
"""

from importlib import import_module
from types import ModuleType

from ..formats import Capacity, Format


def codec_of(format: Format) -> ModuleType:
    format.check_installed()
    return import_module(f".{format.module}", __package__)


def capacity_of(format: Format) -> Capacity:
    return codec_of(format).CAPACITIES[format]
