"""KSVD keeps scikit-learn's conventions, and gives what the functions give."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from ksvd_denoise import learn_dictionary, sparse_code
from ksvd_denoise.estimator import KSVD


def planted(n_signals=1500, n_atoms=30, length=20, sparsity=3):
    """Signals, and the atoms and codes that made them."""
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((n_atoms, length))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    codes = np.zeros((n_signals, n_atoms))
    codes[:, :sparsity] = rng.uniform(1, 2, (n_signals, sparsity)) * rng.choice([-1, 1], (n_signals, sparsity))
    codes = rng.permuted(codes, axis=1)
    return codes @ atoms, atoms, codes


SIGNALS, ATOMS, CODES = planted()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [KSVD(), KSVD(4, sparsity=2), KSVD(max_error=0.5), KSVD(l1=0.1)], ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    # scikit-learn skips its check of the array API unless scipy is started in that mode.
    others = {result["check_name"]: result["exception"] for result in results if result["status"] != "passed"}
    assert len(results) > 40 and others.keys() <= {"check_array_api_input"}, others
    assert {result["status"] for result in results} <= {"passed", "skipped"}


def test_it_recovers_planted_atoms():
    model = KSVD(30, sparsity=3, random_state=0).fit(SIGNALS)
    assert np.abs(ATOMS @ model.components_.T).max(axis=1).min() > 0.99
    errors = np.linalg.norm(model.inverse_transform(model.transform(SIGNALS)) - SIGNALS, axis=1)
    assert np.median(errors) < 0.05


@pytest.mark.parametrize("goal", [{"sparsity": 3}, {"max_error": 0.8}, {"sparsity": 2, "max_error": 1.5}, {"l1": 0.2}])
def test_it_agrees_with_the_functions(goal):
    seen = []
    model = KSVD(25, max_iter=4, update="power", callback=seen.append, n_jobs=2, random_state=7, **goal)
    codes = model.fit_transform(SIGNALS)
    learning = learn_dictionary(SIGNALS, 25, iterations=4, update="power", seed=7, threads=1, **goal)
    assert np.array_equal(model.components_, learning.atoms) and np.array_equal(model.error_, learning.errors)
    assert np.array_equal(codes, sparse_code(SIGNALS, learning.atoms, **goal).toarray())
    assert model.n_iter_ == len(seen) == 4


def test_without_arguments_it_has_an_atom_for_each_feature_and_uses_a_tenth():
    model = KSVD().fit(SIGNALS)
    assert model.components_.shape == (20, 20)
    assert set(np.count_nonzero(model.transform(SIGNALS), axis=1)) == {2}


def test_it_starts_from_given_atoms_and_stops_when_they_settle():
    model = KSVD(sparsity=3, dict_init=ATOMS, tol=0.5).fit(SIGNALS)
    assert np.abs((model.components_ * ATOMS).sum(axis=1)).min() > 0.99 and model.n_iter_ < model.max_iter


def test_a_random_state_may_be_a_generator_that_moves_on():
    def atoms(random_state):
        return KSVD(5, max_iter=1, random_state=random_state).fit(SIGNALS).components_

    shared = np.random.RandomState(3)
    assert np.array_equal(atoms(shared), atoms(np.random.RandomState(3)))
    assert not np.array_equal(atoms(shared), atoms(np.random.RandomState(3)))


@pytest.mark.parametrize(("given", "kept"), [("float32", "float32"), ("float64", "float64"), ("int16", "float64")])
def test_the_precision_is_kept(given, kept):
    signals = (100 * SIGNALS).astype(given)
    model = KSVD(8, max_iter=2).fit(signals)
    codes = model.transform(signals)
    assert model.components_.dtype == codes.dtype == model.inverse_transform(codes).dtype == kept


def test_inverse_transform_takes_dense_and_sparse_codes_of_the_right_width():
    with pytest.raises(NotFittedError):
        KSVD().inverse_transform(CODES)
    model = KSVD(dict_init=ATOMS, max_iter=0).fit(SIGNALS)
    for codes in (CODES, sparse.csr_array(CODES)):
        np.testing.assert_allclose(model.inverse_transform(codes), SIGNALS, atol=1e-12)
    with pytest.raises(ValueError, match="20 columns, but KSVD has 30 components"):
        model.inverse_transform(SIGNALS)


def test_the_codes_have_names():
    assert KSVD(2, max_iter=1).fit(SIGNALS).get_feature_names_out().tolist() == ["ksvd0", "ksvd1"]


def test_a_grid_search_over_a_pipeline_finds_the_planted_sparsity():
    uses_first_atoms = CODES[:, :6].any(axis=1)
    pipeline = make_pipeline(KSVD(30, random_state=0), FunctionTransformer(np.abs), LogisticRegression())
    search = GridSearchCV(pipeline, {"ksvd__sparsity": [1, 3]}, cv=3, error_score="raise")
    search.fit(SIGNALS, uses_first_atoms)
    assert search.best_params_ == {"ksvd__sparsity": 3} and search.best_score_ > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "^n_components must"),
        ({"max_iter": -1}, "^max_iter must"),
        ({"tol": 2}, "^tol must"),
        ({"random_state": -1}, "^random_state must"),
        ({"sparsity": 0}, "^sparsity must"),
        ({"n_components": 5, "dict_init": ATOMS}, "^dict_init has 30 atoms, but n_components is 5"),
        ({"sparsity": 2, "l1": 0.1}, "or else l1"),
    ],
)
def test_a_bad_parameter_is_named_as_the_user_gave_it(options, message):
    model = KSVD(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(SIGNALS)
    with pytest.raises(NotFittedError):
        model.transform(SIGNALS)


def test_without_scikit_learn_the_error_names_the_extra():
    program = "import sys; sys.modules['sklearn'] = None; import ksvd_denoise.estimator"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    last_line = done.stderr.splitlines()[-1]
    assert last_line.startswith("ImportError: ") and "ksvd-denoise[sklearn]" in last_line
