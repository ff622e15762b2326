"""`sparse_code` and `learn_dictionary`."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LassoLars, orthogonal_mp

from ksvd_denoise import learn_dictionary, sparse_code
from tests import textbook


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def planted(rng, n_signals=1500, decibels=20):
    """The experiment of Aharon, Elad and Bruckstein: three of 50 atoms of length 20 in each signal."""
    atoms, codes = textbook.unit_atoms(rng, 50, 20), np.zeros((n_signals, 50))
    for code in codes:
        code[rng.choice(50, 3, replace=False)] = rng.standard_normal(3)
    signals = codes @ atoms
    return atoms, signals + rng.standard_normal(signals.shape) * signals.std() * 10 ** (-decibels / 20)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_atoms", [11, 23, 70])
def test_pursuit_agrees_with_scikit_learn(rng, n_atoms, dtype):
    atoms, signals = textbook.unit_atoms(rng, n_atoms, 23), rng.standard_normal((60, 23))
    codes = sparse_code(signals.astype(dtype), atoms.astype(dtype), sparsity=6)
    assert codes.dtype == dtype and codes.has_canonical_format
    np.testing.assert_allclose(codes.toarray(), orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=6).T, atol=1e-4)


@pytest.mark.parametrize("l1", [1e-3, 0.3, 100])
@pytest.mark.parametrize("n_atoms", [9, 60])
def test_lasso_agrees_with_scikit_learn_for_atoms_of_any_norm(rng, n_atoms, l1):
    atoms = textbook.unit_atoms(rng, n_atoms, 17) * rng.uniform(0.5, 3, (n_atoms, 1))
    signals = rng.standard_normal((40, 17))
    expected = LassoLars(l1 / 17, fit_intercept=False).fit(atoms.T, signals.T).coef_
    np.testing.assert_allclose(sparse_code(signals, atoms, l1=l1).toarray(), expected, atol=2e-3)


def test_lasso_is_optimal_with_duplicate_and_zero_atoms(rng):
    atoms, signals = textbook.unit_atoms(rng, 30, 12), rng.standard_normal((200, 12))
    atoms = np.concatenate([atoms, -atoms[:9], atoms[:4], np.zeros((1, 12))])
    codes = sparse_code(signals, atoms, l1=0.05).toarray()
    slopes = (signals - codes @ atoms) @ atoms.T
    assert np.abs(slopes).max() <= 0.05 + 1e-9
    np.testing.assert_allclose(slopes[codes != 0], 0.05 * np.sign(codes[codes != 0]))


@pytest.mark.parametrize("max_error", [3.0, 0.3, 1e-3])
@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_the_error_budget_holds_in_float32_at_any_scale(rng, max_error, scale):
    atoms, signals = textbook.unit_atoms(rng, 90, 30), (rng.standard_normal((200, 30)) * scale).astype(np.float32)
    codes = sparse_code(signals, atoms, max_error=max_error * scale)
    assert np.linalg.norm(signals - codes @ atoms, axis=1).max() <= max_error * scale * 1.001


def test_norms_and_layouts_change_nothing_and_inputs_are_untouched(rng):
    atoms, signals = textbook.unit_atoms(rng, 40, 16), rng.standard_normal((50, 16))
    norms = 10 ** rng.uniform(-6, 6, 40)
    scaled, strided = np.asfortranarray(atoms * norms[:, None]), np.repeat(signals, 2, 1).astype(">f8")[:, ::2]
    scaled.flags.writeable = strided.flags.writeable = False
    expected = sparse_code(signals, atoms, sparsity=5).toarray()
    np.testing.assert_allclose(sparse_code(strided, scaled, sparsity=5).toarray() * norms, expected)
    before = signals.copy(), atoms.copy()
    learn_dictionary(signals, 40, sparsity=2, init=atoms, iterations=2)
    assert (signals == before[0]).all() and (atoms == before[1]).all()


def test_the_pursuit_stops_when_nothing_is_left(rng):
    atoms = np.repeat(textbook.unit_atoms(rng, 3, 8), 2, axis=0)
    signals = np.array([np.zeros(8), 2 * atoms[2], atoms[0] - atoms[4]])
    codes = sparse_code(signals, atoms, sparsity=99)
    assert np.diff(codes.indptr).tolist() == [0, 1, 2]
    np.testing.assert_allclose(codes @ atoms, signals, atol=1e-12)
    assert sparse_code(signals[:0], atoms, sparsity=1).shape == (0, 6)


@pytest.mark.parametrize(
    ("signals", "atoms", "goal", "cause"),
    [
        ([[1, np.nan]], [[1, 0]], {"sparsity": 1}, "NaN"),
        ([[1, 0]], [[1, 0, 0]], {"sparsity": 1}, "length 3"),
        ([1, 0], [[1, 0]], {"sparsity": 1}, "matrix"),
        ([[1, 0]], np.ma.masked_equal([[1, 0]], 0), {"sparsity": 1}, "masked"),
        ([[1, 0]], [[1, 0]], {"l1": 0}, "l1 must"),
        ([[1j, 0]], [[1, 0]], {"sparsity": 1}, "real"),
        ([[1, 0]], [[1, 0]], {}, "give sparsity"),
        ([[1, 0]], [[1, 0]], {"sparsity": 1, "l1": 1}, "give sparsity"),
        ([[1, 0]], [[1, 0]], {"sparsity": 0}, "sparsity must"),
        ([[1, 0]], [[1, 0]], {"max_error": -1}, "max_error must"),
    ],
)
def test_a_senseless_problem_names_its_cause(signals, atoms, goal, cause):
    with pytest.raises(ValueError, match=cause):
        sparse_code(signals, atoms, **goal)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_dictionary_is_recovered(seed):
    atoms, signals = planted(np.random.default_rng(seed))
    learned = learn_dictionary(signals, 50, sparsity=3, iterations=80, seed=seed)
    assert np.mean(np.abs(atoms @ learned.atoms.T).max(axis=1) > 0.99) >= 0.9


@pytest.mark.parametrize("goal", [{"max_error": 0.4}, {"l1": 0.15}])
def test_the_other_goals_find_the_planted_atoms_too(rng, goal):
    atoms, signals = planted(rng)
    learned = learn_dictionary(signals, 50, iterations=80, **goal)
    assert np.mean(np.abs(atoms @ learned.atoms.T).max(axis=1) > 0.97) >= 0.8


def test_learning_reports_and_says_why_it_stopped(rng):
    _, signals = planted(rng, 300)
    seen = []
    short = learn_dictionary(signals, 20, sparsity=2, iterations=3, callback=seen.append)
    assert short.stopped == "iterations" and [state.number for state in seen] == [1, 2, 3]
    assert [state.error for state in seen] == short.errors.tolist()
    long = learn_dictionary(signals, 20, sparsity=2, iterations=500)
    assert long.stopped == "converged" and len(long.errors) < 500
    residual = signals - sparse_code(signals, long.atoms, sparsity=2) @ long.atoms
    assert long.errors[-1] == pytest.approx(np.sqrt(np.mean(residual**2)), rel=0.03)


def test_threads_do_not_change_what_is_learned(rng):
    _, signals = planted(rng)
    one, three = (learn_dictionary(signals, 50, sparsity=3, iterations=4, threads=count) for count in (1, 3))
    assert (one.atoms == three.atoms).all()


@pytest.mark.parametrize("signals", [np.zeros((5, 6)), np.ones((40, 6)), np.eye(6)[:2]])
def test_zero_duplicate_and_too_few_signals_are_fitted_exactly(signals):
    learned = learn_dictionary(signals, 9, sparsity=20)
    np.testing.assert_allclose(np.linalg.norm(learned.atoms, axis=1), 1)
    assert learned.errors[-1] < 1e-12


def test_unused_and_duplicate_atoms_are_replaced():
    signals = np.repeat(np.eye(4)[:3], [9, 1, 1], axis=0)
    learned = learn_dictionary(signals, 3, sparsity=1, init=np.eye(4)[[0, 0, 3]], iterations=2)
    np.testing.assert_allclose(np.abs(learned.atoms).sum(axis=0), [1, 1, 1, 0])


def test_one_atom_a_signal_is_gain_shape_k_means(rng):
    signals = rng.standard_normal((400, 5))
    shapes = learn_dictionary(signals, 6, sparsity=1, iterations=300, tolerance=1e-12).atoms
    labels = np.abs(signals @ shapes.T).argmax(axis=1)
    for label, shape in enumerate(shapes):
        assert abs(np.linalg.svd(signals[labels == label])[2][0] @ shape) == pytest.approx(1)


def test_unit_codes_are_plain_k_means(rng):
    signals = 1000 + rng.standard_normal((500, 7))
    learned = learn_dictionary(signals, 8, sparsity=1, unit_codes=True, init=signals[:8], iterations=200)
    expected = KMeans(8, init=signals[:8], n_init=1, tol=0).fit(signals)
    np.testing.assert_allclose(learned.atoms, expected.cluster_centers_, atol=1e-9)


def test_lasso_is_optimal_when_correlations_tie(rng):
    atoms, signals = rng.integers(0, 3, (12, 5)), rng.integers(0, 3, (500, 5))
    codes = sparse_code(signals, atoms, l1=0.5)
    slopes = (signals - codes @ atoms) @ atoms.T
    assert np.abs(slopes).max() <= 0.5 + 1e-9
    np.testing.assert_allclose(slopes[codes.nonzero()], 0.5 * np.sign(codes.data))


def test_signals_and_atoms_of_wildly_different_scales(rng):
    atoms, signals = textbook.unit_atoms(rng, 20, 8), rng.standard_normal((6, 8))
    expected = sparse_code(signals, atoms, sparsity=3).toarray()
    scales = 10.0 ** np.linspace(-30, 5, 6)[:, None]
    mixed = sparse_code((signals * scales).astype(np.float32), atoms, sparsity=np.uint8(3))
    np.testing.assert_allclose(mixed.toarray() / scales, expected, rtol=1e-4)
    np.testing.assert_allclose(sparse_code(signals, atoms * 1e200, sparsity=3).toarray() * 1e200, expected)
    assert sparse_code(signals, atoms, max_error=1e200).nnz == 0
