"""K-SVD denoising with the settings of `classic`, built from another library's OMP and numpy.

It is written for speed: float32, no patch that is within the budget ever reaches the pursuit, the residual is
updated in place by one power iteration an atom, and BLAS does not fight the pursuit for the cores.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, sparse
from threadpoolctl import ThreadpoolController

from ksvd_denoise.compute.cores import usable_cores
from ksvd_denoise.presets import PRESETS
from ksvd_denoise.sparse.starts import overcomplete_dct

CLASSIC = PRESETS["classic"]
SIDE = CLASSIC.patch_size
BATCH = 4096  # patches that are rebuilt and averaged while they are in the cache
Pursuit = Callable[[np.ndarray, np.ndarray, float], sparse.csr_array]  # signals, atoms, squared budget


def spams_pursuit(signals: np.ndarray, atoms: np.ndarray, budget: float) -> sparse.csr_array:
    import spams

    return spams.omp(signals.T, atoms.T, L=SIDE**2 // 2, eps=budget, numThreads=usable_cores()).T


def scikit_learn_pursuit(signals: np.ndarray, atoms: np.ndarray, budget: float) -> sparse.csr_array:
    from sklearn.linear_model import orthogonal_mp_gram

    energies = np.einsum("ij,ij->i", signals, signals)
    codes = orthogonal_mp_gram(atoms @ atoms.T, atoms @ signals.T, tol=budget, norms_squared=energies)
    return sparse.csr_array(codes.T, dtype=np.float32)


class KSvdPeer:
    def __init__(self, pursuit: Pursuit, screen: bool = True) -> None:
        """Without `screen`, every patch goes to the pursuit, as in a plain K-SVD."""
        self.pursuit, self.screen, self.pools = pursuit, screen, ThreadpoolController()

    def __call__(self, noisy: np.ndarray, sigma: float) -> np.ndarray:
        budget = (CLASSIC.budget * sigma * SIDE) ** 2
        means = _patch_means(noisy)
        rows, columns = np.nonzero((_patch_means(noisy**2) - means**2) * SIDE**2 > budget * self.screen)
        signals = sliding_window_view(noisy, (SIDE, SIDE))[rows, columns].reshape(len(rows), -1)
        signals -= means[rows, columns, None]
        training = signals[np.random.default_rng(0).random(len(rows)) < CLASSIC.training_patches / means.size]

        atoms = overcomplete_dct(SIDE, CLASSIC.atoms)
        with self.pools.limit(limits=1, user_api="blas"):
            for _ in range(CLASSIC.iterations):
                _update(atoms, self.pursuit(training, atoms, budget), training)
            codes = self.pursuit(signals, atoms, budget)

        sums = _spread(means)
        corners = rows * noisy.shape[1] + columns
        offsets = (np.arange(SIDE)[:, None] * noisy.shape[1] + np.arange(SIDE)).ravel()
        for start in range(0, len(corners), BATCH):
            batch = slice(start, start + BATCH)
            np.add.at(sums.reshape(-1), (corners[batch, None] + offsets).ravel(), (codes[batch] @ atoms).ravel())
        return (sums + 30 / sigma * noisy) / (_spread(np.ones_like(means)) + 30 / sigma)


def _update(atoms: np.ndarray, codes: sparse.csr_array, signals: np.ndarray) -> None:
    residual = signals - codes @ atoms
    by_atom = codes.tocsc()
    for number, atom in enumerate(atoms):
        span = slice(by_atom.indptr[number], by_atom.indptr[number + 1])
        users, weights = by_atom.indices[span], by_atom.data[span]
        if not len(users):
            continue
        theirs = residual.take(users, axis=0)
        moved = weights @ theirs + (weights @ weights) * atom
        moved /= np.sqrt(moved @ moved)
        new_weights = theirs @ moved + (atom @ moved) * weights
        theirs += np.array([weights, -new_weights]).T @ np.array([atom, moved])
        residual[users] = theirs
        atom[:] = moved
    unused = np.flatnonzero(np.diff(by_atom.indptr) == 0)[: len(signals)]
    if len(unused):
        worst = signals[np.argpartition(np.einsum("ij,ij->i", residual, residual), -len(unused))[-len(unused) :]]
        atoms[unused] = worst / np.linalg.norm(worst, axis=1, keepdims=True)


def _patch_means(plane: np.ndarray) -> np.ndarray:
    """By the patch's top left corner."""
    return ndimage.uniform_filter(plane, SIDE, origin=-(SIDE // 2))[: 1 - SIDE, : 1 - SIDE]


def _spread(values: np.ndarray) -> np.ndarray:
    """For each pixel, the sum of the values of the patches that cover it."""
    return _patch_means(np.pad(values, SIDE - 1)) * SIDE**2
