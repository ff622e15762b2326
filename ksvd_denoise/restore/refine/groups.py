"""Denoise one group of similar patches: each becomes a weighted sum of them all.

The weights come from a ridge regression on the guide's patches, as in Herbreteau and Kervrann's NL-Ridge and LIChI.
"""

from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded
from ...compute.jit import step
from ...compute.registers import set_product, store_packed, transpose_square
from ...compute.simd import LANES, PAIR_SCALE, STRIP
from ..patches import Shape, cut, length_of
from .inverse import Sweep, make_sweep, negated_inverse

_STABLE_RIDGE = 1e-5  # of the trace: the least that float32 can invert


class Group(NamedTuple):
    """One thread's memory for a group of `size` patches, a multiple of STRIP."""

    size: int
    shape: Shape
    patches: np.ndarray  # (size, length)
    pairs: np.ndarray  # (size, length / 2) the guide's centred patches, as pairs of 16-bit integers,
    columns: np.ndarray  # and transposed
    mixing: np.ndarray  # (size, size) column j holds the weights that make patch j
    trust: np.ndarray  # (1, size) the result: each patch's weight in the average,
    estimates: np.ndarray  # (size, length) and the patches, multiplied by it
    sweep: Sweep


def make_group(size: int, shape: Shape) -> Group:
    length = shape.depth * shape.side**2
    pairs, columns = padded(size, length // 2 + LANES, dtype=np.int32), padded(length // 2 + 1, size, dtype=np.int32)
    patches, mixing, trust, estimates = (
        padded(*each) for each in [(size, length), (size, size), (1, size), (size, length)]
    )
    return Group(size, shape, patches, pairs, columns, mixing, trust, estimates, make_sweep(size))


@step
def gather(plane: np.ndarray, members: np.ndarray, group: Group) -> None:
    for member in range(group.size):
        cut(plane, (members[member, 0], members[member, 1]), group.shape, group.patches, member)


@step
def centre(group: Group) -> float:
    """Subtract the mean patch from the gathered ones. Returns the energy that is left."""
    patches = group.patches
    zero = even = odd = simd.filled(simd.load(patches, (0, 0)), 0)
    for start in range(0, length_of(group.shape), LANES):
        mean = zero
        for member in range(0, group.size, 2):
            mean += simd.load(patches, (member, start)) + simd.load(patches, (member + 1, start))
        mean *= 1 / group.size
        for member in range(0, group.size, 2):
            first, second = (simd.load(patches, (member, start)) - mean, simd.load(patches, (member + 1, start)) - mean)
            simd.store(patches, (member, start), first)
            simd.store(patches, (member + 1, start), second)
            even, odd = even + first * first, odd + second * second
    return simd.total(even + odd)


@step
def _regularised_gram(group: Group, energy: float, ridge: float, scale: float) -> None:
    """The lower triangle of (X X' + ridge I) * scale, for the centred patches X."""
    size, length, mixing = group.size, length_of(group.shape), group.mixing
    gain, n_pairs = np.float32(PAIR_SCALE / np.sqrt(energy + ridge)), (length + 1) // 2
    for row in range(size):
        for start in range(0, length, LANES):
            store_packed(group.pairs, (row, start // 2), simd.load(group.patches, (row, start)) * gain)
    for row in range(0, size, STRIP):
        for column in range(0, n_pairs, STRIP):
            transpose_square(group.pairs, (row, column), group.columns, (column, row))
    for row in range(0, size, STRIP):
        set_product(group.columns.T, group.columns, mixing, (row, row + STRIP, row + STRIP, n_pairs))
    for row in range(size):
        for start in range(0, row // STRIP * STRIP + STRIP, LANES):
            simd.store(mixing, (row, start), simd.load(mixing, (row, start)) * (scale / gain**2))
        mixing[row, row] += ridge * scale


@step
def fit_mixing(group: Group, energy: float, ridge: float) -> None:
    """From the guide's centred patches X, set the weights I - ridge (X X' + ridge I)^-1, and the trust."""
    size, mixing = group.size, group.mixing
    stable_ridge = max(ridge, _STABLE_RIDGE * energy)
    scale = 1 / (energy + stable_ridge)
    _regularised_gram(group, energy, stable_ridge, scale)
    negated_inverse(mixing, size, group.sweep)
    gain = np.float32(ridge * scale)
    for row in range(size):
        mixing[row, row] += 1 / gain
    for start in range(0, size, STRIP):
        sums = squares = simd.filled(simd.load_strip(mixing, (0, start)), 0)
        for row in range(size):
            weights = simd.load_strip(mixing, (row, start)) * gain
            sums, squares = sums + weights, squares + weights * weights
        # Making each column sum to 1 restores the mean patch, with no need to centre the noisy patches.
        shift = (simd.filled(sums, 1) - sums) * (1 / size)
        # A patch is trusted by the inverse of the noise variance that its weights let through.
        trust = simd.filled(sums, 1) / (squares + shift * (sums + 1))
        simd.store(group.trust, (0, start), trust)
        slope, offset = trust * gain, trust * shift
        for row in range(size):
            simd.store(mixing, (row, start), simd.load_strip(mixing, (row, start)) * slope + offset)


@step
def mix(group: Group) -> None:
    """Apply the weights to the gathered patches."""
    set_product(group.mixing.T, group.patches, group.estimates, (0, group.size, length_of(group.shape), group.size))


@step
def mix_evenly(group: Group) -> None:
    """Where the guide's patches are all alike, every estimate is the mean patch, and no solve is needed."""
    for start in range(0, length_of(group.shape), LANES):
        sums = simd.load(group.patches, (0, start))
        for member in range(1, group.size):
            sums += simd.load(group.patches, (member, start))
        for member in range(group.size):
            simd.store(group.estimates, (member, start), sums)
    group.trust[0, : group.size] = group.size
