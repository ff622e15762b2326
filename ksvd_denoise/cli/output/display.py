"""Lines on standard error. `bars.Bars` adds progress to them at a terminal."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...progress import Listener, ignore

# Control characters, line breaks, marks that reorder a line, and bytes that are not text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """A file's name may hold anything; what a terminal would obey is shown as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


class Display:
    """May be used from any thread."""

    has_bars = False

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self._lock = threading.Lock()

    def error(self, text: str) -> None:
        self._write(f"error: {harmless(text)}", "red")

    def warn(self, text: str) -> None:
        self._write(f"warning: {harmless(text)}", "yellow")

    def say(self, text: str) -> None:
        if not self.quiet:
            self._write(harmless(text), "none")

    @contextmanager
    def following(self, name: str) -> Iterator[Listener]:
        """The listener for one picture."""
        yield ignore

    @contextmanager
    def learning(self) -> Iterator[Listener]:
        """The listener for a dictionary that is learned from many files."""
        yield ignore

    def advance(self) -> None:
        """One more file or frame is finished."""

    def close(self) -> None:
        """No more progress will come, though lines may."""

    def _write(self, line: str, style: str) -> None:
        with self._lock, suppress(OSError):  # the work is worth finishing though nobody listens
            print(line, file=sys.stderr, flush=True)
