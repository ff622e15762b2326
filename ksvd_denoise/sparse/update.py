"""K-SVD's dictionary update: refit each atom, and its coefficients, to the signals that use it."""

import math
from typing import NamedTuple

import numpy as np

from ..compute import simd
from ..compute.buffers import padded_wide
from ..compute.jit import kernel, step
from .atoms import dot
from .codes import Codes

_MOST_POWER_STEPS = 500
_ATOM, _SUM = 0, 1
_SLICE_OPERATIONS = 20_000_000  # between returns to Python, which is where Ctrl-C is heard


class Rule(NamedTuple):
    """How an atom is refitted."""

    # Power iterations run until the atom moves less than this: the leading singular pair. Infinity takes just one.
    settled: float = math.inf
    inertia: float = 0.0  # the old atom joins its users as a signal of this energy, so a few cannot bend it to noise
    l1: float = 0.0  # coefficients are soft-thresholded by this, so that the penalised error never rises


class Users(NamedTuple):
    """The codes sorted by atom: atom k's entries run from starts[k] to starts[k + 1]."""

    starts: np.ndarray
    signals: np.ndarray
    weights: np.ndarray


class _Fit(NamedTuple):
    rows: np.ndarray
    length: int
    users: Users
    residuals: np.ndarray
    rule: Rule
    trial: np.ndarray  # rows _ATOM, the atom as it moves, and _SUM, its next position before scaling


def sort_by_atom(codes: Codes, n_atoms: int) -> Users:
    users = Users(np.zeros(n_atoms + 1, np.uint64), np.empty_like(codes.chosen), np.empty_like(codes.weights))
    _counting_sort(codes, users)
    return users


def update_atoms(rows: np.ndarray, length: int, users: Users, residuals: np.ndarray, rule: Rule) -> None:
    """Update the padded atoms `rows`, their `users.weights` and the padded `residuals`, all in place."""
    n_atoms = len(users.starts) - 1
    fit = _Fit(rows, length, users, residuals, Rule(*map(float, rule)), padded_wide(2, length, rows.dtype))
    new_weights = np.empty_like(users.weights)
    stride = max(n_atoms * _SLICE_OPERATIONS // max(len(users.signals) * length, 1), 1)
    for first in range(0, n_atoms, stride):
        _update(fit, first, min(first + stride, n_atoms), new_weights)


@kernel
def _counting_sort(codes: Codes, users: Users) -> None:
    for atom in codes.chosen:
        users.starts[atom + 1] += 1
    ends = np.empty(len(users.starts) - 1, np.uint64)
    for atom in range(len(ends)):
        ends[atom] = users.starts[atom]
        users.starts[atom + 1] += users.starts[atom]
    for entry in range(len(codes.chosen)):
        place = ends[codes.chosen[entry]]
        users.signals[place], users.weights[place] = codes.signals[entry], codes.weights[entry]
        ends[codes.chosen[entry]] = place + np.uint64(1)


# The residual with the atom put back is never formed: it is the residual plus the old weight times the old atom.


@step
def _weight(fit: _Fit, entry: int, overlap: float) -> float:
    """The best coefficient on the trial atom, whose inner product with the old one is `overlap`."""
    weight = dot(fit.residuals, fit.users.signals[entry], fit.trial, _ATOM, fit.length)
    weight += fit.users.weights[entry] * overlap
    return weight - min(max(weight, -fit.rule.l1), fit.rule.l1) if fit.rule.l1 else weight


@step
def _power_step(fit: _Fit, atom: int, weights: np.ndarray, overlap: float) -> float:
    """Move the trial atom to the direction that best fits `weights`. Returns how far, squared."""
    users, trial, width = fit.users, fit.trial, simd.WIDE * simd.lanes(fit.rows)
    entries = range(users.starts[atom], users.starts[atom + 1])
    old_share = fit.rule.inertia * overlap
    for entry in entries:
        old_share += weights[entry] * users.weights[entry]
    for start in range(0, fit.length, width):
        sums = simd.load_wide(fit.rows, (atom, start)) * old_share
        for entry in entries:
            sums += simd.load_wide(fit.residuals, (users.signals[entry], start)) * weights[entry]
        simd.store(trial, (_SUM, start), sums)
    norm = moved = 0.0  # in float64, since the squared norm is a fourth power of the signals
    for sample in range(fit.length):
        norm += np.float64(trial[_SUM, sample]) ** 2
    if norm > 0:
        scale = 1 / np.sqrt(norm)
        for sample in range(fit.length):
            moved += (trial[_SUM, sample] * scale - trial[_ATOM, sample]) ** 2
            trial[_ATOM, sample] = trial[_SUM, sample] * scale
    return moved


@step
def _adopt(fit: _Fit, atom: int, weights: np.ndarray) -> None:
    """Make the trial atom the atom, with these coefficients and the residuals that go with them."""
    users = fit.users
    entries, last = range(users.starts[atom], users.starts[atom + 1]), np.uint64(len(weights) - 1)
    for start in range(0, fit.length, simd.WIDE * simd.lanes(fit.rows)):
        old, new = simd.load_wide(fit.rows, (atom, start)), simd.load_wide(fit.trial, (_ATOM, start))
        for entry in entries:
            # The next atom's users lie scattered through the residuals, where the processor cannot guess them.
            ahead = users.signals[np.minimum(np.uint64(entry + len(entries)), last)]
            for lane in range(0, simd.WIDE * simd.lanes(fit.rows), simd.lanes(fit.rows)):
                simd.prefetch(fit.residuals, (ahead, start + lane))
            at = (users.signals[entry], start)
            simd.store(
                fit.residuals, at, simd.load_wide(fit.residuals, at) + old * users.weights[entry] - new * weights[entry]
            )
        simd.store(fit.rows, (atom, start), new)
    for entry in entries:
        users.weights[entry] = weights[entry]


@kernel
def _update(fit: _Fit, first: int, last: int, new_weights: np.ndarray) -> None:
    for atom in range(first, last):
        for sample in range(fit.length):
            fit.trial[_ATOM, sample] = fit.rows[atom, sample]
        weights, overlap = fit.users.weights, dot(fit.rows, atom, fit.trial, _ATOM, fit.length)
        for _ in range(_MOST_POWER_STEPS):
            moved = _power_step(fit, atom, weights, overlap)
            weights, overlap = new_weights, dot(fit.rows, atom, fit.trial, _ATOM, fit.length)
            for entry in range(fit.users.starts[atom], fit.users.starts[atom + 1]):
                weights[entry] = _weight(fit, entry, overlap)
            if moved <= fit.rule.settled**2:
                break
        _adopt(fit, atom, new_weights)
