"""Sequences as the engine sees them: laid end to end, with emissions produced one block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ...core.errors import InvalidSequence
from .blocks import BLOCK_CELLS, Block
from .contexts import context_rows
from .kmers import MIN_POSITIONS
from .tables import EmissionRows, EmissionTable
from .tabulation import Source


class Observations(ABC):
    """Sequence i takes up positions `bounds[i]` to `bounds[i + 1]`. None is empty."""

    bounds: Integers
    has_one_table = False  # rather than a row for each position

    @abstractmethod
    def emissions(self, block: Block) -> EmissionRows: ...


class SymbolObservations(Observations):
    """Codes, each below `n_codes`, that look their emissions up in one table.

    With an `order`, the row is context * n_codes + code, as `contexts.next_context` defines it.
    """

    has_one_table = True

    def __init__(
        self,
        log_table: Floats,
        codes: Integers,
        bounds: Integers,
        n_symbols: int,
        n_codes: int,
        order: int = 0,
        prepared: dict[int, EmissionTable] | None = None,
    ) -> None:
        """Calls with the same table can share its conversions, by passing the same `prepared`."""
        n_kmer_symbols = n_symbols if order == 0 and len(codes) >= MIN_POSITIONS else 0
        prepared = {} if prepared is None else prepared
        if n_kmer_symbols not in prepared:
            prepared[n_kmer_symbols] = EmissionTable(log_table, n_kmer_symbols)
        self.table, self.codes, self.bounds = prepared[n_kmer_symbols], codes, bounds
        self.n_symbols, self.n_codes, self.order = n_symbols, n_codes, order

    def emissions(self, block: Block) -> EmissionRows:
        if self.order == 0:
            return EmissionRows(self.table, self.codes[block.start : block.stop].astype(np.uint32))
        lead = min(self.order, block.start - int(self.bounds[block.first_sequence]))
        codes = self.codes[block.start - lead : block.stop].astype(np.int32)
        bounds = np.array([0, len(codes)]) if lead else block.bounds
        rows = np.empty(len(codes), np.uint32)
        context_rows(self.order)(codes, bounds, self.n_symbols, self.n_codes, rows)
        return EmissionRows(self.table, rows[lead:])


class MatrixObservations(Observations):
    """Log emissions that `evaluate(start, stop)` gives as a (positions, states) matrix."""

    def __init__(self, evaluate: Callable[[int, int], Floats], bounds: Integers, n_states: int) -> None:
        self.evaluate, self.bounds, self.n_states = evaluate, bounds, n_states

    def emissions(self, block: Block) -> EmissionRows:
        logs, expected = self.evaluate(block.start, block.stop), (len(block), self.n_states)
        if logs.shape != expected:
            raise InvalidSequence(f"log emissions have shape {logs.shape}, not (positions, states) = {expected}")
        if not logs.max() < np.inf:
            offset, state = np.argwhere(~(logs < np.inf))[0]
            sequence = int(self.bounds.searchsorted(block.start + offset, "right")) - 1
            raise InvalidSequence(
                f"the log emission of state {state} at position {block.start + offset - self.bounds[sequence]} "
                f"of sequence {sequence} is {logs[offset, state]}"
            )
        return EmissionRows.in_order(EmissionTable(logs), len(block))


class FeatureObservations(Observations):
    """Rows of independent features, which `source_of(start, stop)` gives. No table of their logs need be made."""

    def __init__(self, source_of: Callable[[int, int], Source], bounds: Integers) -> None:
        self.source_of, self.bounds = source_of, bounds

    def emissions(self, block: Block) -> EmissionRows:
        return EmissionRows.in_order(EmissionTable(self.source_of(block.start, block.stop)), len(block))


class ConstrainedObservations(Observations):
    """Other observations, where at position t only the states in `members[numbers[t]]` emit. Set 0 holds all."""

    def __init__(self, free: Observations, members: NDArray[np.bool_], numbers: Integers) -> None:
        self.free, self.bounds, self.members, self.numbers = free, free.bounds, members, numbers
        self.table: EmissionTable | None = None
        if isinstance(free, SymbolObservations):
            n_rows = len(members) * len(free.table.logs)
            if n_rows <= len(numbers) and n_rows * members.shape[1] <= 4 * BLOCK_CELLS:
                self.table = free.table.for_each_set(members)

    def emissions(self, block: Block) -> EmissionRows:
        emissions, numbers = self.free.emissions(block), self.numbers[block.positions]
        if not numbers.any():
            return emissions
        table, rows = emissions
        if self.table is not None:
            return EmissionRows(self.table, numbers.astype(np.uint32) * np.uint32(len(table.logs)) + rows)
        logs = np.where(self.members.take(numbers, 0), table.logs.take(rows, 0), -np.inf)
        return EmissionRows.in_order(EmissionTable(logs, origins=rows), len(block))
