"""The back end for many machines: it cuts a batch into runs of whole sequences, and decodes them on workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..backend import Backend
from ..inputs import numbered_as, numeric_inputs
from .workers import Parcel, Workers

_SHARDS_A_SLOT = 2  # so that a slow worker does not hold up the rest


def shard_ranges(batch: Batch, workers: Workers) -> list[range]:
    """Runs of sequences with about equal numbers of positions."""
    even = np.linspace(0, len(batch.values), _SHARDS_A_SLOT * workers.n_slots + 1)
    middles = (batch.bounds[:-1] + batch.bounds[1:]) / 2
    return [range(*pair) for pair in pairwise(np.unique(middles.searchsorted(even)).tolist())]


def portable(spec: ModelSpec, batch: Batch) -> tuple[ModelSpec, Batch]:
    """The same problem in our own emissions where possible, so that workers need not load torch."""
    if numeric := numeric_inputs(spec, batch):
        batch = replace(batch, values=numeric.values)
    elif not spec.emissions.emits_symbols:
        return spec, batch
    return with_own_emissions(spec), batch


def with_own_emissions(spec: ModelSpec) -> ModelSpec:
    own = spec.emissions.numeric or spec.emissions.with_parameters({})
    return spec.replace(emissions=own, drawing=spec.drawing)


class Cluster(Backend):
    """Training has its own way, which sends the data only once: see `training/examples.py`."""

    def __init__(self, executor: Any, threads: int | None) -> None:
        super().__init__(threads or 1)
        self._workers = Workers(executor)

    def log_likelihoods(self, spec: ModelSpec, batch: Batch) -> Floats:
        return self._map(Backend.log_likelihoods, spec, batch)

    def best_paths(self, spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats]:
        return self._map(Backend.best_paths, spec, batch)

    def posteriors(
        self, spec: ModelSpec, batch: Batch, dtype: Any = np.float64, named: bool = False
    ) -> tuple[NDArray[Any], Floats]:
        return self._map(partial(Backend.posteriors, dtype=dtype, named=named), spec, batch)

    def likeliest_states(self, spec: ModelSpec, batch: Batch, named: bool = False) -> Integers:
        return self._map(partial(Backend.likeliest_states, named=named), spec, batch)

    def _map(self, method: Callable[..., Any], spec: ModelSpec, batch: Batch) -> Any:
        """`method` returns an array, or a tuple of them, with a row for each position or for each sequence."""
        spec, batch = portable(spec, batch)
        parcels = (Parcel((batch.taken(sequences), sequences)) for sequences in shard_ranges(batch, self._workers))
        parts = list(self._workers.map(partial(_on_worker, partial(method, Backend(self.threads), spec)), parcels))
        if isinstance(parts[0], tuple):
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)


def _on_worker(job: Callable[[Batch], Any], item: tuple[Batch, range]) -> Any:
    batch, sequences = item
    with numbered_as(sequences):
        return job(batch)
