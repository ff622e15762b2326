"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import FileError, explained

PARTIAL_PREFIX = ".ksvd-denoise-"
"""Begins the name of a file that is being written. Only a kill or a power cut leaves one behind."""

_lock = threading.Lock()
_unfinished: dict[Path, BinaryIO] = {}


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
        partial = path.with_name(f"{_partial_stem(path)}-{secrets.token_hex(4)}.part")
        with _lock:
            file = _unfinished[partial] = partial.open("x+b")
        try:
            with file:
                replacing = path.exists()
                if replacing:
                    with suppress(OSError):  # FAT and some network drives have no modes
                        shutil.copymode(path, partial)
                yield file
                if replacing:  # a power cut must not take both the old file and the new
                    file.flush()
                    os.fsync(file.fileno())
            with _lock:
                partial.replace(path)
        finally:
            with _lock:
                partial.unlink(missing_ok=True)
                del _unfinished[partial]


def abandon_writes() -> None:
    """Remove this process's partial files just before it exits. No thread can start or finish one after."""
    _lock.acquire()
    for partial, file in _unfinished.items():
        with suppress(OSError):
            if os.name == "nt":  # where an open file cannot be removed
                file.close()
            partial.unlink()


def discard_leftovers(paths: Iterable[Path]) -> None:
    """Remove the partial files that a killed process left while it wrote to these paths."""
    stems = defaultdict(set)
    for path in map(Path.resolve, paths):
        stems[path.parent].add(_partial_stem(path))
    for folder, wanted in stems.items():
        for partial in folder.glob(f"{PARTIAL_PREFIX}*.part"):
            if partial.name.rpartition("-")[0] in wanted:
                with suppress(OSError):
                    partial.unlink()


def _partial_stem(path: Path) -> str:
    """A digest, since the final name may be as long as a name can be."""
    return PARTIAL_PREFIX + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
