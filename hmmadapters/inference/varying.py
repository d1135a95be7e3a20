"""Transitions that vary by position, as users hold them, checked against a model and a batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InvalidModel, UnsupportedModel, located
from ..core.probabilities import SUM_TOLERANCE, check_weights, sums_to_one
from ..engine import StepArrays, VaryingChain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.by_position import ByPosition

_CHECKED_CELLS = 1 << 18  # at a time, since a broadcast or memory-mapped array need not fit in memory


def with_transitions(spec: ModelSpec, batch: Batch, transitions: Any) -> tuple[ModelSpec, Batch]:
    """The model and batch for a verb's `transitions=`. They replace any routes through silent states too."""
    if not spec.named.is_identity:
        raise UnsupportedModel("transitions by position need states that each emit one symbol and have no duration")
    form, matrices = ByPosition(spec.transition_model), list[NDArray[Any]]()
    for index, (each, length) in enumerate(zip(batch.for_each(transitions, "transitions"), batch.lengths, strict=True)):
        with located(_place(batch, index)):
            matrices.append(form.checked(each, length))
            if matrices[-1].ndim != matrices[0].ndim:
                raise InvalidModel("give matrices for every sequence, or edges for every sequence")
    return spec.replace(transitions=form, drawing=None), replace(batch, covariates=matrices)


def varying_chain(spec: ModelSpec, batch: Batch, arrays: Sequence[NDArray[Any]]) -> VaryingChain:
    """The engine checks each step as it reads it. If a model's rows sum to one, with or without ends, these must."""
    has_sums = sums_to_one(spec.row_totals) or (spec.ends is not None and sums_to_one(spec.row_totals + spec.ends))

    def refuse() -> None:
        for index, matrices in enumerate(arrays):
            with located(_place(batch, index)):
                _check(matrices, spec, has_sums)

    (start, _, ends), edges = spec.logs, None if arrays[0].ndim == 3 else spec.edges[:2]
    return VaryingChain(
        start, ends, StepArrays(arrays, batch.bounds), edges, spec.row_totals if has_sums else None, refuse
    )


def _place(batch: Batch, index: int) -> str:
    return "the transitions" if batch.is_single else f"the transitions of sequence {index}"


def _check(matrix: NDArray[Any], spec: ModelSpec, has_sums: bool) -> None:
    names, n_states, is_dense = spec.state_names, spec.n_states, matrix.ndim == 3
    n_columns = n_states**2 if is_dense else matrix.shape[1]
    sources, targets = divmod(np.arange(n_columns), n_states) if is_dense else spec.edges[:2]
    order = sources.argsort(kind="stable")
    leaving, firsts = np.unique(sources[order], return_index=True)
    step = max(_CHECKED_CELLS // max(n_columns, 1), 1)
    for first in range(0, len(matrix) if n_columns else 0, step):
        block = matrix[first : first + step].reshape(-1, n_columns).astype(np.float64, copy=False)
        if not (block.min() >= 0 and block.max() < np.inf):
            check_weights(
                block,
                lambda t, at, first=first: (
                    f"{names[sources[at]]!r} to {names[targets[at]]!r} after position {first + t}"
                ),
            )
        if has_sums:
            totals = (
                np.einsum("tij->ti", block.reshape(-1, n_states, n_states))
                if is_dense
                else np.add.reduceat(block.take(order, 1), firsts, 1)
            )
            if (wrong := np.abs(totals - spec.row_totals[leaving]) > SUM_TOLERANCE).any():
                t, state = np.argwhere(wrong)[0]
                raise InvalidModel(
                    f"those out of {names[leaving[state]]!r} after position {first + t} sum to {totals[t, state]:.6g}, "
                    f"not {spec.row_totals[leaving[state]]:.6g} as in the model; rows are the source state"
                )
