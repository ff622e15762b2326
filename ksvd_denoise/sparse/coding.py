"""Code many signals, in chunks on the workers."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.buffers import round_up
from ..compute.jit import kernel
from ..compute.workers import Workers
from ..progress import Advance, ignore
from .atoms import BLOCK, Atoms, Workspace, make_workspace
from .codes import Codes, empty_codes, load_block, store_block
from .lasso import code_by_lasso
from .masked import code_known_entries
from .pursuit import pursue

_CHUNK_OPERATIONS = 200_000_000  # multiply-adds in a task at most: a few milliseconds
_CHUNKS_A_THREAD = 6


class Goal(NamedTuple):
    """When a code is complete. With `l1` above zero, the penalty replaces the others."""

    sparsity: int | None = None
    max_error: float = 0.0
    l1: float = 0.0
    least_weight: float = 0.0  # that the next atom must have, beside a `max_error`
    skips_missing: bool = False  # whether entries that are NaN are left out of the pursuit

    @property
    def limits(self) -> tuple[float, float]:
        """The budget, and the least gain as `pursue` takes it."""
        return float(self.max_error**2), (self.least_weight / self.max_error) ** 2 if self.max_error else 0.0

    def most_atoms(self, atoms: Atoms) -> int:
        return min(self.sparsity or atoms.length, atoms.length, atoms.n_atoms)


def encode(
    signals: np.ndarray,
    atoms: Atoms,
    goal: Goal,
    workers: Workers,
    residuals: np.ndarray | None = None,
    advance: Advance = ignore,
) -> Codes:
    """Code the rows of `signals`, fill the padded `residuals` if given, and report each chunk's share."""
    most = goal.most_atoms(atoms)
    # A signal's code does not depend on its chunk, so chunks may suit the thread count.
    largest = _CHUNK_OPERATIONS // (atoms.n_atoms * (atoms.length + most))
    size = round_up(max(min(len(signals) // (_CHUNKS_A_THREAD * workers.threads), largest), 1), BLOCK)
    kept = np.empty((0, 0), signals.dtype) if residuals is None else residuals
    code_chunk: Any
    code_chunk, limit = (code_by_lasso, float(goal.l1)) if goal.l1 else (_code_by_pursuit, goal.limits)
    code_chunk = code_known_entries if goal.skips_missing else code_chunk

    def run(first: int) -> Codes:
        last = min(first + size, len(signals))
        work = workers.scratch(make_workspace, atoms.n_atoms, atoms.length, most, signals.dtype)
        codes = workers.scratch(empty_codes, 1 << (size * most).bit_length(), signals.dtype)
        used = code_chunk(signals, (first, last), atoms, work, limit, codes, kept)
        advance((last - first) / len(signals))
        return Codes(*(entries[:used].copy() for entries in codes))

    chunks = workers.map(run, range(0, len(signals), size)) or [empty_codes(0, signals.dtype)]
    return Codes(*map(np.concatenate, zip(*chunks, strict=True)))


@kernel
def _code_by_pursuit(
    signals: np.ndarray,
    span: tuple[int, int],
    atoms: Atoms,
    work: Workspace,
    limits: tuple[float, float],
    codes: Codes,
    residuals: np.ndarray,
) -> int:
    used, work.budgets[:] = 0, limits[0]
    for first in range(span[0], span[1], len(work.counts)):
        n_signals = load_block(signals, first, span[1], atoms.length, work)
        pursue(atoms, work, n_signals, limits[1])
        used = store_block(atoms, work, signals, (first, n_signals), codes, used, residuals)
    return used
