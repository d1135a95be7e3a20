"""How often each parameter was used: in expectation, or by given posteriors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import engine
from ..core.arrays import Floats
from ..emissions.density import Statistics
from ..emissions.foreign import EvaluatedEmissions
from ..engine import Block, EmissionRows, plan_jobs
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions
from . import few_states
from .inputs import NumericInputs, chain_of, numeric_inputs, observations_of, require_possible


@dataclass
class Counts:
    """Weighted counts over a batch.

    Where the start or the transitions depend on covariates, theirs are a list of (rows of covariates, their counts).
    """

    start: Any
    edges: Any  # in the order of the transitions' `stored_edges`
    ends: Floats  # how often each state was the last
    emissions: Any = None  # for symbols, a total for each row of the table; for numbers, Statistics or a Accumulator

    def add_boundaries(self, block: Block, posteriors: Floats, weights: Floats) -> None:
        if block.opens:
            self.start += weights @ posteriors[block.bounds[:-1]]
        if block.closes:
            self.ends += weights @ posteriors[block.bounds[1:] - 1]


class _RunningStatistics:
    """One thread's sufficient statistics of a family of numbers."""

    def __init__(self, numeric: NumericInputs) -> None:
        self.numeric = numeric
        self.total: Statistics | None = None

    def add(self, more: Statistics) -> None:
        self.total = more if self.total is None else self.total.merged(more)


def handed_over(spec: ModelSpec, statistics: Any, accumulator: Any = None) -> Any:
    """What the emissions learn from: these statistics, or their own library's accumulator with them added."""
    family = spec.emissions
    if not isinstance(family, EvaluatedEmissions):
        return statistics
    accumulator = family.new_accumulator() if accumulator is None else accumulator
    accumulator.add_moments(family.numeric, statistics)
    return accumulator


def _no_counts(spec: ModelSpec, accumulator: Any, numeric: NumericInputs | None = None) -> Counts:
    """Zeros. Emissions that evaluate themselves go on counting into `accumulator`, or into a new one."""
    family = spec.emissions
    if family.emits_symbols:
        accumulator = np.zeros((family.n_rows, spec.n_states))
    elif numeric:
        accumulator = _RunningStatistics(numeric)
    elif accumulator is None and isinstance(family, EvaluatedEmissions):
        accumulator = family.new_accumulator()
    form = spec.transition_model
    edges: Any = np.zeros(len(form.stored_edges.sources)) if form.is_fixed else []
    return Counts(np.zeros(spec.n_states), edges, np.zeros(spec.n_states), accumulator)


def _weighted(block: Block, posteriors: Floats, weights: Floats) -> Floats:
    return posteriors if (weights == 1).all() else posteriors * np.repeat(weights, np.diff(block.bounds))[:, None]


def _add_emissions(
    counts: Counts, batch: Batch, block: Block, emissions: EmissionRows, posteriors: Floats, weights: Floats
) -> None:
    if isinstance(counts.emissions, np.ndarray):
        emissions.add_by_row(block, posteriors, weights, counts.emissions)
    elif isinstance(counts.emissions, _RunningStatistics):
        density, values = counts.emissions.numeric
        counts.emissions.add(density.statistics(values[block.positions], _weighted(block, posteriors, weights)))
    else:
        counts.emissions.add(batch.values[block.positions], _weighted(block, posteriors, weights))


def _merged(counts: Counts, more: Counts) -> Counts:
    """The first, with the second added. Another library's accumulator is shared, and holds both already."""
    counts.start += more.start
    counts.edges += more.edges
    counts.ends += more.ends
    if isinstance(counts.emissions, np.ndarray):
        counts.emissions += more.emissions
    elif isinstance(counts.emissions, _RunningStatistics):
        counts.emissions.add(more.emissions.total)
    return counts


def expected_counts(
    spec: ModelSpec, batch: Batch, weights: Floats | None = None, accumulator: Any = None, threads: int | None = None
) -> tuple[Counts, Floats]:
    """The E step of Baum-Welch: the counts, and each sequence's log-likelihood."""
    spec = spec if spec.drawing else spec.without_hubs()  # only a state graph can be trained from the counts of hubs
    numeric = numeric_inputs(spec, batch)
    if found := few_states.expected_counts(spec, batch, weights, numeric):
        emitted = handed_over(spec, found.emissions, accumulator)
        return Counts(found.start, found.edges, found.ends, emitted), found.scores
    total, form = _no_counts(spec, accumulator, numeric), spec.transition_model
    counts_edges = form.is_fixed or len(form.vector) > 0
    firsts = np.zeros((len(batch), spec.n_states)) if isinstance(spec.start_model, Transitions) else None

    def count(blocks: Iterator[engine.Smoothed]) -> Counts:
        counts = _no_counts(spec, total.emissions, numeric)
        for each in blocks:
            if counts_edges:
                counts.edges += each.edge_counts[0] if form.is_fixed else [form.counted(each, batch.covariates)]
            if firsts is not None and each.block.opens:
                firsts[each.block.sequences] = each.weights[:, None] * each.posteriors[each.block.bounds[:-1]]
            counts.add_boundaries(each.block, each.posteriors, each.weights)
            _add_emissions(counts, batch, each.block, each.emissions, each.posteriors, each.weights)
        return counts

    # Another library's accumulator cannot be shared or undone.
    is_ours = numeric or spec.emissions.emits_symbols
    parts = engine.reduce_smoothed(
        count,
        _merged if is_ours else None,
        chain_of(spec, batch),
        observations_of(spec, batch, numeric),
        count_edges="in total" if counts_edges else None,
        weights=weights,
        threads=threads if is_ours else 1,
    )
    by_job = []
    for counts, part in parts:
        total = _merged(total, counts)
        by_job.append(part)
    require_possible(scores := engine.Scores.joined(by_job), batch)
    if numeric:
        total.emissions = handed_over(spec, total.emissions.total, accumulator)
    if firsts is not None:
        total.start = [(batch.covariates.index[batch.bounds[:-1]], firsts)]
    return total, scores.log_probabilities


def given_counts(
    spec: ModelSpec, batch: Batch, posteriors_of: Callable[[slice], Floats], weights: Floats, accumulator: Any = None
) -> Counts:
    """Start, end and emission counts, from posteriors that the caller supplies for each slice of positions."""
    numeric = numeric_inputs(spec, batch)
    counts, observations = _no_counts(spec, accumulator, numeric), observations_of(spec, batch, numeric)
    for job in plan_jobs(batch.bounds, spec.n_states):
        for block in job:
            posteriors, block_weights = posteriors_of(block.positions), weights[block.sequences]
            counts.add_boundaries(block, posteriors, block_weights)
            _add_emissions(counts, batch, block, observations.emissions(block), posteriors, block_weights)
    if numeric:
        counts.emissions = handed_over(spec, counts.emissions.total, accumulator)
    return counts
