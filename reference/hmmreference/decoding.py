"""The most probable path, and the score of any path."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmreference.chain import Chain, checked_log_emissions, checked_path
from hmmreference.logspace import Floats, ShiftedTable


class BestPath(NamedTuple):
    """`path` is (T,) state indices; `log_probability` is log P(path, observations), end factor included."""

    path: NDArray[np.intp]
    log_probability: float


def viterbi(chain: Chain, log_emissions: ArrayLike) -> BestPath:
    """The most probable path. Raises ImpossibleSequence.

    Ties go to the lowest state index, at the last position and at each step back. They are ties between
    rounded scores, so another correct decoder may choose another path: compare paths by score.
    """
    log_emissions = checked_log_emissions(chain, log_emissions)
    delta = _shifted_viterbi(chain, log_emissions)
    delta.require_possible(chain.log_ends)

    log_steps = chain.log_steps(len(log_emissions))
    path = np.empty(len(log_emissions), dtype=np.intp)
    path[-1] = (delta.columns[-1] + chain.log_ends).argmax()
    for t in reversed(range(len(path) - 1)):
        path[t] = (delta.columns[t] + log_steps[t, :, path[t + 1]]).argmax()
    return BestPath(path, path_log_probability(chain, log_emissions, path))


def viterbi_table(chain: Chain, log_emissions: ArrayLike) -> Floats:
    """(T, K): log P(observations 0..t, the best path to state k at t), without the end factor."""
    return _shifted_viterbi(chain, checked_log_emissions(chain, log_emissions)).unshifted()


def path_log_probability(chain: Chain, log_emissions: ArrayLike, path: ArrayLike) -> float:
    """log P(path, observations), end factor included; -inf if the model forbids the path."""
    log_emissions = checked_log_emissions(chain, log_emissions)
    states = checked_path(chain, path, len(log_emissions))
    return math.fsum(
        [
            chain.log_start[states[0]],
            *chain.log_steps(len(states))[np.arange(len(states) - 1), states[:-1], states[1:]].tolist(),
            *log_emissions[np.arange(len(states)), states].tolist(),
            chain.log_ends[states[-1]],
        ]
    )


def _shifted_viterbi(chain: Chain, log_emissions: Floats) -> ShiftedTable:
    """delta[t, j] = emission[t, j] * max over i of delta[t - 1, i] * transition[i, j]."""
    table = ShiftedTable.blank(*log_emissions.shape)
    delta = table.store(0, chain.log_start + log_emissions[0])
    for t, log_transitions in enumerate(chain.log_steps(len(log_emissions)), 1):
        arriving = (delta[:, None] + log_transitions).max(axis=0)
        delta = table.store(t, arriving + log_emissions[t])
    return table
