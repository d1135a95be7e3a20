"""The symbol emissions of named states, to and from those of their nodes, which all have one order.

A named state's *table* is P(symbol | its own context) or, for a word, P(word) with an axis a symbol. A word's nodes
emit it by the chain rule: each one's context holds the symbols of the word so far.
"""

from collections.abc import Sequence

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers, log
from ..core.probabilities import normalised
from ..emissions.symbols import SymbolEmissions, check_table_size
from .structure import State


def reverse_complement(table: Floats) -> Floats:
    """For bases in the order ACGT."""
    return np.flip(table).T


class Tables:
    def __init__(self, states: Sequence[State], owners: Integers, offsets: Integers) -> None:
        self.states, self._first_nodes = states, owners.searchsorted(np.arange(len(states)))
        self._sources = [index for index, state in enumerate(states) if state.length and state.emissions_of == index]
        firsts: dict[tuple[int, bool, int], int] = {}
        self._ties = [
            firsts.setdefault((states[owner].emissions_of, states[owner].is_mirrored, offset), node)
            for node, (owner, offset) in enumerate(zip(owners.tolist(), offsets.tolist(), strict=True))
        ]
        self._distinct = firsts

    def compiled(self, tables: dict[int, Floats], alphabet: Alphabet | None) -> SymbolEmissions:
        """From the table of each state that is the first to have it."""
        n_symbols, order = len(next(iter(tables.values()))), max(table.ndim for table in tables.values()) - 1
        check_table_size(len(self._ties), n_symbols, order, alphabet)
        cells = self._spread(tables, (n_symbols,) * (order + 1), as_probabilities=True)
        return SymbolEmissions(cells, alphabet, self._ties)

    def read(self, emissions: SymbolEmissions) -> dict[int, Floats]:
        """The inverse of `compiled`."""
        return {index: self.of_state(emissions, index) for index in self._sources}

    def pooled_counts(self, emissions: SymbolEmissions, counts: Floats, pseudocount: float = 0.0) -> Floats:
        """Counts summed over tied nodes, summed further over all that the graph makes one parameter."""
        totals = {index: np.zeros_like(table) for index, table in self.read(emissions).items()}
        for (source, is_mirrored, offset), node in self._distinct.items():
            if offset == 0:
                own = self._own_counts(emissions, counts, int(self._first_nodes.searchsorted(node, "right")) - 1)
                totals[source] += reverse_complement(own) if is_mirrored else own
        for index, total in totals.items():
            total += pseudocount * total.any() * (self.of_state(emissions, index) > 0)
        return self._spread(totals, counts.shape[1:], as_probabilities=False)

    def log_prior(self, emissions: SymbolEmissions) -> float:
        return sum(float(log(table[table > 0]).sum()) for table in self.read(emissions).values())

    def n_parameters(self, emissions: SymbolEmissions) -> int:
        return sum(
            int(np.count_nonzero(table) - (1 if self.states[index].length > 1 else table[..., 0].size))
            for index, table in self.read(emissions).items()
        )

    def _conditionals(self, emissions: SymbolEmissions, index: int) -> list[Floats]:
        state, cells = self.states[index], emissions.probabilities[self._first_nodes[index] :]
        return [cells[at][(0,) * (emissions.order - state.order - at)] for at in range(state.length)]

    def of_state(self, emissions: SymbolEmissions, index: int) -> Floats:
        """The table of any state that emits, on its own strand."""
        table, *later = self._conditionals(emissions, index)
        for conditional in later:
            table = table[..., None] * conditional
        return table

    def _own_counts(self, emissions: SymbolEmissions, counts: Floats, index: int) -> Floats:
        """Shaped as the state's table. A word that a sequence's end cut short is completed in expectation."""
        state, cells = self.states[index], counts[self._first_nodes[index] :]
        total, *later = (cells[at].sum(tuple(range(emissions.order - state.order - at))) for at in range(state.length))
        for seen, conditional in zip(later, self._conditionals(emissions, index)[1:], strict=True):
            total = seen + (total - seen.sum(-1)).clip(0)[..., None] * conditional
        return total * (self.of_state(emissions, index) > 0)

    def _spread(self, tables: dict[int, Floats], shape: tuple[int, ...], as_probabilities: bool) -> Floats:
        cells = np.empty((len(self._ties), *shape))
        for (source, is_mirrored, offset), node in self._distinct.items():
            table, length = (
                reverse_complement(tables[source]) if is_mirrored else tables[source],
                self.states[source].length,
            )
            if length > 1:
                table = table.sum(tuple(range(offset + 1, length)))
                # Only an ambiguity code leads to a prefix that no word has. It gets the symbols of this place.
                table = np.where(table.any(-1, keepdims=True), table, table.sum(tuple(range(offset))))
                table = normalised(table, table.sum(-1, keepdims=True), table) if as_probabilities else table
            cells[node] = table
        return cells[self._ties]
