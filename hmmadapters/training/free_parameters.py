"""All that training may change in a model. Zeros, frozen parts and the copies in tied states are not free."""

from typing import Any

import numpy as np

from ..core.arrays import Floats, bounds_of
from ..inference.counting import Counts
from ..spec.model import STATIONARY, ModelSpec
from ..transitions.base import Transitions
from ..transitions.fixed import Fixed
from ..transitions.simplex import Simplexes

_STEP = 1e-6  # for differencing the stationary distribution, which costs no pass over the data


def in_model(spec: ModelSpec) -> int:
    """How many free parameters there are."""
    return len(_free_chain(spec).vector) + (spec.emissions.n_parameters() if _has_own_emissions(spec) else 0)


def _free_chain(spec: ModelSpec) -> Any:
    return _FreeChain(spec) if spec.drawing is None else spec.drawing.free_parameters(spec)


def _has_own_emissions(spec: ModelSpec) -> bool:
    """Whether they are free, and not among the parameters of a state graph, as its symbols are."""
    return "emissions" not in spec.frozen and not (spec.drawing and spec.emissions.emits_symbols)


class _FreeChain:
    """The free parameters of the start, the transitions and the ends, in that order."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec, self.form, n_states = spec, spec.transition_model, spec.n_states
        self.learns_start = "start" not in spec.frozen and spec.start_model != STATIONARY
        self.learns_form = "transitions" not in spec.frozen  # frozen transitions leave the ends no freedom either
        self.learns_ends = (
            self.learns_form and spec.ends is not None and "ends" not in spec.frozen and self.form.is_fixed
        )
        self.start_form = spec.start_model if isinstance(spec.start_model, Transitions) else None
        self.starts = Simplexes(np.zeros(n_states, np.int64), spec.start)
        parts = [np.empty(0)] * 3
        if self.learns_start:
            parts[0] = self.start_form.vector if self.start_form else self.starts.vector(spec.start)
        if self.learns_form:
            parts[1] = self.form.vector
        if self.learns_ends:  # each state chooses between going on and ending
            self.ends = Simplexes(np.tile(np.arange(n_states), 2), _on_or_end(spec))
            parts[2] = self.ends.vector(_on_or_end(spec))
        self.vector, self._cuts = np.concatenate(parts), bounds_of(list(map(len, parts)))[1:-1]

    def changes(self, vector: Floats) -> dict[str, object]:
        (start, transitions, ends), changes = np.split(vector, self._cuts), dict[str, object]()
        if self.learns_start:
            changes["start"] = (
                self.start_form.with_vector(start) if self.start_form else self.starts.probabilities(start)
            )
        if self.learns_form and self.spec.ends is not None and isinstance(self.form, Fixed):
            row_totals = self.spec.row_totals
            if self.learns_ends:
                row_totals, changes["ends"] = np.split(self.ends.probabilities(ends), 2)
            changes["transitions"] = self.form.with_vector(transitions, row_totals)
        elif self.learns_form:
            changes["transitions"] = self.form.with_vector(transitions)
        return changes

    def gradient(self, spec: ModelSpec, counts: Counts, covariates: object) -> Floats:
        parts = [np.empty(0)]
        if self.learns_start and isinstance(spec.start_model, Transitions):
            parts.append(spec.start_model.gradient(counts.start, covariates))
        elif self.learns_start:
            parts.append(self.starts.gradient(spec.start, counts.start))
        if self.learns_form:
            parts.append(spec.transition_model.gradient(counts.edges, covariates))
            if spec.start_model == STATIONARY:
                parts[-1] = parts[-1] + _through_stationary_start(spec, counts.start)
        if self.learns_ends:
            leaving = spec.edges.sum_by_source(spec.n_states, counts.edges)
            parts.append(self.ends.gradient(_on_or_end(spec), np.append(leaving, counts.ends)))
        return np.concatenate(parts)

    def estimates(self, spec: ModelSpec) -> Floats:
        parts = [np.empty(0)]
        if self.learns_start and isinstance(spec.start_model, Transitions):
            parts.append(spec.start_model.estimates(spec.start_model))
        elif self.learns_start:
            parts.append(spec.start[self.starts.is_estimated])
        if self.learns_form:
            parts.append(self.form.estimates(spec.transition_model))
        if self.learns_ends:
            parts.append(np.asarray(spec.ends)[self.ends.is_estimated[spec.n_states :]])
        return np.concatenate(parts)

    def names(self) -> list[str]:
        states, names = np.array(self.spec.state_names, object), []
        if self.learns_start and self.start_form:
            names += self.start_form.estimate_names(self.spec.state_names)
        elif self.learns_start:
            names += [f"start[{state}]" for state in states[self.starts.is_estimated]]
        if self.learns_form:
            names += self.form.estimate_names(self.spec.state_names)
        if self.learns_ends:
            names += [f"end[{state}]" for state in states[self.ends.is_estimated[len(states) :]]]
        return names


class FreeModel:
    """A model's free parameters as one vector of unconstrained numbers: the chain's, and then the emissions'."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._chain = spec, _free_chain(spec)
        self._emissions = spec.emissions.free_parameters() if _has_own_emissions(spec) else None
        self._cut = len(self._chain.vector)
        self.vector = np.append(self._chain.vector, self._emissions.vector if self._emissions else [])

    def spec(self, vector: Floats) -> ModelSpec:
        changes = self._chain.changes(vector[: self._cut])
        if self._emissions:
            changes["emissions"] = self._emissions.emissions(vector[self._cut :])
        return self._spec.with_parameters(**changes)

    def gradient(self, spec: ModelSpec, counts: Counts, covariates: object) -> Floats:
        """Of the log-likelihood, at a model that was made from a vector, given its expected counts."""
        emitted = self._emissions.gradient(spec.emissions, counts.emissions) if self._emissions else np.empty(0)
        return np.append(self._chain.gradient(spec, counts, covariates), emitted)

    def estimates(self, spec: ModelSpec) -> Floats:
        """Those of a model trained from this one, on their natural scale. All of a row's probabilities are there."""
        return np.append(
            self._chain.estimates(spec), self._emissions.estimates(spec.emissions) if self._emissions else []
        )

    def names(self) -> list[str]:
        names = self._spec.part_of if self._spec.drawing else self._spec.state_names
        return self._chain.names() + (self._emissions.names(names) if self._emissions else [])


def _on_or_end(spec: ModelSpec) -> Floats:
    return np.append(spec.row_totals, np.asarray(spec.ends))


def _through_stationary_start(spec: ModelSpec, start_counts: Floats) -> Floats:
    """What the start adds to the gradient in the transitions' vector."""
    form, weights = spec.transition_model, start_counts / np.maximum(spec.start, 1e-300)
    vector = form.vector
    changes = [
        form.with_vector(vector + step).stationary() - form.with_vector(vector - step).stationary()
        for step in _STEP * np.eye(len(vector))
    ]
    return np.reshape(changes, (-1, spec.n_states)) @ weights / (2 * _STEP)
