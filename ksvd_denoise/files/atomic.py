"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import FileError, explained

PARTIAL_PREFIX = ".ksvd-denoise-"
"""Begins the name of a file that is being written. Only a kill or a power cut leaves one behind."""


def is_stream(path: Path) -> bool:
    """Whether the path names a pipe, a device or an open descriptor: written in place, never replaced."""
    name = path.absolute().as_posix()
    if name in ("/dev/stdout", "/dev/stderr") or name.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path` once the block has ended without an error.

    Missing folders are created, a symbolic link is written through, and a replaced file keeps its mode.
    """
    with explained("cannot be written"):
        if is_stream(path):
            with path.open("ab") as stream:  # `>> file` behind /dev/stdout must not be emptied
                yield stream
            return
        path = path.resolve()
        if path.is_dir():
            raise FileError("is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not made from the final name, which may be as long as a name can be.
        partial = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(8)}.part")
        try:
            with partial.open("x+b") as file:
                replacing = path.exists()
                if replacing:
                    with suppress(OSError):  # FAT and some network drives have no modes
                        shutil.copymode(path, partial)
                yield file
                if replacing:  # a power cut must not take the old file and the new one both
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
