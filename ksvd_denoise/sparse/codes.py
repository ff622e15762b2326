"""Sparse codes, and the steps that every coder takes before and after a block of signals."""

from typing import NamedTuple

import numpy as np

from ..machine import simd
from ..machine.jit import inlined, step
from .pursuit import BLOCK, Atoms, Workspace, correlate, synthesise


class Codes(NamedTuple):
    """A sparse (n_signals, n_atoms) matrix, row after row."""

    counts: np.ndarray  # int32 (n_signals,)
    chosen: np.ndarray  # int32 (sum of counts,)
    weights: np.ndarray  # (sum of counts,)


def empty_codes(n_signals: int, capacity: int, dtype: np.dtype) -> Codes:
    return Codes(np.empty(n_signals, np.int32), np.empty(capacity, np.int32), np.empty(capacity, dtype))


@step
def load_block(signals: np.ndarray, first: int, atoms: Atoms, work: Workspace) -> int:
    """Copy a block of signals into the workspace, with their energies and correlations. Returns how many."""
    n_signals = min(BLOCK, len(signals) - first)
    for signal in range(n_signals):
        source, target = signals[first + signal], work.signals[signal]
        for sample in range(atoms.length):
            target[sample] = source[sample]
    for signal in range(n_signals):
        work.energies[signal] = dot(work.signals, signal, work.signals, signal, atoms.length)
    correlate(atoms, work, n_signals)
    return n_signals


@inlined
def dot(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int, length: int) -> float:
    """The inner product of two zero-padded rows."""
    products = simd.load(left, (left_row, 0)) * simd.load(right, (right_row, 0))
    for start in range(simd.lanes(left), length, simd.lanes(left)):
        products += simd.load(left, (left_row, start)) * simd.load(right, (right_row, start))
    return simd.total(products)


@inlined
def record(
    atoms: Atoms, work: Workspace, count: int, signal: int, row: int, codes: Codes, used: int, residuals: np.ndarray
) -> int:
    """Append the workspace's code of `signal` as `row`, with its residual if wanted. Returns the entries used."""
    codes.counts[row] = count
    for entry in range(count):
        codes.chosen[used + entry], codes.weights[used + entry] = work.chosen[entry], work.weights[entry]
    if len(residuals):
        for start in range(0, atoms.length, simd.lanes(residuals)):
            coded = synthesise(atoms, work, count, start)
            simd.store(residuals, (row, start), simd.load(work.signals, (signal, start)) - coded)
    return used + count
