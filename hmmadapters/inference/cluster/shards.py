"""Cut a batch into runs of whole sequences, and decode them on workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from ...emissions.symbols import SymbolEmissions
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..inputs import numbered_as, numeric_inputs
from .workers import Parcel, Workers

Result = TypeVar("Result")

_SHARDS_A_SLOT = 2  # so that a slow worker does not hold up the rest


def shard_ranges(batch: Batch, workers: Workers) -> list[range]:
    """Runs of sequences with about equal numbers of positions."""
    even = np.linspace(0, len(batch.values), _SHARDS_A_SLOT * workers.n_slots + 1)
    middles = (batch.bounds[:-1] + batch.bounds[1:]) / 2
    return [range(*pair) for pair in pairwise(np.unique(middles.searchsorted(even)).tolist())]


def shard(batch: Batch, sequences: range) -> Batch:
    bounds = batch.bounds[sequences.start : sequences.stop + 1]
    positions = slice(bounds[0], bounds[-1])
    allowed = batch.allowed and batch.allowed._replace(numbers=batch.allowed.numbers[positions])
    varying = batch.varying and [batch.varying[at] for at in sequences]
    return Batch(batch.values[positions], bounds - bounds[0], batch.is_single, allowed, varying)


def portable(spec: ModelSpec, batch: Batch) -> tuple[ModelSpec, Batch]:
    """The same problem in our own emissions where possible, so that workers need not load torch."""
    if numeric := numeric_inputs(spec, batch):
        batch = replace(batch, values=numeric.values)
    elif not isinstance(spec.emissions, SymbolEmissions):
        return spec, batch
    return with_own_emissions(spec), batch


def with_own_emissions(spec: ModelSpec) -> ModelSpec:
    family: Any = spec.emissions
    own = family.numeric or SymbolEmissions(family.probabilities, family.alphabet, family.ties)
    return spec.replace(emissions=own, drawing=spec.drawing)


def spread(decode: Callable[..., Result], spec: ModelSpec, batch: Batch, threads: int | None, executor: Any) -> Result:
    """`decode(spec, batch, threads)`, on the executor if there is one.

    It must return an array, or a tuple of them, with a row for each position or for each sequence.
    """
    if executor is None:
        return decode(spec, batch, threads)
    workers, (spec, batch) = Workers(executor), portable(spec, batch)
    parcels = (Parcel((shard(batch, sequences), sequences)) for sequences in shard_ranges(batch, workers))
    parts: list[Any] = list(workers.map(partial(_decode_shard, decode, spec, threads or 1), parcels))
    joined: Any = (
        tuple(map(np.concatenate, zip(*parts, strict=True))) if isinstance(parts[0], tuple) else np.concatenate(parts)
    )
    return joined


def _decode_shard(decode: Callable[..., Result], spec: ModelSpec, threads: int, item: tuple[Batch, range]) -> Result:
    batch, sequences = item
    with numbered_as(sequences):
        return decode(spec, batch, threads)
