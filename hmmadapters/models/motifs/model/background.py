"""What a motif is compared with: DNA with no sites, as a Markov chain that is the same at every position."""

from functools import cached_property
from typing import Any

import numpy as np

from ....core.arrays import Floats, Integers, log
from ....core.errors import InvalidModel
from ....core.probabilities import as_floats, check_weights
from ....formats.records import read_encoded
from ....training import markov
from . import chains

_ROUNDING = 0.02  # published frequencies have two or three digits


class Background:
    """`probabilities[oldest, ..., latest, base]` is P(base | the bases before it). Order 0 is four numbers.

    A site's first bases, whose context lies outside it, get the chain's long-run frequencies.
    """

    def __init__(self, probabilities: Any = (0.25,) * 4) -> None:
        table = as_floats(chains.by_letter(probabilities), "a background's probabilities")
        if set(table.shape) != {4}:
            raise InvalidModel(f"a background has shape (4,) or (4, ..., 4), for A, C, G and T, not {table.shape}")
        chains.check_size(1, table.ndim - 1)
        check_weights(table, lambda *_: "a probability of the background")
        totals = table.sum(-1).ravel()
        if abs((worst := totals[np.abs(totals - 1).argmax()]) - 1) > _ROUNDING:
            raise InvalidModel(f"the background's probabilities sum to {worst:.6g}, not 1")
        self.probabilities, self.order = as_floats(chains.conditional(table), "probabilities"), table.ndim - 1

    @staticmethod
    def fit(sequences: Any, order: int = 0, *, both_strands: bool = True) -> "Background":
        """From the words of some DNA, given as for `scan`, with a pseudocount of 1."""
        return Background.from_codes((codes for _, codes in read_encoded(sequences, unique=False)), order, both_strands)

    @staticmethod
    def from_codes(sequences: Any, order: int, both_strands: bool) -> "Background":
        chains.check_size(1, order)
        return Background.from_counts(markov.count_words(sequences, order + 1), order, both_strands)

    @staticmethod
    def from_counts(counts: Any, order: int, both_strands: bool) -> "Background":
        """From the counts of the words of order + 1 bases."""
        counts = markov.both_strands(counts) if both_strands else counts
        return Background(chains.conditional(counts.reshape((4,) * (order + 1)) + 1))

    @cached_property
    def log_table(self) -> Floats:
        """ln P(base | context) for each of `words_ending`. Short contexts are averaged, as in any of our HMMs."""
        table = np.zeros(())
        for length in range(self.order + 1):
            table = np.repeat(table[None], 5, 0)
            table[(slice(4),) * (length + 1)] = log(self.probabilities.mean(tuple(range(self.order - length))))
        return table.ravel()

    def of_single_bases(self) -> "Background":
        """The long-run frequencies."""
        return Background(self._by_context_length[0])

    def tables_for(self, width: int) -> chains.Tables:
        if not self.order:
            return self.probabilities[None].repeat(width, 0)
        return [self._by_context_length[min(position, self.order)] for position in range(width)]

    @cached_property
    def _by_context_length(self) -> list[Floats]:
        context = np.full((4,) * self.order, 0.25**self.order)
        for _ in range(10_000):  # half-steps converge even if the chain is periodic
            change = (context[..., None] * self.probabilities).sum(0) - context
            context = context + change / 2
            if np.abs(change).sum() < 1e-14:
                break
        tables = [self.probabilities]
        while context.ndim:
            tables.insert(0, chains.conditional(context))
            context = context.sum(-1)
        return tables

    def __repr__(self) -> str:
        return f"<Background of order {self.order}>" if self.order else f"Background({self.probabilities.tolist()})"


def words_ending(codes: Integers, first: int, last: int, order: int) -> Integers:
    """Each base from `first` up to `last` with its context, as a number in base 5. The digit 4 is unknown."""
    digits = np.minimum(codes[max(first - order, 0) : last], 4)
    digits = np.concatenate([np.full(max(order - first, 0), 4, digits.dtype), digits])
    words = np.zeros(len(digits) - order, np.int32)
    for offset in range(order + 1):
        words = 5 * words + digits[offset : offset + len(words)]
    return words
