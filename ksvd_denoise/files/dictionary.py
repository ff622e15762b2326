"""Dictionaries as `.npz` files. docs/judging.md gives the format."""

import io
import math
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from ..checks import OptionError
from ..presets import Settings
from ..restore.dictionary import Dictionary
from .atomic import atomic_file
from .errors import FileError, one_line

FORMAT_VERSION = 2
MAX_BYTES = 1 << 28  # of the file, and of each array once unpacked
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    ValueError,
)


class DictionaryError(FileError):
    """A file is not a dictionary that can be used. The text gives the cause, without the file's name."""


def encode_dictionary(dictionary: Dictionary) -> bytes:
    """The file's bytes, which depend on the dictionary alone."""
    arrays = {
        "format_version": np.array(FORMAT_VERSION, "<i8"),
        "patch_shape": np.array(dictionary.patch_shape, "<i8"),
        "atoms": np.ascontiguousarray(dictionary.atoms, "<f4"),
        "usage": np.ascontiguousarray(dictionary.usage, "<i8"),
        "errors": _table(dictionary.errors),
        "atoms_per_patch": _table(dictionary.atoms_per_patch),
    }
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def save_dictionary(path: str | PathLike[str], dictionary: Dictionary) -> None:
    """Write the file that `load_dictionary` and `--dictionary` read. It appears whole, or OSError is raised."""
    if not isinstance(dictionary, Dictionary):
        raise OptionError("dictionary", f"must come from fit or load_dictionary, but is a {type(dictionary).__name__}")
    try:
        with atomic_file(Path(path)) as file:
            file.write(encode_dictionary(dictionary))
    except FileError as error:
        raise OSError(f"{path}: {error}") from error


def load_dictionary(path: str | PathLike[str]) -> Dictionary:
    """Raises OSError if the file cannot be read, and DictionaryError if it holds no usable dictionary."""
    with Path(path).open("rb") as file:
        return decode_dictionary(file.read(MAX_BYTES + 1))


def decode_dictionary(data: bytes) -> Dictionary:
    if not data.startswith(b"PK"):
        raise DictionaryError("not a dictionary: not an .npz file")
    _check_size(len(data))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            version = int(_array(archive, "format_version", "iu", ndim=0))
            _check_version(version)
            shape = tuple(_array(archive, "patch_shape", "iu", ndim=1).tolist()) if version > 1 else None
            dictionary = Dictionary(
                _array(archive, "atoms", "f", ndim=3).astype(np.float32, order="C"),
                _array(archive, "usage", "iu", ndim=2).astype(np.int64),
                _histories(_array(archive, "errors", "f", ndim=2)),
                _histories(_array(archive, "atoms_per_patch", "f", ndim=2)),
                shape[0] if shape and shape[0] > 0 else 1,  # version 1 knew only flat patches
            )
    except _DAMAGE as error:
        raise DictionaryError(f"a damaged dictionary: {one_line(str(error))}") from error
    if shape not in (None, dictionary.patch_shape):
        raise DictionaryError("a damaged dictionary: patch_shape does not fit its atoms")
    _check_atoms(dictionary)
    return dictionary


def _table(histories: tuple[tuple[float, ...], ...]) -> np.ndarray:
    """One row a plane. Planes may stop learning at different iterations, so short rows end in NaN."""
    table = np.full((len(histories), max(map(len, histories), default=0)), np.nan, "<f8")
    for row, history in zip(table, histories, strict=True):
        row[: len(history)] = history
    return table


def _histories(table: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(row[np.isfinite(row)].tolist()) for row in table)


def _array(archive: zipfile.ZipFile, name: str, kinds: str, ndim: int) -> np.ndarray:
    """Read one array, once its header has shown it to be of the right kind and of a bearable size."""
    if f"{name}.npy" not in archive.namelist():
        raise DictionaryError(f"not a dictionary: it has no array named {name}")
    with archive.open(f"{name}.npy") as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.kind not in kinds or len(shape) != ndim:
            raise DictionaryError(f"not a dictionary: {name} has {len(shape)} axes of {dtype.name}")
        _check_size(math.prod(max(side, 1) for side in shape) * dtype.itemsize)
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise DictionaryError(f"too large for a dictionary: the limit is {MAX_BYTES >> 20} MiB")


def _check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise DictionaryError(
            f"a dictionary of format version {version}, which needs a newer ksvd-denoise "
            f"(this one reads up to version {FORMAT_VERSION})"
        )
    if version < 1:
        raise DictionaryError(f"a damaged dictionary: there is no format version {version}")


def _check_atoms(dictionary: Dictionary) -> None:
    n_planes, n_atoms, length = dictionary.atoms.shape
    if n_planes == 0 or math.prod(dictionary.patch_shape) != length:
        raise DictionaryError(f"not a dictionary of square patches: atoms has the shape {dictionary.atoms.shape}")
    try:
        Settings(patch_size=dictionary.patch_size, patch_depth=dictionary.patch_depth, atoms=n_atoms)
    except OptionError as error:
        raise DictionaryError(f"a dictionary that cannot be used: {error}") from error
    if dictionary.usage.shape != (n_planes, n_atoms):
        raise DictionaryError("a damaged dictionary: usage does not have one count for each atom")
    if not np.allclose(np.linalg.norm(dictionary.atoms.clip(-2, 2), axis=2), 1, atol=1e-3):
        raise DictionaryError("a damaged dictionary: its atoms are not all finite and of unit norm")
