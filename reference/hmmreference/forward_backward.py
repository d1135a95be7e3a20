"""Sums over all paths. `log_emissions[t, k]` is log P(observation t | state k), of shape (T, K)."""

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain, checked_log_emissions
from hmmreference.logspace import Floats, ShiftedTable, log_normalise


def forward(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T, K): log P(observations 0..t, state k at t), without the end factor."""
    return shifted_forward(chain, checked_log_emissions(chain, log_emissions)).unshifted()


def backward(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T, K): log P(observations after t, then the end | state k at t). The last row is the log ends."""
    return shifted_backward(chain, checked_log_emissions(chain, log_emissions)).unshifted()[::-1].copy()


def log_likelihood(chain: Chain, log_emissions: ArrayLike) -> float:
    """log P(observations), end factor included; -inf for an impossible sequence."""
    return finish_forward(chain, shifted_forward(chain, checked_log_emissions(chain, log_emissions)))


def log_posteriors(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T, K): log P(state k at t | observations). Raises ImpossibleSequence."""
    log_emissions = checked_log_emissions(chain, log_emissions)
    alpha = shifted_forward(chain, log_emissions)
    alpha.require_possible(chain.log_ends)
    beta = shifted_backward(chain, log_emissions)
    # Each position is normalised by its own sum, so the offsets cancel without ever being added.
    return log_normalise(alpha.columns + beta.columns[::-1])


def posteriors(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T, K): P(state k at t | observations). Raises ImpossibleSequence."""
    return np.exp(log_posteriors(chain, log_emissions))


def shifted_forward(chain: Chain, log_emissions: Floats) -> ShiftedTable:
    """alpha[t, j] = emission[t, j] * sum over i of alpha[t - 1, i] * transition[i, j]."""
    table = ShiftedTable.blank(*log_emissions.shape)
    alpha = table.store(0, chain.log_start + log_emissions[0])
    for t, log_transitions in enumerate(chain.log_steps(len(log_emissions)), 1):
        arriving = np.logaddexp.reduce(alpha[:, None] + log_transitions, axis=0)
        alpha = table.store(t, arriving + log_emissions[t])
    return table


def shifted_backward(chain: Chain, log_emissions: Floats) -> ShiftedTable:
    """beta[t, i] = sum over j of transition[i, j] * emission[t + 1, j] * beta[t + 1, j].

    The table is in the order of computation, with the last position first.
    """
    table = ShiftedTable.blank(*log_emissions.shape)
    beta = table.columns[0] = chain.log_ends  # not shifted, so that it comes back bit for bit
    for step, log_transitions in enumerate(chain.log_steps(len(log_emissions))[::-1], 1):
        leaving = log_transitions + (log_emissions[-step] + beta)
        beta = table.store(step, np.logaddexp.reduce(leaving, axis=1))
    return table


def finish_forward(chain: Chain, alpha: ShiftedTable) -> float:
    """The log of the sum over k of alpha[T - 1, k] * end[k]."""
    return alpha.plus_offsets(np.logaddexp.reduce(alpha.columns[-1] + chain.log_ends))
