"""Sequences as the engine sees them: laid end to end, with emissions produced one span at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidSequence
from .kernels.contexts import context_rows
from .kernels.tables import add_rows
from .numbers import Source
from .simd.memory import aligned
from .spans import SPAN_CELLS, Span
from .tables import EmissionTable
from .tiling import Layout
from .words import MIN_POSITIONS


class Window(NamedTuple):
    """The emissions of a span: position t emits `table[rows[t]]`."""

    table: EmissionTable
    rows: NDArray[np.uint32]

    def add_by_row(self, span: Span, posteriors: Floats, weights: Floats, totals: Floats) -> None:
        """Add each position's posteriors, times its sequence's weight, to its row of `totals`."""
        n_rows, n_states = totals.shape
        layout, copies = Layout.narrowest(n_states), 8 if n_rows <= 64 else 1
        padded = aligned(n_rows * copies, layout.width)
        padded.fill(0.0)
        rows = self.rows if self.table.origins is None else self.table.origins[self.rows]
        add_rows(layout.lanes, layout.single)(posteriors, rows, span.bounds, weights, copies, padded)
        totals += padded.reshape(n_rows, copies, -1).sum(1)[:, :n_states]


class Observations(ABC):
    """Sequence i takes up positions `bounds[i]` to `bounds[i + 1]`. None is empty."""

    bounds: Integers
    has_one_table = False  # rather than a row for each position

    @abstractmethod
    def window(self, span: Span) -> Window: ...


class SymbolObservations(Observations):
    """Codes, each below `n_codes`, that look their emissions up in one table.

    With an `order`, the row is context * n_codes + code, as `kernels.contexts.next_context` defines it.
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
        n_word_symbols = n_symbols if order == 0 and len(codes) >= MIN_POSITIONS else 0
        prepared = {} if prepared is None else prepared
        if n_word_symbols not in prepared:
            prepared[n_word_symbols] = EmissionTable(log_table, n_word_symbols)
        self.table, self.codes, self.bounds = prepared[n_word_symbols], codes, bounds
        self.n_symbols, self.n_codes, self.order = n_symbols, n_codes, order

    def window(self, span: Span) -> Window:
        if self.order == 0:
            return Window(self.table, self.codes[span.start : span.stop].astype(np.uint32))
        lead = min(self.order, span.start - int(self.bounds[span.first_sequence]))
        codes = self.codes[span.start - lead : span.stop].astype(np.int32)
        bounds = np.array([0, len(codes)]) if lead else span.bounds
        rows = np.empty(len(codes), np.uint32)
        context_rows(self.order)(codes, bounds, self.n_symbols, self.n_codes, rows)
        return Window(self.table, rows[lead:])


class MatrixObservations(Observations):
    """Log emissions that `evaluate(start, stop)` gives as a (positions, states) matrix."""

    def __init__(self, evaluate: Callable[[int, int], Floats], bounds: Integers, n_states: int) -> None:
        self.evaluate, self.bounds, self.n_states = evaluate, bounds, n_states

    def window(self, span: Span) -> Window:
        logs, expected = self.evaluate(span.start, span.stop), (len(span), self.n_states)
        if logs.shape != expected:
            raise InvalidSequence(f"log emissions have shape {logs.shape}, not (positions, states) = {expected}")
        if not logs.max() < np.inf:
            offset, state = np.argwhere(~(logs < np.inf))[0]
            sequence = int(self.bounds.searchsorted(span.start + offset, "right")) - 1
            raise InvalidSequence(
                f"the log emission of state {state} at position {span.start + offset - self.bounds[sequence]} "
                f"of sequence {sequence} is {logs[offset, state]}"
            )
        return Window(EmissionTable(logs), np.arange(len(span), dtype=np.uint32))


class FeatureObservations(Observations):
    """Rows of independent features, which `source_of(start, stop)` gives. No table of their logs need be made."""

    def __init__(self, source_of: Callable[[int, int], Source], bounds: Integers) -> None:
        self.source_of, self.bounds = source_of, bounds

    def window(self, span: Span) -> Window:
        return Window(EmissionTable(self.source_of(span.start, span.stop)), np.arange(len(span), dtype=np.uint32))


class ConstrainedObservations(Observations):
    """Other observations, where at position t only the states in `members[numbers[t]]` emit. Set 0 holds all."""

    def __init__(self, free: Observations, members: NDArray[np.bool_], numbers: Integers) -> None:
        self.free, self.bounds, self.members, self.numbers = free, free.bounds, members, numbers
        self.table: EmissionTable | None = None
        if isinstance(free, SymbolObservations):
            n_rows = len(members) * len(free.table.logs)
            if n_rows <= len(numbers) and n_rows * members.shape[1] <= 4 * SPAN_CELLS:
                self.table = free.table.for_each_set(members)

    def window(self, span: Span) -> Window:
        window, numbers = self.free.window(span), self.numbers[span.positions]
        if not numbers.any():
            return window
        table, rows = window
        if self.table is not None:
            return Window(self.table, numbers.astype(np.uint32) * np.uint32(len(table.logs)) + rows)
        logs = np.where(self.members.take(numbers, 0), table.logs.take(rows, 0), -np.inf)
        return Window(EmissionTable(logs, origins=rows), np.arange(len(span), dtype=np.uint32))
