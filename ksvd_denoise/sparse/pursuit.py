"""Orthogonal matching pursuit on the Gram matrix, for a block of signals in lockstep.

One matrix product correlates the block with every atom. From then on the correlations of a residual are those,
less a few rows of the Gram matrix (Rubinstein, Zibulevsky and Elad's Batch-OMP). One step of one signal is a long
chain of dependent instructions, so all signals take the step together and the processor overlaps them.
"""

import numpy as np

from ..compute import simd
from ..compute.jit import step
from .atoms import Atoms, Workspace, correlate, dot


@step
def _strongest(atoms: Atoms, work: Workspace, signal: int, count: int) -> int:
    """The atom most correlated with the residual.

    LLVM vectorises no argmax, but it does an integer maximum: the magnitude's lowest bits give way to the number
    of the vector that holds it, counted down so that the first of equal atoms wins.
    """
    width = simd.WIDE * simd.lanes(work.correlations)
    best = simd.filled(simd.magnitude_bits(simd.load_wide(work.correlations, (signal, 0))), 0)
    label = simd.filled(best, atoms.label_mask)
    for start in range(0, atoms.n_atoms, width):
        values = simd.load_wide(work.correlations, (work.places[signal], start)) * work.units[signal]
        for entry in range(count):
            values -= simd.load_wide(atoms.gram, (work.chosen[signal, entry], start)) * work.weights[signal, entry]
        best = simd.maximum(best, (simd.magnitude_bits(values) & ~atoms.label_mask) + label)
        label -= 1
    top = simd.largest(best)
    return (~top & atoms.label_mask) * width + simd.lowest_bit(~simd.mask_bits(best < top))


@step
def _project(atoms: Atoms, work: Workspace, signal: int, count: int) -> tuple[float, float]:
    """Find the newest atom's coordinates in the orthonormal basis of the earlier ones, in `work.overlaps`.

    Returns its correlation with the residual, and the squared norm of its part outside their span.
    """
    atom = work.chosen[signal, count]
    correlation = dot(work.signals, signal, atoms.rows, atom, atoms.length)
    novelty = atoms.gram[atom, atom]
    for start in range(0, count, simd.lanes(work.overlaps)):
        overlaps = simd.filled(simd.load(work.overlaps, (signal, start)), 0)
        for entry in range(count):
            overlap = atoms.gram[work.chosen[signal, entry], atom]
            overlaps += simd.load(work.basis_columns, (entry, signal, start)) * overlap
            # Once, and in this loop: on its own, the compiler would make it a slow gather.
            correlation -= work.weights[signal, entry] * overlap * np.float32(start == 0)
        overlaps = simd.where(simd.lane_numbers(overlaps) < count - start, overlaps, simd.filled(overlaps, 0))
        simd.store(work.overlaps, (signal, start), overlaps)
        novelty -= simd.total(overlaps * overlaps)
    return correlation, novelty


@step
def _extend(work: Workspace, signal: int, count: int, scale: float, gain: float) -> None:
    """Add the newest atom's orthogonal part, times `scale`, to the basis, and `gain` of that to the code."""
    for start in range(0, count + 1, simd.lanes(work.weights)):
        weights = simd.load(work.weights, (signal, start))
        lanes, zero = simd.lane_numbers(weights) + start, simd.filled(weights, 0)
        row = simd.where(lanes < count, zero, simd.where(lanes < count + 1, 1, zero))
        for entry in range(start, count):
            row -= simd.load(work.basis, (entry, signal, start)) * work.overlaps[signal, entry]
        simd.store(work.basis, (count, signal, start), row * scale)
        simd.store(work.basis_columns, (count, signal, start), zero)  # no earlier basis vector holds this atom
        simd.store(work.weights, (signal, start), simd.where(lanes < count, weights, zero) + row * (scale * gain))
    for entry in range(count + 1):
        work.basis_columns[entry, signal, count] = work.basis[count, signal, entry]


@step
def pursue(atoms: Atoms, work: Workspace, n_signals: int, least_gain: float) -> None:
    """Code the workspace's signals until each squared error is within its budget or the workspace is full.

    A code also ends where the next atom would lower the error by less than the share `least_gain` of the budget.
    """
    correlate(atoms, work, n_signals)
    n_open = 0
    for signal in range(n_signals):
        work.counts[signal], work.errors[signal], work.open[n_open] = 0, work.energies[signal], signal
        n_open += work.energies[signal] > work.budgets[signal]
    count = 0
    while n_open and count < len(work.basis):
        for place in range(n_open):
            work.chosen[work.open[place], count] = _strongest(atoms, work, work.open[place], count)
        still_open = 0
        for place in range(n_open):
            signal = work.open[place]
            correlation, novelty = _project(atoms, work, signal, count)
            # Only rounding is left to fit, or the atom lies in the span of the chosen ones.
            if correlation**2 <= work.energies[signal] * (4 * work.precision) ** 2 or novelty < 64 * work.precision:
                continue
            if correlation**2 < least_gain * work.budgets[signal] * novelty:
                continue
            scale = np.float32(1) / np.sqrt(novelty)
            _extend(work, signal, count, scale, correlation * scale)
            work.errors[signal] -= (correlation * scale) ** 2
            work.counts[signal], work.open[still_open] = count + 1, signal
            still_open += work.errors[signal] > work.budgets[signal] or work.budgets[signal] == 0
        n_open, count = still_open, count + 1


@step
def synthesise(atoms: Atoms, work: Workspace, signal: int, out: np.ndarray, row: int, residual: bool) -> None:
    """Set out[row] to what the signal's code stands for, or to the signal less that."""
    for start in range(0, atoms.length, simd.WIDE * simd.lanes(out)):
        values = simd.load_wide(work.signals, (signal, start))
        coded = simd.filled(values, 0)
        for entry in range(work.counts[signal]):
            coded += simd.load_wide(atoms.rows, (work.chosen[signal, entry], start)) * work.weights[signal, entry]
        simd.store(out, (row, start), values - coded if residual else coded)
