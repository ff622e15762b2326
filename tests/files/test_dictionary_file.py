import io
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ksvd_denoise.files import dictionary as module
from ksvd_denoise.files.dictionary import DictionaryError, decode_dictionary, encode_dictionary, load_dictionary
from ksvd_denoise.restore.dictionary import Dictionary

VERSION_1 = Path(__file__).with_name("version1.npz")
ATOMS = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float32) / 2


def altered(**changes):
    """The fixture with some arrays replaced, or dropped by None."""
    with np.load(VERSION_1) as archive:
        arrays = {**archive, **changes}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **{name: array for name, array in arrays.items() if array is not None})
    return buffer.getvalue()


def test_version_1_still_loads():
    dictionary = load_dictionary(VERSION_1)
    np.testing.assert_array_equal(dictionary.atoms, [ATOMS, -ATOMS])
    assert dictionary.usage.tolist() == [[5, 9, 0], [1, 2, 3]]
    assert dictionary.errors == ((1.5, 1.25), (1.0,))
    assert dictionary.atoms_per_patch == ((2.0, 1.5), (0.5,))


def test_atoms_come_back_bit_for_bit_in_bytes_that_ignore_the_clock(monkeypatch):
    atoms = np.random.default_rng(0).normal(size=(1, 30, 25)).astype(np.float32)
    dictionary = Dictionary(atoms / np.linalg.norm(atoms, axis=2, keepdims=True), np.arange(30)[None])
    data = encode_dictionary(dictionary)
    back = decode_dictionary(data)
    assert back.atoms.tobytes() == dictionary.atoms.tobytes()
    assert back.errors == ()
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert encode_dictionary(back) == data


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": np.array(3), "atoms": None}, "version 3, which needs a newer"),
        ({"format_version": np.array(2), "patch_shape": np.array([2, 8, 8])}, "patch_shape does not fit"),
        ({"format_version": np.array(0)}, "no format version 0"),
        ({"format_version": None}, "no array named format_version"),
        ({"atoms": np.array([[[{"pickled": 1}]]])}, "atoms has 3 axes of object"),
        ({"atoms": ATOMS}, "atoms has 2 axes"),
        ({"atoms": np.ones((2, 3, 5))}, "square patches"),
        ({"atoms": np.ones((2, 3, 1))}, "patch_size must be"),
        ({"atoms": np.ones((2, 0, 4))}, "atoms must be"),
        ({"atoms": np.ones((2, 3, 4))}, "unit norm"),
        ({"atoms": np.full((2, 3, 4), np.nan)}, "finite"),
        ({"usage": np.ones((2, 2), int)}, "one count for each atom"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(changes, cause):
    with pytest.raises(DictionaryError, match=cause):
        decode_dictionary(altered(**changes))


def test_other_files_and_half_a_file_are_refused():
    with pytest.raises(DictionaryError, match=r"not an \.npz"):
        decode_dictionary(b"\x89PNG\r\n\x1a\n")
    with pytest.raises(DictionaryError, match="damaged"):
        decode_dictionary(VERSION_1.read_bytes()[:700])


def test_a_header_that_claims_terabytes_is_refused_unread():
    buffer = io.BytesIO(altered(atoms=None))
    with zipfile.ZipFile(buffer, "a") as archive, archive.open("atoms.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": (10**4,) * 3})
    with pytest.raises(DictionaryError, match="too large"):
        decode_dictionary(buffer.getvalue())


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 1000)
    with pytest.raises(DictionaryError, match="too large"):
        load_dictionary(VERSION_1)


@given(st.integers(0, VERSION_1.stat().st_size - 1), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(position, flip):
    data = bytearray(VERSION_1.read_bytes())
    data[position] ^= flip
    try:
        dictionary = decode_dictionary(bytes(data))
    except DictionaryError as error:
        assert str(error).isprintable()
    else:
        assert encode_dictionary(dictionary) == encode_dictionary(load_dictionary(VERSION_1))
