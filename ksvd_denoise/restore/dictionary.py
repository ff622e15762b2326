"""What K-SVD learns from a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from ..sparse.starts import unit_rows


@dataclass(frozen=True, eq=False)
class Dictionary:
    """One set of atoms for each plane: grey; luma and two chromas; or each separate channel.

    A picture with more planes than the dictionary uses the last set for the rest.
    """

    atoms: np.ndarray  # float32 (n_planes, n_atoms, patch_depth * patch_size ** 2), rows of unit norm
    usage: np.ndarray  # int64 (n_planes, n_atoms): how many training patches used each atom
    # For each plane and iteration: the residual's RMS per pixel in units of sigma, and the mean atom count.
    errors: tuple[tuple[float, ...], ...] = ()
    atoms_per_patch: tuple[tuple[float, ...], ...] = ()
    patch_depth: int = 1  # in slices

    @property
    def patch_size(self) -> int:
        return isqrt(self.atoms.shape[2] // self.patch_depth)

    @property
    def patch_shape(self) -> tuple[int, int, int]:
        """Slices, rows and columns."""
        return self.patch_depth, self.patch_size, self.patch_size

    def for_planes(self, planes: range) -> Dictionary:
        chosen = np.minimum(planes, len(self.atoms) - 1)
        return Dictionary(self.atoms[chosen], self.usage[chosen], patch_depth=self.patch_depth)

    def at_most(self, depth: int) -> Dictionary:
        """For fewer slices than an atom has: of each atom, the run of slices that varies most."""
        if depth >= self.patch_depth:
            return self
        slabs = self.atoms.reshape(-1, self.patch_depth, self.patch_size**2)
        runs = np.stack([slabs[:, at : at + depth].reshape(len(slabs), -1) for at in range(slabs.shape[1] - depth + 1)])
        runs -= runs.mean(axis=2, keepdims=True)
        rows = runs[runs.std(axis=2).argmax(axis=0), np.arange(len(slabs))]
        rows[np.abs(rows).max(axis=1) < 1e-5] = 1  # an atom that only changes from slice to slice
        return replace(self, atoms=unit_rows(rows).reshape(*self.usage.shape, -1), patch_depth=depth)

    @classmethod
    def joined(cls, parts: Sequence[Dictionary]) -> Dictionary:
        """The planes of each in turn. The first stands in for any whose atoms have another shape."""
        alike = [part if part.atoms.shape[1:] == parts[0].atoms.shape[1:] else parts[0] for part in parts]
        atoms, usage, errors, counts, depths = zip(*(vars(part).values() for part in alike), strict=True)
        return cls(np.concatenate(atoms), np.concatenate(usage), sum(errors, ()), sum(counts, ()), depths[0])
