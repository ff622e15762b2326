"""What K-SVD learns from a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np


@dataclass(frozen=True, eq=False)
class Dictionary:
    """One set of atoms for each plane: grey; luma and two chromas; or each separate channel.

    A picture with more planes than the dictionary uses the last set for the rest.
    """

    atoms: np.ndarray  # float32 (n_planes, n_atoms, patch_size ** 2), rows of unit norm
    usage: np.ndarray  # int64 (n_planes, n_atoms): how many training patches used each atom
    # For each plane and iteration: the residual's RMS per pixel in units of sigma, and the mean atom count.
    errors: tuple[tuple[float, ...], ...] = ()
    atoms_per_patch: tuple[tuple[float, ...], ...] = ()

    @property
    def patch_size(self) -> int:
        return isqrt(self.atoms.shape[2])

    def for_planes(self, planes: range) -> "Dictionary":
        chosen = np.minimum(planes, len(self.atoms) - 1)
        return Dictionary(self.atoms[chosen], self.usage[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Dictionary"]) -> "Dictionary":
        """The planes of each in turn."""
        atoms, usage, errors, counts = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(np.concatenate(atoms), np.concatenate(usage), sum(errors, ()), sum(counts, ()))
