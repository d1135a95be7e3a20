"""The data that a model is trained on, and the E step over them, here or on workers."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, UnsupportedModel, check_count
from ..inference.choosing import backend_for
from ..inference.cluster.shards import portable, shard_ranges, with_own_emissions
from ..inference.cluster.workers import Parcel, Workers
from ..inference.counting import Counts, handed_over
from ..inference.gaps import Gaps
from ..inference.inputs import numbered_as
from ..inference.patterns import Patterns
from ..inference.routes import over_best_routes
from ..spec.labels import constrain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.covariates import Covariates
from .labelled import counts_along, drawn_path_counts, is_as_drawn

_FEWEST_SEQUENCES, _LEAST_THINNING = 10, 5


class Examples:
    """Sequences for models of one structure, with any labels and weights."""

    def __init__(
        self,
        spec: ModelSpec,
        batch: Batch,
        labels: Any = None,
        weights: Any = None,
        threads: int | None = None,
        device: Any = None,
    ) -> None:
        if threads is not None:
            check_count("threads", threads)
        self.labelled, self.threads = constrain(batch, spec, labels), threads
        self._backend = backend_for(threads, device)
        self.weights = checked_weights(weights, batch)
        self._numbers = np.arange(len(batch))  # as the caller knows them
        if weights is not None and not self.weights.all():  # or training could make such a sequence impossible
            self._numbers = np.flatnonzero(self.weights)
            self.labelled, self.weights = self.labelled.taken(self._numbers), self.weights[self._numbers]
        self.batch = self.labelled if self.labelled.allowed is None else replace(self.labelled, allowed=None)
        self._extended = self.labelled
        if spec.emissions.n_derived:  # lags and the terms of formulas, which every E step would work out again
            values = spec.emissions.extended(self.labelled.values, self.labelled.bounds)
            self._extended = replace(self.labelled, values=values)
        self._patterns = Patterns.of(spec, self.labelled) if spec.is_plain else None
        self._gaps = Gaps.of(spec, self.labelled, self._patterns) if spec.is_plain else None

    def part(self, spec: ModelSpec, labelled: Batch, sequences: range) -> "Examples":
        """For a worker, which gets these of the sequences as `labelled`."""
        part = Examples(spec, labelled, weights=self.weights[sequences], threads=self.threads or 1)
        part._numbers = self._numbers[sequences]
        return part

    def thinned(self, spec: ModelSpec, n_positions: int) -> "Examples | None":
        """Sequences with about so many positions, weighted to stand for all; None if that would save little."""
        stride = min(len(self.batch.values) // n_positions, len(self.batch) // _FEWEST_SEQUENCES)
        if stride < _LEAST_THINNING:
            return None
        chosen = np.unique(np.random.default_rng(0).integers(len(self.batch), size=len(self.batch) // stride))
        batch = self.labelled.taken(chosen)
        if isinstance(batch.covariates, Covariates):
            batch = replace(batch, covariates=batch.covariates.compacted(batch.bounds))
        return Examples(spec, batch, weights=self.weights[chosen] * len(self.batch) / len(chosen), threads=self.threads)

    @property
    def n_positions(self) -> float:
        return float((self.weights * np.diff(self.batch.bounds)).sum())

    def expected_counts(self, spec: ModelSpec) -> tuple[Counts, float]:
        """The E step: counts over all the paths that the labels allow, and the log-likelihood."""
        with numbered_as(self._numbers):
            if self._gaps and (found := self._gaps.expected_counts(spec, self.weights, self.threads)):
                counts, scores = found
            elif self._patterns is None:
                counts, scores = self._backend.expected_counts(spec, self._extended, self.weights)
            else:
                counts, scores = self._patterns.expected_counts(spec, self.weights, self.threads)
        return counts, self._total(scores)

    def best_path_counts(self, spec: ModelSpec) -> tuple[Counts, float]:
        """Counts along the best paths that the labels allow, and the log probability of those paths."""

        def decode(routes: ModelSpec) -> tuple[list[Integers], Floats]:
            paths, scores = self._backend.best_paths(routes, self.labelled)
            return [paths], scores

        with numbered_as(self._numbers):
            routes, (paths,), scores = over_best_routes(spec, decode)
        if is_as_drawn(spec):
            return counts_along(spec, self.batch, paths, self.weights), self._total(scores)
        counts, scores = drawn_path_counts(spec, self.batch, routes.named.path(paths), self.weights, self.threads)
        return counts, self._total(scores)

    def log_likelihood(self, spec: ModelSpec) -> float:
        return self._total(self._backend.log_likelihoods(spec, self._extended))

    def _total(self, scores: Floats) -> float:
        return math.fsum((self.weights * scores).tolist())


def checked_weights(weights: Any, batch: Batch) -> Floats:
    if weights is None:
        return np.ones(len(batch))
    if batch.names is not None and hasattr(weights, "keys"):  # a dict or a series
        weights = batch.for_each(weights, "weights")
    try:
        array = np.atleast_1d(np.asarray(weights)).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("weights must be numbers, one for each sequence") from None
    if array.shape != (len(batch),):
        raise InputError(f"weights have shape {array.shape}, but need one number for each of {len(batch)} sequences")
    if not (valid := (array >= 0) & (array <= 1e100)).all():
        at = int(valid.argmin())
        raise InputError(f"the weight of sequence {at} is {array[at]:g}; weights must be from 0 to 1e100")
    if not array.any():
        raise InputError("the weights are all 0, so there is nothing to train on")
    return array


class SpreadExamples:
    """Answers as the `Examples` that it is made from. Each worker holds some sequences, and only counts come back."""

    def __init__(self, spec: ModelSpec, examples: Examples, executor: Any) -> None:
        self._workers = Workers(executor)
        spec, batch = portable(spec, examples.labelled)
        if not spec.emissions.emits_symbols and spec.emissions.numeric is not spec.emissions:
            raise UnsupportedModel(
                "training on an executor needs emissions of one family, and not another library's distributions"
            )
        self._parcels = [
            Parcel(examples.part(spec, batch.taken(sequences), sequences))
            for sequences in shard_ranges(batch, self._workers)
        ]

    def expected_counts(self, spec: ModelSpec) -> tuple[Counts, float]:
        return _added(spec, self._map(Examples.expected_counts, spec))

    def best_path_counts(self, spec: ModelSpec) -> tuple[Counts, float]:
        return _added(spec, self._map(Examples.best_path_counts, spec))

    def log_likelihood(self, spec: ModelSpec) -> float:
        return math.fsum(self._map(Examples.log_likelihood, spec))

    def _map(self, method: Callable[..., Any], spec: ModelSpec) -> list[Any]:
        return list(self._workers.map(partial(method, spec=with_own_emissions(spec)), self._parcels))


def _added(spec: ModelSpec, results: list[tuple[Counts, float]]) -> tuple[Counts, float]:
    """In a fixed order, so that the sum does not depend on which worker did what."""
    parts, scores = zip(*results, strict=True)
    start, edges, ends = (
        reduce(operator.add, (getattr(each, name) for each in parts)) for name in ("start", "edges", "ends")
    )
    statistics, is_numeric = [each.emissions for each in parts], spec.emissions.numeric is not None
    accumulator = (
        handed_over(spec, reduce(lambda a, b: a.merged(b), statistics)) if is_numeric else reduce(np.add, statistics)
    )
    return Counts(start, edges, ends, accumulator), math.fsum(scores)
