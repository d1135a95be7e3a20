"""Emissions as the kernels read them: rows of numbers, a column a state."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .chain import Chain
from .kernels.leaps import Words
from .kernels.numbers import Kind, Scaled, Wide
from .numbers import Source
from .tiling import Layout
from .words import NO_WORDS, multiply_out


class EmissionTable:
    """Rows of log emissions, converted to each kind of number on demand."""

    def __init__(
        self, logs: Floats | Source, n_word_symbols: int = 0, origins: NDArray[np.uint32] | None = None
    ) -> None:
        """If the first `n_word_symbols` rows are plain symbols, words of them may be multiplied out.

        A table that was made from another gives, in `origins`, the row of that one under which each row is counted.
        """
        self._source = logs if isinstance(logs, Source) else Source.of_logs(logs)
        self._n_word_symbols, self.origins = n_word_symbols, origins
        self._words: dict[Kind, WeakKeyDictionary[Chain, Words]] = {}
        self._converted: dict[tuple[Kind, int, bool], tuple[Floats, Floats] | None] = {}

    @cached_property
    def logs(self) -> Floats:
        return self._source.logs()

    def numbers(self, kind: Kind, layout: Layout, may_round: bool = False) -> tuple[Floats, Floats] | None:
        """The rows and their scales, or None where that kind cannot hold them without rounding some to 0."""
        may_round &= kind is Scaled
        if (key := (kind, layout.width, may_round)) not in self._converted:
            width = layout.width + 8 * (layout.width % 128 == 0)  # or its rows would compete for the same cache sets
            numbers, scales, in_range = self._source.numbers(kind, width, may_round, is_scaled=True)
            self._converted[key] = (numbers, scales) if in_range else None
        return self._converted[key]

    def for_each_set(self, members: NDArray[np.bool_]) -> "EmissionTable":
        """A copy of the rows for each set of states, in which only its members emit. The first set holds all."""
        logs = np.where(members[:, None], self.logs, -np.inf).reshape(-1, self.logs.shape[1])
        origins = np.tile(np.arange(len(self.logs), dtype=np.uint32), len(members))
        return EmissionTable(logs, self._n_word_symbols, origins)

    def words(self, kind: Kind, chain: Chain, filling_in: bool) -> Words:
        """What a kernel needs to leap, or NO_WORDS. Call it only for a kind that holds the table and the chain."""
        layout = chain.layout
        # With more lanes, filling in keeps the processor busy even without leaps.
        if not self._n_word_symbols or kind is Wide or not layout.single or (filling_in and layout.lanes > 4):
            return NO_WORDS
        known = self._words.setdefault(kind, WeakKeyDictionary())
        if chain not in known:
            weights, numbers = chain.weights(kind), self.numbers(kind, layout)
            assert weights and numbers
            known[chain] = multiply_out(kind, weights.matrix, *numbers, self._n_word_symbols)
        return known[chain]
