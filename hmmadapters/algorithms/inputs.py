"""Hand a model and a batch to the engine, and turn its verdicts into errors."""

from weakref import WeakKeyDictionary

import numpy as np

from ..core.arrays import Floats, log
from ..core.emissions import EvaluatedEmissions
from ..core.errors import ImpossibleSequence
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from ..core.symbols import SymbolEmissions
from ..engine import Chain, MatrixObservations, Observations, Scores, SymbolObservations
from ..engine.observations import EmissionTable
from ..engine.spans import Span

# Specs never change, so what the engine makes of one serves for as long as it lives. Short calls gain the most.
_CHAINS: WeakKeyDictionary[ModelSpec, Chain] = WeakKeyDictionary()
_TABLES: WeakKeyDictionary[SymbolEmissions, dict[int, EmissionTable]] = WeakKeyDictionary()


def chain_of(spec: ModelSpec) -> Chain:
    if (chain := _CHAINS.get(spec)) is None:
        sources, targets, probabilities = spec.edges
        log_ends = np.zeros(spec.n_states) if spec.ends is None else log(spec.ends)
        _CHAINS[spec] = chain = Chain(log(spec.start), sources, targets, log(probabilities), log_ends)
    return chain


def observations_of(spec: ModelSpec, batch: Batch) -> Observations:
    family = spec.emissions
    if isinstance(family, SymbolEmissions):
        shape, prepared = (family.n_symbols, family.n_codes, family.order), _TABLES.setdefault(family, {})
        return SymbolObservations(family.log_table, batch.values, batch.bounds, *shape, prepared)
    assert isinstance(family, EvaluatedEmissions)
    return MatrixObservations(
        lambda start, stop: family.log_probabilities(batch.values[start:stop]), batch.bounds, spec.n_states
    )


def log_emissions(spec: ModelSpec, batch: Batch) -> Floats:
    """The whole (positions, states) matrix, for callers that need to change it."""
    table, rows = observations_of(spec, batch).window(Span.covering(batch.bounds))
    return table.logs[rows]


def require_possible(scores: Scores, batch: Batch) -> None:
    if scores.log_probabilities.min() > -np.inf:
        return
    sequence = int(scores.log_probabilities.argmin())
    position = int(scores.impossible_at[sequence])
    is_last = position == batch.bounds[sequence + 1] - batch.bounds[sequence] - 1
    raise ImpossibleSequence(
        f"{'the sequence' if batch.is_single else f'sequence {sequence}'} is impossible under this model: "
        f"no path can emit position {position}{' and end there' if is_last else ''}",
        sequence=sequence,
        position=position,
    )
