"""Turn counts into parameters, and repeat that as Baum-Welch or Viterbi training."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, UnsupportedModel
from ..core.probabilities import normalised
from ..core.progress import Report
from ..emissions.parameters import is_zero
from ..inference.counting import Counts
from ..spec.fit import Fit
from ..spec.model import STATIONARY, ModelSpec
from ..spec.sequences import Batch
from ..transitions.by_position import ByPosition
from . import free_parameters
from .direct import Direct
from .em import EM, Squarem
from .examples import Examples, SpreadExamples, checked_weights
from .labelled import is_as_drawn, path_counts
from .priors import Pseudocounts
from .uncertainty import summary

_PILOT_POSITIONS = 6000
METHODS = ("baum-welch", "viterbi", "direct")


def _with_prior(counts: Floats, pseudocounts: Any, takes_prior: Callable[[], Any]) -> Floats:
    """hmmlearn's priors may subtract, but no count falls below 0."""
    return counts if is_zero(pseudocounts) else np.maximum(counts + pseudocounts * takes_prior(), 0.0)


def _chain_from(spec: ModelSpec, counts: Counts, added: Pseudocounts) -> dict[str, Any]:
    start, form, ends, edges = spec.start, spec.transition_model, spec.ends, spec.edges
    if "start" not in spec.frozen:
        start_counts = _with_prior(counts.start, added.start, lambda: start > 0)
        start = start_counts / total if (total := start_counts.sum()) > 0 else start
    if "transitions" not in spec.frozen and form.is_fixed:  # frozen transitions leave the ends no freedom either

        def is_visited() -> Any:
            return edges.sum_by_source(spec.n_states, counts.edges) + counts.ends > 0

        edge_counts = _with_prior(
            counts.edges, added.transitions, lambda: is_visited()[edges.sources] & (edges.probabilities > 0)
        )
        row_totals = np.ones(spec.n_states) if ends is None else spec.row_totals
        if ends is not None and "ends" not in spec.frozen:
            leaving = edges.sum_by_source(spec.n_states, edge_counts)
            ending = counts.ends + added.ends * (is_visited() & (ends > 0))
            row_totals, ends = (
                normalised(leaving, leaving + ending, row_totals),
                normalised(ending, leaving + ending, ends),
            )
        form = form.reestimated(edge_counts, row_totals)
    return {"start": start, "transitions": form, "ends": ends}


def reestimate_chain(spec: ModelSpec, counts: Counts, pseudocount: Any = 0.0) -> ModelSpec:
    """New start, transitions and ends. Zeros stay zeros, and a state never visited keeps its row."""
    return spec.with_parameters(**_chain_from(spec, counts, Pseudocounts.of(pseudocount, spec)))


def reestimate(spec: ModelSpec, counts: Counts, pseudocount: Any = 0.0) -> ModelSpec:
    """The M step. `pseudocount` is anything that `Pseudocounts.of` reads."""
    added = Pseudocounts.of(pseudocount, spec)
    if spec.drawing is not None:
        return spec.drawing.reestimated(
            spec, counts.start, counts.edges, counts.ends, counts.emissions, added._asdict()
        )
    changes = _chain_from(spec, counts, added)
    if "emissions" not in spec.frozen:
        changes["emissions"] = spec.emissions.reestimated(counts.emissions, added.emissions)
    return spec.with_parameters(**changes)


def estimate(spec: ModelSpec, batch: Batch, paths: Integers, pseudocount: Any, weights: Any = None) -> ModelSpec:
    """`paths` holds the index of a drawn state for each position."""
    if not spec.is_plain or spec.start_model:  # there are no counts to divide, but the likelihood can be maximised
        examples = Examples(spec, batch, batch.as_given(batch.split(paths)), weights)
        return train(spec, examples, pseudocount, "direct", None, 1000, 1e-8, None).model
    weights = checked_weights(weights, batch)
    return reestimate(spec, path_counts(spec, batch, paths, weights), pseudocount).replace()  # which checks it


class BaumWelch(EM[ModelSpec, Counts]):
    """EM for a ModelSpec. With the method "viterbi", the E step counts along the best paths alone."""

    def __init__(
        self,
        spec: ModelSpec,
        examples: Examples,
        pseudocount: Any,
        method: str = "baum-welch",
        executor: Any = None,
        squarem: Squarem[ModelSpec] | None = None,
    ) -> None:
        self.initial, self.examples, self.added = spec, examples, Pseudocounts.of(pseudocount, spec)
        self._scorer = examples if executor is None else SpreadExamples(spec, examples, executor)
        self._is_viterbi = method == "viterbi"
        super().__init__(
            spec,
            self._scorer.best_path_counts if self._is_viterbi else self._scorer.expected_counts,
            partial(reestimate, pseudocount=self.added),
            log_prior=self.added.log_prior,
            squarem=squarem,
        )

    def _iterate(self) -> None:
        before = self.model, self.statistics
        super()._iterate()
        # A drawn path is chosen by its best route but scored by all its routes, so new paths can be worse.
        if self._is_viterbi and not is_as_drawn(self.model) and self._has_fallen():
            self.model, self.statistics = before
            self.objectives[-1], self.log_likelihoods[-1] = self.objectives[-2], self.log_likelihoods[-2]

    def _has_fallen(self) -> bool:
        """Not counting a first step that normalises rows."""
        is_normalised = self.model.drawing is not None or len(self.objectives) > 2
        return is_normalised and self.objectives[-1] < self.objectives[-2]

    def fit(self, max_iter: int, tol: float, report: Report | None = None) -> Fit:
        self.run(max_iter, tol, report, None if self._is_viterbi else self._scorer.log_likelihood)
        log_likelihood = self._scorer.log_likelihood(self.model) if self._is_viterbi else self.log_likelihoods[-1]
        return _fit_of(self, self.initial, self.examples, log_likelihood)


def train(
    spec: ModelSpec,
    examples: Examples,
    pseudocount: Any,
    method: str,
    executor: Any,
    max_iter: int,
    tol: float,
    report: Report | None,
) -> Fit:
    """By EM where the chain's M step has a closed form, and otherwise by direct maximisation."""
    if method not in METHODS:
        raise InputError(f"method must be one of {list(METHODS)}, not {method!r}")
    if spec.start_model == STATIONARY and "start" in spec.frozen and "transitions" not in spec.frozen:
        raise InputError("a stationary start follows the transitions, so it cannot be frozen without them")
    if method != "direct" and has_closed_form(spec):
        if method == "viterbi":
            spec.require_plain("Viterbi training")
        return BaumWelch(spec, examples, pseudocount, method, executor).fit(max_iter, tol, report)
    if method == "viterbi":
        raise UnsupportedModel("Viterbi training needs a plain start and fixed transitions")
    scorer = examples if executor is None else SpreadExamples(spec, examples, executor)
    added, sample = Pseudocounts.of(pseudocount, spec), examples.thinned(spec, _PILOT_POSITIONS)
    run = Direct(spec, scorer, examples.batch.covariates, added)
    run.run(max_iter, tol, report, Direct(spec, sample, sample.batch.covariates, added) if sample else None)
    return _fit_of(run, spec, examples, run.log_likelihoods[-1])


def has_closed_form(spec: ModelSpec) -> bool:
    return spec.start_model is None and (
        spec.transition_model.is_fixed or isinstance(spec.transition_model, ByPosition)
    )


def _fit_of(run: BaumWelch | Direct, initial: ModelSpec, examples: Examples, log_likelihood: float) -> Fit:
    model = run.model
    return Fit(
        model,
        run.log_likelihoods,
        run.stop_reason,
        run.objectives,
        log_likelihood,
        examples.n_positions,
        partial(free_parameters.in_model, initial),
        partial(summary, initial, model, examples, log_likelihood),
    )


def baum_welch(spec: ModelSpec, batch: Batch, max_iter: int, tol: float, pseudocount: Any, threads: int | None) -> Fit:
    return BaumWelch(spec, Examples(spec, batch, threads=threads), pseudocount).fit(max_iter, tol)
