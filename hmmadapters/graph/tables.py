"""The symbol emissions of named states, to and from those of their nodes, which all have one order.

A named state's *table* is P(symbol | its own context) or, for a word, P(word) with an axis a symbol. A word's nodes
emit it by the chain rule: each one's context holds the symbols of the word so far. Tables of one shape are worked on
together, as a *stack*. It has only the tables of the *sources*: the states that are the first to have theirs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers, bounds_of
from ..core.probabilities import normalised
from ..emissions.symbols import SymbolEmissions, check_table_size
from .structure import State


def reverse_complements(stack: Floats) -> Floats:
    """For bases in the order ACGT."""
    return np.flip(stack, tuple(range(1, stack.ndim))).transpose(0, *range(stack.ndim - 1, 0, -1))


class _Kind(NamedTuple):
    """What makes one stack."""

    length: int
    order: int
    sources: list[int]
    nodes: Integers  # the first of each source
    mirrored: Integers  # the rows that some state emits the reverse complement of
    mirror_nodes: Integers  # and the first node that does


class Tables:
    def __init__(self, states: Sequence[State], owners: Integers, offsets: Integers) -> None:
        self.states, self._first_nodes = states, owners.searchsorted(np.arange(len(states)))
        firsts: dict[tuple[int, bool, int], int] = {}
        self._ties = [
            firsts.setdefault((states[owner].emissions_of, states[owner].is_mirrored, offset), node)
            for node, (owner, offset) in enumerate(zip(owners.tolist(), offsets.tolist(), strict=True))
        ]
        by_shape: dict[tuple[int, int], list[int]] = {}
        for index, state in enumerate(states):
            if state.length and state.emissions_of == index:
                by_shape.setdefault((state.length, state.order), []).append(index)
        self._kinds = []
        for shape, sources in by_shape.items():
            mirrors = np.array([firsts.get((source, True, 0), -1) for source in sources])
            rows = np.flatnonzero(mirrors >= 0)
            self._kinds.append(_Kind(*shape, sources, self._first_nodes[sources], rows, mirrors[rows]))

    def compiled(self, tables: dict[int, Floats], alphabet: Alphabet | None) -> SymbolEmissions:
        """From the table of each source."""
        n_symbols, order = len(next(iter(tables.values()))), max(table.ndim for table in tables.values()) - 1
        check_table_size(len(self._ties), n_symbols, order, alphabet)
        stacks = [np.stack([tables[source] for source in kind.sources]) for kind in self._kinds]
        return SymbolEmissions(self._spread(stacks, as_probabilities=True), alphabet, self._ties)

    def read(self, emissions: SymbolEmissions) -> dict[int, Floats]:
        """The inverse of `compiled`."""
        stacks = zip(self._kinds, self._stacks(emissions), strict=True)
        return {source: table for kind, stack in stacks for source, table in zip(kind.sources, stack, strict=True)}

    def of_state(self, emissions: SymbolEmissions, index: int) -> Floats:
        """The table of any state that emits, on its own strand."""
        return _joint(_conditionals(emissions, self.states[index], self._first_nodes[[index]]))[0]

    def pooled_counts(self, emissions: SymbolEmissions, counts: Floats, pseudocount: float = 0.0) -> Floats:
        """Counts summed over tied nodes, summed further over all that the graph makes one parameter."""
        totals = self._totals(emissions, counts, is_gradient=False)
        for total, stack in zip(totals, self._stacks(emissions), strict=True):
            total += pseudocount * total.any(tuple(range(1, total.ndim)), keepdims=True) * (stack > 0)
        return self._spread(totals, as_probabilities=False)

    # All the stacks' cells as one flat array

    def cells(self, emissions: SymbolEmissions) -> Floats:
        return np.concatenate(self._stacks(emissions), None)

    def with_cells(self, emissions: SymbolEmissions, cells: Floats) -> SymbolEmissions:
        stacks = self._stacks(emissions)
        parts = np.split(cells, bounds_of([stack.size for stack in stacks])[1:-1])
        stacks = [part.reshape(stack.shape) for part, stack in zip(parts, stacks, strict=True)]
        return emissions.with_parameters({"probabilities": self._spread(stacks, as_probabilities=True)})

    def cell_counts(self, emissions: SymbolEmissions, counts: Floats) -> Floats:
        """From counts summed over tied nodes, numbers that give the likelihood's gradient as counts do."""
        return np.concatenate(self._totals(emissions, counts, is_gradient=True), None)

    def groups(self, n_symbols: int) -> Integers:
        """For each cell, the number of the distribution that it belongs to."""
        sizes = [np.full(len(kind.sources) * n_symbols**kind.order, n_symbols**kind.length) for kind in self._kinds]
        return np.repeat(np.arange(sum(map(len, sizes))), np.concatenate(sizes))

    def cell_names(self, emissions: SymbolEmissions, state_names: Sequence[str]) -> list[str]:
        names = []
        for kind in self._kinds:
            cells = [
                emissions.cell_name("probabilities", index)
                if kind.length == 1
                else " ".join(emissions.symbols[code] for code in index)
                for index in np.ndindex((emissions.n_symbols,) * (kind.length + kind.order))
            ]
            names += [f"emission[{state_names[source]}, {cell}]" for source in kind.sources for cell in cells]
        return names

    def _stacks(self, emissions: SymbolEmissions) -> list[Floats]:
        return [_joint(_conditionals(emissions, kind, kind.nodes)) for kind in self._kinds]

    def _totals(self, emissions: SymbolEmissions, counts: Floats, is_gradient: bool) -> list[Floats]:
        totals = []
        for kind in self._kinds:
            totals.append(_own_counts(emissions, counts, kind, kind.nodes, is_gradient))
            if len(kind.mirrored):
                mirrors = _own_counts(emissions, counts, kind, kind.mirror_nodes, is_gradient)
                totals[-1][kind.mirrored] += reverse_complements(mirrors)
        return totals

    def _spread(self, stacks: list[Floats], as_probabilities: bool) -> Floats:
        cells = np.empty((len(self._ties), *max(stack.shape[1:] for stack in stacks)))
        for kind, own in zip(self._kinds, stacks, strict=True):
            mirrors = [(kind.mirror_nodes, reverse_complements(own[kind.mirrored]))] if len(kind.mirrored) else []
            for nodes, stack in [(kind.nodes, own), *mirrors]:
                for offset in range(kind.length):
                    tables = stack if kind.length == 1 else _at_offset(stack, offset, as_probabilities)
                    cells[nodes + offset] = np.expand_dims(tables, tuple(range(1, 1 + cells.ndim - tables.ndim)))
        return cells[self._ties]


def _at_offset(words: Floats, offset: int, as_probabilities: bool) -> Floats:
    """One place's symbols, after each prefix."""
    stack = words.sum(tuple(range(offset + 2, words.ndim)))
    # Only an ambiguity code leads to a prefix that no word has. It gets the symbols of this place.
    stack = np.where(stack.any(-1, keepdims=True), stack, stack.sum(tuple(range(1, offset + 1)), keepdims=True))
    return normalised(stack, stack.sum(-1, keepdims=True), stack) if as_probabilities else stack


def _conditionals(emissions: SymbolEmissions, kind: _Kind | State, nodes: Integers) -> list[Floats]:
    """A stack for each place in the word."""
    unread = emissions.order - kind.order
    return [emissions.probabilities[(nodes + at, *[0] * (unread - at))] for at in range(kind.length)]


def _joint(conditionals: list[Floats]) -> Floats:
    stack, *later = conditionals
    for conditional in later:
        stack = stack[..., None] * conditional
    return stack


def _own_counts(emissions: SymbolEmissions, counts: Floats, kind: _Kind, nodes: Integers, is_gradient: bool) -> Floats:
    """Shaped as the stack. A word that a sequence's end cut short is completed in expectation.

    After an ambiguity code, a prefix may seem to go on more often than it occurs. A gradient has to allow for that.
    """
    conditionals, unread = _conditionals(emissions, kind, nodes), emissions.order - kind.order
    total, *later = (counts[nodes + at].sum(tuple(range(1, 1 + unread - at))) for at in range(kind.length))
    for offset, (seen, conditional) in enumerate(zip(later, conditionals[1:], strict=True), 1):
        cut_short = total - seen.sum(-1)
        if is_gradient:  # what follows a prefix that no word has counts for all the words with that symbol there
            prefixes, axes = _joint(conditionals[:offset])[..., None], tuple(range(1, offset + 1))
            joint, orphans = prefixes * conditional, (seen * (prefixes == 0)).sum(axes, keepdims=True)
            seen = seen * (prefixes > 0) + orphans * normalised(joint, joint.sum(axes, keepdims=True), joint)
            cut_short = np.where(prefixes[..., 0] > 0, cut_short, 0.0)
        total = seen + (cut_short if is_gradient else cut_short.clip(0))[..., None] * conditional
    return total * (_joint(conditionals) > 0)
