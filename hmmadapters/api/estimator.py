"""`learn` and the verbs as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from ..core.errors import InputError
from ..spec.containers import is_frame
from .inference import log_likelihood, posteriors, viterbi
from .training import learn


class HMMEstimator(DensityMixin, BaseEstimator):
    """A hidden Markov model for pipelines, `cross_val_score` and `GridSearchCV`. Its parameters are those of `learn`.

    X is anything that the verbs take. Cross-validation splits a list by sequences, and an array or a frame by rows:
    use `TimeSeriesSplit` for one sequence, and `GroupKFold` for a frame with `by`. y is ignored.

    Attributes:
        model_: the trained ModelSpec.
        fit_: the Fit, with its history, `aic`, `bic` and `summary()`.
    """

    def __init__(
        self,
        n_states: int = 2,
        *,
        family: Any = None,
        by: Any = None,
        transitions: str | None = None,
        time: str | None = None,
        start: str | None = None,
        alphabet: Any = None,
        order: int = 0,
        covariance: str = "diagonal",
        n_components: int | None = None,
        restarts: int = 10,
        seed: Any = 0,
        max_iter: int = 500,
        tol: float = 1e-3,
        pseudocount: Any = 0.001,
        threads: int | None = None,
    ) -> None:
        self.n_states, self.family, self.by = n_states, family, by
        self.transitions, self.time, self.start = transitions, time, start
        self.alphabet, self.order, self.covariance, self.n_components = alphabet, order, covariance, n_components
        self.restarts, self.seed, self.max_iter, self.tol = restarts, seed, max_iter, tol
        self.pseudocount, self.threads = pseudocount, threads

    def fit(self, X: Any, y: Any = None, *, lengths: Any = None) -> Self:
        _refuse_lengths_as_y(X, y)
        self.fit_ = learn(X, lengths=lengths, **self.get_params(deep=False))
        self.model_ = self.fit_.model
        return self

    def score(self, X: Any, y: Any = None, *, lengths: Any = None) -> float:
        """The log-likelihood of all the sequences together."""
        _refuse_lengths_as_y(X, y)
        return float(np.sum(self._call(log_likelihood, X, lengths)))

    def predict(self, X: Any, *, lengths: Any = None) -> Any:
        """The Viterbi state of each row. For a list of sequences, a list of paths."""
        return self._by_row(viterbi, X, lengths, "path", "paths")

    def predict_proba(self, X: Any, *, lengths: Any = None) -> Any:
        """Each row's posteriors. For a list of sequences, a list of (positions, states) arrays."""
        return self._by_row(posteriors, X, lengths, "probabilities", "probabilities")

    def _call(self, verb: Any, X: Any, lengths: Any) -> Any:
        check_is_fitted(self)
        return verb(self.model_, X, by=self.by, lengths=lengths, threads=self.threads)

    def _by_row(self, verb: Any, X: Any, lengths: Any, of_one: str, of_many: str) -> Any:
        if self.by is not None and is_frame(X) and set(np.ravel(self.by).tolist()) <= set(X.columns):
            # A sequence's rows may lie apart.
            results = self._call(verb, X.reset_index(drop=True), lengths)
            return getattr(results, of_many)[np.argsort(results.row_labels)]
        if self.by is not None:
            raise InputError(f"X must be a data frame with the column {self.by!r}")
        results = self._call(verb, X, lengths)
        if not hasattr(results, "bounds"):
            return getattr(results, of_one)
        return [getattr(each, of_one) for each in results] if lengths is None else getattr(results, of_many)


def _refuse_lengths_as_y(X: Any, y: Any) -> None:
    if y is not None and len(y) != len(X):
        raise InputError("the second argument is y, as in scikit-learn; give the sequences' lengths as lengths=")
