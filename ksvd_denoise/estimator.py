"""K-SVD as a scikit-learn transformer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np

from .checks import OptionError
from .sparse.api import learn_dictionary, sparse_code

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import Tags, check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('KSVD needs scikit-learn 1.6 or later: pip install "ksvd-denoise[sklearn]"') from error

__all__ = ["KSVD"]

_DTYPES = [np.float64, np.float32]  # any other becomes the first
_FEATURES_PER_ATOM = 10  # the default sparsity, as in scikit-learn's orthogonal matching pursuit
_SKLEARN_NAMES = {
    "n_atoms": "n_components",
    "iterations": "max_iter",
    "tolerance": "tol",
    "init": "dict_init",
    "seed": "random_state",
    "threads": "n_jobs",
}


class KSVD(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn a dictionary by K-SVD, and transform signals into their sparse codes: `codes @ components_` nears `X`.

    Parameters
    ----------
    n_components
        The number of atoms. By default, as many as `dict_init` has, or else as there are features.
    sparsity, max_error, l1
        The goal of both `fit` and `transform`, as for `sparse_code`: at most `sparsity` atoms for each signal, a
        residual whose Euclidean norm is within `max_error`, or whichever comes first; or else the lasso's penalty.
        With none of them, the sparsity is a tenth of the features, and at least 1.
    max_iter, tol
        Stop after `max_iter` iterations, or once ten in a row improve the fit by less than the fraction `tol`.
    update
        "svd" for the leading singular pair, or "power" for one power iteration toward it.
    dict_init
        Starting atoms of shape (n_components, n_features). By default they are signals drawn at random.
    callback
        Called after each iteration, as by `learn_dictionary`.
    n_jobs
        Threads: None is one, outside a `joblib.parallel_config`, and -1 is all. The result does not depend on it.
    random_state
        Draws the starting atoms. An integer gives what `learn_dictionary` gives with that `seed`.

    Attributes
    ----------
    components_
        The atoms, of unit norm and shape (n_components, n_features). They are float32 if `X` was.
    error_
        The residuals' RMS per entry of `X` after each iteration.
    n_iter_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        sparsity: int | None = None,
        max_error: float | None = None,
        l1: float | None = None,
        max_iter: int = 50,
        tol: float = 1e-4,
        update: str = "svd",
        dict_init: Any = None,
        callback: Callable[[Any], object] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.max_error = max_error
        self.l1 = l1
        self.max_iter = max_iter
        self.tol = tol
        self.update = update
        self.dict_init = dict_init
        self.callback = callback
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from `X`, of shape (n_samples, n_features). `y` is ignored."""
        signals = validate_data(self, X, dtype=_DTYPES)
        default_n_atoms = self.n_features_in_ if self.dict_init is None else len(self.dict_init)
        with _errors_in_sklearn_names():
            learning = learn_dictionary(
                signals,
                default_n_atoms if self.n_components is None else self.n_components,
                iterations=self.max_iter,
                tolerance=self.tol,
                update=self.update,
                init=self.dict_init,
                seed=self._seed(),
                callback=self.callback,
                **self._coding_options(),
            )
        self.components_, self.error_, self.n_iter_ = learning.atoms, learning.errors, len(learning.errors)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The codes of `X`, as a dense array of shape (n_samples, n_components). `sparse_code` gives a sparse one."""
        check_is_fitted(self, "components_")
        signals = validate_data(self, X, dtype=_DTYPES, reset=False)
        with _errors_in_sklearn_names():
            return sparse_code(signals, self.components_, **self._coding_options()).toarray()

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The signals that the codes `X`, dense or sparse, stand for."""
        check_is_fitted(self, "components_")
        codes = check_array(X, accept_sparse=True, dtype=_DTYPES)
        if codes.shape[1] != self._n_features_out:
            raise ValueError(f"X has {codes.shape[1]} columns, but KSVD has {self._n_features_out} components")
        return codes @ self.components_.astype(codes.dtype, copy=False)

    def _coding_options(self) -> dict[str, Any]:
        goal = {"sparsity": self.sparsity, "max_error": self.max_error, "l1": self.l1}
        if all(value is None for value in goal.values()):
            goal["sparsity"] = max(self.n_features_in_ // _FEATURES_PER_ATOM, 1)
        return goal | {"threads": effective_n_jobs(self.n_jobs)}

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return check_random_state(self.random_state).randint(np.iinfo(np.int32).max)

    @property
    def _n_features_out(self) -> int:
        """What `get_feature_names_out` counts."""
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@contextmanager
def _errors_in_sklearn_names() -> Iterator[None]:
    try:
        yield
    except OptionError as error:
        problem = error.problem.replace("n_atoms", _SKLEARN_NAMES["n_atoms"])
        raise OptionError(_SKLEARN_NAMES.get(error.name, error.name), problem) from None
