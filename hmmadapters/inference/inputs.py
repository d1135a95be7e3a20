"""Hand a model and a batch to the engine, and turn its verdicts into errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, log
from ..core.errors import ImpossibleSequence, InputError
from ..emissions.density import Density
from ..engine import (
    Block,
    Chain,
    ConstrainedObservations,
    EmissionRows,
    EmissionTable,
    Observations,
    Scores,
)
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions
from ..transitions.log_linear import LogLinear

# Specs never change, so what the engine makes of one serves for as long as it lives. Short calls gain the most.
_CHAINS: WeakKeyDictionary[ModelSpec, Chain] = WeakKeyDictionary()


class NumericInputs(NamedTuple):
    """A batch that one of our own families of numbers can evaluate."""

    density: Density
    values: NDArray[Any]


def numeric_inputs(spec: ModelSpec, batch: Batch) -> NumericInputs | None:
    if (family := spec.emissions.numeric) is None:
        return None
    values = batch.values
    if family is not spec.emissions:
        try:
            family.check(spec.state_names, check_sums=False)
            values = family.encode(values)
        except InputError:  # such as a variance of 0 or a count of 2.5, which each library treats in its own way
            return None
    return NumericInputs(family.density(), family.extended(values, batch.bounds))


def chain_of(spec: ModelSpec, batch: Batch) -> Chain:
    if (chain := _CHAINS.get(spec)) is None:
        # A start that depends on covariates differs by sequence, so it goes with the first emissions.
        logs = spec.stored_logs
        logs = logs._replace(start=np.zeros(spec.n_states)) if isinstance(spec.start_model, Transitions) else logs
        chain = spec.transition_model.chain(logs, batch.covariates, batch.bounds)
        if spec.transition_model.is_fixed:
            _CHAINS[spec] = chain
    return chain


def engine_inputs(spec: ModelSpec, batch: Batch) -> tuple[Chain, Observations]:
    """What each of the engine's recursions takes first."""
    return chain_of(spec, batch), observations_of(spec, batch)


def observations_of(spec: ModelSpec, batch: Batch, numeric: NumericInputs | None = None) -> Observations:
    """The emissions of a batch. States that its labels rule out emit nothing."""
    free = _free_observations(spec, batch, numeric)
    if batch.allowed is not None:
        members, numbers = batch.allowed
        free = ConstrainedObservations(free, members.take(spec.named.of_state, 1), numbers)
    return free if (starts := starts_of(spec, batch)) is None else _WithStarts(free, log(starts))


def starts_of(spec: ModelSpec, batch: Batch) -> Floats | None:
    """Each sequence's own start, if that depends on covariates."""
    if not isinstance(start := spec.start_model, LogLinear):
        return None
    return start.matrices(batch.covariates.start_rows)[batch.covariates.index[batch.bounds[:-1]], 0]


class _WithStarts(Observations):
    """Other observations, with each sequence's first emissions multiplied by its own start."""

    def __init__(self, plain: Observations, log_starts: Floats) -> None:
        self.plain, self.bounds, self.log_starts = plain, plain.bounds, log_starts

    def emissions(self, block: Block) -> EmissionRows:
        table, rows = emissions = self.plain.emissions(block)
        if block.start != self.bounds[block.first_sequence]:
            return emissions
        logs = table.logs.take(rows, 0)
        logs[block.bounds[:-1]] += self.log_starts[block.sequences]
        origins = rows if table.origins is None else table.origins[rows]
        return EmissionRows(EmissionTable(logs, origins=origins), np.arange(len(block), dtype=np.uint32))


def _free_observations(spec: ModelSpec, batch: Batch, numeric: NumericInputs | None) -> Observations:
    if numeric := numeric or numeric_inputs(spec, batch):
        return numeric.density.observations(numeric.values, batch.bounds)
    return spec.emissions.observations(batch.values, batch.bounds)


def table_rows(spec: ModelSpec, batch: Batch) -> NDArray[np.int32]:
    """For symbols without labels, each position's row of the log table."""
    return observations_of(spec, batch).emissions(Block.covering(batch.bounds)).rows.astype(np.int32)


def log_emissions(spec: ModelSpec, batch: Batch) -> Floats:
    """The whole (positions, states) matrix, for callers that need to change it."""
    table, rows = observations_of(spec, batch).emissions(Block.covering(batch.bounds))
    return table.logs[rows]


def require_possible(scores: Scores, batch: Batch) -> None:
    if scores.log_probabilities.min() > -np.inf:
        return
    sequence = int(scores.log_probabilities.argmin())
    position = int(scores.impossible_at[sequence])
    is_last = position == batch.bounds[sequence + 1] - batch.bounds[sequence] - 1
    raise ImpossibleSequence(
        f"{'the sequence' if batch.is_single else f'sequence {sequence}'} is impossible under this model"
        f"{'' if batch.allowed is None else ' and these labels'}: "
        f"no path can emit position {position}{' and end there' if is_last else ''}",
        sequence=sequence,
        position=position,
    )


@contextmanager
def numbered_as(numbers: Integers | range) -> Iterator[None]:
    """Within a part of a batch, make an ImpossibleSequence give its sequence's number in the whole."""
    try:
        yield
    except ImpossibleSequence as error:
        given = int(numbers[error.sequence])
        error.args = (str(error).replace(f"sequence {error.sequence}", f"sequence {given}", 1),)
        error.sequence = given
        raise
