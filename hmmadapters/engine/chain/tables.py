"""Emissions as the kernels read them: rows of numbers, a column a state."""

from functools import cache, cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.elementary import load_clipped
from ..simd.memory import aligned
from .blocks import BLOCK_CELLS, Block
from .kmers import NO_KMERS, KmerProducts, multiply_out
from .semirings import Number, Scaled, Semiring, Wide
from .tabulation import Source
from .tiling import Layout
from .weights import Chain

_LEAST_UNSCALED_TOP = -8.0


class Readable(NamedTuple):
    """A table as the intra-sequence kernels take it: `read(numbers, row, first state, zero)` gives a tile."""

    read: Kernel
    numbers: Any
    scales: Floats


@inlined
def _read(numbers: Any, row: int, at: int, zero: Number) -> Number:
    return zero.load(numbers, row, at)


class EmissionTable:
    """Rows of log emissions, converted to each semiring on demand."""

    def __init__(
        self, logs: Floats | Source, n_kmer_symbols: int = 0, origins: NDArray[np.uint32] | None = None
    ) -> None:
        """If the first `n_kmer_symbols` rows are plain symbols, k-mers of them may be multiplied out.

        A table that was made from another gives, in `origins`, the row of that one under which each row is counted.
        """
        self._given = logs
        self._n_kmer_symbols, self.origins = n_kmer_symbols, origins
        self._kmers: dict[Semiring, WeakKeyDictionary[Chain, KmerProducts]] = {}
        self._converted: dict[tuple[Semiring, int, bool, bool], tuple[Floats, Floats] | None] = {}

    @cached_property
    def source(self) -> Source:
        return self._given if isinstance(self._given, Source) else Source.of_logs(self._given)

    @cached_property
    def logs(self) -> Floats:
        return self.source.logs()

    def numbers(
        self, semiring: Semiring, layout: Layout, may_round: bool = False, is_scaled: bool = True
    ) -> tuple[Floats, Floats] | None:
        """The rows and their scales, or None where that semiring cannot hold them without rounding some to 0."""
        may_round &= semiring is Scaled
        if (key := (semiring, layout.width, may_round, is_scaled)) not in self._converted:
            width = layout.width + 8 * (layout.width % 128 == 0)  # or its rows would compete for the same cache sets
            numbers, scales, in_range = self.source.numbers(semiring, width, may_round, is_scaled)
            self._converted[key] = (numbers, scales) if in_range else None
        return self._converted[key]

    def for_lookup(self, semiring: Semiring, layout: Layout, may_round: bool) -> tuple[Floats, Floats] | None:
        """As `numbers`, but with no scales if every row is near enough to one already, which spares their lookup."""
        found = self.numbers(semiring, layout, may_round, is_scaled=False) if self._is_near_one else None
        return found or self.numbers(semiring, layout, may_round)

    @cached_property
    def _is_near_one(self) -> bool:
        tops = self.logs.max(1)
        return bool(np.all((tops <= 0) & ((tops > _LEAST_UNSCALED_TOP) | (tops == -np.inf))))

    def readable(self, semiring: Semiring, layout: Layout) -> Readable | None:
        numbers = self.numbers(semiring, layout)
        return numbers and Readable(_read, *numbers)

    def for_each_set(self, members: NDArray[np.bool_]) -> "EmissionTable":
        """A copy of the rows for each set of states, in which only its members emit. The first set holds all."""
        logs = np.where(members[:, None], self.logs, -np.inf).reshape(-1, self.logs.shape[1])
        origins = np.tile(np.arange(len(self.logs), dtype=np.uint32), len(members))
        return EmissionTable(logs, self._n_kmer_symbols, origins)

    def kmers(self, semiring: Semiring, chain: Chain, filling_in: bool) -> KmerProducts:
        """The products for k-mer lookup, or NO_KMERS. The semiring must be able to hold the table and the chain."""
        layout = chain.layout
        # With more lanes, filling in keeps the processor busy even without the lookup.
        is_suited = layout.single and not (chain.varies or (filling_in and layout.lanes > 4))
        if not self._n_kmer_symbols or semiring is Wide or not is_suited:
            return NO_KMERS
        known = self._kmers.setdefault(semiring, WeakKeyDictionary())
        if chain not in known:
            weights, numbers = chain.weights(semiring), self.numbers(semiring, layout)
            assert weights and numbers
            known[chain] = multiply_out(semiring, weights.matrix, *numbers, self._n_kmer_symbols)
        return known[chain]


@cache
def _counting() -> NDArray[np.uint32]:
    return np.arange(2 * BLOCK_CELLS, dtype=np.uint32)


class EmissionRows(NamedTuple):
    """The emissions of a block: position t emits `table[rows[t]]`."""

    table: EmissionTable
    rows: NDArray[np.uint32]

    @property
    def is_in_order(self) -> bool:
        return isinstance(self, _InOrder)

    @staticmethod
    def in_order(table: EmissionTable, length: int) -> "EmissionRows":
        """With a row for each position."""
        is_kept = length <= len(_counting())
        return _InOrder(table, _counting()[:length] if is_kept else np.arange(length, dtype=np.uint32))

    def add_by_row(self, block: Block, posteriors: Floats, weights: Floats, totals: Floats) -> None:
        """Add each position's posteriors, times its sequence's weight, to its row of `totals`."""
        n_rows, n_states = totals.shape
        layout, copies = Layout.narrowest(n_states), 8 if n_rows <= 64 else 1
        padded = aligned(n_rows * copies, layout.width)
        padded.fill(0.0)
        rows = self.rows if self.table.origins is None else self.table.origins[self.rows]
        add_rows(layout.lanes, layout.single)(posteriors, rows, block.bounds, weights, copies, padded)
        totals += padded.reshape(n_rows, copies, -1).sum(1)[:, :n_states]


class _InOrder(EmissionRows):
    """Position t emits row t, so a kernel can evaluate it on the way, and needs no table."""


@specialised
def add_rows(lanes: int, single: bool) -> Kernel:
    """Compile totals[rows[t] * copies + t % copies] += weights[piece] * values[t], for totals padded to the lanes.

    Neighbouring positions add to different copies of a row, a power of two, so that none waits for another.
    """

    def loop(values: Any, rows: Any, bounds: Any, weights: Any, copies: int, totals: Any) -> None:
        zeros = v.zeros(lanes)
        for piece in range(len(bounds) - 1):
            weight = weights[piece]
            for t in range(max(bounds[piece], 0), bounds[piece + 1]):
                row = rows[t] * copies + (t & (copies - 1))
                for tile in range(1 if single else totals.shape[1] // lanes):
                    added = load_clipped(values, t, tile * lanes, zeros) * weight
                    v.store(totals, row, tile * lanes, v.load(totals, row, tile * lanes, zeros) + added)

    return loop
