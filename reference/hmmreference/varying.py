"""Forward, backward and Viterbi with a matrix for each step: `steps[t]` is (K, K), and leads from t to t + 1.

The chain gives the start and the ends. Its own transitions are not used.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain, checked_log_emissions
from hmmreference.logspace import Floats, log


class StepCounts(NamedTuple):
    """Expectations given the observations. They are zero if those are impossible."""

    transitions: Floats  # (T - 1, K, K): P(state i at t, state j at t + 1)
    posteriors: Floats  # (T, K)
    log_likelihood: float


def expected_counts(chain: Chain, steps: Floats, log_emissions: ArrayLike) -> StepCounts:
    emitted, log_steps = checked_log_emissions(chain, log_emissions), log(steps)
    alpha, beta = np.empty((2, *emitted.shape))
    alpha[0], beta[-1] = chain.log_start + emitted[0], chain.log_ends
    for t, step in enumerate(log_steps):
        alpha[t + 1] = np.logaddexp.reduce(alpha[t][:, None] + step, axis=0) + emitted[t + 1]
    for t, step in reversed(list(enumerate(log_steps))):
        beta[t] = np.logaddexp.reduce(step + emitted[t + 1] + beta[t + 1], axis=1)
    total = float(np.logaddexp.reduce(alpha[-1] + beta[-1]))
    if total == -np.inf:
        return StepCounts(np.zeros(steps.shape), np.zeros(emitted.shape), total)
    xi = alpha[:-1, :, None] + log_steps + (emitted + beta)[1:, None, :]
    return StepCounts(np.exp(xi - total), np.exp(alpha + beta - total), total)


def best_log_probability(chain: Chain, steps: Floats, log_emissions: ArrayLike) -> float:
    """Of the Viterbi path."""
    emitted = checked_log_emissions(chain, log_emissions)
    best = chain.log_start + emitted[0]
    for t, step in enumerate(log(steps)):
        best = (best[:, None] + step).max(axis=0) + emitted[t + 1]
    return float((best + chain.log_ends).max())


def path_log_probability(chain: Chain, steps: Floats, log_emissions: ArrayLike, path: ArrayLike) -> float:
    emitted, states = checked_log_emissions(chain, log_emissions), np.asarray(path)
    positions = np.arange(len(states))
    moves = log(steps[positions[:-1], states[:-1], states[1:]])
    return float(
        chain.log_start[states[0]] + moves.sum() + emitted[positions, states].sum() + chain.log_ends[states[-1]]
    )


def stay_or_jump(rates: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The steps of Li and Stephens, given -log P(no jump) for each; and the share of each entry that is a jump."""
    jumps = -np.expm1(-rates)[:, None, None] * np.tile(targets, (len(targets), 1))
    steps = np.exp(-rates)[:, None, None] * np.eye(len(targets)) + jumps
    return steps, jumps / np.where(steps > 0, steps, 1.0)


def copying_log_emissions(panel: Floats, mismatch: float, alleles: Floats) -> Floats:
    """State k copies column k of a (sites, haplotypes) panel of 0 and 1. An allele of NaN is missing."""
    copied = np.where(panel == alleles[:, None], 1 - mismatch, mismatch)
    return log(np.where(np.isnan(alleles)[:, None], 1.0, copied))
