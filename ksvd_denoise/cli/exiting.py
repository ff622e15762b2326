"""How the process ends: at once, and with no file half written.

Python handles signals on the main thread only, and not while that is inside a codec or the compiler. So the
command runs on another thread, and the main one does nothing but wait.
"""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import NoReturn

at_exit = ExitStack()
"""What must be undone however the process ends, the latest first."""

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_POLL_SECONDS = 0.05  # on Windows a signal does not end a wait


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Exit with the command's status, or with 128 plus the number of the signal that came first."""
    statuses: list[int] = []
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: statuses.append(128 + number))
    worker = threading.Thread(target=lambda: statuses.append(command()), daemon=True)
    worker.start()
    while worker.is_alive() and not statuses:
        worker.join(_POLL_SECONDS)
    try:
        at_exit.close()
    finally:
        # Every write has been flushed. An orderly shutdown would wait for threads and take numba apart.
        os._exit(statuses[0] if statuses else 1)
