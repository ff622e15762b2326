"""A dictionary and a block of signals laid out for coding, and the product that correlates them."""

from typing import Any, NamedTuple

import numpy as np

from ..compute import simd
from ..compute.buffers import padded, padded_wide, round_up
from ..compute.jit import kernel, step
from ..compute.registers import set_product, store_pairs
from ..compute.workers import Workers

BLOCK = 48  # signals whose correlations come from one matrix product
_MOST_BASIS_ENTRIES = 2**22  # very long codes make the block smaller
_OPERATIONS_A_CALL = 30_000_000


class Atoms(NamedTuple):
    """The padding is zero, so a padding atom is never chosen."""

    rows: np.ndarray  # (n_atoms, length)
    columns: np.ndarray  # (length, n_atoms)
    pairs: np.ndarray  # (length / 2, n_atoms) the columns as pairs of 16-bit integers, or empty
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
    correlations: np.ndarray  # (block, n_atoms)
    units: np.ndarray  # (block,) of each signal's correlations
    errors: np.ndarray  # (block,) squared
    open: np.ndarray  # (block,) the signals that need more atoms
    basis: np.ndarray  # (most, block, most) orthonormal combinations of the chosen atoms
    basis_columns: np.ndarray  # the same, transposed
    overlaps: np.ndarray  # (block, most)
    precision: float  # of the dtype


def lay_out(atoms: np.ndarray, workers: Workers, rounded: bool = False) -> Atoms:
    """Prepare float32 or float64 `atoms` of shape (n_atoms, length).

    With `rounded`, unit-norm float32 atoms are ranked by 16-bit correlations where the host multiplies those
    faster. That can swap two atoms that tie to five digits; coefficients and errors keep their full precision.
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
    pairs = np.zeros((0, 0), np.int32)
    if rounded and simd.MULTIPLIES_PAIRS:
        pairs = padded_wide((length + 1) // 2, n_atoms, dtype=np.int32)
        integers = np.rint(rows[:n_atoms, : length + length % 2] * simd.PAIR_SCALE).astype(np.int16)
        pairs[: (length + 1) // 2, :n_atoms] = integers.view(np.int32).T
    n_vectors = -(-n_atoms * atoms.itemsize // (simd.WIDE * simd.VECTOR_BYTES))
    return Atoms(rows, columns, pairs, gram, n_atoms, length, 2 ** (n_vectors - 1).bit_length() - 1)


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
        correlations=padded_wide(block, n_atoms, dtype),
        units=np.ones(block, dtype),
        errors=np.zeros(block),
        open=np.zeros(block + 1, np.uint32),
        basis=padded(most, block, most, dtype=dtype),
        basis_columns=padded(most, block, most, dtype=dtype),
        overlaps=padded(block, most, dtype=dtype),
        precision=float(np.finfo(dtype).eps),
    )


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, rows: int, columns: int, depth: int) -> None:
    """out[:rows, :columns] = left[:rows, :depth] @ right[:depth, :columns], for padded arrays."""
    set_product(left, right, out, (0, rows, columns, depth))


@step
def correlate(atoms: Atoms, work: Workspace, n_signals: int) -> None:
    """Fill `work.correlations`, in `work.units`."""
    if not len(atoms.pairs):
        set_product(work.signals, atoms.columns, work.correlations, (0, n_signals, atoms.n_atoms, atoms.length))
        return
    for signal in range(n_signals):
        scale = simd.PAIR_SCALE / np.sqrt(work.energies[signal])
        work.units[signal] = 1 / (scale * simd.PAIR_SCALE)
        for start in range(0, atoms.length, simd.WIDE * simd.lanes(work.signals)):
            store_pairs(work.pairs, (signal, start // 2), simd.load_wide(work.signals, (signal, start)) * scale)
    set_product(work.pairs, atoms.pairs, work.correlations, (0, n_signals, atoms.n_atoms, (atoms.length + 1) // 2))


@step
def dot(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int, length: int) -> float:
    """The inner product of two rows from `padded_wide`."""
    width = simd.WIDE * simd.lanes(left)
    products = simd.load_wide(left, (left_row, 0)) * simd.load_wide(right, (right_row, 0))
    for start in range(width, length, width):
        products += simd.load_wide(left, (left_row, start)) * simd.load_wide(right, (right_row, start))
    return simd.total(products)
