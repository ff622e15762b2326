"""The slow, obvious versions of the kernels, in float64: the oracles of these tests."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def unit_atoms(rng, n_atoms, length):
    atoms = rng.standard_normal((n_atoms, length))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def omp(signal, atoms, sparsity=None, max_error=0.0):
    code, chosen, residual = np.zeros(len(atoms)), [], signal
    while np.linalg.norm(residual) > max_error and len(chosen) < (sparsity or min(atoms.shape)):
        chosen.append(np.abs(atoms @ residual).argmax())
        code[chosen] = np.linalg.lstsq(atoms[chosen].T, signal, rcond=None)[0]
        residual = signal - code @ atoms
    return code


def update_atoms(signals, atoms, codes, exact):
    atoms, codes = atoms.copy(), codes.copy()
    for atom in np.flatnonzero(codes.any(axis=0)):
        users = np.flatnonzero(codes[:, atom])
        without = signals[users] - codes[users] @ atoms + np.outer(codes[users, atom], atoms[atom])
        direction = codes[users, atom] @ without
        if exact:
            singular = np.linalg.svd(without)[2][0]
            direction = singular * np.sign(singular @ direction)
        atoms[atom] = direction / np.linalg.norm(direction)
        codes[users, atom] = without @ atoms[atom]
    return atoms, codes


def code_and_average(plane, atoms, max_error, noisy_weight):
    side = round(atoms.shape[1] ** 0.5)
    sums, weights = noisy_weight * plane, np.full(plane.shape, float(noisy_weight))
    for top, left in np.ndindex(plane.shape[0] - side + 1, plane.shape[1] - side + 1):
        at = np.s_[top : top + side, left : left + side]
        centred = (plane[at] - plane[at].mean()).ravel()
        sums[at] += plane[at].mean() + (omp(centred, atoms, max_error=max_error) @ atoms).reshape(side, side)
        weights[at] += 1
    return sums / weights


def window_distances(plane, corner, side, window):
    """The penalised distance of each corner in the search window."""
    # Every other column is compared, starting afresh with each run of three rows.
    rows, columns = np.indices((side, side))
    patches = sliding_window_view(plane, (side, side))[..., (rows // 3 + columns) % 2 == 0]
    top, left = np.clip(np.subtract(corner, window // 2), 0, np.subtract(patches.shape[:2], window))
    return {
        (row, column): np.square(patches[row, column] - patches[corner]).sum()
        * (1 + np.hypot(row - corner[0], column - corner[1]) / 80)
        for row in range(top, top + window)
        for column in range(left, left + window)
    }


def ridge_estimates(guide, noisy, ridge):
    """A group's estimates, and the trust in each."""
    size, centred = len(guide), guide - guide.mean(axis=0)
    mixing = np.eye(size) - ridge * np.linalg.inv(centred @ centred.T + ridge * np.eye(size))
    estimates = mixing @ (noisy - noisy.mean(axis=0)) + noisy.mean(axis=0)
    return estimates, 1 / np.square(mixing + 1 / size).sum(axis=1)


def psnr(clean, result):
    return 10 * np.log10(255**2 / np.mean((np.clip(result, 0, 255) - clean.astype(float)) ** 2))
