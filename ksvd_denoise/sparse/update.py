"""K-SVD's dictionary update: refit each atom, and its coefficients, to the signals that use it."""

import math
from typing import NamedTuple

import numpy as np

from ..machine import simd
from ..machine.buffers import padded
from ..machine.jit import inlined, kernel, step
from .codes import Codes, dot

_MOST_POWER_STEPS = 500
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


def sort_by_atom(codes: Codes, n_atoms: int) -> Users:
    users = Users(np.zeros(n_atoms + 1, np.int64), np.empty_like(codes.chosen), np.empty_like(codes.weights))
    _counting_sort(codes, users)
    return users


def update_atoms(rows: np.ndarray, length: int, users: Users, residuals: np.ndarray, rule: Rule) -> None:
    """Update the padded atoms `rows`, their `users.weights` and the padded `residuals`, all in place."""
    n_atoms = len(users.starts) - 1
    scratch = padded(2, length, dtype=rows.dtype)
    stride = max(n_atoms * _SLICE_OPERATIONS // max(len(users.signals) * length, 1), 1)
    for first in range(0, n_atoms, stride):
        _update(rows, length, (first, min(first + stride, n_atoms)), users, residuals, Rule(*map(float, rule)), scratch)


@kernel
def _counting_sort(codes: Codes, users: Users) -> None:
    for atom in codes.chosen:
        users.starts[atom + 1] += 1
    ends = np.empty(len(users.starts) - 1, np.int64)
    for atom in range(len(ends)):
        ends[atom] = users.starts[atom]
        users.starts[atom + 1] += users.starts[atom]
    entry = 0
    for signal in range(len(codes.counts)):
        for _ in range(codes.counts[signal]):
            atom = codes.chosen[entry]
            users.signals[ends[atom]], users.weights[ends[atom]] = signal, codes.weights[entry]
            ends[atom] += 1
            entry += 1


@inlined
def _add(target: np.ndarray, row: int, source: np.ndarray, source_row: int, weight: float, length: int) -> None:
    for start in range(0, length, simd.lanes(target)):
        added = simd.load(target, (row, start)) + simd.load(source, (source_row, start)) * weight
        simd.store(target, (row, start), added)


@inlined
def _shrink(weight: float, l1: float) -> float:
    return weight - min(max(weight, -l1), l1)


# The scratch rows. The residual with the atom put back is never formed: it is residual + old weight x old atom.
_NEW, _SUM = 0, 1


@step
def _power_step(
    rows: np.ndarray,
    length: int,
    atom: int,
    users: Users,
    residuals: np.ndarray,
    refit: bool,
    rule: Rule,
    scratch: np.ndarray,
) -> float:
    """Move scratch[_NEW] to the direction that best fits its coefficients. Returns how far, squared."""
    scratch[_SUM] = 0
    overlap = dot(rows, atom, scratch, _NEW, length)
    old_share = rule.inertia * overlap
    for entry in range(users.starts[atom], users.starts[atom + 1]):
        signal, old = users.signals[entry], users.weights[entry]
        weight = _shrink(dot(residuals, signal, scratch, _NEW, length) + old * overlap, rule.l1) if refit else old
        _add(scratch, _SUM, residuals, signal, weight, length)
        old_share += weight * old
    _add(scratch, _SUM, rows, atom, old_share, length)
    norm = 0.0  # in float64, since it is a fourth power of the signals
    for sample in range(length):
        norm += np.float64(scratch[_SUM, sample]) ** 2
    moved = 0.0
    if norm > 0:
        scale = 1 / np.sqrt(norm)
        for sample in range(length):
            moved += (scratch[_SUM, sample] * scale - scratch[_NEW, sample]) ** 2
            scratch[_NEW, sample] = scratch[_SUM, sample] * scale
    return moved


@step
def _adopt(
    rows: np.ndarray, length: int, atom: int, users: Users, residuals: np.ndarray, l1: float, scratch: np.ndarray
) -> None:
    """Make scratch[_NEW] the atom, with the coefficients and residuals that go with it."""
    overlap = dot(rows, atom, scratch, _NEW, length)
    for entry in range(users.starts[atom], users.starts[atom + 1]):
        signal, old = users.signals[entry], users.weights[entry]
        new = _shrink(dot(residuals, signal, scratch, _NEW, length) + old * overlap, l1)
        users.weights[entry] = new
        for start in range(0, length, simd.lanes(rows)):
            restored = simd.load(residuals, (signal, start)) + simd.load(rows, (atom, start)) * old
            simd.store(residuals, (signal, start), restored - simd.load(scratch, (_NEW, start)) * new)
    for sample in range(length):
        rows[atom, sample] = scratch[_NEW, sample]


@kernel
def _update(
    rows: np.ndarray,
    length: int,
    span: tuple[int, int],
    users: Users,
    residuals: np.ndarray,
    rule: Rule,
    scratch: np.ndarray,
) -> None:
    for atom in range(span[0], span[1]):
        for sample in range(length):
            scratch[_NEW, sample] = rows[atom, sample]
        for taken in range(_MOST_POWER_STEPS):
            if _power_step(rows, length, atom, users, residuals, taken > 0, rule, scratch) <= rule.settled**2:
                break
        _adopt(rows, length, atom, users, residuals, rule.l1, scratch)
