"""Signals with missing entries."""

import numpy as np
import pytest

from ksvd_denoise import learn_dictionary, sparse_code
from tests import textbook


def with_holes(rng, signals, share):
    missing = rng.random(signals.shape) < share
    return np.ma.masked_array(np.where(missing, np.nan, signals), missing)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("goal", [{"sparsity": 5}, {"max_error": 2.5}, {"sparsity": 3, "max_error": 4}])
def test_codes_agree_with_the_textbook(rng, dtype, goal):
    atoms = textbook.unit_atoms(rng, 70, 37) * rng.uniform(0.5, 2, (70, 1))
    signals = with_holes(rng, rng.standard_normal((60, 37)).astype(dtype), 0.3)
    expected = [textbook.masked_omp(signal, atoms, **goal) for signal in signals]
    np.testing.assert_allclose(sparse_code(signals, atoms, **goal).toarray(), expected, atol=2e-4)


def test_a_code_has_no_more_atoms_than_known_entries(rng):
    signals = np.ma.masked_array(rng.standard_normal((3, 12)), np.arange(12) >= np.array([[0], [1], [4]]))
    codes = sparse_code(signals, textbook.unit_atoms(rng, 30, 12), sparsity=8)
    assert codes.count_nonzero(axis=1).tolist() == [0, 1, 4]


def test_planted_atoms_are_learned_and_fill_the_holes(rng):
    atoms, codes = textbook.unit_atoms(rng, 20, 40), np.zeros((3000, 20))
    np.put_along_axis(codes, rng.random(codes.shape).argsort()[:, :2], rng.normal(size=(3000, 2)), 1)
    signals = with_holes(rng, codes @ atoms, 0.3)
    learned = learn_dictionary(signals, 20, sparsity=2, iterations=60).atoms
    assert (np.abs(atoms @ learned.T).max(axis=1) > 0.99).sum() >= 18
    errors = (sparse_code(signals, learned, sparsity=2) @ learned - codes @ atoms)[signals.mask]
    assert errors.std() < 0.3 * (codes @ atoms).std()


def test_a_penalty_is_refused_by_name(rng):
    with pytest.raises(ValueError, match="l1 cannot be used with masked"):
        sparse_code(with_holes(rng, rng.standard_normal((9, 8)), 0.3), np.eye(8), l1=0.1)
