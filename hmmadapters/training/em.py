"""Turn counts into parameters, and repeat that as Baum-Welch or Viterbi training."""

from functools import partial
from typing import Any

from ..core.arrays import Integers
from ..core.errors import InputError, check_count
from ..core.probabilities import normalised
from ..core.progress import Report
from ..inference.counting import Counts
from ..spec.fit import Fit
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import free_parameters
from .cluster import SpreadExamples
from .examples import Examples, checked_weights
from .labelled import is_as_drawn, path_counts
from .priors import Pseudocounts, check_amount

METHODS = ("baum-welch", "viterbi")


def _chain_from(spec: ModelSpec, counts: Counts, added: Pseudocounts) -> dict[str, Any]:
    edges, n_states = spec.edges, spec.n_states
    start, probabilities, ends = spec.start, edges.probabilities, spec.ends
    if "start" not in spec.frozen:
        start_counts = (counts.start + added.start * (start > 0)).clip(0)  # hmmlearn's priors may subtract
        start = normalised(start_counts, start_counts.sum(keepdims=True), start)
    if "transitions" not in spec.frozen:  # fixed transitions leave the ends no freedom either
        is_visited = edges.sum_by_source(n_states, counts.edges) + counts.ends > 0
        edge_counts = (counts.edges + added.transitions * (is_visited[edges.sources] & (probabilities > 0))).clip(0)
        totals = edges.sum_by_source(n_states, edge_counts)
        if ends is not None and "ends" in spec.frozen:
            edge_counts *= spec.row_totals[edges.sources]  # a row keeps the share that its end leaves it
        elif ends is not None:
            end_counts = counts.ends + added.ends * (is_visited & (ends > 0))
            totals += end_counts
            ends = normalised(end_counts, totals, ends)
        probabilities = normalised(edge_counts, totals[edges.sources], probabilities)
    return {"start": start, "transitions": edges._replace(probabilities=probabilities), "ends": ends}


def reestimate_chain(spec: ModelSpec, counts: Counts, pseudocount: Any = 0.0) -> ModelSpec:
    """New start, transitions and ends. Zeros stay zeros, and a state never visited keeps its row."""
    return spec.replace(**_chain_from(spec, counts, Pseudocounts.of(pseudocount, spec)))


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
    return spec.replace(**changes)


def estimate(spec: ModelSpec, batch: Batch, paths: Integers, pseudocount: Any, weights: Any = None) -> ModelSpec:
    """`paths` holds the index of a drawn state for each position."""
    weights = checked_weights(weights, batch)
    return reestimate(spec, path_counts(spec, batch, paths, weights), pseudocount)


class Run:
    """One model's training, which can be paused and taken further."""

    def __init__(
        self, spec: ModelSpec, examples: Examples, pseudocount: Any, method: str = "baum-welch", executor: Any = None
    ) -> None:
        if method not in METHODS:
            raise InputError(f"method must be one of {list(METHODS)}, not {method!r}")
        self.initial = self.spec = spec
        self.examples, self.added = examples, Pseudocounts.of(pseudocount, spec)
        self._scorer = examples if executor is None else SpreadExamples(spec, examples, executor)
        self.is_viterbi = method == "viterbi"
        self.log_likelihoods: list[float] = []
        self.objectives: list[float] = []
        self.counts: Counts | None = None  # under `spec`

    def has_settled(self, tol: float) -> bool:
        # A fall is no sign of convergence: normalising unnormalised rows can cause one.
        return len(self.objectives) > 1 and abs(self.objectives[-1] - self.objectives[-2]) < tol

    def advance(self, n_steps: int, tol: float, report: Report | None = None, is_final: bool = False) -> None:
        """Take steps until there have been `n_steps` more, or one gains less than `tol`."""
        if not self.objectives:
            self._score(with_counts=True)
        for step in range(n_steps + 1):
            if report:
                report("Training", step, n_steps)
            if step == n_steps or self.has_settled(tol):
                return
            assert self.counts is not None
            before = self.spec, self.counts
            self.spec = reestimate(self.spec, self.counts, self.added)
            self._score(with_counts=not is_final or step < n_steps - 1)
            # A drawn path is chosen by its best route but scored by all its routes, so new paths can be worse.
            if self.is_viterbi and not is_as_drawn(self.spec) and self._has_fallen():
                self.spec, self.counts = before
                self.objectives[-1], self.log_likelihoods[-1] = self.objectives[-2], self.log_likelihoods[-2]

    def _has_fallen(self) -> bool:
        """Not counting a first step that normalises rows."""
        return self.objectives[-1] < self.objectives[-2] and (self.spec.drawing is not None or len(self.objectives) > 2)

    def finish(self, max_iter: int, tol: float, report: Report | None = None) -> Fit:
        check_count("max_iter", max_iter, minimum=0)
        check_amount("tol", tol)
        self.advance(max_iter, tol, report, is_final=True)
        return Fit(
            self.spec,
            self.log_likelihoods,
            "converged" if self.has_settled(tol) else "max_iter",
            self.objectives,
            self._scorer.log_likelihood(self.spec) if self.is_viterbi else self.log_likelihoods[-1],
            self.examples.n_positions,
            partial(free_parameters.in_model, self.initial),
        )

    def _score(self, with_counts: bool) -> None:
        if self.is_viterbi:
            self.counts, score = self._scorer.best_path_counts(self.spec)
        elif with_counts:
            self.counts, score = self._scorer.expected_counts(self.spec)
        else:
            self.counts, score = None, self._scorer.log_likelihood(self.spec)
        self.log_likelihoods.append(score)
        self.objectives.append(score + self.added.log_prior(self.spec))


def baum_welch(spec: ModelSpec, batch: Batch, max_iter: int, tol: float, pseudocount: Any, threads: int | None) -> Fit:
    return Run(spec, Examples(spec, batch, threads=threads), pseudocount).finish(max_iter, tol)
