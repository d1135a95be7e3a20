"""A model as its author would draw it: what every picture and summary of a model starts from."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.edges import Edges
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec
from .emitting import Grid, brief_emissions, brief_symbols, grids_of, symbol_grid
from .text import probability_text

MAX_TERMINAL_ARROWS = 3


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


def diagram_of(spec: ModelSpec, min_probability: float = 0.0) -> Diagram:
    """With only the transitions above `min_probability`."""
    if spec.drawing is None:
        nodes = list(map(Node, spec.state_names, spec.labels, map(tuple, brief_emissions(spec.emissions))))
        grids = [(list(spec.state_names), grid) for grid in grids_of(spec.emissions)]
        diagram = Diagram(nodes, spec.start, spec.edges, spec.ends, grids)
    else:
        diagram = _as_drawn(spec)
    return replace(diagram, edges=_among(diagram.edges, diagram.edges.probabilities > min_probability))


def _among(edges: Edges, kept: NDArray[np.bool_]) -> Edges:
    return Edges(edges.sources[kept], edges.targets[kept], edges.probabilities[kept])


def _as_drawn(spec: ModelSpec) -> Diagram:
    """A drawing numbers the begin and the end as one node, after its states."""
    states, arrows = spec.drawing.states, Edges(*spec.drawing.arrows[:3])
    table = as_symbols(spec.emissions)
    notes, grids = _drawn_symbols(spec, table.symbols) if table else _drawn_numbers(spec)
    nodes = [
        Node(state.name, state.label, tuple(notes[state.name]), _duration_text(state.duration))
        if state.length
        else Node(state.name, None)
        for state in states
    ]
    starts, stops = arrows.sources == len(states), arrows.targets == len(states)
    start = Edges(arrows.targets, arrows.sources, arrows.probabilities * starts).sum_by_source(len(states) + 1)[:-1]
    ends = arrows.sum_by_source(len(states) + 1, arrows.probabilities * stops)[:-1] if stops.any() else None
    return Diagram(nodes, start, _among(arrows, ~starts & ~stops), ends, grids)


def _drawn_numbers(spec: ModelSpec) -> tuple[dict[str, list[str]], list[tuple[list[str], Grid]]]:
    """All the parts of a drawn state emit alike."""
    parts = {name: part for part, name in enumerate(spec.part_of)}
    grids = [(list(parts), grid._replace(values=grid.values[[*parts.values()]])) for grid in grids_of(spec.emissions)]
    return dict(zip(spec.part_of, brief_emissions(spec.emissions), strict=True)), grids


def _drawn_symbols(spec: ModelSpec, symbols: list[str]) -> tuple[dict[str, list[str]], list[tuple[list[str], Grid]]]:
    """A grid for each length of word and each order."""
    kinds: dict[tuple[int, int], dict[str, Floats]] = {}
    for index, state in enumerate(spec.drawing.states):
        if state.length:
            table = spec.drawing.tables.of_state(spec.emissions, index)
            kinds.setdefault((state.length, state.order), {})[state.name] = table
    notes, grids = dict[str, list[str]](), []
    for (length, order), tables in sorted(kinds.items()):
        grid = symbol_grid(symbols, np.stack(list(tables.values())), are_words=length > 1)
        notes |= dict(zip(tables, brief_symbols(grid, order), strict=True))
        grids.append((list(tables), grid))
    return notes, grids


def _duration_text(duration: Any) -> str:
    if duration is None:
        return ""
    if hasattr(duration, "probabilities"):
        shortest, longest = np.flatnonzero(duration.probabilities)[[0, -1]] + 1
        upwards = f" to {longest}"
    else:
        shortest, upwards = getattr(duration, "length", None) or duration.shape, "+"
    return f"lasts {shortest}" if duration.mean == shortest else f"lasts {shortest}{upwards}, mean {duration.mean:,.5g}"
