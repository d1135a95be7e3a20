"""Compile a state graph into plain states.

`expand` spells out words and durations, so that each node emits one position or none. `Compiler` then removes the
silent nodes, all but any hubs, and gives the start, edges and ends of a ModelSpec.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers, bounds_of
from ..core.edges import Edges
from ..core.errors import InvalidModel
from ..emissions.base import Emissions
from ..spec.model import ModelSpec
from .durations import Duration, Stages, check_size
from .hubs import HubGraph, ThroughHubs, choose_hubs
from .routes import Routes
from .structure import BEGIN, END, State, TiedEdges


class Expansion(NamedTuple):
    """Nodes that emit come first, in the order of their states. Then come the begin and end, and silent nodes."""

    owners: Integers  # the state of each node that emits
    offsets: Integers  # its place in that state's word
    is_bound: Integers  # whether it belongs to a stage that only gives an upper bound
    edges: TiedEdges  # the drawn ones first, in their order
    stage_edges: dict[int, slice]  # for each state with a duration, its stages' two edges each


def all_stages(states: Sequence[State], stages_of: Callable[[Duration], Stages]) -> dict[int, Stages]:
    """Those of each state with a duration. Too many are refused before the rest are made."""
    stages, n_nodes = {}, 0
    for index, state in enumerate(states):
        if state.duration:
            stages[index] = stages_of(state.duration)
            check_size(
                n_nodes := n_nodes + state.length * len(stages[index].targets), f"up to {state.name!r}, this model"
            )
    return stages


def expand(states: Sequence[State], given: TiedEdges, stages: dict[int, Stages]) -> Expansion:
    lengths = np.array([state.length for state in states])
    sizes = lengths * [len(stages[index].targets) if index in stages else 1 for index in range(len(states))]
    check_size(n_emitting := int(sizes.sum()), "this model")
    firsts, owners = bounds_of(sizes), np.repeat(np.arange(len(states)), sizes)
    offsets = (np.arange(n_emitting) - firsts[owners]) % lengths[owners]
    silent_nodes = n_emitting + 1 + np.arange(len(states))  # a silent state's own, or the exit of a duration
    has_silent_exit = (lengths == 0) | np.isin(np.arange(len(states)), list(stages))
    entries = np.append(np.where(lengths == 0, silent_nodes, firsts[:-1]), n_emitting)
    exits = np.append(np.where(has_silent_exit, silent_nodes, firsts[1:] - 1), n_emitting)

    inside = np.flatnonzero(offsets < lengths[owners] - 1)
    parts = [
        given._replace(sources=exits[given.sources], targets=entries[given.targets]),
        TiedEdges(inside, inside + 1, np.ones(len(inside)), np.full(len(inside), -1)),
    ]
    stage_edges, is_bound = {}, np.zeros(n_emitting, bool)
    n_edges, first_ties = len(given.sources) + len(inside), given.ties.max(initial=-1) + 1 + 2 * firsts
    sharers = Counter(states[index].duration_of for index in stages)
    for index, (targets, probabilities, are_tied, ends_in_bound) in stages.items():
        starts = np.arange(firsts[index], firsts[index + 1], lengths[index])
        shared, numbers = states[index].duration_of, np.arange(targets.size)
        ties = first_ties[shared] + (numbers % 2 if are_tied else numbers)
        parts.append(
            TiedEdges(
                np.repeat(starts + lengths[index] - 1, 2),
                np.append(starts, silent_nodes[index])[targets.ravel()],
                probabilities.ravel(),
                ties if are_tied or sharers[shared] > 1 else np.full_like(ties, -1),
            )
        )
        stage_edges[index], n_edges = slice(n_edges, n_edges + targets.size), n_edges + targets.size
        is_bound[starts[-1] : firsts[index + 1]] = ends_in_bound
    return Expansion(owners, offsets, is_bound, TiedEdges(*map(np.concatenate, zip(*parts, strict=True))), stage_edges)


class Compiler:
    """Holds what depends on a graph's shape alone, so that training reuses it.

    The same graph serves a model that stores its hubs, and one whose edges are multiplied out, as pomegranate's are.
    """

    def __init__(self, expansion: Expansion) -> None:
        (sources, targets, _, _), self._owners = expansion.edges, expansion.owners
        self.n_states = n_states = len(expansion.owners)
        nodes = np.arange(max(sources.max(), targets.max()) + 1)
        is_kept, starts, ends = nodes <= n_states, sources == n_states, targets == n_states
        # The routes from the begin are followed backwards, so that each silent node has one destination at most.
        self._opening = Routes(is_kept, targets, sources, (sources >= n_states) & ~ends)
        self._closing = Routes(is_kept, sources, targets, (targets >= n_states) & ~starts)
        hubs = choose_hubs(n_states, is_kept, sources, targets, ~starts & ~ends)
        is_kept[hubs], nodes[hubs] = True, n_states + np.arange(len(hubs))
        self._inner = inner = Routes(is_kept, sources, targets, ~starts & ~ends)
        self.hubs = HubGraph(n_states, len(hubs), nodes[inner.sources], nodes[inner.targets]) if len(hubs) else None

    def names(self, states: Sequence[State]) -> list[str]:
        owners = self._owners
        places, is_alone = np.arange(self.n_states) - owners.searchsorted(owners), np.bincount(owners)[owners] == 1
        return [
            states[owner].name if alone else f"{states[owner].name}[{place}]"
            for owner, place, alone in zip(owners.tolist(), places.tolist(), is_alone.tolist(), strict=True)
        ]

    def spec(self, states: Sequence[State], chain: dict[str, Any], emissions: Emissions, graph: Any) -> ModelSpec:
        names, owners = self.names(states), [states[owner] for owner in self._owners.tolist()]
        part_of = [state.name for state in owners]
        return ModelSpec(
            **chain,
            emissions=emissions,
            state_names=names,
            labels=[state.label for state in owners],
            part_of=None if part_of == names else part_of,
            drawing=graph,
            check_sums=False,  # the graph's are checked, and an empty sequence may take some of the start
        )

    def chain(self, probabilities: Floats, like: ModelSpec | None = None, is_best: bool = False) -> dict[str, Any]:
        """The start, transitions and ends, over all routes or by the best; with the edges of any model `like` it."""
        combine = np.maximum if is_best else np.add
        start, ends = (
            np.bincount(routes.sources, routes.combined(probabilities, combine), self.n_states).astype(np.float64)
            for routes in (self._opening, self._closing)
        )
        values = self._inner.combined(probabilities, combine)
        transitions: Edges | ThroughHubs
        if like is not None and not like.transition_model.n_hubs:
            values = self.hubs.routes.combined(values) if self.hubs else values
            transitions = like.edges._replace(probabilities=np.append(values, 0.0)[self._slots(like)])
        elif self.hubs:
            transitions = ThroughHubs(self.hubs, values, is_best)
        else:
            transitions = Edges(self._inner.sources[values > 0], self._inner.targets[values > 0], values[values > 0])
        has_ends = len(self._closing.sources) > 0 if like is None else like.ends is not None
        return {"start": start, "transitions": transitions, "ends": ends if has_ends else None}

    def edge_counts(self, probabilities: Floats, spec: ModelSpec, start: Floats, edges: Floats, ends: Floats) -> Floats:
        """From the counts of a compiled model, those of the expansion's edges."""
        if not spec.transition_model.n_hubs:
            edges = self._by_pair(spec, edges)[:-1]
            edges = self.hubs.routes.edge_counts(self._inner.combined(probabilities), edges) if self.hubs else edges
        return (
            self._opening.edge_counts(probabilities, start[self._opening.sources])
            + self._inner.edge_counts(probabilities, edges)
            + self._closing.edge_counts(probabilities, ends[self._closing.sources])
        )

    def gives(self, probabilities: Floats, spec: ModelSpec, tolerance: float) -> bool:
        """Whether these probabilities compile to the spec's start, edges and ends, to a relative tolerance."""
        chain, nothing = self.chain(probabilities), np.zeros(self.n_states)
        pairs = chain["transitions"].edges.probabilities if self.hubs else self._inner.combined(probabilities)
        expected = chain["start"], pairs, [0.0], nothing if chain["ends"] is None else chain["ends"]
        found = spec.start, self._by_pair(spec, spec.edges.probabilities), nothing if spec.ends is None else spec.ends
        return np.allclose(np.concatenate(found), np.concatenate(expected), rtol=tolerance, atol=np.finfo(float).tiny)

    def _slots(self, spec: ModelSpec) -> Integers:
        """Which pair each edge is; one past the last for those that are none."""
        pairs, width = self.hubs.routes if self.hubs else self._inner, self.n_states
        keys, wanted = np.append(pairs.sources * width + pairs.targets, width**2), spec.edges.sources * width
        slots = keys.searchsorted(wanted := wanted + spec.edges.targets)
        return np.where(keys[slots] == wanted, slots, len(keys) - 1)

    def _by_pair(self, spec: ModelSpec, values: Floats) -> Floats:
        n_pairs = len((self.hubs.routes if self.hubs else self._inner).sources)
        return np.bincount(self._slots(spec), values, n_pairs + 1).astype(np.float64)

    def check_no_underflow(self, states: Sequence[State], probabilities: Floats) -> None:
        for routes in (self._inner, self._closing, self._opening):
            if (lost := routes.underflows(probabilities)).size:
                names = [states[owner].name for owner in self._owners] + [END] + [state.name for state in states]
                source, target = names[routes.sources[lost[0]]], names[routes.targets[lost[0]]]
                source, target = (BEGIN, source) if routes is self._opening else (source, target)
                raise InvalidModel(
                    f"the silent route from {source!r} to {target!r} is too improbable for a float to hold; "
                    "set drop_tiny_routes to count such routes as impossible"
                )
