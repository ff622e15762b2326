"""The K-SVD loop (Aharon, Elad and Bruckstein, 2006): code the signals, update the atoms, repeat."""

from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from typing import Literal, NamedTuple

import numpy as np

from ..compute.buffers import padded_wide
from ..compute.jit import kernel
from ..compute.quantiles import median
from ..compute.workers import Workers
from ..progress import Advance, ignore
from .atoms import Atoms, dot, lay_out
from .coding import Goal, encode
from .starts import completed, unit_rows
from .update import Rule, Users, sort_by_atom, update_atoms

_DUPLICATE = 0.99  # the cosine above which two atoms count as one
_FEEBLE, _FEEBLE_MISFITS = 0.3, 20  # of the median atom's worth, and of the worst signal's squared error


class Batch(NamedTuple):
    """Training signals. Those already within the error budget take no atom, so only their totals are kept."""

    signals: np.ndarray
    n_idle: int = 0
    idle_energy: float = 0.0


class Iteration(NamedTuple):
    """The state after one round of coding and updating."""

    number: int  # counted from 1
    atoms: np.ndarray  # (n_atoms, length)
    usage: np.ndarray  # (n_atoms,) how many signals use each atom
    error: float  # the residuals' RMS per sample
    atoms_per_signal: float
    cost: float  # what learning lowers: the atom count under an error budget, else the (penalised) error


class Stopping(NamedTuple):
    iterations: int  # at most
    tolerance: float  # the least fraction by which the last `patience` iterations must beat the best before them
    patience: int


class Learning(NamedTuple):
    """What was learned, and how it went."""

    atoms: np.ndarray  # (n_atoms, length)
    errors: np.ndarray  # the residuals' RMS per sample after each iteration
    usage: np.ndarray  # how many signals used each atom in the last one
    stopped: Literal["converged", "iterations"]


def iterate(
    batches: Iterable[Batch],
    start: np.ndarray,
    goal: Goal,
    rule: Rule,
    workers: Workers,
    advance: Advance = ignore,
    rounded: bool = False,
) -> Iterator[Iteration]:
    """Run K-SVD from the unit-norm atoms `start` for as long as the caller asks, on each batch in turn.

    `advance` receives the share of an iteration that each chunk covers. `rounded` is that of `lay_out`.
    """
    n_atoms, length = start.shape
    atoms = lay_out(start, workers, rounded)
    residuals = padded_wide(1, length, start.dtype)
    for number, (signals, n_idle, idle_energy) in enumerate(cycle(batches), 1):
        if len(signals) > len(residuals):
            residuals = padded_wide(len(signals), length, start.dtype, zeroed=False)
        users = sort_by_atom(encode(signals, atoms, goal, workers, residuals, advance), n_atoms)
        update_atoms(atoms.rows, length, users, residuals, rule._replace(l1=goal.l1))

        if goal.skips_missing:  # the update has moved them, but they are no part of the error
            residuals[: len(signals), :length][np.isnan(signals)] = 0
        misfits = _energies(residuals[: len(signals)], length, workers)
        n_signals = max(len(signals) + n_idle, 1)
        energy = float(misfits.sum(dtype=np.float64))
        error = ((energy + idle_energy) / (n_signals * length)) ** 0.5
        if goal.l1:
            cost = energy / 2 + goal.l1 * float(np.abs(users.weights).sum(dtype=np.float64))
        else:
            cost = energy + (goal.least_weight or goal.max_error) ** 2 * len(users.weights)
        usage, learned = np.diff(users.starts).astype(np.int64), atoms.rows[:n_atoms, :length].copy()
        yield Iteration(number, learned, usage, error, len(users.weights) / n_signals, cost)

        atoms = lay_out(learned, workers, rounded)
        if not rule.inertia:  # with it, an unused atom is prior knowledge that this sample happened not to need
            atoms = _without_wasted(atoms, users, signals, misfits, workers)


def learn(
    iterations: Iterator[Iteration], start: np.ndarray, stopping: Stopping, callback: Callable[[Iteration], object]
) -> Learning:
    """Take iterations until it is time to stop, and show each to `callback`."""
    result, costs = Learning(start, np.empty(0), np.zeros(len(start), np.int64), "iterations"), []
    for state in islice(iterations, stopping.iterations):
        result = Learning(state.atoms, np.append(result.errors, state.error), state.usage, "iterations")
        costs.append(state.cost)
        callback(state)
        recent, earlier = costs[-stopping.patience :], costs[: -stopping.patience]
        if stopping.tolerance and earlier and min(recent) >= min(earlier) * (1 - stopping.tolerance):
            return result._replace(stopped="converged")
    return result


def _without_wasted(atoms: Atoms, users: Users, signals: np.ndarray, misfits: np.ndarray, workers: Workers) -> Atoms:
    """Put the worst-fitted signals in place of atoms that are unused, repeat an earlier one, or add very little."""
    wasted, worth = np.diff(users.starts) == 0, np.empty(atoms.n_atoms)
    _appraise(atoms.gram, users, wasted, worth)
    # The usual trap is a spare atom beside a good one, while another does the work of two.
    if worth.min() < min(_FEEBLE * median(worth), _FEEBLE_MISFITS * misfits.max(initial=0)):
        wasted[worth.argmin()] = True
    replaced, worst = worst_fitted(wasted, misfits)
    if not len(replaced):
        return atoms
    rows = atoms.rows[: atoms.n_atoms, : atoms.length]
    rows[replaced] = unit_rows(completed(signals[worst]))
    return lay_out(rows, workers, rounded=len(atoms.pairs) > 0)


def worst_fitted(wasted: np.ndarray, misfits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the wasted atoms with the worst-fitted signals, while there are any that are not fitted exactly."""
    atoms = np.flatnonzero(wasted)[: np.count_nonzero(misfits)]
    return atoms, np.sort(np.argpartition(misfits, -len(atoms))[-len(atoms) :]) if len(atoms) else atoms


@kernel
def _appraise(gram: np.ndarray, users: Users, wasted: np.ndarray, worth: np.ndarray) -> None:
    """Mark duplicates as wasted, and find the energy that each atom carries and its nearest neighbour could not."""
    for atom in range(len(wasted)):
        overlaps, nearest, energy = gram[atom], 0, 0.0
        for other in range(len(wasted)):  # in integers, whose maximum the compiler vectorises
            nearest = max(nearest, int(abs(overlaps[other]) * 1e4) * (other != atom))
        if nearest > _DUPLICATE * 1e4:
            for earlier in range(atom):
                wasted[atom] |= abs(overlaps[earlier]) > _DUPLICATE and not wasted[earlier]
        for entry in range(users.starts[atom], users.starts[atom + 1]):
            energy += users.weights[entry] ** 2
        worth[atom] = energy * (1 - (nearest / 1e4) ** 2)


def _energies(rows: np.ndarray, length: int, workers: Workers) -> np.ndarray:
    energies, size = np.empty(len(rows), rows.dtype), 8192
    starts = range(0, len(rows), size)
    workers.map(lambda at: _fill_energies(rows[at : at + size], length, energies[at : at + size]), starts)
    return energies


@kernel
def _fill_energies(rows: np.ndarray, length: int, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = dot(rows, row, rows, row, length)
