"""A chain's probabilities as checked tables, and the row of them that each position of a sequence uses.

A table for contexts of some length has an axis for each of their symbols, oldest first. Its last axis is what
comes next: a symbol, or lastly the end. `openings[n]` is for the context of a sequence's first n symbols.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers, log
from ...core.errors import InvalidModel
from ...core.probabilities import as_floats, check_totals, check_weights, normalised
from ...emissions.symbols import SymbolEmissions, check_table_size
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


def spelled(codes: Iterable[int], alphabet: Alphabet | None) -> str:
    word = [int(code) for code in codes]
    return repr(word if alphabet is None else alphabet.decode(np.array(word, np.int64)))


def checked_tables(
    transitions: ArrayLike, start: ArrayLike | None, ends: ArrayLike | None, alphabet: Alphabet | None
) -> Tables:
    if isinstance(transitions, np.ndarray) and transitions.ndim:
        check_table_size(1, len(transitions), transitions.ndim - 1, alphabet)
    moves = as_floats(transitions, "transitions")
    if len(set(moves.shape)) != 1 or not moves.size:
        raise InvalidModel(f"transitions have shape {moves.shape}, but need order + 1 axes, all of one length")
    if alphabet is not None and len(alphabet) != len(moves):
        raise InvalidModel(f"transitions have {len(moves)} symbols, but {alphabet!r} has {len(alphabet)}")
    stops = np.zeros(moves.shape[:-1]) if ends is None else as_floats(ends, "ends")
    if stops.shape != moves.shape[:-1]:
        raise InvalidModel(f"ends have shape {stops.shape}, but these transitions need {moves.shape[:-1]}")
    check_weights(moves, lambda *at: f"the transition that makes {spelled(at, alphabet)}")
    check_weights(stops[..., None], lambda *at: f"the end probability of {spelled(at[:-1], alphabet)}")
    steps, included = np.concatenate([moves, stops[..., None]], -1), "" if ends is None else ", its end included,"
    totals = steps.sum(-1, keepdims=True)
    check_totals(totals, lambda *at: f"the transitions out of {spelled(at[:-1], alphabet)}{included}")
    openings = averaged(steps)[: max(moves.ndim - 1, 1)]
    openings[0] = without_end(openings[0])
    if start is not None:
        _open_with(as_floats(start, "start"), openings, alphabet)
    return Tables(steps, openings)


def _open_with(joint: Floats, openings: list[Floats], alphabet: Alphabet | None) -> None:
    n_symbols = len(openings[0]) - 1
    if set(joint.shape) != {n_symbols} or joint.ndim > len(openings):
        axes = "one axis" if len(openings) == 1 else f"1 to {len(openings)} axes"
        raise InvalidModel(f"start has shape {joint.shape}, but needs {axes} of {n_symbols}")
    check_weights(joint, lambda *at: f"the start probability of {spelled(at, alphabet)}")
    check_totals(joint.sum(keepdims=True), lambda *_: "the start probabilities")
    for length in reversed(range(joint.ndim)):
        table, joint = np.concatenate([joint, np.zeros_like(joint[..., :1])], -1), joint.sum(-1)
        openings[length] = normalised(table, table.sum(-1, keepdims=True), openings[length])
