"""The pair HMM of Durbin et al. (1998), chapter 4, and the enumeration of its alignments that vouches for it.

x has N letters and y has L. A path is a list of M, X and Y. Tables are (3, N + 1, L + 1), by state and by the
numbers of letters emitted. The start is M at (0, 0).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from hmmreference.logspace import Floats, log

M, X, Y = range(3)
MOVES = ((1, 1), (1, 0), (0, 1))  # the letters of x and of y that each state emits


class Pair(NamedTuple):
    """A model together with two sequences, as probabilities."""

    match: Floats  # (N, L): that M emits x[i] with y[j]
    x_alone: Floats  # (N): that X, or the random model, emits x[i]
    y_alone: Floats  # (L)
    delta: float
    epsilon: float
    tau: float
    eta: float

    @property
    def transitions(self) -> Floats:
        close = 1 - self.epsilon - self.tau
        return np.array(
            [
                [1 - 2 * self.delta - self.tau, self.delta, self.delta],
                [close, self.epsilon, 0],
                [close, 0, self.epsilon],
            ]
        )

    def log_emission(self, state: int, i: int, j: int) -> float:
        """Of a state that arrives at (i, j)."""
        chance = self.match[i - 1, j - 1] if state == M else self.x_alone[i - 1] if state == X else self.y_alone[j - 1]
        return math.log(chance) if chance else -math.inf


def random_log_likelihood(pair: Pair) -> float:
    letters = np.concatenate([pair.x_alone, pair.y_alone])
    return 2 * math.log(pair.eta) + math.fsum(log((1 - pair.eta) * letters))


def steps(path: Sequence[int]) -> Iterator[tuple[int, int, int, int]]:
    """For each column: the state before, the state, and the cell that it arrives at."""
    before = M
    i = j = 0
    for state in path:
        i, j = i + MOVES[state][0], j + MOVES[state][1]
        yield before, state, i, j
        before = state


def path_log_probability(pair: Pair, path: Sequence[int]) -> float:
    a = log(pair.transitions)
    terms = [a[before, state] + pair.log_emission(state, i, j) for before, state, i, j in steps(path)]
    return math.fsum([*terms, math.log(pair.tau)])


def all_paths(n: int, m: int) -> Iterator[list[int]]:
    """Every alignment of n letters with m, including those in which X and Y adjoin."""
    if n == m == 0:
        yield []
    for state, (down, across) in enumerate(MOVES):
        if n >= down and m >= across:
            yield from ([*path, state] for path in all_paths(n - down, m - across))


def _table(pair: Pair, combine: Callable[[Floats], float]) -> Floats:
    (n, m), a = pair.match.shape, log(pair.transitions)
    table = np.full((3, n + 1, m + 1), -np.inf)
    table[M, 0, 0] = 0.0
    for i, j, state in np.ndindex(n + 1, m + 1, 3):
        down, across = MOVES[state]
        if i >= down and j >= across:
            table[state, i, j] = pair.log_emission(state, i, j) + combine(table[:, i - down, j - across] + a[:, state])
    return table


def viterbi(pair: Pair) -> tuple[list[int], float]:
    """The best path and its log probability. If that is minus infinity the path is empty."""
    table, a, (i, j) = _table(pair, np.maximum.reduce), log(pair.transitions), pair.match.shape
    state, best, path = int(table[:, i, j].argmax()), float(table[:, i, j].max()), []
    while (i or j) and best > -math.inf:
        path.append(state)
        i, j = i - MOVES[state][0], j - MOVES[state][1]
        state = int((table[:, i, j] + a[:, state]).argmax())
    return path[::-1], best + math.log(pair.tau)


def forward(pair: Pair) -> Floats:
    return _table(pair, np.logaddexp.reduce)


def backward(pair: Pair) -> Floats:
    (n, m), a = pair.match.shape, log(pair.transitions)
    table = np.full((3, n + 1, m + 1), -np.inf)
    table[:, n, m] = math.log(pair.tau)
    for i, j in reversed(list(np.ndindex(n + 1, m + 1))):
        for state, (down, across) in enumerate(MOVES):
            if i + down <= n and j + across <= m:
                rest = pair.log_emission(state, i + down, j + across) + table[state, i + down, j + across]
                table[:, i, j] = np.logaddexp(table[:, i, j], a[:, state] + rest)
    return table


def log_likelihood(pair: Pair) -> float:
    return float(np.logaddexp.reduce(forward(pair)[:, -1, -1])) + math.log(pair.tau)


def state_posteriors(pair: Pair) -> Floats:
    """The probability that the path is in each state at each cell."""
    f, b = forward(pair), backward(pair)
    return np.exp(f + b - b[M, 0, 0])


def posteriors(pair: Pair) -> Floats:
    """(N, L): the probability that x[i] is aligned to y[j]."""
    return state_posteriors(pair)[M, 1:, 1:]


def expected_transitions(pair: Pair) -> Floats:
    """(3, 4): from each state to each state, and to the end."""
    f, b, a, counts = forward(pair), backward(pair), log(pair.transitions), np.zeros((3, 4))
    for state, i, j in np.ndindex(f.shape):
        down, across = MOVES[state]
        if i >= down and j >= across:
            rest = pair.log_emission(state, i, j) + b[state, i, j]
            counts[:, state] += np.exp(f[:, i - down, j - across] + a[:, state] + rest - b[M, 0, 0])
    counts[:, 3] = np.exp(f[:, -1, -1] + b[:, -1, -1] - b[M, 0, 0])
    return counts


def max_expected_accuracy(match_posteriors: Floats) -> float:
    """The largest sum of posteriors that the matches of an alignment can have."""
    best = np.zeros(np.add(match_posteriors.shape, 1))
    for i, j in np.ndindex(match_posteriors.shape):
        best[i + 1, j + 1] = max(best[i, j] + match_posteriors[i, j], best[i, j + 1], best[i + 1, j])
    return float(best[-1, -1])


def flank_log_probabilities(pair: Pair, is_local: bool) -> tuple[Floats, Floats]:
    """(N + 1, L + 1): that the random model emits all the letters before each cell, and all those after it.

    A local alignment has both flanks at each end. A semi-global one has one of the two, each with probability a half.
    """
    tables = []
    for step in (1, -1):
        x, y = (np.append(0.0, np.cumsum(log((1 - pair.eta) * each[::step]))) for each in (pair.x_alone, pair.y_alone))
        table = x[:, None] + y + math.log(pair.eta**2 if is_local else pair.eta / 2)
        if not is_local:
            table[1:, 1:] = -np.inf
        tables.append(table[::step, ::step])
    return tables[0], tables[1]


def all_flanked_paths(pair: Pair, is_local: bool) -> Iterator[tuple[int, int, list[int], float]]:
    """Where each local or semi-global alignment starts, its path from a match to a match, and its log probability."""
    (n, m), (before, after) = pair.match.shape, flank_log_probabilities(pair, is_local)
    for (i, x_end), (j, y_end) in product(combinations(range(n + 1), 2), combinations(range(m + 1), 2)):
        inner = pair._replace(match=pair.match[i:, j:], x_alone=pair.x_alone[i:], y_alone=pair.y_alone[j:])
        for path in all_paths(x_end - i, y_end - j):
            if path[0] == path[-1] == M:
                yield i, j, path, before[i, j] + path_log_probability(inner, path) + after[x_end, y_end]


def _flanked_table(pair: Pair, before: Floats, combine: Callable[[Floats], float]) -> Floats:
    """As `_table`, for the match state. A path may start at any cell, as if from M, with a match."""
    (n, m), a = pair.match.shape, log(pair.transitions)
    table = np.full((3, n + 1, m + 1), -np.inf)
    for i, j, state in product(range(1, n + 1), range(1, m + 1), range(3)):
        down, across = MOVES[state]
        start = before[i - 1, j - 1] + a[M, M] if state == M else -np.inf
        table[state, i, j] = pair.log_emission(state, i, j) + combine(
            np.append(table[:, i - down, j - across] + a[:, state], start)
        )
    return table[M]


def flanked_log_probability(pair: Pair, is_local: bool, best: bool = False) -> float:
    """Of all local or semi-global alignments together, or of the best."""
    combine, (before, after) = (np.maximum if best else np.logaddexp).reduce, flank_log_probabilities(pair, is_local)
    return float(combine((_flanked_table(pair, before, combine) + after).ravel())) + math.log(pair.tau)


def flanked_posteriors(pair: Pair, is_local: bool) -> Floats:
    """As `posteriors`. A path from a match to a match has the same probability backwards."""
    before, after = flank_log_probabilities(pair, is_local)
    mirrored = pair._replace(match=pair.match[::-1, ::-1], x_alone=pair.x_alone[::-1], y_alone=pair.y_alone[::-1])
    ahead = _flanked_table(pair, before, np.logaddexp.reduce)[1:, 1:]
    behind = _flanked_table(mirrored, after[::-1, ::-1], np.logaddexp.reduce)[:0:-1, :0:-1]
    twice = np.log(
        np.where(pair.match > 0, pair.match, 1.0) * pair.transitions[M, M]
    )  # both have the match and a start
    return np.exp(ahead + behind - twice + math.log(pair.tau) - flanked_log_probability(pair, is_local))
