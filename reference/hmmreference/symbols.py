"""Emission tables over symbols, with contexts and ambiguity codes.

A table is (K, S), or (K, S, ..., S) with k more axes for order k: the context, oldest symbol first, and
then the emitted symbol. An observation is a symbol's index, or a tuple of them for an ambiguity code; a
code for just one symbol is that symbol.

A position's context is the run of unambiguous symbols just before it, at most k of them. So it restarts
with each sequence and after each ambiguity code.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmreference.chain import checked_probabilities
from hmmreference.logspace import Floats, log

Observation = int | tuple[int, ...]
Observations = Sequence[Observation] | NDArray[np.integer]


class _Reading(NamedTuple):
    """What is known at a position: its context, and the symbols that it could be."""

    context: tuple[int, ...]
    symbols: tuple[int, ...]

    def cells(self) -> tuple[Any, ...]:
        """An index of every state's table entries that agree with this reading."""
        # Slices, not integers: NumPy would otherwise be free to move the state axis.
        return (..., *(slice(symbol, symbol + 1) for symbol in self.context), list(self.symbols))


def symbol_log_emissions(emissions: ArrayLike, observations: Observations) -> Floats:
    """(T, K): log P(observation t | its context, state k).

    An ambiguity code is summed over its symbols. A short context is averaged uniformly over the missing
    older symbols.
    """
    table = checked_emissions(emissions)
    n_states, n_symbols, order = len(table), table.shape[-1], table.ndim - 2
    log_emissions = np.empty((len(observations), n_states))
    for reading, positions in _positions_by_reading(observations, n_symbols, order).items():
        totals = table[reading.cells()].reshape(n_states, -1).sum(axis=1)
        n_missing = order - len(reading.context)
        log_emissions[positions] = log(totals) - n_missing * math.log(n_symbols)
    return log_emissions


def symbol_counts(emissions: ArrayLike, observations: Observations, posteriors: ArrayLike) -> Floats:
    """The expected uses of each table entry, in the shape of `emissions`, from (T, K) posteriors.

    A position's posterior is shared among the entries that it could be, in proportion to their
    probabilities; an entry of probability zero gets nothing.
    """
    table = checked_emissions(emissions)
    n_states, n_symbols, order = len(table), table.shape[-1], table.ndim - 2
    posteriors = checked_probabilities("posteriors", posteriors)
    if posteriors.shape != (len(observations), n_states):
        raise ValueError(f"posteriors has shape {posteriors.shape}, not {(len(observations), n_states)}")

    counts = np.zeros_like(table)
    for reading, positions in _positions_by_reading(observations, n_symbols, order).items():
        if len(reading.symbols) == n_symbols > 1:
            continue  # "any symbol" has probability 1 whatever the table holds, so it teaches nothing
        cells = table[reading.cells()]
        weights = cells.reshape(n_states, -1)
        totals = weights.sum(axis=1, keepdims=True)
        shares = np.divide(weights, totals, out=np.zeros_like(weights), where=totals > 0)
        visits = posteriors[positions].sum(axis=0)
        counts[reading.cells()] += (visits[:, None] * shares).reshape(cells.shape)
    return counts


def checked_emissions(emissions: ArrayLike) -> Floats:
    table = checked_probabilities("emissions", emissions)
    if table.size == 0 or len(set(table.shape[1:])) != 1:
        raise ValueError(f"emissions has shape {table.shape}, not (K, S) or (K, S, ..., S)")
    return table


def _positions_by_reading(observations: Observations, n_symbols: int, order: int) -> dict[_Reading, list[int]]:
    """Group the positions that look alike, so that each group costs one look at the table."""
    positions = defaultdict(list)
    context: tuple[int, ...] = ()
    for t, observation in enumerate(observations):
        code = observation if isinstance(observation, tuple) else (observation,)
        symbols = tuple(sorted(set(map(operator.index, code))))
        if not symbols or symbols[0] < 0 or symbols[-1] >= n_symbols:
            raise ValueError(f"position {t} holds {observation}, but symbols run from 0 to {n_symbols - 1}")
        positions[_Reading(context, symbols)].append(t)
        context = (context + symbols)[-order:] if order > 0 and len(symbols) == 1 else ()
    return positions
