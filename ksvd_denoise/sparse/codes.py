"""Sparse codes, and the steps that every coder takes before and after a block of signals."""

from typing import NamedTuple

import numpy as np

from ..compute import simd
from ..compute.jit import step
from .atoms import Atoms, Workspace, dot
from .pursuit import synthesise


class Codes(NamedTuple):
    """The entries of a sparse (n_signals, n_atoms) matrix, signal after signal."""

    signals: np.ndarray  # uint32
    chosen: np.ndarray  # uint32
    weights: np.ndarray


def empty_codes(capacity: int, dtype: np.dtype) -> Codes:
    return Codes(np.empty(capacity, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity, dtype))


@step
def load_block(signals: np.ndarray, first: int, last: int, length: int, work: Workspace) -> int:
    """Copy a block of signals into the workspace, with their energies. Returns how many."""
    n_signals, width = min(len(work.counts), last - first), simd.lanes(signals)
    for signal in range(n_signals):
        for start in range(0, length - width + 1, width):
            simd.store(work.signals, (signal, start), simd.load(signals, (first + signal, start)))
        for sample in range(length // width * width, length):
            work.signals[signal, sample] = signals[first + signal, sample]
        work.energies[signal] = dot(work.signals, signal, work.signals, signal, length)
    return n_signals


@step
def store_block(
    atoms: Atoms,
    work: Workspace,
    signals: np.ndarray,
    block: tuple[int, int],
    codes: Codes,
    used: int,
    residuals: np.ndarray,
) -> int:
    """Append the codes of a block (first row, count), and its residuals if wanted. Returns the entries used."""
    first, n_signals = block
    for signal in range(n_signals):
        for start in range(0, atoms.length, simd.lanes(signals)):  # the next block's, while there is other work to do
            simd.prefetch(signals, (first + n_signals + signal, start))
        for entry in range(work.counts[signal]):
            codes.signals[used] = first + signal
            codes.chosen[used], codes.weights[used] = work.chosen[signal, entry], work.weights[signal, entry]
            used += 1
        if len(residuals):
            synthesise(atoms, work, signal, residuals, first + signal, residual=True)
    return used
