"""Give a batch what its transitions depend on: a table's times and covariates, or a matrix for each step."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InputError, InvalidSequence, UnsupportedModel
from ..core.formulas import columns_of
from ..core.limits import check_array_size
from ..core.probabilities import sums_to_one
from ..spec.containers import numbers_of
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions
from ..transitions.by_position import ByPosition
from ..transitions.covariates import Covariates


def with_covariates(spec: ModelSpec, batch: Batch, table: Any, is_seen: NDArray[np.bool_] | None = None) -> Batch:
    """The batch, with what the start and the transitions read from a data frame that has a row for each position."""
    if spec.chain_columns and table is None:
        raise InvalidSequence(f"the transitions read the columns {list(spec.chain_columns)}, so give a data frame")
    if isinstance(spec.transition_model, ByPosition):
        raise InputError("this model's transitions were given by position, so give transitions= again")
    start = spec.start_model if isinstance(spec.start_model, Transitions) else None
    if is_seen is None:  # a label is a record too
        is_seen = spec.emissions.is_seen(batch.values) | (batch.allowed is not None and batch.allowed.numbers != 0)
    return replace(batch, covariates=Covariates.read(table, batch.bounds, is_seen, spec.transition_model, start))


def with_transitions(spec: ModelSpec, batch: Batch, transitions: Any) -> tuple[ModelSpec, Batch]:
    """The model and batch for a verb's `transitions=`. They replace any routes through silent states too."""
    if not spec.named.is_identity:
        raise UnsupportedModel("transitions by position need states that each emit one symbol and have no duration")
    if not spec.is_plain:
        raise UnsupportedModel("transitions= stands in for one matrix, and this model has transitions of another form")
    has_sums = sums_to_one(spec.row_totals) or (spec.ends is not None and sums_to_one(spec.row_totals + spec.ends))
    form = ByPosition(spec.transition_model, spec.state_names, has_sums)
    arrays = form.shaped(batch.for_each(transitions, "transitions"), batch.lengths)
    return spec.replace(transitions=form, drawing=None), replace(batch, covariates=arrays)


def covariate_table(spec: ModelSpec, covariates: Any) -> Any:
    """A verb's `covariates=` as a data frame of the columns that the model reads; None if there are none."""
    names = spec.covariate_columns
    if spec.chain_columns and covariates is None:
        raise InputError(f"this model reads the columns {list(names)}: give them as covariates=")
    return None if covariates is None else columns_of(covariates, names)


def emission_covariates(spec: ModelSpec, table: Any) -> Floats | None:
    """Those columns of such a table that the emissions read, as they read them."""
    if table is None or not spec.emissions.covariates:
        return None
    return np.ma.filled(numbers_of(table[list(spec.emissions.covariates)], spec.emissions).astype(float), np.nan)


def unobserved(spec: ModelSpec, length: int, table: Any, transitions: Any = None) -> tuple[ModelSpec, Batch]:
    """The chain alone, in its compiled states, and a sequence at which nothing is seen."""
    check_array_size(length * spec.n_states, f"a table of {length:,} positions")
    blind = spec.replace(emissions=np.ones((spec.n_states, 1)), alphabet=None, part_of=None, drawing=None)
    batch = Batch.of_one(np.zeros(length, np.uint8))
    if transitions is not None:
        return with_transitions(blind, batch, transitions)
    return blind, batch if spec.is_plain else with_covariates(blind, batch, table, np.zeros(length, bool))
