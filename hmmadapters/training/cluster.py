"""The E step on workers. Each holds some of the sequences, and only counts come back."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..core.errors import UnsupportedModel
from ..inference.cluster.shards import portable, shard_ranges, with_own_emissions
from ..inference.cluster.workers import Parcel, Workers
from ..inference.counting import Counts, handed_over
from ..spec.model import ModelSpec
from .examples import Examples


class SpreadExamples:
    """Answers as the `Examples` that it is made from."""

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
