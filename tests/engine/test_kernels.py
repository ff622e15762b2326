"""Each vector kernel against its textbook version, on odd sizes and with poisoned padding."""

import os
import subprocess
import sys

import numpy as np
import pytest

from ksvd_denoise.compute import simd
from ksvd_denoise.compute.buffers import padded, padded_copy, padded_wide
from ksvd_denoise.compute.jit import kernel
from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.image.region import Region
from ksvd_denoise.progress import ignore
from ksvd_denoise.restore.coding import code_and_average
from ksvd_denoise.restore.patches import paste
from ksvd_denoise.restore.refine import groups
from ksvd_denoise.restore.refine.matching import find_group, make_search
from ksvd_denoise.sparse.atoms import lay_out, multiply
from ksvd_denoise.sparse.coding import Goal, encode
from ksvd_denoise.sparse.starts import overcomplete_dct
from ksvd_denoise.sparse.update import Rule, sort_by_atom, update_atoms
from tests.engine import textbook


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def poisoned(array):
    """A padded copy whose padding would spoil any result that it reached."""
    copy = padded(*array.shape)
    copy[:] = np.nan
    copy[: array.shape[0], : array.shape[1]] = array
    return copy


def dense(codes, shape):
    matrix = np.zeros(shape)
    matrix[codes.signals, codes.chosen] = codes.weights
    return matrix


@pytest.mark.parametrize(("rows", "columns", "depth"), [(1, 1, 1), (5, 33, 7), (13, 57, 64), (48, 130, 3)])
def test_product(rng, rows, columns, depth):
    left, right, out = rng.random((rows, depth)), rng.random((depth, columns)), padded(rows, columns)
    multiply(poisoned(left), poisoned(right), out, rows, columns, depth)
    np.testing.assert_allclose(out[:rows, :columns], left @ right, rtol=1e-5)


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("goal", [Goal(sparsity=3), Goal(max_error=1.5), Goal(4, 3.0)])
@pytest.mark.parametrize(("n_atoms", "length"), [(7, 9), (131, 25), (256, 64)])
def test_pursuit_agrees_with_the_textbook(rng, n_atoms, length, goal, rounded):
    atoms, signals = textbook.unit_atoms(rng, n_atoms, length), rng.standard_normal((101, length))
    with Workers(1) as workers:
        codes = encode(signals.astype(np.float32), lay_out(atoms.astype(np.float32), workers, rounded), goal, workers)
    expected = np.array([textbook.omp(signal, atoms, goal.sparsity, goal.max_error) for signal in signals])
    found = dense(codes, expected.shape)
    same = np.isclose(found, expected, atol=1e-3).all(axis=1)
    assert same.mean() >= (0.9 if rounded else 1)  # 16-bit ranking may take the other side of a near tie
    if goal.sparsity is None and n_atoms > length:
        assert np.linalg.norm(signals - found @ atoms, axis=1).max() <= goal.max_error * 1.0001


@pytest.mark.parametrize("exact", [False, True])
def test_update_agrees_with_the_textbook_and_lowers_the_error(rng, exact):
    atoms, signals = textbook.unit_atoms(rng, 30, 19), rng.standard_normal((300, 19))
    layout, residuals = lay_out(atoms.astype(np.float32), Workers(1)), padded_wide(300, 19)
    with Workers(1) as workers:
        codes = encode(signals.astype(np.float32), layout, Goal(sparsity=3), workers, residuals)
    before = np.linalg.norm(residuals)
    update_atoms(layout.rows, 19, sort_by_atom(codes, 30), residuals, Rule(1e-6) if exact else Rule())
    expected_atoms, expected_codes = textbook.update_atoms(signals, atoms, dense(codes, (300, 30)), exact)
    np.testing.assert_allclose(layout.rows[:30, :19], expected_atoms, atol=1e-4)
    np.testing.assert_allclose(residuals[:300, :19], signals - expected_codes @ expected_atoms, atol=1e-3)
    assert np.linalg.norm(residuals) < before


@pytest.mark.parametrize(("side", "shape"), [(8, (45, 21)), (5, (13, 33)), (11, (11, 19))])
def test_coded_plane_agrees_with_the_textbook(rng, side, shape):
    plane = rng.standard_normal(shape) + 9 * (np.arange(shape[1]) > 9) * rng.random((shape[0], 1))
    atoms, out = overcomplete_dct(side, 121), poisoned(plane)
    goal, canvas = Goal(max_error=1.15 * side), padded(3, *shape)
    with Workers(2) as workers:
        arguments = (Region(0, 0, *shape), 1.0, lay_out(atoms, workers), goal, 1, 1.2, canvas, out, workers, ignore)
        code_and_average(poisoned(plane), *arguments)
    expected = textbook.code_and_average(plane, atoms.astype(float), goal.max_error, 1.2)
    np.testing.assert_allclose(out[: shape[0], : shape[1]], expected, atol=1e-3)


@kernel
def match(plane, last, corner, side, size, search):
    find_group(plane, last, corner, side, size, search)


@pytest.mark.parametrize("corner", [(0, 0), (21, 30), (47, 52)])
@pytest.mark.parametrize(("side", "window", "size"), [(7, 24, 16), (8, 40, 32), (9, 48, 48)])
def test_matching_finds_the_nearest_patches(rng, corner, side, window, size):
    plane, search = rng.standard_normal((47 + side, 52 + side)), make_search(window)
    match(poisoned(plane), (47, 52), corner, side, size, search)
    distances = textbook.window_distances(plane, corner, side, window)
    members = set(map(tuple, search.members[:size].tolist()))
    assert len(members) == size and corner in members
    assert max(distances[member] for member in members) <= sorted(distances.values())[size - 1] * 1.001


def test_a_reference_among_equal_patches_is_in_its_own_group():
    search = make_search(24)
    match(padded(40, 40), (32, 32), (30, 30), 8, 16, search)
    assert [30, 30] in search.members[:16].tolist()


@kernel
def solve(guide, noisy, members, ridge, group, sums):
    groups.gather(guide, members, group)
    groups.fit_mixing(group, groups.centre(group), ridge)
    groups.gather(noisy, members, group)
    groups.mix(group)
    for member in range(group.size):
        paste(group.estimates, member, sums, members[member, 0], members[member, 1], group.side)


@pytest.mark.parametrize("contrast", [1, 30])
@pytest.mark.parametrize(("size", "side"), [(8, 4), (24, 5), (32, 7), (40, 8), (48, 9)])
def test_group_agrees_with_the_textbook(rng, size, side, contrast):
    guide = 500 + contrast * rng.standard_normal((31, 29))
    noisy = guide + rng.standard_normal(guide.shape)
    members = rng.integers(0, np.subtract(guide.shape, side - 1), (size, 2))
    group, sums = groups.make_group(size, side), padded_copy(np.zeros(guide.shape))
    solve(poisoned(guide), poisoned(noisy), members, float(side**2), group, sums)

    patches = [np.s_[top : top + side, left : left + side] for top, left in members]
    stacks = [np.array([plane[at].ravel() for at in patches]) for plane in (guide, noisy)]
    estimates, trust = textbook.ridge_estimates(*stacks, side**2)
    expected = np.zeros(sums.shape)
    for at, estimate, weight in zip(patches, estimates, trust, strict=True):
        expected[at] += weight * estimate.reshape(side, side)
    np.testing.assert_allclose(group.trust[0, :size], trust, rtol=2e-3)
    np.testing.assert_allclose(group.estimates[:size, : side**2] / group.trust[0, :size, None], estimates, atol=0.05)
    np.testing.assert_allclose(sums, expected, rtol=2e-3)


@pytest.mark.parametrize("vector_bytes", sorted({16, 32, 64} - {simd.VECTOR_BYTES}))
def test_the_kernels_are_right_at_other_vector_widths(vector_bytes):
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not other_vector_widths"]
    environment = os.environ | {"KSVD_VECTOR_BYTES": str(vector_bytes)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
