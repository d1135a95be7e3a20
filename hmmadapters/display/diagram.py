"""A model in the states that its author named: what every picture and summary of a model starts from."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..core.arrays import Floats
from ..core.edges import Edges
from ..emissions.base import Emissions
from ..transitions.base import Transitions
from .emitting import Grid, brief_emissions, grids_of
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
