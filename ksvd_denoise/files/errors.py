"""The one exception of this package, and the translation of the libraries' failures into it."""

import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_CAUSE = 160
CUT_SHORT = "the file is cut short"
_LIBRARIES = ("PIL", "astropy", "imagecodecs", "imageio", "nibabel", "pillow_heif", "pydicom", "tifffile")
_NOWHERE = logging.NullHandler()
# What code raises when it stumbles. Their texts are about Python, and say nothing about the file.
_STUMBLES = (ArithmeticError, AssertionError, AttributeError, LookupError, StopIteration, TypeError, struct.error)


class FileError(Exception):
    """A file cannot be read or written. The message is one line with the cause, without the file's name."""


class UnforeseenError(FileError):
    """No check of ours refused the file: an exception did. From a parser of our own, that is a fault in it."""


def silence_libraries() -> None:
    """For a process that is ours. It lasts, since `warnings.catch_warnings` is not safe among threads."""
    warnings.filterwarnings("ignore", module=rf"({'|'.join(_LIBRARIES)})\b")
    for library in set(_LIBRARIES) - {"astropy"}:  # which logs only its warnings, and must make its own logger
        logging.getLogger(library).addHandler(_NOWHERE)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn whatever a codec raises into a FileError that begins with `failure`.

    BrokenPipeError passes, since a reader that has seen enough is no fault of the file.
    """
    try:
        yield
    except FileError, BrokenPipeError:
        raise
    except MemoryError as error:
        raise FileError("not enough memory for this picture") from error
    except EOFError as error:
        raise FileError(CUT_SHORT) from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileError(error.strerror[0].lower() + error.strerror[1:]) from error
        detail = "" if isinstance(error, _STUMBLES) else one_line(str(error))
        raise UnforeseenError(f"{failure} ({detail})" if detail else failure) from error


def one_line(text: str) -> str:
    """Text that may quote a file's own bytes, made short and safe for a terminal."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(printable.split())[:LONGEST_CAUSE]
