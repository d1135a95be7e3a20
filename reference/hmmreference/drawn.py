"""Models as they are drawn: silent states, words and explicit durations, by listing every way to emit a sequence.

A *tour* leaves "begin", and visits states along edges. A visit emits one word, or as many as its duration says. If no
edge enters "end", a tour stops where the sequence does, even inside a visit or a word.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmmreference.logspace import Floats
from hmmreference.symbols import symbol_log_emissions

Edge = tuple[str, str]


class Minimum(NamedTuple):
    length: int
    mean: float

    def at_least(self, n: int) -> float:
        return (1 - 1 / (self.mean - self.length + 1)) ** max(n - self.length, 0)

    def exactly(self, n: int) -> float:
        return self.at_least(n) / (self.mean - self.length + 1) if n >= self.length else 0.0

    def hazards(self, longest: int) -> list[float]:
        """P(n | at least n) for n from 1. The last one holds for all longer durations."""
        return [0.0] * (self.length - 1) + [1 / (self.mean - self.length + 1)]


class NegativeBinomial(NamedTuple):
    shape: int
    mean: float

    def _successes(self, count: int, trials: int) -> float:
        q = self.shape / self.mean
        return math.comb(trials, count) * q**count * (1 - q) ** (trials - count) if count <= trials else 0.0

    def at_least(self, n: int) -> float:
        return sum(self._successes(count, n - 1) for count in range(self.shape))

    def exactly(self, n: int) -> float:
        return self._successes(self.shape - 1, n - 1) * self.shape / self.mean

    def hazards(self, longest: int) -> list[float]:
        q, hazards = self.shape / self.mean, [0.0] * (self.shape - 1)
        for n in range(self.shape, max(longest, self.shape) + 1):
            # `at_least` over its last term, since both would underflow.
            ratios = [(n - count) / count * q for count in range(self.shape - 1, 0, -1)]
            terms = np.cumprod([1.0, *((1 - q) / ratio for ratio in ratios)])
            hazards.append(q / terms.sum())
        return hazards


class Empirical(NamedTuple):
    probabilities: Sequence[float]  # of durations 1, 2, ...

    def at_least(self, n: int) -> float:
        return sum(self.probabilities[n - 1 :])

    def exactly(self, n: int) -> float:
        return sum(self.probabilities[n - 1 : n])

    def hazards(self, longest: int) -> list[float]:
        lengths = range(1, len(self.probabilities) + 1)
        return [self.exactly(n) / self.at_least(n) for n in lengths if self.at_least(n) > 0]


class State(NamedTuple):
    """A state that emits. `table` is P(symbol | context) if `length` is 1, and otherwise P(word)."""

    table: Floats
    length: int = 1
    duration: Minimum | NegativeBinomial | Empirical = Empirical([1.0])

    def emits(self, sequence: Sequence[int], start: int) -> float:
        """P(the word at `start`), summed over any part of it that lies past the sequence's end."""
        if self.length == 1:
            return math.exp(symbol_log_emissions([self.table], sequence[: start + 1])[-1, 0])
        return float(self.table[tuple(sequence[start : start + self.length])].sum())


class Graph(NamedTuple):
    states: Mapping[str, State]  # any other name in an edge is silent
    edges: Mapping[Edge, float]


class Tour(NamedTuple):
    probability: float  # of the tour and the sequence
    edges: tuple[Edge, ...]
    words: tuple[tuple[str, int], ...]  # who emitted each, and where it starts
    path: tuple[str, ...]  # the state at each position


def all_tours(graph: Graph, sequence: Sequence[int]) -> list[Tour]:
    """Those with a probability above zero."""
    has_end = any(target == "end" for _, target in graph.edges)

    def leave(source: str, so_far: Tour) -> Iterator[Tour]:
        for (origin, target), probability in graph.edges.items():
            tour = so_far._replace(
                probability=so_far.probability * probability, edges=(*so_far.edges, (origin, target))
            )
            if origin != source or tour.probability == 0:
                continue
            if target == "end":
                yield from [tour] if len(tour.path) == len(sequence) else []
            else:
                yield from visit(target, tour) if target in graph.states else leave(target, tour)

    def visit(name: str, tour: Tour) -> Iterator[Tour]:
        state, n = graph.states[name], 0
        while (start := len(tour.path)) < len(sequence):
            n, probability = n + 1, tour.probability * state.emits(sequence, start)
            tour = Tour(probability, tour.edges, (*tour.words, (name, start)), tour.path + (name,) * state.length)
            if len(tour.path) >= len(sequence) and not has_end:
                yield tour._replace(
                    probability=probability * state.duration.at_least(n), path=tour.path[: len(sequence)]
                )
            else:
                yield from leave(name, tour._replace(probability=probability * state.duration.exactly(n)))

    return [tour for tour in leave("begin", Tour(1.0, (), (), ())) if tour.probability > 0]


def state_posteriors(graph: Graph, tours: Sequence[Tour]) -> Floats:
    """(T, states), in the order of `graph.states`."""
    joint = sum(tour.probability * np.equal.outer(tour.path, list(graph.states)) for tour in tours)
    return np.asarray(joint) / sum(tour.probability for tour in tours)


def edge_counts(tours: Sequence[Tour]) -> dict[Edge, float]:
    total, counts = sum(tour.probability for tour in tours), defaultdict[Edge, float](float)
    for tour in tours:
        for edge, uses in Counter(tour.edges).items():
            counts[edge] += uses * tour.probability / total
    return counts


def word_counts(graph: Graph, name: str, sequence: Sequence[int], tours: Sequence[Tour]) -> Floats:
    """How often a state without a context emitted each word. One that is cut short counts as what it may have been."""
    state, total = graph.states[name], sum(tour.probability for tour in tours)
    counts = np.zeros_like(state.table)
    for tour in tours:
        for seen in (tuple(sequence[start : start + state.length]) for who, start in tour.words if who == name):
            counts[seen] += tour.probability / total * state.table[seen] / state.table[seen].sum()
    return counts
