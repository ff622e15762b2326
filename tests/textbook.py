"""The slow, obvious versions of the kernels, in float64: the oracles of these tests."""

from functools import partial as bind
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ksvd_denoise.compute.buffers import padded


def poisoned(array):
    """A padded copy whose padding would spoil any result that it reached."""
    copy = padded(*array.shape)
    copy[:] = np.nan
    copy[: array.shape[0], : array.shape[1]] = array
    return copy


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


def masked_omp(signal, atoms, sparsity=None, max_error=0.0):
    """Pursuit on the known entries of a masked signal, with the atoms brought to unit norm there."""
    known = ~np.ma.getmaskarray(signal)
    norms = np.linalg.norm(atoms[:, known], axis=1)
    return omp(signal.data[known], atoms[:, known] / norms[:, None], sparsity, max_error * known.mean() ** 0.5) / norms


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


def level_at(grid, corner, side):
    return grid[(corner[0] + side // 2) // 4, (corner[1] + side // 2) // 4]


def code_and_average(plane, atoms, max_error, sigmas, noisy_weight):
    side = round(atoms.shape[1] ** 0.5)
    sums, weights = noisy_weight * plane, np.full(plane.shape, float(noisy_weight))
    for top, left in np.ndindex(plane.shape[0] - side + 1, plane.shape[1] - side + 1):
        at = np.s_[top : top + side, left : left + side]
        centred = (plane[at] - plane[at].mean()).ravel()
        budget = max_error * level_at(sigmas, (top, left), side)
        sums[at] += plane[at].mean() + (omp(centred, atoms, max_error=budget) @ atoms).reshape(side, side)
        weights[at] += 1
    return sums / weights


def code_cubes(volume, atoms, shape, max_error, least_weight, noisy_weight):
    """Every patch, with a code that ends at the budget or before a weak atom, weighted by its sparsity."""
    sums, weights = noisy_weight * volume, np.full(volume.shape, float(noisy_weight))
    for corner in np.ndindex(*np.subtract(volume.shape, shape) + 1):
        at = tuple(slice(start, start + extent) for start, extent in zip(corner, shape, strict=True))
        centred = (volume[at] - volume[at].mean()).ravel()
        code = np.zeros(len(atoms))
        while (error := np.sum((centred - code @ atoms) ** 2)) > max_error**2:
            longer = omp(centred, atoms, sparsity=np.count_nonzero(code) + 1)
            if error - np.sum((centred - longer @ atoms) ** 2) < least_weight**2:
                break
            code = longer
        weight = 1 / (1 + np.count_nonzero(code))
        sums[at] += weight * (volume[at].mean() + (code @ atoms).reshape(shape))
        weights[at] += weight
    return sums / weights


def distances_across(volume, corner, shape, shifts, favour):
    """The distance of each corner in a square of 8x8 in each slice, around where `shifts` says that the patch went."""
    rows, columns = np.indices(shape[1:])
    patches = sliding_window_view(volume, shape)[..., (rows // 3 + columns) % 2 == 0]
    distances = {}
    for front, shift in shifts.items():
        middle = tuple(np.add(corner[1:], shift))
        top, left = np.clip(np.subtract(middle, 4), 0, np.subtract(patches.shape[1:3], 8))
        for place in product(range(top, top + 8), range(left, left + 8)):
            distance = np.square(patches[front, *place] - patches[corner]).sum()
            distances[front, *place] = distance * (favour if place == middle else 1)
    return distances


def search_distances(plane, corner, round_):
    """The penalised distance of each corner in the square that is searched."""
    # Only some columns are compared, and others in each run of three rows.
    side, extent = round_.side, round_.search_side
    rows, columns = np.indices((side, side))
    patches = sliding_window_view(plane, (side, side))[..., (columns - rows // 3 * 3) % round_.column_step == 0]
    top, left = np.clip(np.subtract(corner, extent // 2), 0, np.subtract(patches.shape[:2], extent))
    return {
        (row, column): np.square(patches[row, column] - patches[corner]).sum()
        * (1 + np.hypot(row - corner[0], column - corner[1]) / round_.doubling)
        for row in range(top, top + extent)
        for column in range(left, left + extent)
    }


def lot_of(corner, origin, round_):
    """Corners are dealt out row by row, with three blanks after each row."""
    n_lots = 2 ** int(np.ceil(np.log2(6 * round_.size)))
    return ((corner[0] - origin[0]) * (round_.search_side + 3) + corner[1] - origin[1]) % n_lots


def nearest_of_each_lot(distances, round_):
    """The nearest come first."""
    lots, origin = {}, min(distances)
    for corner in sorted(distances, key=distances.get):
        lots.setdefault(lot_of(corner, origin, round_), corner)
    return list(lots.values())


def ridge_estimates(guide, noisy, ridge):
    """A group's estimates, and the trust in each."""
    size, centred = len(guide), guide - guide.mean(axis=0)
    mixing = np.eye(size) - ridge * np.linalg.inv(centred @ centred.T + ridge * np.eye(size))
    estimates = mixing @ (noisy - noisy.mean(axis=0)) + noisy.mean(axis=0)
    return estimates, 1 / np.square(mixing + 1 / size).sum(axis=1)


def halving_matrix(size, taps):
    """Row k filters round pixels 2k and 2k + 1, with the ends mirrored."""
    reach = len(taps) // 2 - 1
    identity = np.pad(np.eye(size), ((reach, reach + 2), (0, 0)), "symmetric")
    return np.array([taps @ identity[2 * row : 2 * row + len(taps)] for row in range((size + 1) // 2)])


def doubling_matrix(size, taps):
    """Put zeros between the mirrored coarse pixels, and filter."""
    margin = len(taps)
    identity = np.pad(np.eye((size + 1) // 2), ((margin, margin), (0, 0)), "symmetric")
    spaced = np.kron(identity, [[1], [0]])
    first = 2 * margin + len(taps) // 2 - 1
    return np.array([np.convolve(column, taps)[first : first + size] for column in spaced.T]).T


def refinement_round(noisy, guide, partial, sigmas, round_, number):
    """The next guide and the next partly denoised planes, for a region at the picture's corner."""
    side, matched = round_.side, partial[0] if number else guide[0]
    sums, weights, kept = np.zeros((3, *noisy.shape))
    tops, lefts = (
        np.arange(-int(number * turn % 1 * side), extent, side).clip(0, extent - side)
        for extent, turn in zip(noisy.shape[1:], (0.57, 0.38), strict=True)
    )
    for corner in product(tops.tolist(), lefts.tolist()):
        reference = guide[0, corner[0] : corner[0] + side, corner[1] : corner[1] + side]
        is_calm = reference.var() < round_.calm * level_at(sigmas[0], corner, side) ** 2
        if is_calm and (corner[0] // side + corner[1] // side) % 2:
            continue
        distances = search_distances(matched, corner, round_)
        # Distances that agree to 11 bits count as equal, and the first of them wins.
        distances = {at: (np.float32(distance).view(np.int32) >> 12, at) for at, distance in distances.items()}
        members = nearest_of_each_lot(distances, round_)[: round_.size]
        members.sort(key=bind(lot_of, origin=min(distances), round_=round_))
        places = [np.s_[top : top + side, left : left + side] for top, left in members]
        for plane, grid in enumerate(sigmas):
            sigma = np.sqrt(np.mean([level_at(grid, member, side) ** 2 for member in members]))
            before, best, current = (np.array([each[plane][at] for at in places]) for each in (noisy, guide, partial))
            removed = np.sqrt(np.mean(np.square(before - current)[::2, :, :8])) if number else 0
            left_in = max(1 - removed / sigma, round_.keep + 1e-3)
            ridge = round_.ridge * (1.15 if plane else 1) * (side * left_in * sigma) ** 2
            if np.square(best - best.mean(axis=0)).sum() < round_.flat * ridge:
                best = 0 * best
            estimates, trust = ridge_estimates(best.reshape(round_.size, -1), current.reshape(round_.size, -1), ridge)
            for at, estimate, weight in zip(places, estimates, trust, strict=True):
                sums[plane][at] += weight * estimate.reshape(side, side)
                weights[plane][at] += weight
                kept[plane][at] += weight * round_.keep / left_in
    estimate = (sums + 15 * guide) / (weights + 15)
    return estimate, estimate + kept / np.maximum(weights, 1e-9) * (partial - estimate)


def psnr(clean, result):
    return 10 * np.log10(255**2 / np.mean((np.clip(result, 0, 255) - clean.astype(float)) ** 2))
