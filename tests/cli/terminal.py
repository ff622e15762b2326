"""A pseudo-terminal to run the command in."""

import os
import re
from contextlib import suppress


class Terminal:
    def __init__(self, start, arguments, **streams):
        self._screen, device = os.openpty()
        on_terminal = dict.fromkeys(("stdin", "stdout", "stderr"), device)
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "40"}
        self.process = start(arguments, env=environment, **on_terminal | streams)
        os.close(device)
        self.raw = b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    def read(self, until=None):
        """All that has been shown, once it holds `until` or else once the command has ended."""
        with suppress(OSError):  # as Linux says that the other end is closed
            while not (until and until in self.text) and (chunk := os.read(self._screen, 65536)):
                self.raw += chunk
        return self.text

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def finish(self):
        self.read()
        os.close(self._screen)
        return self.process.wait()
