"""K-SVD with one atom a signal and every coefficient fixed at 1, which is Lloyd's k-means."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from ..compute.jit import kernel
from ..compute.workers import Workers
from .atoms import BLOCK, Atoms, Workspace, correlate, lay_out, make_workspace
from .codes import load_block
from .ksvd import Iteration, worst_fitted

_CHUNK = 64 * BLOCK


def iterate_means(signals: np.ndarray, start: np.ndarray, workers: Workers) -> Iterator[Iteration]:
    """As `ksvd.iterate`. The atoms are the clusters' means, and so are not of unit norm."""
    origin = signals.mean(axis=0)  # distances from inner products lose precision far from the origin
    signals, means = signals - origin, start - origin
    n_signals, n_atoms = len(signals), len(start)
    for number in count(1):
        labels = _nearest(signals, lay_out(means, workers), workers)
        usage = np.bincount(labels, minlength=n_atoms)
        members = sparse.csc_array((1 / usage[labels], labels, np.arange(n_signals + 1)), (n_atoms, n_signals))
        means = np.where(usage[:, None] > 0, members @ signals, means).astype(signals.dtype)
        misfits = np.square(signals - means[labels]).sum(axis=1)
        cost = float(misfits.mean(dtype=np.float64))
        yield Iteration(number, means + origin, usage, (cost / signals.shape[1]) ** 0.5, 1.0, cost)

        empty, worst = worst_fitted(usage == 0, misfits)
        means[empty] = signals[worst]


def _nearest(signals: np.ndarray, means: Atoms, workers: Workers) -> np.ndarray:
    labels = np.empty(len(signals), np.int64)

    def label(first: int) -> None:
        work = workers.scratch(make_workspace, means.n_atoms, means.length, 1, signals.dtype)
        _label(signals[first : first + _CHUNK], means, work, labels[first : first + _CHUNK])

    workers.map(label, range(0, len(signals), _CHUNK))
    return labels


@kernel
def _label(signals: np.ndarray, means: Atoms, work: Workspace, labels: np.ndarray) -> None:
    for first in range(0, len(signals), BLOCK):
        n_signals = load_block(signals, first, len(signals), means.length, work)
        correlate(means, work, n_signals)
        for signal in range(n_signals):
            least = np.inf
            for atom in range(means.n_atoms):
                distance = means.gram[atom, atom] - 2 * work.correlations[signal, atom]
                if distance < least:
                    least, labels[first + signal] = distance, atom
