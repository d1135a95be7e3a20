"""What logits and rates share: each edge has a weight whose log is linear in the terms of a formula."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel, InvalidSequence
from ..core.formulas import Formula, columns_of
from ..core.limits import check_array_size
from ..core.probabilities import as_floats
from .base import LogWeights, Transitions, stationary_of


class LogLinear(Transitions):
    """Transitions that give the engine a matrix for each distinct row of covariates.

    Attributes:
        sources, targets: the edges that have coefficients.
        coefficients: (1 + terms, edges). The first row is the intercept.
    """

    formula: Formula
    sources: Integers
    targets: Integers
    coefficients: Floats

    def _set_up(self, intercepts: Floats, formula: Formula, effects: Mapping[str, ArrayLike] | None) -> None:
        """`intercepts` is a matrix of logs, which is finite at the edges that have coefficients."""
        self.n_states, self.formula, self.columns = intercepts.shape[1], formula, formula.columns
        self.sources, self.targets = np.nonzero(np.isfinite(intercepts))
        self.coefficients = np.zeros((1 + len(formula.terms), len(self.sources)))
        self.coefficients[0] = intercepts[self.sources, self.targets]
        for term, given in (effects or {}).items():
            if term not in formula.terms:
                raise InvalidModel(f"{formula.text!r} has no term {term!r}; its terms are {list(formula.terms)}")
            matrix = np.atleast_2d(as_floats(given, f"the effects of {term!r}"))
            if matrix.shape != intercepts.shape or not np.isfinite(matrix).all():
                raise InvalidModel(f"the effects of {term!r} must be finite numbers of shape {intercepts.shape}")
            if (unused := np.argwhere((matrix != 0) & ~np.isfinite(intercepts))).size:
                raise InvalidModel(
                    f"the effect of {term!r} at {unused[0].tolist()} must be 0: that edge has no parameter"
                )
            self.coefficients[1 + formula.terms.index(term)] = matrix[self.sources, self.targets]
        self._shape = intercepts.shape

    @property
    def effects(self) -> dict[str, Floats]:
        """For each term, its coefficients as a matrix."""
        return dict(zip(self.formula.terms, self._as_matrices(self.coefficients[1:], 0.0), strict=True))

    @abstractmethod
    def matrices(self, rows: Floats) -> Floats:
        """The (rows, states, states) probabilities for some of `step_rows`."""

    @abstractmethod
    def _typical_row(self) -> Floats: ...

    @cached_property
    def edges(self) -> Edges:
        return Edges.of_matrix(self.matrices(self._typical_row()[None])[0])

    def step_rows(self, table: Any, steps: Integers, is_seen: NDArray[np.bool_]) -> Floats:
        if not self.formula.columns:
            return np.empty((len(steps), 0))
        used = columns_of(table, self.formula.columns).iloc[steps]
        if (missing := np.argwhere(used.isna().to_numpy())).size:
            row, column = missing[0]
            raise InvalidSequence(f"the covariate {used.columns[column]!r} is missing in row {used.index[row]}")
        design = self.formula.design(used)
        if (wrong := np.argwhere(~np.isfinite(design))).size:
            row, term = wrong[0]
            raise InvalidSequence(f"{self.formula.terms[term]} is {design[row, term]} in row {used.index[row]}")
        return design

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from ..engine import StepTable, VaryingChain

        check_array_size(len(covariates.rows) * self.n_states**2, "a matrix for each distinct row of covariates")
        return VaryingChain(logs.start, logs.ends, StepTable(self.matrices(covariates.rows), covariates.index))

    def stationary(self) -> Floats:
        return super().stationary() if self.formula.terms else stationary_of(self._generator(np.empty(0)))

    def stationary_at(self, table: Any) -> Floats:
        """For each row of a data frame, the stationary distribution were its covariates to hold for ever."""
        return np.array([stationary_of(self._generator(row)) for row in self._design_of(table)])

    @abstractmethod
    def _generator(self, design: Floats) -> Floats:
        """The matrix whose null space is stationary, for one row of terms."""

    def _design_of(self, table: Any) -> Floats:
        table = columns_of(table, self.formula.columns)
        return LogLinear.step_rows(self, table, np.arange(len(table)), np.ones(len(table), bool))

    def _linear(self, design: Floats) -> Floats:
        """The log weights, as (edges, rows)."""
        linear = np.dot(self.coefficients[1:].T, design.T)
        linear += self.coefficients[0, :, None]
        return linear

    def _as_matrices(self, by_edge: Floats, elsewhere: Any) -> Floats:
        matrices = np.full((len(by_edge), *self._shape), elsewhere)
        matrices[:, self.sources, self.targets] = by_edge
        return matrices

    # The vector holds the coefficients of the standardised terms, so that their units do not hinder the optimiser.

    @property
    def vector(self) -> Floats:
        slopes = self.coefficients[1:] * self.formula.deviations[:, None]
        return np.append(self._linear(self.formula.means[None]), slopes)

    def with_vector(self, vector: Floats) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        vars(twin).pop("edges", None)
        twin.coefficients = coefficients = vector.reshape(self.coefficients.shape).copy()
        coefficients[1:] /= self.formula.deviations[:, None]
        coefficients[0] -= self.formula.means @ coefficients[1:]
        return twin

    def _in_vector(self, design: Floats, by_log_weight: Floats) -> Floats:
        """A gradient in the (edges, rows) log weights, as one in `vector`."""
        slopes = np.dot(by_log_weight, design - self.formula.means) / self.formula.deviations
        return np.concatenate([by_log_weight.sum(1), slopes.T.ravel()])

    def _edge_names(self, state_names: Sequence[str]) -> list[str]:
        pairs = zip(self.sources, self.targets, strict=True)
        return [f"{state_names[source]} -> {state_names[target]}" for source, target in pairs]

    def settings(self) -> dict[str, Any]:
        """Coefficients are kept as logs, since the weight at covariates of zero may be too small for a float."""
        return {"formula": self.formula.settings(), "coefficients": self.coefficients.tolist()}

    def _restored(self, coefficients: Any) -> Self:
        given = as_floats(coefficients, "coefficients")
        if given.shape != self.coefficients.shape or not np.isfinite(given).all():
            raise InvalidModel(f"the coefficients must be finite, and of shape {self.coefficients.shape}")
        self.coefficients = given
        return self


def as_formula(formula: str | Formula, data: Any) -> Formula:
    return formula if isinstance(formula, Formula) else Formula(formula, data)
