"""Questions about whole paths, answered from the posterior probability of every path.

A path is a tuple of states of any kind, so these serve for `enumeration` and for `drawn` alike.
"""

import itertools
import math
from collections.abc import Container, Hashable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain
from hmmreference.logspace import Floats, log

Path = tuple[Hashable, ...]


class SegmentPosterior(NamedTuple):
    mean: float
    throughout: float
    exact: float


def path_logs(chain: Chain, log_emissions: Floats, transitions: ArrayLike | None = None) -> dict[Path, float]:
    """log P(path, observations) of every possible path. `transitions[t]`, if given, leads from position t to t + 1."""
    length, n_states = log_emissions.shape
    steps = np.broadcast_to(chain.transitions if transitions is None else transitions, (length - 1, n_states, n_states))
    log_start, log_steps, log_ends = chain.log_start, log(steps), chain.log_ends
    logs: dict[Path, float] = {}
    for path in itertools.product(range(n_states), repeat=length):
        moves = [log_steps[t, source, target] for t, (source, target) in enumerate(itertools.pairwise(path))]
        emissions = [log_emissions[t, state] for t, state in enumerate(path)]
        logs[path] = math.fsum([log_start[path[0]], *moves, *emissions, log_ends[path[-1]]])
    return {path: value for path, value in logs.items() if value > -math.inf}


def path_posteriors(logs: Mapping[Path, float]) -> dict[Path, float]:
    total = np.logaddexp.reduce(list(logs.values()))
    return {path: math.exp(value - total) for path, value in logs.items()}


def expected_accuracies(posteriors: Mapping[Path, float]) -> dict[Path, float]:
    """For each possible path, the expected share of positions at which it is the true one."""
    marginals: dict[tuple[int, Hashable], float] = {}
    for path, probability in posteriors.items():
        for place in enumerate(path):
            marginals[place] = marginals.get(place, 0.0) + probability
    return {path: sum(marginals[place] for place in enumerate(path)) / len(path) for path in posteriors}


def segment_posterior(
    posteriors: Mapping[Path, float], states: Container[Hashable], start: int, end: int
) -> SegmentPosterior:
    """The chance of being in the states: at a random position of the segment; at all of them; and not next to it."""
    mean = throughout = exact = 0.0
    for path, probability in posteriors.items():
        inside = [state in states for state in path[start:end]]
        beside = [state in states for state in (*path[:start][-1:], *path[end:][:1])]
        mean += probability * sum(inside) / len(inside)
        throughout += probability * all(inside)
        exact += probability * (all(inside) and not any(beside))
    return SegmentPosterior(mean, throughout, exact)


def best_logs(chain: Chain, log_emissions: Floats, k: int) -> Floats:
    """The log probabilities of the k best paths, by Viterbi's recursion with a list of k for each state."""
    lists = np.full((k, chain.n_states), -np.inf)
    lists[0] = chain.log_start + log_emissions[0]
    for log_transitions, emissions in zip(chain.log_steps(len(log_emissions)), log_emissions[1:], strict=True):
        arriving = (lists[:, :, None] + log_transitions).reshape(-1, chain.n_states)
        lists = np.sort(arriving, axis=0)[-k:] + emissions
    best = np.sort(lists + chain.log_ends, axis=None)[::-1][:k]
    return best[best > -np.inf]
