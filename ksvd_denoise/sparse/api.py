"""Sparse coding and dictionary learning for any signals. Signals and atoms are rows, as in scikit-learn."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import OptionError, check_choice, check_count, check_number
from ..compute.jit import kernel
from ..compute.workers import Workers
from ..presets import UPDATES
from .atoms import lay_out
from .coding import Goal, encode
from .kmeans import iterate_means
from .ksvd import Batch, Iteration, Learning, Stopping, iterate, learn
from .starts import completed, random_signals, row_norms, unit_rows
from .update import Rule

MOST_ATOMS = 32_768  # their Gram matrix then takes 4 GB in float32
_FINEST_FLOAT32_ERROR = 0.03  # of a signal's norm: float32 tracks a smaller `max_error` too loosely
_WIDEST_FLOAT32_RANGE = 1e-8  # between the peaks of signals that are coded together
_SAFE_MAGNITUDES = (2.0**-12, 2.0**12)  # float32 holds fourth powers of these, and their rounding errors
_SETTLED = 1e-5
_PATIENCE = 10  # iterations; the error can stall for several while a misplaced atom moves across


def sparse_code(
    signals: Any,
    atoms: Any,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    l1: float | None = None,
    threads: int | None = None,
) -> sparse.csr_array:
    """Find sparse codes such that `codes @ atoms` approximates `signals`.

    Parameters
    ----------
    signals, atoms
        Shapes (n_signals, length) and (n_atoms, length). Atoms may have any norm. The masked entries of a masked
        array are missing: pursuit sees only the others, and `max_error` shrinks with the root of their share.
    sparsity, max_error
        Orthogonal matching pursuit stops at `sparsity` atoms, at a residual whose Euclidean norm is within
        `max_error`, or at whichever comes first. It also stops once no atom can lower the residual.
    l1
        Instead, minimise half the squared residual plus `l1` times the code's 1-norm.
    threads
        By default, the cores that the process may use.

    Returns
    -------
    Codes of shape (n_signals, n_atoms): float32 for float32 signals, and float64 otherwise.
    """
    (signals, missing), atoms = _known_part(signals), _matrix("atoms", atoms)
    _check_atoms("atoms", atoms, signals)
    problem = _Problem(signals, _goal(sparsity, max_error, l1), missing)
    # The pursuit compares atoms of unit norm. A penalty depends on the norms, so they only share one scale.
    norms = row_norms(atoms)
    norms = np.where(norms > 0, norms, 1) if l1 is None else np.full_like(norms, norms.max() or 1)
    goal = problem.goal._replace(l1=problem.goal.l1 / norms[0])
    with Workers(threads) as workers:
        layout = lay_out((atoms / norms[:, None]).astype(problem.signals.dtype), workers)
        rows, chosen, weights = encode(problem.signals, layout, goal, workers)
    weights = (weights * (problem.unit / norms)[chosen]).astype(signals.dtype)
    starts = np.concatenate([[0], np.bincount(rows, minlength=len(signals)).cumsum()])
    codes = sparse.csr_array(
        (weights, chosen.view(np.int32), starts.astype(sparse.get_index_dtype(maxval=len(rows)))),
        (len(signals), len(atoms)),
    )
    codes.sort_indices()
    return codes


def learn_dictionary(
    signals: Any,
    n_atoms: int,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    l1: float | None = None,
    iterations: int = 50,
    tolerance: float = 1e-4,
    update: str = "svd",
    init: Any = None,
    unit_codes: bool = False,
    seed: int = 0,
    callback: Callable[[Iteration], object] | None = None,
    threads: int | None = None,
) -> Learning:
    """Learn `n_atoms` atoms of unit norm on which `signals` have sparse codes, by K-SVD.

    Parameters
    ----------
    signals, sparsity, max_error, l1, threads
        As for `sparse_code`. `sparsity=1` is gain-shape k-means.
    iterations, tolerance
        Stop after `iterations`, or once ten in a row improve the fit by less than the fraction `tolerance`.
    update
        "svd" for the leading singular pair, or "power" for one power iteration toward it.
    init, seed
        Starting atoms of shape (n_atoms, length). By default they are signals drawn at random with `seed`.
    unit_codes
        With `sparsity=1`, fix every coefficient at 1: plain k-means, whose atoms are the clusters' means.
    callback
        Called after each iteration with its `number`, `atoms`, `usage`, `error` and `atoms_per_signal`.
    """
    signals, missing = _known_part(signals)
    n_atoms = check_count("n_atoms", n_atoms, 1, MOST_ATOMS)
    iterations = check_count("iterations", iterations, 0)
    check_number("tolerance", tolerance, 0, 1)
    check_choice("update", update, UPDATES)
    check_count("seed", seed, 0)
    if not len(signals):
        raise OptionError("signals", "is empty: there is nothing to learn from")
    problem = _Problem(signals, _goal(sparsity, max_error, l1), missing)
    if unit_codes and problem.goal != Goal(sparsity=1):
        raise OptionError("unit_codes", "needs sparsity=1, no other goal, and no masked entries")
    start = _start(problem, n_atoms, init, seed, unit_codes)
    atom_unit = problem.unit if unit_codes else 1.0

    def in_units(state: Iteration) -> Iteration:
        return state._replace(atoms=(state.atoms * atom_unit).astype(signals.dtype), error=state.error * problem.unit)

    def show(state: Iteration) -> object:
        return callback and callback(state._replace(atoms=state.atoms.copy()))

    with Workers(threads) as workers:
        if unit_codes:
            states = iterate_means(problem.signals, start, workers)
        else:
            rule = Rule(_SETTLED) if update == "svd" else Rule()
            states = iterate([Batch(problem.signals)], start, problem.goal, rule, workers)
        stopping = Stopping(iterations, tolerance, _PATIENCE)
        return learn(map(in_units, states), (start * atom_unit).astype(signals.dtype), stopping, show)


class _Problem:
    """Signals and a goal in the units and the dtype that the kernels can solve them in."""

    def __init__(self, signals: np.ndarray, goal: Goal, missing: np.ndarray | None) -> None:
        peaks = _row_peaks("signals", signals)
        peak, least = float(peaks.max(initial=0)), float(peaks.min(where=peaks > 0, initial=np.inf))
        safe = peak == 0 or _SAFE_MAGNITUDES[0] < peak < _SAFE_MAGNITUDES[1]
        self.unit = 1.0 if safe else 2.0 ** math.floor(math.log2(peak))
        reach = peak / self.unit * math.sqrt(signals.shape[1])  # no signal is longer
        self.goal = Goal(goal.sparsity, min(goal.max_error / self.unit, 2 * reach), goal.l1 / self.unit)
        too_fine = goal.max_error and goal.max_error < _FINEST_FLOAT32_ERROR * row_norms(signals).max(initial=0)
        dtype = np.float64 if goal.l1 or too_fine or least < _WIDEST_FLOAT32_RANGE * peak else signals.dtype
        self.signals = (signals if safe else signals / np.float64(self.unit)).astype(dtype, copy=False)
        if missing is not None:
            if goal.l1:
                raise OptionError("l1", "cannot be used with masked entries: give sparsity or max_error")
            self.signals, self.goal = np.where(missing, np.nan, self.signals), self.goal._replace(skips_missing=True)


def _row_peaks(name: str, matrix: np.ndarray) -> np.ndarray:
    """The largest magnitude in each row, which must be finite."""
    bits, peaks = np.dtype(f"i{matrix.itemsize}"), np.empty(len(matrix), matrix.dtype)
    _largest_bits(matrix.view(bits), bits.type(np.iinfo(bits).max), peaks.view(bits))
    if not np.isfinite(peaks).all():
        raise OptionError(name, "must not hold NaN or infinity")
    return peaks


@kernel
def _largest_bits(matrix: np.ndarray, no_sign: int, out: np.ndarray) -> None:
    # As integers, magnitudes keep their order, NaN is the largest, and the loop vectorises.
    for row in range(len(matrix)):
        largest = 0
        for column in range(matrix.shape[1]):
            largest = max(largest, matrix[row, column] & no_sign)
        out[row] = largest


def _start(problem: _Problem, n_atoms: int, init: Any, seed: int, unit_codes: bool) -> np.ndarray:
    if init is None:
        start = random_signals(completed(problem.signals), n_atoms, np.random.default_rng(seed))
    else:
        start = _matrix("init", init) / np.float64(problem.unit if unit_codes else 1)
        _check_atoms("init", start, problem.signals)
        if len(start) != n_atoms:
            raise OptionError("init", f"has {len(start)} atoms, but n_atoms is {n_atoms}")
        if not (unit_codes or start.any(axis=1).all()):
            raise OptionError("init", "has an atom that is all zeros")
    return (start if unit_codes else unit_rows(start)).astype(problem.signals.dtype)


def _known_part(signals: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The signals with 0 for their masked entries, and the mask if there are any."""
    if not np.ma.is_masked(signals):
        return _matrix("signals", signals), None
    return _matrix("signals", signals.filled(0)), np.ma.getmaskarray(signals)


def _matrix(name: str, given: Any) -> np.ndarray:
    if np.ma.is_masked(given):
        raise OptionError(name, "must not have masked entries")
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise OptionError(name, f"must be a dense array of real numbers, not of {array.dtype}")
    if array.ndim != 2 or array.shape[1] == 0:
        raise OptionError(name, f"must be a matrix of non-empty rows, not of shape {array.shape}")
    return np.require(array, np.float32 if array.dtype.type is np.float32 else np.float64, ["C", "A", "W"])


def _check_atoms(name: str, atoms: np.ndarray, signals: np.ndarray) -> None:
    if atoms.shape[1] != signals.shape[1]:
        raise OptionError(name, f"has rows of length {atoms.shape[1]}, but signals of length {signals.shape[1]}")
    if not 1 <= len(atoms) <= MOST_ATOMS:
        raise OptionError(name, f"must have 1 to {MOST_ATOMS} rows, not {len(atoms)}")
    _row_peaks(name, atoms)


def _goal(sparsity: int | None, max_error: float | None, l1: float | None) -> Goal:
    if (l1 is None) == (sparsity is None and max_error is None):
        raise ValueError("give sparsity, max_error or both, or else l1")
    if sparsity is not None:
        sparsity = check_count("sparsity", sparsity)
    if max_error is not None:
        check_number("max_error", max_error)
    if l1 is not None:
        check_number("l1", l1)
        if l1 == 0:
            raise OptionError("l1", "must be above 0; max_error=0 asks for an exact fit")
    return Goal(sparsity, float(max_error or 0), float(l1 or 0))
