"""Every quantity straight from its definition: a sum or maximum over all paths, in exact fractions.

Nothing here is a recursion and nothing is rounded, so it can vouch for the rest of the package.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmreference.errors import ImpossibleSequence

__all__ = ["MAX_PATHS", "AllPaths", "ExactCounts", "TooManyPaths", "log"]

MAX_PATHS = 100_000  # arbitrary: some seconds of work

Fractions = NDArray[np.object_]
Path = tuple[int, ...]


class TooManyPaths(ValueError):
    """K ** T is more than MAX_PATHS."""


class ExactCounts(NamedTuple):
    """The fields of `hmmreference.Counts` as fractions, with the likelihood in place of its log."""

    start: Fractions
    transitions: Fractions
    ends: Fractions
    posteriors: Fractions
    likelihood: Fraction


class AllPaths:
    """The K ** T paths of one sequence. Results are probabilities, as Fractions or arrays of them.

    `start` (K,), `transitions` (K, K), `emissions` (T, K) and `ends` (K,) are probabilities too: floats,
    taken at their exact binary values, or Fractions. Raises TooManyPaths past MAX_PATHS.
    """

    def __init__(self, start: Any, transitions: Any, emissions: Any, ends: Any = None) -> None:
        n_positions, n_states = len(emissions), len(start)
        if n_positions == 0 or n_states == 0:
            raise ValueError("there must be at least one position and one state")
        # The exponent is capped so that refusing a chromosome does not build an enormous integer.
        if n_states ** min(n_positions, MAX_PATHS.bit_length()) > MAX_PATHS:
            raise TooManyPaths(f"{n_states} ** {n_positions} paths are more than the limit of {MAX_PATHS}")
        self.n_positions, self.n_states = n_positions, n_states
        self.start = _exact("start", start, (n_states,))
        self.transitions = _exact("transitions", transitions, (n_states, n_states))
        self.emissions = _exact("emissions", emissions, (n_positions, n_states))
        self.ends = _exact("ends", [1] * n_states if ends is None else ends, (n_states,))

    def path_probability(self, path: Sequence[int]) -> Fraction:
        """P(path, observations), end factor included."""
        if len(path) != self.n_positions or not all(0 <= state < self.n_states for state in path):
            raise ValueError(f"path must hold {self.n_positions} states from 0 to {self.n_states - 1}")
        return self._prefix_probability(tuple(path)) * self.ends[path[-1]]

    @cached_property
    def probabilities(self) -> dict[Path, Fraction]:
        """Every path with its probability."""
        return {path: self.path_probability(path) for path in self._paths(self.n_positions)}

    def likelihood(self) -> Fraction:
        return sum(self.probabilities.values(), Fraction(0))

    def best_probability(self) -> Fraction:
        return max(self.probabilities.values())

    def forward(self) -> Fractions:
        """(T, K): the total over the paths of positions 0..t that stop in state k."""
        return self._table(self._prefixes, sum)

    def viterbi_table(self) -> Fractions:
        """(T, K): the best of the paths of positions 0..t that stop in state k."""
        return self._table(self._prefixes, max)

    def backward(self) -> Fractions:
        """(T, K): the total over the ways to go on from state k at t, and end."""
        return self._table(self._suffixes, sum)

    def posteriors(self) -> Fractions:
        """(T, K): the share of the likelihood that passes through state k at t. Raises ImpossibleSequence."""
        return self.expected_counts().posteriors

    def expected_counts(self) -> ExactCounts:
        """Each path's own counts, averaged by its posterior probability. Raises ImpossibleSequence."""
        likelihood = self.likelihood()
        if likelihood == 0:
            unreached = (t for t, column in enumerate(self.forward()) if not any(column))
            raise ImpossibleSequence(next(unreached, self.n_positions - 1))
        visits = np.full((self.n_positions, self.n_states), Fraction(0))
        moves = np.full((self.n_states, self.n_states), Fraction(0))
        for path, probability in self.probabilities.items():
            for t, state in enumerate(path):
                visits[t, state] += probability
            for source, target in itertools.pairwise(path):
                moves[source, target] += probability
        posteriors = visits / likelihood
        return ExactCounts(posteriors[0], moves / likelihood, posteriors[-1], posteriors, likelihood)

    def _paths(self, length: int) -> Iterator[Path]:
        return itertools.product(range(self.n_states), repeat=length)

    def _steps_probability(self, first_position: int, path: Path) -> Fraction:
        """Every transition along a stretch of path, and every emission but its first."""
        probability = Fraction(1)
        for t, (source, target) in enumerate(itertools.pairwise(path), start=first_position + 1):
            probability *= self.transitions[source, target] * self.emissions[t, target]
        return probability

    def _prefix_probability(self, path: Path) -> Fraction:
        return self.start[path[0]] * self.emissions[0, path[0]] * self._steps_probability(0, path)

    def _prefixes(self, t: int, state: int) -> Iterator[Fraction]:
        for earlier in self._paths(t):
            yield self._prefix_probability((*earlier, state))

    def _suffixes(self, t: int, state: int) -> Iterator[Fraction]:
        for later in self._paths(self.n_positions - 1 - t):
            path = (state, *later)
            yield self._steps_probability(t, path) * self.ends[path[-1]]

    def _table(self, terms: Callable[[int, int], Iterable[Fraction]], combine: Callable[..., Any]) -> Fractions:
        rows = [[combine(terms(t, k)) for k in range(self.n_states)] for t in range(self.n_positions)]
        return np.array(rows, dtype=object)


def log(probabilities: Any) -> Any:
    """The natural log of a Fraction or an array of them, even where a float would underflow."""
    return np.vectorize(_log, otypes=[np.float64])(probabilities)[()]


def _log(value: Fraction) -> float:
    if value == 0:
        return -math.inf
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    return math.log(value / Fraction(2) ** exponent) + exponent * math.log(2)


def _exact(name: str, values: Any, shape: tuple[int, ...]) -> Fractions:
    array = np.asarray(values, dtype=object)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, not {shape}")
    # A NumPy integer inside a Fraction would overflow, and a float32 is refused by it.
    numbers = [value.item() if isinstance(value, np.generic) else value for value in array.flat]
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError(f"{name} holds a value that is not a probability; is it a log?")
    return np.array([Fraction(number) for number in numbers], dtype=object).reshape(shape)
