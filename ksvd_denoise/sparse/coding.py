"""Code many signals, in chunks on the workers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..machine.jit import kernel
from ..machine.workers import Workers
from ..progress import ignore
from .codes import Codes, empty_codes, load_block, record
from .lasso import code_by_lasso
from .pursuit import BLOCK, Atoms, Workspace, make_workspace, pursue

_CHUNK_OPERATIONS = 30_000_000  # multiply-adds a task: about a millisecond


class Goal(NamedTuple):
    """When a code is complete. With `l1` above zero, the penalty replaces the other two."""

    sparsity: int | None = None
    max_error: float = 0.0
    l1: float = 0.0

    def most_atoms(self, atoms: Atoms) -> int:
        return min(self.sparsity or atoms.length, atoms.length, atoms.n_atoms)


def encode(
    signals: np.ndarray,
    atoms: Atoms,
    goal: Goal,
    workers: Workers,
    residuals: np.ndarray | None = None,
    advance: Callable[[float], None] = ignore,
) -> Codes:
    """Code the rows of `signals`, fill the padded `residuals` if given, and report each chunk's share."""
    most = goal.most_atoms(atoms)
    size = BLOCK * min(max(_CHUNK_OPERATIONS // (BLOCK * atoms.n_atoms * (atoms.length + most)), 1), 64)
    kept = np.empty((0, 0), signals.dtype) if residuals is None else residuals
    code_chunk, limit = (code_by_lasso, goal.l1) if goal.l1 else (_code_by_pursuit, goal.max_error**2)

    def run(first: int) -> Codes:
        chunk = signals[first : first + size]
        work = workers.scratch(make_workspace, atoms.n_atoms, atoms.length, most, signals.dtype)
        codes = empty_codes(len(chunk), len(chunk) * most, signals.dtype)
        used = code_chunk(chunk, atoms, work, float(limit), codes, kept[first : first + size])
        advance(len(chunk) / len(signals))
        return Codes(codes.counts, codes.chosen[:used].copy(), codes.weights[:used].copy())

    chunks = workers.map(run, range(0, len(signals), size)) or [empty_codes(0, 0, signals.dtype)]
    return Codes(*map(np.concatenate, zip(*chunks, strict=True)))


@kernel
def _code_by_pursuit(
    signals: np.ndarray, atoms: Atoms, work: Workspace, budget: float, codes: Codes, residuals: np.ndarray
) -> int:
    used = 0
    for first in range(0, len(signals), BLOCK):
        for signal in range(load_block(signals, first, atoms, work)):
            count = pursue(atoms, work, signal, budget)
            used = record(atoms, work, count, signal, first + signal, codes, used, residuals)
    return used
