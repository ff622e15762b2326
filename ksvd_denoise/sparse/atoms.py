"""A dictionary and a block of signals laid out for coding, and the product that correlates them."""

from typing import Any, NamedTuple

import numpy as np

from ..compute import simd
from ..compute.buffers import padded, padded_wide, round_up
from ..compute.jit import kernel, step
from ..compute.registers import set_product, store_packed
from ..compute.workers import Workers

BLOCK = 48  # signals whose correlations come from one matrix product
_MOST_BASIS_ENTRIES = 2**22  # very long codes make the block smaller
_OPERATIONS_A_CALL = 30_000_000
# Unit vectors in bytes. A signal's are unsigned, and at these scales no two products overflow 16 bits.
_SIGNAL_SCALE, _MIDDLE, _ATOM_SCALE = 126, 128, 104
# Bytes typically miss a correlation by 1/280 of the signal's norm. They serve up to a quarter of the noise.
_FAINT = 70**2  # the signal's energy, over its budget for one sample
_LONGEST_IN_BYTES = 216  # a longer atom has so few levels that its samples may all round the same way


class Atoms(NamedTuple):
    """The padding is zero, so a padding atom is never chosen."""

    rows: np.ndarray  # (n_atoms, length)
    columns: np.ndarray  # (length, n_atoms)
    pairs: np.ndarray  # (length / 2, n_atoms) the columns as pairs of 16-bit integers, or empty
    quads: np.ndarray  # (length / 4 + 1, n_atoms) and as quads of bytes, with a row that undoes _MIDDLE; or empty
    gram: np.ndarray  # (n_atoms, n_atoms)
    n_atoms: int
    length: int
    label_mask: int  # bits enough to number the wide vectors of a Gram row


class Workspace(NamedTuple):
    """One thread's memory for coding a block of signals with at most `most` atoms each."""

    signals: np.ndarray  # (block, length)
    energies: np.ndarray  # (block,) their squared norms
    budgets: np.ndarray  # (block,) the squared errors that they may keep
    counts: np.ndarray  # (block,) the result: how many atoms,
    chosen: np.ndarray  # (block, most) which,
    weights: np.ndarray  # (block, most) and their coefficients
    pairs: np.ndarray  # (block, length / 2)
    quads: np.ndarray  # (block, length / 4)
    correlations: np.ndarray  # (2 BLOCK, n_atoms) from bytes or floats, and then from pairs
    places: np.ndarray  # (block,) the row that holds each signal's correlations,
    units: np.ndarray  # (block,) and their unit
    errors: np.ndarray  # (block,) squared
    open: np.ndarray  # (block,) the signals that need more atoms
    basis: np.ndarray  # (most, block, most) orthonormal combinations of the chosen atoms
    basis_columns: np.ndarray  # the same, transposed
    overlaps: np.ndarray  # (block, most)
    precision: float  # of the dtype


def lay_out(atoms: np.ndarray, workers: Workers, rounded: bool = False) -> Atoms:
    """Prepare float32 or float64 `atoms` of shape (n_atoms, length).

    With `rounded`, unit-norm float32 atoms are ranked by correlations in integers, where the host multiplies those
    faster: of 8 bits for a signal that is faint beside its budget, and else of 16. That can swap two atoms that nearly
    tie. Coefficients and errors keep their full precision.
    """
    n_atoms, length = atoms.shape
    shapes = [(n_atoms, length), (length, n_atoms), (n_atoms, n_atoms)]
    rows, columns, gram = (padded_wide(*shape, dtype=atoms.dtype) for shape in shapes)
    rows[:n_atoms, :length] = atoms
    columns[:length, :n_atoms] = atoms.T
    run = round_up(_OPERATIONS_A_CALL // (n_atoms * length) + 1, BLOCK)
    workers.map(
        lambda top: multiply(rows[top:], columns, gram[top:], min(run, n_atoms - top), n_atoms, length),
        range(0, n_atoms, run),
    )
    pairs, quads = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.uint32)
    if rounded:
        pairs = padded_wide((length + 1) // 2, n_atoms, np.int32)
        quads = padded_wide((length + 3) // 4 + 1, n_atoms, np.uint32)
        _pack(rows[:n_atoms], length, pairs, quads)
        quads = quads if length <= _LONGEST_IN_BYTES else quads[:0]
    n_vectors = -(-n_atoms * atoms.itemsize // (simd.WIDE * simd.VECTOR_BYTES))
    return Atoms(rows, columns, pairs, quads, gram, n_atoms, length, 2 ** (n_vectors - 1).bit_length() - 1)


@kernel
def _pack(rows: np.ndarray, length: int, pairs: np.ndarray, quads: np.ndarray) -> None:
    halves, bytes_ = pairs.view(np.int16), quads.view(np.int8)
    for atom in range(len(rows)):
        total = 0
        for sample in range(length):
            halves[sample >> 1, 2 * atom + (sample & 1)] = np.rint(rows[atom, sample] * simd.PAIR_SCALE)
            byte = int(np.rint(rows[atom, sample] * _ATOM_SCALE))
            bytes_[sample >> 2, 4 * atom + (sample & 3)], total = byte, total + byte
        quads[(length + 3) // 4, atom] = -_MIDDLE * total & 0xFFFF


def make_workspace(n_atoms: int, length: int, most: int, dtype: Any) -> Workspace:
    block = min(max(_MOST_BASIS_ENTRIES // most**2, 1), BLOCK)
    return Workspace(
        signals=padded_wide(block, length, dtype),
        energies=np.zeros(block, dtype),
        budgets=np.zeros(block),
        counts=np.zeros(block, np.uint32),
        chosen=padded(block, most, dtype=np.uint32),
        weights=padded(block, most, dtype=dtype),
        pairs=padded_wide(block, length, np.int32),
        quads=padded_wide(block, length, np.uint32, zeroed=False),
        correlations=padded_wide(2 * BLOCK, n_atoms, dtype),
        places=np.zeros(block, np.uint32),
        units=np.zeros(block, dtype),
        errors=np.zeros(block),
        open=np.zeros(block + 1, np.uint32),
        basis=padded(most, block, most, dtype=dtype, zeroed=False),
        basis_columns=padded(most, block, most, dtype=dtype, zeroed=False),
        overlaps=padded(block, most, dtype=dtype),
        precision=float(np.finfo(dtype).eps),
    )


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, rows: int, columns: int, depth: int) -> None:
    """out[:rows, :columns] = left[:rows, :depth] @ right[:depth, :columns], for padded arrays."""
    set_product(left, right, out, (0, rows, columns, depth))


@step
def _store_unit(
    work: Workspace, signal: int, length: int, form: tuple[int, int, int], out: np.ndarray, row: int
) -> None:
    """Pack a signal into out[row]. `form` is its new norm, its zero, and the samples in an element."""
    factor, width = np.float32(form[0]) / np.sqrt(work.energies[signal]), simd.WIDE * simd.lanes(work.signals)
    for start in range(0, length, width):
        store_packed(out, (row, start // form[2]), simd.load_wide(work.signals, (signal, start)) * factor + form[1])


@step
def correlate(atoms: Atoms, work: Workspace, n_signals: int) -> None:
    """Fill `work.correlations`, with the `places` and `units` that they are read by. Floats keep their own rows."""
    length, faint, strong = atoms.length, work.correlations, work.correlations[BLOCK:]
    if not (simd.MULTIPLIES_PAIRS and len(atoms.pairs)):
        set_product(work.signals, atoms.columns, work.correlations, (0, n_signals, atoms.n_atoms, length))
        for signal in range(n_signals):
            work.places[signal], work.units[signal] = signal, 1
        return
    n_faint = n_strong = 0
    for signal in range(n_signals):
        norm = np.sqrt(work.energies[signal])
        if len(atoms.quads) and work.energies[signal] * length < _FAINT * work.budgets[signal]:
            _store_unit(work, signal, length, (_SIGNAL_SCALE, _MIDDLE, 4), work.quads, n_faint)
            work.places[signal], work.units[signal] = n_faint, norm / np.float32(_SIGNAL_SCALE * _ATOM_SCALE)
            n_faint += 1
        else:
            _store_unit(work, signal, length, (simd.PAIR_SCALE, 0, 2), work.pairs, n_strong)
            work.places[signal], work.units[signal] = BLOCK + n_strong, norm / np.float32(simd.PAIR_SCALE**2)
            n_strong += 1
    set_product(work.quads, atoms.quads, faint, (0, n_faint, atoms.n_atoms, (length + 3) // 4))
    set_product(work.pairs, atoms.pairs, strong, (0, n_strong, atoms.n_atoms, (length + 1) // 2))


@step
def dot(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int, length: int) -> float:
    """The inner product of two rows from `padded_wide`."""
    width = simd.WIDE * simd.lanes(left)
    products = simd.load_wide(left, (left_row, 0)) * simd.load_wide(right, (right_row, 0))
    for start in range(width, length, width):
        products += simd.load_wide(left, (left_row, start)) * simd.load_wide(right, (right_row, start))
    return simd.total(products)
