"""A model in the states that its author named, with what they emit: what every picture and summary starts from."""

from dataclasses import dataclass, replace
from itertools import compress, product
from typing import NamedTuple, Protocol

import numpy as np

from ..core.arrays import Floats
from ..core.edges import Edges
from ..emissions.base import Emissions
from ..emissions.constraints import PROBABILITY, PROPORTION, SIMPLEX
from ..emissions.symbols import as_symbols
from ..transitions.base import Transitions
from .text import counted, printable, probability_text

MAX_CONTEXT_COLUMNS = 64
MAX_TERMINAL_ARROWS = 3


class Grid(NamedTuple):
    title: str
    columns: list[str]
    values: Floats  # (states, columns)
    are_probabilities: bool


def family_text(family: Emissions, order: int) -> str:
    if not (table := as_symbols(family)):
        return printable(family.describe(), 400)
    listed = f"{counted(table.n_symbols, 'symbol')} ({printable(' '.join(table.symbols[:40]))})"
    return (getattr(table.alphabet, "name", None) or listed) + f", order {order}" * (order > 0)


def grids_of(family: Emissions) -> list[Grid]:
    """A grid for each kind of parameter; none for another library's distributions."""
    if table := as_symbols(family):
        return [symbol_grid(table.symbols, table.probabilities)]
    own, grids = family.numeric or family, []
    for key, (title, values) in own.displayed().items():
        headings = [own.cell_name(key, cell) or "value" for cell in np.ndindex(values.shape[1:])]
        are_probabilities = own.constraint(key) in (PROBABILITY, PROPORTION, SIMPLEX)
        grids.append(Grid(title, headings, values.reshape(len(values), -1), are_probabilities))
    return grids


def brief_emissions(family: Emissions) -> list[list[str]]:
    """For each state, the lines that fit inside its node; none if there is too much to say."""
    if family.emits_symbols:
        return brief_symbols(grids_of(family)[0], family.order)
    return [list(map(printable, family.brief(state))) for state in range(family.n_states)]


def brief_symbols(grid: Grid, order: int) -> list[list[str]]:
    return [[f"order {order}"] if order else _likeliest(grid.columns, row) for row in grid.values]


def _likeliest(symbols: list[str], row: Floats) -> list[str]:
    if len(row) > 1 and np.ptp(row) < 1e-12:
        return [f"each {probability_text(row[0], 2)}"]
    shown = np.flatnonzero(row)
    if is_cut := len(shown) > 6:
        shown = np.argsort(-row, kind="stable")[:3]
    cells = [f"{printable(symbols[each], 7)}: {probability_text(row[each], 2)}" for each in shown] + ["…"] * is_cut
    width = 3 if len(cells) > 4 else 2
    return ["  ".join(cells[first : first + width]) for first in range(0, len(cells), width)]


def symbol_grid(symbols: list[str], tables: Floats, are_words: bool = False) -> Grid:
    """After the states, the tables have an axis for each symbol of a word, or of a context and its symbol."""
    space, values = " " * (max(map(len, symbols)) > 1), tables.reshape(len(tables), -1)
    words = product(symbols, repeat=tables.ndim - 1)
    if tables.ndim == 2:
        return Grid("P(symbol)", symbols, tables, True)
    if are_words:
        used = np.asarray(values.any(0))
        return Grid("P(word)", list(map(space.join, compress(words, used))), values[:, used], True)
    if values.shape[1] > MAX_CONTEXT_COLUMNS:
        return Grid("P(symbol), averaged over contexts", symbols, tables.mean(tuple(range(1, tables.ndim - 1))), True)
    return Grid("P(symbol | context)", [f"{word[-1]}|{space.join(word[:-1])}" for word in words], values, True)


class Node(NamedTuple):
    name: str
    label: str | None  # None for a silent state
    notes: tuple[str, ...] = ()  # what it emits, in a few words
    duration: str = ""  # if it has an explicit one


@dataclass(frozen=True)
class Diagram:
    nodes: list[Node]
    start: Floats
    edges: Edges
    ends: Floats | None
    emissions: list[tuple[list[str], Grid]]  # each with the names of its rows
    order: int  # of the named states, which compiling their words may raise

    @property
    def labels(self) -> list[str]:
        return [label for label in dict.fromkeys(node.label for node in self.nodes) if label is not None]

    def with_terminals(self) -> tuple[list[Node], Edges]:
        """With nodes for the beginning and the end. Where their arrows would be clutter, the states get notes."""
        nodes = [node._replace(notes=(*node.notes, node.duration)) if node.duration else node for node in self.nodes]
        parts = [self.edges]
        for name, word, values in [("begin", "start", self.start), ("end", "end", self.ends)]:
            if values is None:
                continue
            states = np.flatnonzero(values)
            if len(states) > MAX_TERMINAL_ARROWS or len(states) == len(self.nodes):
                for state in states:
                    note = f"{word} {probability_text(values[state], 2)}"
                    nodes[state] = nodes[state]._replace(notes=(*nodes[state].notes, note))
            else:
                pair = (np.full_like(states, len(nodes)), states)
                parts.append(Edges(*(pair if name == "begin" else pair[::-1]), values[states]))
                nodes.append(Node(name, None))
        return nodes, Edges(*map(np.concatenate, zip(*parts, strict=True)))


class Graph(Protocol):
    def diagram(self, emissions: Emissions) -> Diagram: ...


class Model(Protocol):
    """What is read of a ModelSpec. It shows itself through this package, which therefore does not import it."""

    n_states: int
    state_names: tuple[str, ...]
    labels: tuple[str, ...]
    start: Floats
    ends: Floats | None
    emissions: Emissions
    frozen: frozenset[str]
    transition_model: Transitions

    @property
    def start_model(self) -> Transitions | str | None: ...
    @property
    def edges(self) -> Edges: ...
    @property
    def drawing(self) -> Graph | None: ...


def diagram_of(spec: Model, min_probability: float = 0.0) -> Diagram:
    """With only the transitions above `min_probability`."""
    if spec.drawing is None:
        nodes = list(map(Node, spec.state_names, spec.labels, map(tuple, brief_emissions(spec.emissions))))
        grids = [(list(spec.state_names), grid) for grid in grids_of(spec.emissions)]
        diagram = Diagram(nodes, spec.start, spec.edges, spec.ends, grids, spec.emissions.order)
    else:
        diagram = spec.drawing.diagram(spec.emissions)
    (sources, targets, probabilities), kept = diagram.edges, diagram.edges.probabilities > min_probability
    return replace(diagram, edges=Edges(sources[kept], targets[kept], probabilities[kept]))
