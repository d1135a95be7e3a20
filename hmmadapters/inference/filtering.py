"""Carry the forward recursion on from one part of a stream to the next."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import ImpossibleSequence
from ..engine import Column
from ..engine.paths.filtering import carry_on
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .inputs import chain_of, observations_of


class Stream(NamedTuple):
    """All that has to be remembered of what has been seen."""

    n_positions: int = 0
    log_likelihood: float = 0.0
    column: Column | None = None
    context: NDArray[Any] = np.empty(0, np.int8)  # the last values, for emissions that depend on them


def filtered(spec: ModelSpec, stream: Stream, part: Batch) -> tuple[Floats, Stream]:
    """P(drawn state | the stream up to and with each position of its next part), and the stream after it."""
    out, n_context, values = np.empty((len(part.values), len(spec.named.names))), len(stream.context), part.values
    if n_context:
        dtype = np.int32 if spec.emissions.emits_symbols else np.float64
        values = np.concatenate([stream.context, values], dtype=dtype, casting="unsafe")
        allowed = part.allowed and part.allowed._replace(numbers=np.pad(part.allowed.numbers, (n_context, 0)))
        covariates = part.covariates and part.covariates[np.arange(-n_context, len(part.values)).clip(0)]
        part = Batch(values, np.array([0, len(values)]), allowed=allowed, covariates=covariates)
    merge = None if spec.named.is_identity else spec.named.columns
    column, scores = carry_on(chain_of(spec, part), observations_of(spec, part), n_context, stream.column, out, merge)
    if column is None:
        position = stream.n_positions + int(scores.impossible_at[0]) - n_context
        raise ImpossibleSequence(
            f"the stream is impossible under this model{'' if part.allowed is None else ' and these labels'}: "
            f"no path can emit position {position}",
            sequence=0,
            position=position,
        )
    order = spec.emissions.order
    context = values[-order:].copy() if order else stream.context
    return out, Stream(stream.n_positions + len(out), float(scores.log_probabilities[0]), column, context)
