"""Probabilities that are multinomial-logit in covariates. Twin: `hmmreference.transitions.logit_matrix`."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, log
from ..core.errors import InvalidModel
from ..core.formulas import Formula
from ..core.labelled import by_state
from ..core.probabilities import as_floats, check_totals, check_weights
from .covariates import totals_by_row
from .log_linear import LogLinear, as_formula

_LARGEST_LOGIT = 500.0  # beyond it, a row's logits are shifted so that their exponentials cannot overflow


class Logit(LogLinear):
    """Transitions, or a start, whose log odds are linear in covariates.

    Odds are against staying or, where staying is impossible and in a start, against the first state that is possible.
    The covariates of a row govern the step into that row.

    Args:
        probabilities: where all terms are 0: a K x K matrix, or K numbers for a start. Zeros stay zeros.
        formula: such as "~ scale(distance) + sex".
        data: a data frame, from which the formula takes the levels of factors and the centres of `scale`.
        effects: for some terms, what they add to the log odds, shaped as `probabilities`. By default 0.
    """

    name = "logit"

    def __init__(
        self,
        probabilities: ArrayLike,
        formula: str | Formula,
        data: Any = None,
        effects: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self.state_labels, probabilities, effects = by_state(probabilities, effects, "a Logit")
        given = as_floats(probabilities, "a Logit's probabilities")
        if not given.size or given.shape not in ((given.size,), (len(np.atleast_1d(given)),) * 2):
            raise InvalidModel(f"a Logit's probabilities have shape {given.shape}, not (states, states) or (states,)")
        self.is_start, matrix = given.ndim == 1, np.atleast_2d(given)
        check_weights(matrix, lambda row, column: f"the probability in row {row}, column {column}")
        check_totals(matrix.sum(1), lambda row: f"the probabilities in row {row}")
        rows, self._is_possible = np.arange(len(matrix)), matrix > 0
        self._references = np.where(self._is_possible[rows, rows], rows, self._is_possible.argmax(1))
        intercepts = log(matrix) - log(matrix[rows, self._references])[:, None]
        intercepts[rows, self._references] = -np.inf
        self._set_up(intercepts, as_formula(formula, data), effects)

    def describe(self) -> str:
        return f"with log odds linear in {self.formula.text}"

    def at(self, table: Any) -> Floats:
        """The probabilities for each row of a data frame: (rows, states, states), or (rows, states) for a start."""
        matrices = self.matrices(self._design_of(table))
        return matrices[:, 0] if self.is_start else matrices

    def matrices(self, rows: Floats) -> Floats:
        # With the rows of covariates last, each step below is over a few long, contiguous arrays.
        logits, weights = self._linear(rows), np.zeros((*self._shape, len(rows)))
        tops: Any = 0.0
        if logits.max(initial=0.0) > _LARGEST_LOGIT:
            weights[self.sources, self.targets] = logits
            tops = weights.max(1)
            logits, weights = logits - tops[self.sources], np.zeros_like(weights)
        weights[self.sources, self.targets] = np.exp(logits, out=logits)
        weights[np.arange(len(weights)), self._references] = np.exp(-tops)
        matrices = np.empty((len(rows), *self._shape))
        np.divide(weights, weights.sum(1, keepdims=True), out=matrices.transpose(1, 2, 0))
        return matrices

    def _typical_row(self) -> Floats:
        return self.formula.means

    def _generator(self, row: Floats) -> Floats:
        return self.matrices(row[None])[0] - np.eye(self.n_states)

    def gradient(self, counts: Any, covariates: Any) -> Floats:
        rows = covariates.start_rows if self.is_start else covariates.rows
        matrices = self.matrices(rows) if self.is_start else covariates.matrices(self)
        totals = totals_by_row(counts, matrices.shape).transpose(1, 2, 0)
        leaving = reduce(np.add, totals.swapaxes(0, 1))  # far quicker than a sum along a short axis
        expected = leaving[self.sources] * matrices.transpose(1, 2, 0)[self.sources, self.targets]
        return self._in_vector(rows, totals[self.sources, self.targets] - expected)

    def estimates(self, trained: Any) -> Floats:
        return trained.coefficients.T.ravel()

    def estimate_names(self, state_names: Sequence[str]) -> list[str]:
        edges = [f"start {state_names[at]}" for at in self.targets] if self.is_start else self._edge_names(state_names)
        return [f"logit[{edge}, {term}]" for edge in edges for term in ("Intercept", *self.formula.terms)]

    def settings(self) -> dict[str, Any]:
        possible = self._is_possible[0] if self.is_start else self._is_possible
        return {"possible": possible.astype(int).tolist(), **super().settings()}

    @classmethod
    def from_settings(cls, **settings: Any) -> Self:
        possible = as_floats(settings["possible"], "possible")
        evenly = possible / np.maximum(possible.sum(-1, keepdims=True), 1)
        return cls(evenly, Formula.from_settings(settings["formula"]))._restored(settings["coefficients"])
