"""What K-SVD learns from a picture."""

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

    def atoms_for(self, channels: slice) -> list[np.ndarray]:
        return [self.atoms[min(plane, len(self.atoms) - 1)] for plane in range(channels.start, channels.stop)]
