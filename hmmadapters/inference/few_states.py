"""The E step for a few states and a modest batch, in one kernel. None means that the general route must take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..engine import Block, as_kernel_floats
from ..engine.chain.few_states import MAX_STATES, SPARE, counts_kernel, lanes_for
from ..engine.simd.memory import aligned
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions
from ..transitions.log_linear import LogLinear
from .inputs import NumericInputs, observations_of

MAX_CELLS = 100_000  # positions x states. Beyond it the general route is quicker, and can use threads.
_VARYING_FACTOR = 80  # on that limit, for positions x states x states: the general route lays out each matrix anew
_NO_INDEX = np.empty(0, np.int32)


class Totals(NamedTuple):
    """As the fields of `Counts`, with each sequence's log-likelihood."""

    start: Any
    edges: Any
    ends: Floats
    emissions: Any
    scores: Floats


def expected_counts(
    spec: ModelSpec, batch: Batch, weights: Floats | None, numeric: NumericInputs | None
) -> Totals | None:
    size, length, form, bounds = spec.n_states, len(batch.values), spec.transition_model, batch.bounds
    if size > MAX_STATES or spec.exact_logs is not None or not (numeric or spec.emissions.emits_symbols):
        return None
    n_steps = max(length, len(batch.covariates.rows)) if isinstance(form, LogLinear) else math.inf
    if spec.stores_pairs and length * size <= MAX_CELLS:
        cells = form.edges.sources * size + form.edges.targets
        matrices, index = np.bincount(cells, form.edges.probabilities, size**2).astype(np.float64)[None], _NO_INDEX
    elif n_steps * size**2 <= _VARYING_FACTOR * MAX_CELLS:
        matrices, index = batch.covariates.matrices(form).reshape(-1, size**2), batch.covariates.index
    else:
        return None

    # A start that depends on covariates differs by sequence, so it comes with the first emissions.
    has_starts, n_sequences, start_and_ends = isinstance(spec.start_model, Transitions), len(batch), np.empty((2, size))
    start_and_ends[0], start_and_ends[1] = 1.0 if has_starts else spec.start, 1.0 if spec.ends is None else spec.ends
    table, rows = observations_of(spec, batch, numeric).emissions(Block.covering(bounds))
    logs = as_kernel_floats(table.logs)
    codes = rows if table.origins is None else table.origins[rows]
    slots = np.arange(length, dtype=np.uint32) if numeric else codes
    by_slot = np.zeros((length if numeric else spec.emissions.n_rows, size))
    by_step, boundaries = np.zeros(matrices.shape), np.zeros((1 + (n_sequences if has_starts else 1), size))
    weights, scores = np.ones(n_sequences) if weights is None else weights, np.empty(n_sequences)
    room = _room(1, logs.size + SPARE), np.empty(len(logs)), _room(length, lanes_for(size))
    inputs = start_and_ends, matrices, index, logs, rows, bounds, weights
    if not counts_kernel(size, not form.is_fixed)(*inputs, *room, slots, by_slot, by_step, boundaries, scores):
        return None
    return Totals(
        [(batch.covariates.index[bounds[:-1]], boundaries[1:])] if has_starts else boundaries[1],
        by_step[0, cells] if form.is_fixed else [(slice(None), by_step)],
        boundaries[0],
        numeric.density.statistics(numeric.values, by_slot) if numeric else by_slot,
        scores,
    )


def _room(n_rows: int, width: int) -> Floats:
    """Large arrays are recycled, which would only slow small ones."""
    return aligned(n_rows, width) if n_rows * width > 1 << 14 else np.empty((n_rows, width))
