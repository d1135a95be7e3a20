"""Compile a state graph into plain states.

`expand` spells out words and durations, so that each node emits one position or none. `Compiler` then removes the
silent nodes, and gives the start, edges and ends of a ModelSpec.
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
    """Holds what depends on a graph's shape alone, so that training reuses it. Values are one for each pair."""

    def __init__(self, states: Sequence[State], expansion: Expansion, routes: Routes | None = None) -> None:
        owners, self.n_states = expansion.owners, len(expansion.owners)
        self.routes = routes or Routes(self.n_states, expansion.edges.sources, expansion.edges.targets)
        self._part_of = [states[owner].name for owner in owners.tolist()]
        self._labels = [states[owner].label for owner in owners.tolist()]
        places, is_alone = np.arange(self.n_states) - owners.searchsorted(owners), np.bincount(owners)[owners] == 1
        self.names = [
            name if alone else f"{name}[{place}]"
            for name, place, alone in zip(self._part_of, places, is_alone, strict=True)
        ]

    def spec(self, values: Floats, emissions: Emissions, graph: Any) -> ModelSpec:
        sources, targets = self.routes.sources, self.routes.targets
        starts, ends, boundaries = sources == self.n_states, targets == self.n_states, np.zeros((2, self.n_states + 1))
        boundaries[0, targets[starts]], boundaries[1, sources[ends]] = values[starts], values[ends]
        inner = ~starts & ~ends & (values > 0)
        return ModelSpec(
            boundaries[0, :-1],
            Edges(sources[inner], targets[inner], values[inner]),
            emissions,
            boundaries[1, :-1] if ends.any() else None,
            state_names=self.names,
            labels=self._labels,
            part_of=None if self._part_of == self.names else self._part_of,
            drawing=graph,
            check_sums=False,  # the graph's are checked, and an empty sequence may take some of the start
        )

    def slots(self, spec: ModelSpec) -> list[Integers]:
        """Which pair each start, each edge and each end is; one past the last for those that are none."""
        width, states, (sources, targets, _) = self.n_states + 1, np.arange(self.n_states), spec.edges
        keys = np.append(self.routes.sources * width + self.routes.targets, width**2)
        wanted = self.n_states * width + states, sources * width + targets, states * width + self.n_states
        return [np.where(keys[slots := keys.searchsorted(each)] == each, slots, len(keys) - 1) for each in wanted]

    def by_pair(self, spec: ModelSpec, start: Floats, edges: Floats, ends: Floats) -> Floats:
        values = np.zeros(len(self.routes.sources) + 1)
        values[np.concatenate(self.slots(spec))] = np.concatenate([start, edges, ends])
        return values[:-1]

    def check_no_underflow(self, probabilities: Floats) -> None:
        values = self.routes.total(probabilities)
        is_possible = self.routes.best((probabilities > 0).astype(np.float64)) > 0
        if (lost := np.flatnonzero(is_possible & (values == 0))).size:
            source = [*self._part_of, BEGIN][self.routes.sources[lost[0]]]
            target = [*self._part_of, END][self.routes.targets[lost[0]]]
            raise InvalidModel(
                f"the silent route from {source!r} to {target!r} is too improbable for a float to hold; "
                "set drop_tiny_routes to count such routes as impossible"
            )
