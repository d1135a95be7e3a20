"""A state graph that knows its compiled model, and how to train through it."""

import copy
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, log
from ..core.edges import Edges
from ..core.errors import InvalidModel
from ..display.diagram import Diagram, Grid, Node, brief_emissions, brief_symbols, grids_of, symbol_grid
from ..emissions.base import Emissions
from ..emissions.symbols import SymbolEmissions, as_symbols
from ..spec.model import ModelSpec
from ..spec.state_graph import BestRoutes
from .compiler import Compiler, all_stages, expand
from .free_parameters import FreeGraph
from .structure import BEGIN, END, State, TiedEdges, check_graph
from .tables import Tables
from .tying import Tying


class Edge(NamedTuple):
    source: str
    target: str
    probability: float
    tie: int | None


class StateGraph:
    """States, and `tied_edges` between their indices. The index `len(states)` is the begin and the end.

    It holds the transitions and durations, and never changes. The compiled model holds the emissions.
    """

    def __init__(self, states: Sequence[State], edges: TiedEdges) -> None:
        check_graph(states, edges)
        self.states, self.tied_edges = tuple(states), edges
        self._expansion = expand(states, edges, all_stages(states, lambda duration: duration.stages()))

    @cached_property
    def _compiler(self) -> Compiler:
        """A part that is only being mirrored never needs one."""
        return Compiler(self._expansion)

    def __deepcopy__(self, memo: dict[int, Any]) -> "StateGraph":
        return self

    @property
    def edges(self) -> list[Edge]:
        """The edges, by name."""
        names = [state.name for state in self.states]
        as_source, as_target = [*names, BEGIN], [*names, END]
        return [
            Edge(as_source[source], as_target[target], probability, None if tie < 0 else tie)
            for source, target, probability, tie in zip(*(each.tolist() for each in self.tied_edges), strict=True)
        ]

    @property
    def probabilities(self) -> Floats:
        """Those of the edges, and then those inside the states."""
        return self._expansion.edges.probabilities

    def named(self, names: Sequence[str], labels: Sequence[str]) -> "StateGraph":
        """With these names and labels for the states that emit."""
        emitting = [index for index, state in enumerate(self.states) if state.length]
        states = list(self.states)
        for index, name, label in zip(emitting, names, labels, strict=True):
            if states[index][:2] != (name, label):
                states[index] = states[index]._replace(name=name, label=label)
        if tuple(states) == self.states:
            return self
        if taken := {BEGIN, END, *(state.name for state in states if not state.length)}.intersection(names):
            raise InvalidModel(f"two states are named {min(taken)!r}")
        twin = copy.copy(self)
        twin.states = tuple(states)
        return twin

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.states, self._expansion.owners, self._expansion.offsets)

    def check_no_underflow(self) -> None:
        self._compiler.check_no_underflow(self.states, self.probabilities)

    def compiled(self, emissions: dict[int, Floats] | Emissions, alphabet: Alphabet | None = None) -> ModelSpec:
        """From the symbol tables of the states that are the first to have them, or a family for all that emit."""
        expansion, chain = self._expansion, self._compiler.chain(self.probabilities)
        if isinstance(emissions, dict):
            family: Emissions = self.tables.compiled(emissions, alphabet)
        else:
            family = emissions.taken(np.unique(expansion.owners, return_inverse=True)[1].tolist())
        is_plain = (self.tied_edges.ties < 0).all() and all(
            (state.length, state.order, state.is_mirrored, state.duration) == (1, self.states[0].order, False, None)
            for state in self.states
        )
        return self._compiler.spec(self.states, chain, family, None if is_plain else self)

    def best_routes(self, emissions: Emissions, reach: int) -> BestRoutes[ModelSpec]:
        """For the emissions of the compiled model. A larger `reach` scores longer visits exactly."""
        compiler, alike = self._compiler, np.arange(emissions.n_states)
        stages = all_stages(self.states, lambda duration: duration.single_route_stages(reach))
        expansion = self._expansion
        if any(each.ends_in_bound for each in stages.values()):
            expansion = expand(self.states, self.tied_edges, stages)
            compiler = Compiler(expansion)
            alike = self._expansion.owners.searchsorted(expansion.owners) + expansion.offsets
            emissions = emissions.taken(alike.tolist())
        chain = compiler.chain(expansion.edges.probabilities, is_best=True)
        return BestRoutes(compiler.spec(self.states, chain, emissions, None), alike, expansion.is_bound)

    def describes(self, spec: ModelSpec, tolerance: float) -> bool:
        """Whether the spec's start, transitions and ends are still these, to a relative tolerance."""
        n_emitting = sum(state.length > 0 for state in self.states)
        if spec.n_states != len(self._expansion.owners) or len(spec.named.names) != n_emitting:
            return False
        return self._compiler.gives(self.probabilities, spec, tolerance)

    def with_hubs(self, spec: ModelSpec, same_edges: bool) -> ModelSpec | None:
        """A model that this graph `describes`, with its hubs stored again. None if there are none, or it cannot be."""
        if self._compiler.hubs is None:
            return None
        form = self._compiler.chain(self.probabilities)["transitions"]
        if same_edges and not np.array_equal(form.edges[:2], spec.edges[:2]):
            return None
        twin = spec.replace(transitions=form, drawing=self, exact_logs=None)
        if spec.exact_logs is None:
            return twin
        # `describes` cannot tell probabilities apart that are too small for a float, so their logs are compared.
        logs = twin.logs._replace(edges=form.edges.lookup(spec.n_states, form.log_edges)(*spec.edges[:2]))
        return twin if np.allclose(np.concatenate(logs), np.concatenate(spec.exact_logs), atol=1e-5) else None

    def holds(self, emissions: Any) -> bool:
        """Whether compiled emissions are still those of named states: an optimiser can part what was one parameter."""
        try:
            emissions.check(self._compiler.names(self.states), check_sums=True)
        except InvalidModel:
            return False
        if not emissions.emits_symbols:
            return True
        again = self.tables.compiled(self.tables.read(emissions), emissions.alphabet)
        return np.allclose(again.probabilities, emissions.probabilities, rtol=1e-6, atol=1e-300)

    def admits(self, new: Emissions, old: Emissions) -> bool:
        """Whether other compiled emissions can take the place of the `old` ones."""
        shapes = [(each.order, each.is_by_state, getattr(each, "n_symbols", None)) for each in (new, old)]
        ties = [getattr(each.numeric or each, "ties", ()) for each in (new, old)]
        return shapes[0] == shapes[1] and ties[0] == ties[1] and self.holds(new)

    def pooled_symbol_counts(self, emissions: SymbolEmissions, row_totals: Floats, pseudocount: float) -> Floats:
        """As `SymbolEmissions.pooled_counts`, summed further over all that the graph makes one parameter."""
        return self.tables.pooled_counts(emissions, emissions.pooled_counts(row_totals, 0.0), pseudocount)

    def reestimated(
        self,
        spec: ModelSpec,
        start: Floats,
        edges: Floats,
        ends: Floats,
        statistics: Any,
        pseudocounts: Mapping[str, Any],
    ) -> ModelSpec:
        """The M step, from the counts of the compiled `spec`. With no `statistics`, its emissions are kept."""
        counts = self.edge_counts(spec, start, edges, ends)
        graph = self.with_probabilities(self._tying(spec.frozen).most_likely(counts, self._by_part(pseudocounts)))
        family = spec.emissions
        if statistics is not None and "emissions" not in spec.frozen:
            if symbols := as_symbols(family):
                family = symbols.updated(self.pooled_symbol_counts(symbols, statistics, pseudocounts["emissions"]))
            else:
                family = family.reestimated(statistics, pseudocounts["emissions"])
        return graph.applied_to(spec, family)

    def edge_counts(self, spec: ModelSpec, start: Floats, edges: Floats, ends: Floats) -> Floats:
        """From the counts of the compiled `spec`, one for each of `probabilities`."""
        return self._compiler.edge_counts(self.probabilities, spec, start, edges, ends)

    def applied_to(self, spec: ModelSpec, emissions: Emissions) -> ModelSpec:
        return spec.replace(**self.changes_to(spec), emissions=emissions)

    def changes_to(self, spec: ModelSpec) -> dict[str, Any]:
        """What gives these probabilities to a model compiled from a graph of this shape. Its edges keep their order."""
        return {**self._compiler.chain(self.probabilities, like=spec), "drawing": self}

    def with_probabilities(self, probabilities: Floats) -> "StateGraph":
        twin, expansion = copy.copy(self), self._expansion
        states = list(self.states)
        for index, edges in expansion.stage_edges.items():
            duration = states[index].duration.with_stages(probabilities[edges].reshape(-1, 2))  # type: ignore[union-attr]
            states[index] = states[index]._replace(duration=duration)
        twin.states, twin.tied_edges = (
            tuple(states),
            self.tied_edges._replace(probabilities=probabilities[: len(self.tied_edges.ties)]),
        )
        twin._expansion = expansion._replace(edges=expansion.edges._replace(probabilities=probabilities))
        return twin

    def log_prior(self, spec: ModelSpec, pseudocounts: Mapping[str, Any]) -> float:
        """The sum of pseudocount * log(probability), over what `reestimated` changes apart from numeric emissions."""
        total = self._tying(spec.frozen).log_prior(self._by_part(pseudocounts))
        if (symbols := as_symbols(spec.emissions)) and "emissions" not in spec.frozen:
            cells = self.tables.cells(symbols)
            total += pseudocounts["emissions"] * float(log(cells[cells > 0]).sum())
        return total

    def free_parameters(self, spec: ModelSpec) -> FreeGraph:
        """All but those of numeric emissions."""
        return FreeGraph(spec, self, self._tying(spec.frozen), self._expansion.stage_edges)

    def by_edge(self, amounts: Mapping[tuple[str, str], float]) -> Floats:
        """Numbers for some edges by name, as one for each of `probabilities`. One tied edge speaks for its group."""
        places, ties = {edge[:2]: at for at, edge in enumerate(self.edges)}, self._expansion.edges.ties
        values, groups = np.zeros(len(ties)), dict[int, float]()
        for (source, target), amount in amounts.items():
            if (at := places.get((source, target))) is None:
                raise InvalidModel(
                    f"there is a pseudocount for an edge from {source!r} to {target!r}, but no such edge"
                )
            if ties[at] >= 0 and groups.setdefault(ties[at], amount) != amount:
                raise InvalidModel(f"the edge from {source!r} to {target!r} is tied to one with another pseudocount")
            values[at] = amount
        return np.where(ties >= 0, [groups.get(tie, 0.0) for tie in ties.tolist()], values)

    def _by_part(self, values: Mapping[str, Any]) -> Any:
        (sources, targets, _, _), boundary = self._expansion.edges, len(self._expansion.owners)
        return np.select(
            [sources == boundary, targets == boundary], [values["start"], values["ends"]], values["transitions"]
        )

    def _tying(self, frozen: Set[str]) -> Tying:
        parts = {part: part in frozen for part in ("start", "transitions")}
        return Tying(self._expansion.edges, self._by_part({**parts, "ends": bool(frozen & {"ends", "transitions"})}))

    def diagram(self, emissions: Emissions) -> Diagram:
        """The named states with these compiled emissions, for pictures and summaries."""
        symbols, boundary = as_symbols(emissions), len(self.states)
        notes, grids = self._symbol_grids(symbols) if symbols else self._parameter_grids(emissions)
        nodes = [
            Node(state.name, state.label, tuple(notes[state.name]), state.duration.describe() if state.duration else "")
            if state.length
            else Node(state.name, None)
            for state in self.states
        ]
        sources, targets, probabilities, _ = self.tied_edges
        starts, stops = sources == boundary, targets == boundary
        start = np.bincount(targets, probabilities * starts, boundary + 1).astype(np.float64)[:-1]
        ends = np.bincount(sources, probabilities * stops, boundary + 1).astype(np.float64)[:-1]
        inner = Edges(*(each[~starts & ~stops] for each in (sources, targets, probabilities)))
        order = max(state.order for state in self.states)
        return Diagram(nodes, start, inner, ends if stops.any() else None, grids, order)

    def _parameter_grids(self, emissions: Emissions) -> tuple[dict[str, list[str]], list[tuple[list[str], Grid]]]:
        """All the nodes of a state emit alike, so its first stands for it."""
        owners, firsts = np.unique(self._expansion.owners, return_index=True)
        names, notes = [self.states[owner].name for owner in owners], brief_emissions(emissions)
        grids = [(names, grid._replace(values=grid.values[firsts])) for grid in grids_of(emissions)]
        return {name: notes[first] for name, first in zip(names, firsts, strict=True)}, grids

    def _symbol_grids(self, emissions: SymbolEmissions) -> tuple[dict[str, list[str]], list[tuple[list[str], Grid]]]:
        """A grid for each length of word and each order."""
        kinds: dict[tuple[int, int], dict[str, Floats]] = {}
        for index, state in enumerate(self.states):
            if state.length:
                kinds.setdefault((state.length, state.order), {})[state.name] = self.tables.of_state(emissions, index)
        notes, grids = dict[str, list[str]](), []
        for (length, order), tables in sorted(kinds.items()):
            grid = symbol_grid(emissions.symbols, np.stack(list(tables.values())), are_words=length > 1)
            notes |= dict(zip(tables, brief_symbols(grid, order), strict=True))
            grids.append((list(tables), grid))
        return notes, grids
