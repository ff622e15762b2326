"""Remove noise from images with K-SVD, and learn sparse dictionaries for any signals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import denoise, estimate_noise, fit
    from .files.dictionary import load_dictionary, save_dictionary
    from .sparse.api import learn_dictionary, sparse_code

__all__ = ["denoise", "estimate_noise", "fit", "learn_dictionary", "load_dictionary", "save_dictionary", "sparse_code"]

# Imported on first use, so that `--help` does not wait for numba.
_HOMES = {
    "denoise": ".api",
    "estimate_noise": ".api",
    "fit": ".api",
    "learn_dictionary": ".sparse.api",
    "load_dictionary": ".files.dictionary",
    "save_dictionary": ".files.dictionary",
    "sparse_code": ".sparse.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
