"""Pseudo-residuals (Zucchini, MacDonald and Langrock, Hidden Markov Models for Time Series, section 6.2)."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.errors import UnsupportedModel
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .backend import Backend
from .inference import log_table
from .inputs import log_emissions, numeric_inputs

_BLOCK_CELLS = 1 << 18
_DEPTH = 1e6  # nats below a position's likeliest state, from where a state's weight can still be told apart
_LEAST = np.finfo(float).epsneg  # how near to 1 a probability can be. It limits residuals to 8.2, on both sides.


def pseudo_residuals(
    spec: ModelSpec, batch: Batch, is_forecast: bool, rng: np.random.Generator, threads: int | None
) -> Floats:
    """The normal quantile of each value in its distribution given the other positions, as (positions, features).

    Where a value has mass, as a count does, the quantile is random within its step (Dunn and Smyth 1996).
    """
    from scipy.special import ndtri

    if (numeric := numeric_inputs(spec, batch)) is None or (family := spec.emissions.numeric) is None:
        raise UnsupportedModel(f"pseudo-residuals need a family of numbers with a CDF, not {spec.emissions.describe()}")
    weights = _state_weights(spec, batch, is_forecast, threads)
    quantiles = rng.random((len(weights), family.n_responses))
    step = max(_BLOCK_CELLS // (spec.n_states * family.n_features), 1)
    for start in range(0, len(weights), step):
        block = slice(start, start + step)
        below, upto = (
            np.einsum("kdt,tk->td", each, weights[block]) for each in family.cumulative(numeric.values[block])
        )
        quantiles[block] = below + quantiles[block] * (upto - below)
    return ndtri(quantiles.clip(_LEAST, 1 - _LEAST))


def _state_weights(spec: ModelSpec, batch: Batch, is_forecast: bool, threads: int | None) -> Floats:
    """P(state at t | the positions before t), or given those after t too: the forward table less its last emission."""
    from scipy.special import softmax

    if Backend(threads).log_likelihoods(spec, batch).min() == -np.inf:
        Backend(threads).best_paths(spec, batch)  # which raises, naming the position
    # A start by covariates goes with the first emissions, and the chain below has it already.
    logs = log_emissions(spec if spec.is_plain else spec.replace(start=spec.start), batch)
    logs = np.maximum(logs - logs.max(1, keepdims=True), -_DEPTH)  # a state that cannot emit a value still has weight
    chain, given = spec.replace(emissions=None, drawing=None), replace(batch, values=logs)
    weights = log_table(chain, given, False, threads) - logs
    return softmax(weights if is_forecast else weights + log_table(chain, given, True, threads), 1)
