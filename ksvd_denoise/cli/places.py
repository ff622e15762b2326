"""Where bytes come from and go to: files, pipes, and the standard streams."""

import os
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from ..files.atomic import atomic_file, is_stream
from ..files.errors import FileError, explained

STDIO = Path("-")
"""Standard input or output. Test for it with `is`: a file given as ./- is equal to it."""

_STDOUT_NAMES = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


class PlaceError(FileError):
    """The fault lies with another file than the input."""

    def __init__(self, place: Path, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.without_folders = f"{place.name}: {cause}"


def place_named(text: str) -> Path:
    return STDIO if text == "-" else Path(text)


def is_pipe(place: Path) -> bool:
    """Whether it is read or written in passing, so that there is nothing in it to replace."""
    return place is STDIO or is_stream(place)


def is_stdout(target: Path) -> bool:
    return target is STDIO or target.as_posix() in _STDOUT_NAMES


def is_terminal(target: Path) -> bool:
    if is_stdout(target):
        return sys.stdout.isatty()
    if not target.is_char_device():
        return False
    with target.open("ab") as device:
        return device.isatty()


def identity_of(path: Path) -> Hashable:
    """Equal for two names of one file or folder, through links of either kind."""
    if path.exists() and (status := path.stat()).st_ino:  # some network drives number no files
        return status.st_dev, status.st_ino
    return path.resolve()


def relative_link(to: Path, on_page: Path) -> str:
    return Path(os.path.relpath(to, on_page.parent)).as_posix()


def open_source(source: Path) -> BinaryIO:
    with explained("cannot be read"):
        return sys.stdin.buffer if source is STDIO else source.open("rb")


@contextmanager
def open_target(target: Path) -> Iterator[BinaryIO]:
    with nullcontext(sys.stdout.buffer) if target is STDIO else atomic_file(target) as file:
        yield file
        file.flush()


def save(data: bytes, target: Path) -> None:
    with blaming(target), open_target(target) as file:
        file.write(data)


@contextmanager
def blaming(place: Path) -> Iterator[None]:
    """Name `place` in a failure, which would otherwise seem to be the input's."""
    name = Path("standard output") if place is STDIO else place
    try:
        with explained("cannot be used"):
            yield
    except BrokenPipeError as error:
        raise PlaceError(name, "the reader has closed the pipe") from error
    except FileError as error:
        raise PlaceError(name, str(error)) from error
