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


def step_posteriors(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T - 1, K, K): P(state i at t, state j at t + 1 | observations). The sequence must be possible."""
    log_emissions = checked_log_emissions(chain, log_emissions)
    alpha, beta = shifted_forward(chain, log_emissions).columns, shifted_backward(chain, log_emissions).columns[::-1]
    return _xi(alpha[:-1], chain.log_steps(len(alpha)), log_emissions[1:] + beta[1:])


def _xi(before: Floats, log_steps: Floats, after: Floats) -> Floats:
    """xi[t, i, j] goes as before[t, i] * transition[t, i, j] * after[t, j]."""
    logs = before[:, :, None] + log_steps + after[:, None, :]
    return np.exp(log_normalise(logs.reshape(-1, before.shape[1] ** 2))).reshape(logs.shape)


def _transition_counts(chain: Chain, before: Floats, after: Floats) -> Floats:
    """The sum over t of xi[t]."""
    log_steps, counts = chain.log_steps(len(before) + 1), np.zeros((chain.n_states, chain.n_states))
    size = max(1, _CELLS_PER_BLOCK // counts.size)
    for t in range(0, len(before), size):
        counts += _xi(before[t : t + size], log_steps[t : t + size], after[t : t + size]).sum(axis=0)
    return counts
