"""Each vector kernel against its textbook version, on odd sizes and with poisoned padding."""

import numpy as np
import pytest

from ksvd_denoise.compute.buffers import padded, padded_wide
from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.sparse.atoms import lay_out, multiply
from ksvd_denoise.sparse.coding import Goal, encode
from ksvd_denoise.sparse.update import Rule, sort_by_atom, update_atoms
from tests import textbook
from tests.textbook import poisoned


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
        layout = lay_out(atoms.astype(np.float32), workers, rounded)
        codes = encode(signals.astype(np.float32), layout._replace(quads=layout.quads[:0]), goal, workers)
    expected = np.array([textbook.omp(signal, atoms, goal.sparsity, goal.max_error) for signal in signals])
    found = dense(codes, expected.shape)
    same = np.isclose(found, expected, atol=1e-3).all(axis=1)
    assert same.mean() >= (0.9 if rounded else 1)  # 16-bit ranking may take the other side of a near tie
    if goal.sparsity is None and n_atoms > length:
        assert np.linalg.norm(signals - found @ atoms, axis=1).max() <= goal.max_error * 1.0001


@pytest.mark.parametrize("kind", ["dense", "spikes", "pairs"])
@pytest.mark.parametrize(("n_atoms", "length"), [(7, 4), (131, 25), (256, 64), (342, 216)])
def test_ranking_in_bytes_misses_the_best_atom_by_less_than_the_noise(rng, n_atoms, length, kind):
    """Faint and strong signals share a block. Spikes and pairs of samples come nearest to an overflow."""
    atoms = textbook.unit_atoms(rng, n_atoms, length)
    if kind != "dense":
        spiky = np.eye(length) + (kind == "pairs") * np.eye(length, k=1)
        atoms[: length // 2] = (spiky / np.linalg.norm(spiky, axis=1, keepdims=True))[: length // 2 * 2 : 2]
    heights = rng.choice([-1, 1], (200, 1)) * np.geomspace(5, 500, 200)[rng.permutation(200), None]
    signals = heights * atoms[rng.integers(n_atoms, size=200)] + rng.standard_normal((200, length))
    goal = Goal(max_error=0.9 * length**0.5)
    with Workers(1) as workers:
        codes = encode(signals.astype(np.float32), lay_out(atoms.astype(np.float32), workers, True), goal, workers)
    for number, signal in enumerate(signals):
        chosen, residual = codes.chosen[codes.signals == number], signal
        for count, atom in enumerate(chosen, 1):
            assert abs(atoms[atom] @ residual) > np.abs(atoms @ residual).max() - 1
            weights = np.linalg.lstsq(atoms[chosen[:count]].T, signal, rcond=None)[0]
            residual = signal - weights @ atoms[chosen[:count]]
        assert np.linalg.norm(residual) <= goal.max_error * 1.01
        np.testing.assert_allclose(codes.weights[codes.signals == number], weights if len(chosen) else [], atol=0.01)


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


@pytest.mark.parametrize("side", [8, 16, 32])
def test_atoms_that_round_badly_still_reach_the_budget(rng, side):
    atoms = rng.choice([-1, 1], (64, side**2)).astype(np.float32) / side
    signals = [55, 4, 4] @ atoms[rng.integers(64, size=(200, 3))]
    noise = rng.standard_normal(signals.shape)
    signals += 0.999 * side * noise / np.linalg.norm(noise, axis=1, keepdims=True)
    goal = Goal(max_error=side)
    with Workers(1) as workers:
        codes = encode(signals.astype(np.float32), lay_out(atoms, workers, rounded=True), goal, workers)
    assert np.linalg.norm(signals - dense(codes, (200, 64)) @ atoms, axis=1).max() <= goal.max_error * 1.001
