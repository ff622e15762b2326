"""Orthogonal matching pursuit on the Gram matrix.

For each chosen atom the pursuit keeps its Gram row orthogonalised against the earlier ones. A step is then a few
multiply-adds over contiguous rows, and the squared error falls by the square of the new coefficient.
"""

from typing import Any, NamedTuple

import numpy as np

from ..machine import simd
from ..machine.blocks import set_product
from ..machine.buffers import padded, round_up
from ..machine.jit import inlined, kernel

BLOCK = 48  # signals whose correlations come from one matrix product


class Atoms(NamedTuple):
    """A dictionary laid out for coding. The padding is zero, so a padding atom is never chosen."""

    rows: np.ndarray  # (n_atoms, length)
    columns: np.ndarray  # (length, n_atoms)
    gram: np.ndarray  # (n_atoms, n_atoms)
    n_atoms: int
    length: int


class Workspace(NamedTuple):
    """One thread's memory for coding a block of signals."""

    signals: np.ndarray  # (BLOCK, length)
    energies: np.ndarray  # (BLOCK,) their squared norms
    correlations: np.ndarray  # (BLOCK, n_atoms)
    basis: np.ndarray  # (most, n_atoms) orthogonalised Gram rows
    factor: np.ndarray  # (most, most) Cholesky factor of the chosen atoms, with its diagonal inverted
    chosen: np.ndarray  # (most,) the result: which atoms,
    weights: np.ndarray  # (most,) and their coefficients
    precision: float  # of the dtype


def _span(n_atoms: int) -> int:
    return round_up(n_atoms, simd.WIDE * simd.LANES)


def lay_out(atoms: np.ndarray) -> Atoms:
    """Prepare float32 or float64 `atoms` of shape (n_atoms, length)."""
    n_atoms, length = atoms.shape
    rows, columns, gram = (
        padded(*shape, dtype=atoms.dtype)
        for shape in [(n_atoms, length), (length, _span(n_atoms)), (n_atoms, _span(n_atoms))]
    )
    rows[:n_atoms, :length] = atoms
    columns[:length, :n_atoms] = atoms.T
    multiply(rows, columns, gram, n_atoms, n_atoms, length)
    return Atoms(rows, columns, gram, n_atoms, length)


def make_workspace(n_atoms: int, length: int, most: int, dtype: Any) -> Workspace:
    """Memory for codes of at most `most` atoms."""
    return Workspace(
        signals=padded(BLOCK, length, dtype=dtype),
        energies=np.zeros(BLOCK, dtype),
        correlations=padded(BLOCK, _span(n_atoms), dtype=dtype),
        basis=padded(most, _span(n_atoms), dtype=dtype),
        factor=np.zeros((most, most), dtype),
        chosen=np.zeros(most, np.int32),
        weights=np.zeros(most, dtype),
        precision=float(np.finfo(dtype).eps),
    )


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, rows: int, columns: int, depth: int) -> None:
    """out[:rows, :columns] = left[:rows, :depth] @ right[:depth, :columns], for padded arrays."""
    set_product(left, right, out, (0, rows, columns, depth))


@inlined
def correlate(atoms: Atoms, work: Workspace, n_signals: int) -> None:
    multiply(work.signals, atoms.columns, work.correlations, n_signals, atoms.n_atoms, atoms.length)


@inlined
def _strongest(correlations: np.ndarray, signal: int, n_atoms: int) -> int:
    """The atom with the largest correlation in magnitude. Each lane tracks its own, as LLVM has no argmax."""
    best = best_start = simd.filled(simd.load_wide(correlations, (signal, 0)), 0)
    for start in range(0, n_atoms, simd.WIDE * simd.lanes(correlations)):
        values = simd.load_wide(correlations, (signal, start))
        squares = values * values
        best_start = simd.where(best < squares, start, best_start)
        best = simd.maximum(best, squares)
    atoms = best_start + simd.lane_numbers(best)
    return int(simd.smallest(simd.where(best < simd.largest(best), n_atoms, atoms)))


@inlined
def _deflate(atoms: Atoms, work: Workspace, signal: int, count: int) -> None:
    """Orthogonalise the newest atom's Gram row, and take its share out of the correlations."""
    atom, scale, weight = work.chosen[count], work.factor[count, count], work.weights[count]
    for start in range(0, atoms.n_atoms, simd.WIDE * simd.lanes(work.basis)):
        row = simd.load_wide(atoms.gram, (atom, start))
        for earlier in range(count):
            row -= simd.load_wide(work.basis, (earlier, start)) * work.factor[count, earlier]
        row *= scale
        simd.store(work.basis, (count, start), row)
        remaining = simd.load_wide(work.correlations, (signal, start)) - row * weight
        simd.store(work.correlations, (signal, start), remaining)


@inlined
def _back_substitute(work: Workspace, count: int) -> None:
    for newest in range(count - 1, -1, -1):
        weight = work.weights[newest] * work.factor[newest, newest]
        work.weights[newest] = weight
        for earlier in range(newest):
            work.weights[earlier] -= work.factor[newest, earlier] * weight


@inlined
def pursue(atoms: Atoms, work: Workspace, signal: int, budget: float) -> int:
    """Code one correlated signal until its squared error is within `budget` or the workspace is full.

    Returns the atom count, and leaves the code in `work.chosen` and `work.weights`.
    """
    error = np.float64(work.energies[signal])
    negligible = error * (4 * work.precision) ** 2
    count = 0
    while error > budget and count < len(work.chosen):
        if count:
            _deflate(atoms, work, signal, count - 1)
        atom = _strongest(work.correlations, signal, atoms.n_atoms)
        correlation, novelty = work.correlations[signal, atom], atoms.gram[atom, atom]
        for earlier in range(count):
            overlap = work.basis[earlier, atom]
            work.factor[count, earlier] = overlap
            novelty -= overlap * overlap
        # Only rounding is left to fit, or the atom lies in the span of the chosen ones.
        if correlation * correlation <= negligible or novelty < 64 * work.precision:
            break
        scale = np.float32(1) / np.sqrt(novelty)
        work.chosen[count], work.factor[count, count], work.weights[count] = atom, scale, correlation * scale
        error -= work.weights[count] ** 2
        count += 1
    _back_substitute(work, count)
    return count


@inlined
def synthesise(atoms: Atoms, work: Workspace, count: int, start: int) -> Any:
    """One vector, from sample `start`, of the signal that the workspace's code stands for."""
    coded = simd.filled(simd.load(atoms.rows, (0, start)), 0)
    for entry in range(count):
        coded += simd.load(atoms.rows, (work.chosen[entry], start)) * work.weights[entry]
    return coded
