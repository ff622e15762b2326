"""The one exception of this package, and the translation of the libraries' failures into it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Set once, since `warnings.catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", module=r"(PIL|astropy|imagecodecs|pillow_heif|tifffile)\b")
for _library in ("PIL", "imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

LONGEST_CAUSE = 160


class FileError(Exception):
    """A file cannot be read or written. The message is one line with the cause, without the file's name."""


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn whatever a codec raises into a FileError that begins with `failure`.

    BrokenPipeError passes, since a reader that has seen enough is no fault of the file.
    """
    try:
        yield
    except (FileError, BrokenPipeError):
        raise
    except MemoryError as error:
        raise FileError("not enough memory for this picture") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileError(error.strerror[0].lower() + error.strerror[1:]) from error
        raise FileError(f"{failure} ({one_line(str(error) or type(error).__name__)})") from error


def one_line(text: str) -> str:
    """Text that may quote a file's own bytes, made short and safe for a terminal."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(printable.split())[:LONGEST_CAUSE]
