"""A state graph's free parameters as one vector of unconstrained numbers: its edges and durations, then its symbols."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..core.arrays import Floats
from ..emissions.symbols import SymbolEmissions, as_symbols
from ..spec.model import ModelSpec
from ..transitions.simplex import Simplexes
from .durations import Duration
from .structure import BEGIN, END
from .tying import Tying

if TYPE_CHECKING:
    from .state_graph import StateGraph


class FreeGraph:
    """The layout is that of the model given. Its methods are those of `training.free_parameters.FreeModel`."""

    def __init__(self, spec: ModelSpec, graph: "StateGraph", edges: Tying, stage_edges: dict[int, slice]) -> None:
        self._spec, self._graph, self._edges, self.vector = spec, graph, edges, edges.vector
        is_estimated = edges.estimated()
        self._drawn = np.flatnonzero(is_estimated[: len(graph.tied_edges.ties)])
        self._durations = [
            (index, list(cast(Duration, graph.states[index].duration).estimates()))
            for index, own in stage_edges.items()
            if is_estimated[own].any()
        ]
        self._symbols = None if "emissions" in spec.frozen else as_symbols(spec.emissions)
        if self._symbols:
            cells = graph.tables.cells(self._symbols)
            self._rows = Simplexes(graph.tables.groups(self._symbols.n_symbols), cells)
            self.vector = np.append(self.vector, self._rows.vector(cells))

    def changes(self, vector: Floats) -> dict[str, Any]:
        of_edges, of_symbols = np.split(vector, [len(self._edges.vector)])
        changes = self._graph.with_probabilities(self._edges.probabilities(of_edges)).changes_to(self._spec)
        if self._symbols:
            changes["emissions"] = self._graph.tables.with_cells(self._symbols, self._rows.probabilities(of_symbols))
        return changes

    def gradient(self, spec: ModelSpec, counts: Any, covariates: object) -> Floats:
        graph, symbols = cast("StateGraph", spec.drawing), cast(SymbolEmissions, spec.emissions)
        used = graph.edge_counts(spec, counts.start, counts.edges, counts.ends)
        gradient = self._edges.gradient(graph.probabilities, used)
        if not self._symbols:
            return gradient
        emitted = graph.tables.cell_counts(symbols, symbols.pooled_counts(counts.emissions, 0.0))
        return np.append(gradient, self._rows.gradient(graph.tables.cells(symbols), emitted))

    def estimates(self, spec: ModelSpec) -> Floats:
        graph = cast("StateGraph", spec.drawing)
        parts = [graph.probabilities[self._drawn]]
        for index, keys in self._durations:
            found = cast(Duration, graph.states[index].duration).estimates()
            parts.append(np.array([found.get(key, 0.0) for key in keys]))
        if self._symbols:
            parts.append(graph.tables.cells(cast(SymbolEmissions, spec.emissions))[self._rows.is_estimated])
        return np.concatenate(parts)

    def names(self) -> list[str]:
        graph, edges = self._graph, self._graph.edges
        names = [_edge_name(*edges[edge][:2]) for edge in self._drawn]
        names += [f"duration[{graph.states[index].name}, {key}]" for index, keys in self._durations for key in keys]
        if self._symbols:
            cells = graph.tables.cell_names(self._symbols, [state.name for state in graph.states])
            names += [cells[cell] for cell in np.flatnonzero(self._rows.is_estimated)]
        return names


def _edge_name(source: str, target: str) -> str:
    if source == BEGIN:
        return f"start[{target}]"
    return f"end[{source}]" if target == END else f"transition[{source} -> {target}]"
