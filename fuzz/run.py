"""Fuzz one of our own parsers with atheris (pip install atheris).

    python -m fuzz.run png|frames|exif|containers|video -max_total_time=300

Further arguments go to libFuzzer, which saves a failing input in the current folder.
"""

import sys
from pathlib import Path
from tempfile import mkdtemp

import atheris

with atheris.instrument_imports(include=["ksvd_denoise"]):
    from ksvd_denoise.files.codecs import png  # noqa: F401 (otherwise loaded later, uninstrumented)

    from .targets import TARGETS


def main() -> None:
    program, name, *options = sys.argv
    corpus = Path(mkdtemp(prefix=f"fuzz-{name}-"))
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([program, "-timeout=20", *options, str(corpus)], TARGETS[name].check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
