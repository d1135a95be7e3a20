"""How often a sequence is expected to use each part of the chain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain, checked_log_emissions
from hmmreference.forward_backward import finish_forward, shifted_backward, shifted_forward
from hmmreference.logspace import Floats, log_normalise

# Enough to spread the cost of a NumPy call over many positions, without needing T x K x K memory.
_CELLS_PER_BLOCK = 2**14


class Counts(NamedTuple):
    """Expectations given the observations. Any that is too small for a float64 is zero."""

    start: Floats  # (K,): P(state k at 0)
    transitions: Floats  # (K, K): the sum over t of P(state i at t, state j at t + 1)
    ends: Floats  # (K,): P(state k at T - 1), whether or not the chain has ends
    posteriors: Floats  # (T, K): P(state k at t)
    log_likelihood: float


def expected_counts(chain: Chain, log_emissions: ArrayLike) -> Counts:
    """The E-step of Baum-Welch for one sequence. Raises ImpossibleSequence."""
    log_emissions = checked_log_emissions(chain, log_emissions)
    alpha = shifted_forward(chain, log_emissions)
    alpha.require_possible(chain.log_ends)
    beta = shifted_backward(chain, log_emissions).columns[::-1]

    posteriors = np.exp(log_normalise(alpha.columns + beta))
    return Counts(
        start=posteriors[0].copy(),
        transitions=_transition_counts(chain, alpha.columns[:-1], log_emissions[1:] + beta[1:]),
        ends=posteriors[-1].copy(),
        posteriors=posteriors,
        log_likelihood=finish_forward(chain, alpha),
    )


def _transition_counts(chain: Chain, before: Floats, after: Floats) -> Floats:
    """The sum over t of xi[t], where xi[t, i, j] goes as before[t, i] * transition[i, j] * after[t, j]."""
    log_transitions = chain.log_transitions
    counts = np.zeros(log_transitions.size)
    block = max(1, _CELLS_PER_BLOCK // counts.size)
    for t in range(0, len(before), block):
        xi = before[t : t + block, :, None] + log_transitions + after[t : t + block, None, :]
        counts += np.exp(log_normalise(xi.reshape(-1, counts.size))).sum(axis=0)
    return counts.reshape(log_transitions.shape)
