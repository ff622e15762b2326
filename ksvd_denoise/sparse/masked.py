"""Orthogonal matching pursuit for signals with missing entries, which are NaN.

Each signal sees the atoms only where it is known, so it has a Gram matrix of its own, and none is formed: the chosen
atoms are made orthonormal one by one.
"""

import numpy as np

from ..compute.jit import kernel, step
from .atoms import Atoms, Workspace
from .codes import Codes


@step
def _inner(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@step
def _subtract(target: np.ndarray, source: np.ndarray, weight: float) -> None:
    for index in range(len(target)):
        target[index] -= weight * source[index]


@step
def _strongest(atoms: Atoms, residual: np.ndarray, energies: np.ndarray, least_energy: float) -> int:
    """The atom whose known part, at unit norm, is most correlated with the residual; or -1."""
    best, strongest = -1, 0.0
    for atom in range(atoms.n_atoms):
        if energies[atom] > least_energy:
            strength = _inner(residual, atoms.rows[atom]) ** 2 / energies[atom]
            if strength > strongest:
                best, strongest = atom, strength
    return best


@kernel
def code_known_entries(
    signals: np.ndarray,
    span: tuple[int, int],
    atoms: Atoms,
    work: Workspace,
    limits: tuple[float, float],
    codes: Codes,
    residuals: np.ndarray,
) -> int:
    """The budget shrinks with the share of a signal that is known. Residuals are 0 where it is not."""
    length, most, used, tiny = atoms.length, len(work.basis), 0, 64 * work.precision
    squares, energies = np.square(atoms.rows[: atoms.n_atoms, :length]), np.empty(atoms.n_atoms)
    basis, triangle = np.empty((most, length)), np.empty((most, most))
    chosen, weights = np.empty(most, np.int64), np.empty(most)
    for signal in range(span[0], span[1]):
        known = np.where(np.isnan(signals[signal]), 0.0, 1.0)
        residual = np.where(known > 0, signals[signal], 0.0).astype(np.float64)
        for atom in range(atoms.n_atoms):
            energies[atom] = _inner(known, squares[atom])
        budget, count = max(limits[0] * known.sum() / length, _inner(residual, residual) * tiny**2), 0
        while count < most and _inner(residual, residual) > budget:
            atom = _strongest(atoms, residual, energies, tiny)
            if atom < 0:
                break
            novel = basis[count]
            novel[:] = known * atoms.rows[atom, :length]
            for earlier in range(count):
                triangle[earlier, count] = _inner(novel, basis[earlier])
                _subtract(novel, basis[earlier], triangle[earlier, count])
            if _inner(novel, novel) < tiny * energies[atom]:  # it lies in the span of the chosen ones
                break
            triangle[count, count] = np.sqrt(_inner(novel, novel))
            novel /= triangle[count, count]
            chosen[count], weights[count] = atom, _inner(residual, novel)
            _subtract(residual, novel, weights[count])
            count += 1
        for entry in range(count - 1, -1, -1):  # from the basis back to the atoms
            weights[entry] -= _inner(triangle[entry, entry + 1 : count], weights[entry + 1 : count])
            weights[entry] /= triangle[entry, entry]
            codes.signals[used], codes.chosen[used], codes.weights[used] = signal, chosen[entry], weights[entry]
            used += 1
        if len(residuals):
            residuals[signal] = 0
            residuals[signal, :length] = residual
    return used
