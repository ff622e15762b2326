"""How the files of a run share the cores and the memory of one machine.

Each file is read, denoised and written on one thread of as many as there are cores. Small files are denoised
side by side on a core each. A large one takes every core, while the next is read and the last is written.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

SMALL_SAMPLES = 1 << 20
"""Up to this size, files side by side are faster than threads inside one file, and memory is no concern."""

MOST_BYTES_HELD = 100 << 20
"""No further file is read while the decoded inputs in memory add up to this: two of 20 megapixels."""

_MOST_READERS = 4


class Resources:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._changed = threading.Condition()
        self._queue = threading.Lock()  # so that small files do not keep a large one waiting for ever
        self._bytes_held = self._cores_taken = 0
        self._last_size = MOST_BYTES_HELD

    @contextmanager
    def memory(self) -> Iterator[Callable[[int], None]]:
        """Wait for room to read a file. Yields a function that takes its decoded size, once that is known.

        A file's own size says little, so until then it counts as much as the one read before it.
        """
        held = 0

        def hold(n_bytes: int) -> None:
            nonlocal held
            with self._changed:
                self._bytes_held += n_bytes - held
                held = n_bytes
                self._changed.notify_all()

        def settle(n_bytes: int) -> None:
            self._last_size = n_bytes
            hold(n_bytes)

        with self._changed:
            self._changed.wait_for(lambda: self._bytes_held < MOST_BYTES_HELD)
            hold(max(self._last_size, MOST_BYTES_HELD // _MOST_READERS))
        try:
            yield settle
        finally:
            hold(0)

    def cores_for(self, n_samples: int, n_files: int) -> AbstractContextManager[int]:
        """Wait for the cores of one file out of `n_files`. Yields their number."""
        return self._cores(self.threads if n_samples > SMALL_SAMPLES else max(1, self.threads // n_files))

    def all_cores(self) -> AbstractContextManager[int]:
        return self._cores(self.threads)

    @contextmanager
    def _cores(self, count: int) -> Iterator[int]:
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._cores_taken + count <= self.threads)
            self._cores_taken += count
        try:
            yield count
        finally:
            with self._changed:
                self._cores_taken -= count
                self._changed.notify_all()
