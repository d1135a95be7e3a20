"""The generalized (semi-Markov) model over candidate segments, by comparing every pair of them.

A parse is a chain of candidates from left to right. Its log weight is the sum of their scores, and of the log weights
of the gaps before, between and after them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from hmmreference.logspace import Floats

EDGE = -1  # the port of the sequence's beginning, and of its end
Combine = Callable[[list[float]], float]


class Candidate(NamedTuple):
    start: int
    end: int
    entry: int
    exit: int
    score: float


class Gap(NamedTuple):
    source: int
    target: int
    log_weights: Sequence[float]  # of the lengths from `shortest` on; a negative length is an overlap
    shortest: int
    log_decay: float  # added for each position beyond those

    def log_weight(self, length: int) -> float:
        index = length - self.shortest
        if index < 0:
            return -math.inf
        beyond = index - (len(self.log_weights) - 1)
        return self.log_weights[index] if beyond <= 0 else self.log_weights[-1] + beyond * self.log_decay


def log_sum(terms: list[float]) -> float:
    return float(np.logaddexp.reduce([-math.inf, *terms]))


def greatest(terms: list[float]) -> float:
    return max(terms, default=-math.inf)


def _between(left: Candidate, right: Candidate, gaps: Sequence[Gap], combine: Combine) -> float:
    joining = [gap for gap in gaps if (gap.source, gap.target) == (left.exit, right.entry)]
    return combine([gap.log_weight(right.start - left.end) for gap in joining])


def _with_edges(length: int, candidates: Sequence[Candidate]) -> list[Candidate]:
    return [Candidate(0, 0, EDGE, EDGE, 0.0), *candidates, Candidate(length, length, EDGE, EDGE, 0.0)]


def parse_log_weight(length: int, parse: Sequence[Candidate], gaps: Sequence[Gap], combine: Combine) -> float:
    """The log weight of one parse. `combine` joins alternative gaps between the same ports."""
    return sum(_between(a, b, gaps, combine) + b.score for a, b in pairwise(_with_edges(length, parse)))


def all_parses(candidates: Sequence[Candidate]) -> Iterator[tuple[int, ...]]:
    """Every subset of the candidates' indices, each from left to right."""
    for size in range(len(candidates) + 1):
        yield from combinations(_by_start(candidates), size)


def _by_start(candidates: Sequence[Candidate]) -> list[int]:
    return sorted(range(len(candidates)), key=lambda index: candidates[index].start)


def _forward(chain: list[Candidate], gaps: Sequence[Gap], combine: Combine) -> list[float]:
    """alpha[j]: the parses up to and including candidate j."""
    alpha = [0.0]
    for j in range(1, len(chain)):
        alpha.append(combine([alpha[i] + _between(chain[i], chain[j], gaps, combine) for i in range(j)]))
        alpha[j] += chain[j].score
    return alpha


def best_log_weight(length: int, candidates: Sequence[Candidate], gaps: Sequence[Gap]) -> float:
    return _forward(_with_edges(length, sorted(candidates)), gaps, greatest)[-1]


def posteriors(length: int, candidates: Sequence[Candidate], gaps: Sequence[Gap]) -> tuple[Floats, float]:
    """P(each candidate is in the parse), and the log weight of all parses, of which one must be possible."""
    order = _by_start(candidates)
    chain = _with_edges(length, [candidates[index] for index in order])
    alpha = _forward(chain, gaps, log_sum)
    beta = [0.0] * len(chain)  # beta[i]: all that can follow candidate i
    for i in reversed(range(len(chain) - 1)):
        following = range(i + 1, len(chain))
        beta[i] = log_sum([_between(chain[i], chain[j], gaps, log_sum) + chain[j].score + beta[j] for j in following])
    probabilities = np.zeros(len(candidates))
    probabilities[order] = np.exp(np.add(alpha, beta)[1:-1] - alpha[-1])
    return probabilities, alpha[-1]


def chain_posterior(length: int, candidates: Sequence[Candidate], gaps: Sequence[Gap], chain: Sequence[int]) -> float:
    """P(the parse holds these candidates, one straight after another), by listing all parses."""
    holding, everything = [], []
    for parse in all_parses(candidates):
        everything.append(parse_log_weight(length, [candidates[index] for index in parse], gaps, log_sum))
        if any(parse[first : first + len(chain)] == tuple(chain) for first in range(len(parse))):
            holding.append(everything[-1])
    return math.exp(log_sum(holding) - log_sum(everything))
