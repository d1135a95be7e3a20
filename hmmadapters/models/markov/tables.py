"""A chain's probabilities as tables, and the row of them that each position of a sequence uses.

A table for contexts of some length has an axis for each of their symbols, oldest first. Its last axis is what
comes next: a symbol, or lastly the end. `openings[n]` is for the context of a sequence's first n symbols.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers, log
from ...core.probabilities import normalised
from ...emissions.symbols import SymbolEmissions
from ...engine import Block, SymbolObservations, plan_jobs
from ...spec.sequences import Batch


class Tables(NamedTuple):
    steps: Floats  # for a full context
    openings: list[Floats]  # for contexts of 0 to max(order, 1) - 1 symbols


def averaged(steps: Floats) -> list[Floats]:
    """A table for each length of context from 0, averaged over the symbols that are missing from it."""
    tables = [steps]
    while tables[0].ndim > 1:
        tables.insert(0, tables[0].mean(0))
    return tables


def without_end(table: Floats) -> Floats:
    """For the first symbol, since no sequence is empty."""
    symbols = table[:-1]
    return np.append(normalised(symbols, symbols.sum(keepdims=True), np.full(len(symbols), 1 / len(symbols))), 0.0)


class Rows:
    """Numbers each pair of a context and a code: first as `averaged` orders contexts, then as the openings do."""

    def __init__(self, reader: SymbolEmissions, has_ends: bool) -> None:
        self.reader, self.has_ends, self.order, self.n_symbols = reader, has_ends, reader.order, reader.n_symbols
        self.n_codes = reader.n_codes + 1  # the end is the last
        self.n_openings = max(self.order, 1)
        self.firsts = np.cumsum([0] + [self.n_symbols**length for length in range(self.order + 1)])
        self.n_rows = int(self.firsts[-1] + self.firsts[self.n_openings]) * self.n_codes

    def log_probabilities(self, tables: Tables) -> Floats:
        rows = np.concatenate(
            [each.reshape(-1, self.n_symbols + 1) for each in averaged(tables.steps) + tables.openings]
        )
        symbols, alphabet = rows[:, :-1], self.reader.alphabet
        unknown = symbols.sum(1, keepdims=True)
        ambiguous = symbols[:, :0] if alphabet is None else symbols @ alphabet.ambiguities.T
        return log(np.hstack([symbols, unknown, ambiguous, rows[:, -1:]])).ravel()

    def of(self, batch: Batch) -> Iterator[tuple[Block, Integers]]:
        """A block at a time. Under an end state each sequence has one more position, for its end."""
        codes, bounds = batch.values, batch.bounds
        if self.has_ends:
            codes = codes.astype(np.min_scalar_type(self.n_codes))
            codes, bounds = np.insert(codes, bounds[1:], self.n_codes - 1), bounds + np.arange(len(bounds))
        contexts = SymbolObservations(np.zeros((1, 1)), codes, bounds, self.n_symbols, self.n_codes, self.order)
        for job in plan_jobs(bounds, 1):
            for block in job:
                rows = contexts.emissions(block).rows
                for length in range(self.n_openings if block.opens else 0):
                    at = (block.bounds[:-1] + length)[np.diff(block.bounds) > length]
                    is_unbroken = rows[at] >= self.firsts[length] * self.n_codes
                    rows[at[is_unbroken]] += np.uint32(self.firsts[-1] * self.n_codes)
                yield block, rows

    def counts(self, batch: Batch, weights: Floats) -> tuple[list[Floats], list[Floats]]:
        """Tables of counts for each length of context: away from the openings, and in them. No ambiguity counts."""
        totals = np.zeros(self.n_rows)
        for block, rows in self.of(batch):
            totals += np.bincount(rows, np.repeat(weights[block.sequences], np.diff(block.bounds)), self.n_rows)
        plain = totals.reshape(-1, self.n_codes)[:, [*range(self.n_symbols), -1]]

        def by_length(rows: Floats, n_lengths: int) -> list[Floats]:
            parts = np.split(rows, self.firsts[1:n_lengths])
            return [part.reshape(*[self.n_symbols] * length, -1) for length, part in enumerate(parts)]

        return by_length(plain[: self.firsts[-1]], self.order + 1), by_length(plain[self.firsts[-1] :], self.n_openings)
