"""Codes under an l1 penalty, by homotopy (Osborne, Presnell and Turlach, 2000), in float64.

The penalty is lowered from the level at which the code is empty. The code moves in a straight line until an
atom joins it or a coefficient crosses zero, so the result is exact after about as many steps as it has atoms.
"""

from typing import NamedTuple

import numpy as np

from ..compute.jit import kernel, step
from .atoms import Atoms, Workspace, correlate
from .codes import Codes, load_block, store_block

_DEPENDENT = 1e-11  # the squared share of an atom that lies outside the span of the code's atoms
_STEPS_PER_ATOM = 20  # a guard: rounding can make a degenerate path go round in a circle
_FREE, _ACTIVE, _BARRED = range(3)


class _Code(NamedTuple):
    chosen: np.ndarray
    weights: np.ndarray
    factor: np.ndarray  # the Cholesky factor of the chosen atoms' Gram matrix, with its diagonal inverted


@step
def _extend_factor(gram: np.ndarray, code: _Code, count: int) -> bool:
    """Add the row for code.chosen[count] to the Cholesky factor, unless the earlier atoms span it."""
    atom, factor = code.chosen[count], code.factor
    novelty = gram[atom, atom]
    for earlier in range(count):
        overlap = gram[atom, code.chosen[earlier]]
        for column in range(earlier):
            overlap -= factor[earlier, column] * factor[count, column]
        factor[count, earlier] = overlap * factor[earlier, earlier]
        novelty -= factor[count, earlier] ** 2
    factor[count, count] = 1 / np.sqrt(novelty)
    return novelty > _DEPENDENT * gram[atom, atom]


@step
def _find_direction(
    gram: np.ndarray, code: _Code, count: int, correlations: np.ndarray, direction: np.ndarray, slopes: np.ndarray
) -> None:
    """How fast the coefficients grow, and all correlations fall, as the penalty is lowered."""
    factor = code.factor
    for row in range(count):
        value = np.sign(correlations[code.chosen[row]])
        for column in range(row):
            value -= factor[row, column] * direction[column]
        direction[row] = value * factor[row, row]
    slopes[:] = 0
    for row in range(count - 1, -1, -1):
        value = direction[row] = direction[row] * factor[row, row]
        for column in range(row):
            direction[column] -= factor[row, column] * value
        overlaps = gram[code.chosen[row]]
        for atom in range(len(slopes)):
            slopes[atom] += overlaps[atom] * value


@step
def _next_to_join(
    correlations: np.ndarray, slopes: np.ndarray, status: np.ndarray, penalty: float, distance: float
) -> tuple[float, int]:
    """The first free atom whose correlation reaches the falling penalty within `distance`, or -1."""
    joining = -1
    for atom in range(len(status)):
        for sign in (1.0, -1.0):
            gap, closing = penalty - sign * correlations[atom], 1 - sign * slopes[atom]
            if gap < distance * closing and closing > _DEPENDENT and status[atom] == _FREE:
                distance, joining = max(gap / closing, 0.0), atom
    return distance, joining


@step
def _drop(gram: np.ndarray, code: _Code, count: int, leaving: int, status: np.ndarray) -> None:
    status[:] = _FREE  # the span shrinks, so barred atoms may join again
    for entry in range(count - 1):
        if entry >= leaving:
            code.chosen[entry], code.weights[entry] = code.chosen[entry + 1], code.weights[entry + 1]
            _extend_factor(gram, code, entry)
        status[code.chosen[entry]] = _ACTIVE


@step
def _without_zeros(code: _Code, count: int) -> int:
    """Drop the atoms that joined in a tie and never moved."""
    largest, kept = 0.0, 0
    for entry in range(count):
        largest = max(largest, abs(code.weights[entry]))
    for entry in range(count):
        code.chosen[kept], code.weights[kept] = code.chosen[entry], code.weights[entry]
        kept += abs(code.weights[entry]) > _DEPENDENT * largest
    return kept


@step
def _follow_path(
    gram: np.ndarray, code: _Code, correlations: np.ndarray, l1: float, status: np.ndarray, rates: np.ndarray
) -> int:
    direction, slopes = rates[0], rates[1]
    status[:] = _FREE
    count, penalty = 0, l1
    for atom in range(len(status)):
        penalty = max(penalty, abs(correlations[atom]) * 1.001)
    for _ in range(_STEPS_PER_ATOM * (len(code.chosen) + 1)):
        _find_direction(gram, code, count, correlations, direction, slopes)
        distance, joining, leaving = penalty - l1, -1, -1
        if count < len(code.chosen):
            distance, joining = _next_to_join(correlations, slopes, status, penalty, distance)
        for entry in range(count):
            # Judged by the correlation's sign, since after a tie a coefficient of 0 may set off the wrong way.
            shrinking = direction[entry] * np.sign(correlations[code.chosen[entry]]) < -_DEPENDENT
            reach = max(-code.weights[entry] / direction[entry], 0.0)
            if shrinking and reach <= distance:
                distance, joining, leaving = reach, -1, entry
        for entry in range(count):
            code.weights[entry] += distance * direction[entry]
        for atom in range(len(status)):
            correlations[atom] -= distance * slopes[atom]
        penalty -= distance
        if leaving >= 0:
            _drop(gram, code, count, leaving, status)
            count -= 1
        elif joining >= 0:
            code.chosen[count], code.weights[count] = joining, 0
            joined = _extend_factor(gram, code, count)
            status[joining] = _ACTIVE if joined else _BARRED
            count += joined
        else:
            break
    return _without_zeros(code, count)


@kernel
def code_by_lasso(
    signals: np.ndarray,
    span: tuple[int, int],
    atoms: Atoms,
    work: Workspace,
    l1: float,
    codes: Codes,
    residuals: np.ndarray,
) -> int:
    status, rates = np.empty(atoms.n_atoms, np.int8), np.empty((2, atoms.n_atoms))
    most = len(work.basis)
    factor = np.empty((most, most))
    used = 0
    for first in range(span[0], span[1], len(work.counts)):
        n_signals = load_block(signals, first, span[1], atoms.length, work)
        correlate(atoms, work, n_signals)
        for signal in range(n_signals):
            code = _Code(work.chosen[signal, :most], work.weights[signal, :most], factor)
            work.counts[signal] = _follow_path(atoms.gram, code, work.correlations[signal], l1, status, rates)
        used = store_block(atoms, work, signals, (first, n_signals), codes, used, residuals)
    return used
