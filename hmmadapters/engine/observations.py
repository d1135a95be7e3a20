"""Sequences as the engine sees them: laid end to end, with emissions produced one span at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidSequence
from .chain import Layout
from .kernels.numbers import Kind
from .kernels.tables import add_rows, context_rows
from .spans import Span


class EmissionTable:
    """Rows of log emissions, one column a state, converted to each kind of number on demand."""

    def __init__(self, logs: Floats) -> None:
        self.logs = np.require(logs, np.float64, "CW")
        self._converted: dict[tuple[Kind, Layout], tuple[Floats, Floats] | None] = {}

    def numbers(self, kind: Kind, layout: Layout) -> tuple[Floats, Floats] | None:
        """The rows and their scales, or None where that kind cannot hold them."""
        if (kind, layout) not in self._converted:
            scales = np.empty(len(self.logs))
            numbers = layout.convert(kind, self.logs, layout.width, scales)
            self._converted[kind, layout] = None if numbers is None else (numbers, scales)
        return self._converted[kind, layout]


class Window(NamedTuple):
    """The emissions of a span: position t emits `table[rows[t]]`."""

    table: EmissionTable
    rows: NDArray[np.uint32]

    def add_by_row(self, span: Span, posteriors: Floats, weights: Floats, totals: Floats) -> None:
        """Add each position's posteriors, times its sequence's weight, to its row of `totals`."""
        add_rows(2 if totals.shape[1] <= 2 else 4)(posteriors, self.rows, span.bounds, weights, totals)


class Observations(ABC):
    """Sequence i takes up positions `bounds[i]` to `bounds[i + 1]`. None is empty."""

    bounds: Integers

    @abstractmethod
    def window(self, span: Span) -> Window: ...


class SymbolObservations(Observations):
    """Codes, each below `n_codes`, that look their emissions up in one table.

    With an `order`, the row is context * n_codes + code, as `kernels.tables.next_context` defines it.
    """

    def __init__(
        self, log_table: Floats, codes: Integers, bounds: Integers, n_symbols: int, n_codes: int, order: int = 0
    ) -> None:
        self.table, self.codes, self.bounds = EmissionTable(log_table), codes, bounds
        self.n_symbols, self.n_codes, self.order = n_symbols, n_codes, order

    def window(self, span: Span) -> Window:
        if self.order == 0:
            return Window(self.table, self.codes[span.start : span.stop].astype(np.uint32))
        lead = min(self.order, span.start - int(self.bounds[span.first_sequence]))
        codes = self.codes[span.start - lead : span.stop].astype(np.int32)
        bounds = np.array([0, len(codes)]) if lead else span.bounds
        rows = np.empty(len(codes), np.uint32)
        context_rows()(codes, bounds, self.n_symbols, self.n_codes, self.order, rows)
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
