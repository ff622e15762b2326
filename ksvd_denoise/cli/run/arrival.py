"""Whether a file that another machine says it has written can be seen from this one."""

import os
from contextlib import suppress
from pathlib import Path

Version = tuple[int, int] | None
"""Changes when a file is replaced. None while there is no file."""


def version_of(path: Path) -> Version:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def has_arrived(path: Path, before: Version) -> bool:
    if version_of(path) in (None, before):
        for folder in reversed(path.absolute().parents):  # NFS remembers a missing name until its folder is opened
            with suppress(OSError):
                os.scandir(folder).close()
    return version_of(path) not in (None, before)
