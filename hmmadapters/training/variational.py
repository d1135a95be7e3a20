"""Variational Bayes for hidden Markov models (Beal 2003, chapter 3), as EM on the hyperparameters of a posterior.

Its E step is the ordinary one, under weights exp(E[log parameter]) that sum to less than 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, UnsupportedModel
from ..core.probabilities import normalised
from ..core.progress import Report
from ..emissions.base import Parameters
from ..emissions.conjugate import conjugate_of, dirichlet_divergence, dirichlet_logs, hyperparameter
from ..inference.counting import Counts
from ..spec.model import ModelSpec
from .em import EM
from .examples import Examples


@dataclass(frozen=True, eq=False)
class VariationalFit:
    """The outcome of variational Bayes. `prior` and `posterior` hold hyperparameters under the same keys."""

    model: ModelSpec  # the posterior mean
    lower_bounds: list[float]  # on the log of the evidence, P(data): at the start, and after each iteration
    stop_reason: Literal["converged", "max_iter"]
    prior: Parameters = field(repr=False)
    posterior: Parameters = field(repr=False)
    occupancy: Floats  # the expected number of positions in each state

    @property
    def lower_bound(self) -> float:
        return self.lower_bounds[-1]

    @property
    def converged(self) -> bool:
        return self.stop_reason == "converged"


class VariationalBayes:
    """The model gives the structure, and the first posterior is the prior plus the expected counts under it."""

    def __init__(self, spec: ModelSpec, examples: Examples, given: Mapping[str, Any]) -> None:
        if not spec.is_plain or spec.drawing is not None or spec.ends is not None or spec.frozen:
            raise UnsupportedModel(
                "variational Bayes needs one matrix of transitions, with no end state, no frozen part, "
                "and no silent states, words or durations"
            )
        if spec.start_model is not None:
            raise UnsupportedModel("variational Bayes learns the start, so give probabilities and not a stationary one")
        self.spec, self.examples, size = spec, examples, spec.n_states
        self.emissions = conjugate_of(spec.emissions, given, examples.batch.values)
        self.prior = {
            "start": hyperparameter(given, "start", 1 / size, (size,)) * (spec.start > 0),
            "transitions": hyperparameter(given, "transitions", 1 / size, (size, size)) * (spec.transitions > 0),
            **self.emissions.prior,
        }
        if unknown := given.keys() - self.prior.keys():
            raise InputError(f"prior has no part {min(unknown)!r}; for this model the parts are {list(self.prior)}")

    def fit(self, max_iter: int, tol: float, report: Report | None) -> VariationalFit:
        first = self._updated({}, (self.spec, self.examples.expected_counts(self.spec)[0]))
        run = EM(first, self._expected_counts, self._updated, log_prior=lambda each: -self._divergence(each))
        posterior, counts = run.run(max_iter, tol, report).model, run.statistics[1]
        chain = {key: _rows(posterior[key]) for key in ("start", "transitions")}
        mean = self.spec.replace(**chain, emissions=self.emissions.mean(posterior))
        occupancy = self.spec.edges.sum_by_source(mean.n_states, counts.edges) + counts.ends
        return VariationalFit(mean, run.objectives, run.stop_reason, self.prior, posterior, occupancy)

    def _expected_counts(self, posterior: Parameters) -> tuple[tuple[ModelSpec, Counts], float]:
        emissions, shifts = self.emissions.expected(posterior)
        # A state's shift is the same at every position, so it can be paid on the way in.
        start, matrix = (
            np.exp(dirichlet_logs(posterior[key], posterior[key].sum(-1, keepdims=True)) + shifts)
            for key in ("start", "transitions")
        )
        edges = self.spec.edges._replace(probabilities=matrix[self.spec.edges.sources, self.spec.edges.targets])
        weights = self.spec.replace(start=start, transitions=edges, emissions=emissions)
        counts, total = self.examples.expected_counts(weights)
        return (weights, counts), total

    def _updated(self, _: Parameters, counted: tuple[ModelSpec, Counts]) -> Parameters:
        spec, counts = counted
        steps = spec.edges._replace(probabilities=counts.edges).as_matrix(spec.n_states)
        chain = {"start": self.prior["start"] + counts.start, "transitions": self.prior["transitions"] + steps}
        return chain | self.emissions.posterior(spec.emissions, counts.emissions)

    def _divergence(self, posterior: Parameters) -> float:
        of_chain = sum(dirichlet_divergence(posterior[key], self.prior[key]) for key in ("start", "transitions"))
        return of_chain + self.emissions.divergence(posterior)


def _rows(concentrations: Floats) -> Floats:
    return normalised(concentrations, concentrations.sum(-1, keepdims=True), concentrations)
