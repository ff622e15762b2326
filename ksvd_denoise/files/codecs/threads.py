"""How many threads a codec may start. Only those for HEIC and AVIF are slow enough to need any."""

from dataclasses import dataclass


@dataclass
class _Allowance:
    threads: int = 1


allowance = _Allowance()
"""For the whole process. No file's bytes or pixels depend on it."""
