"""Between the pairs of nodes that routes join, and the start, edges and ends of a ModelSpec."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel
from ..emissions.base import Emissions
from ..spec.model import ModelSpec
from .expansion import Expansion
from .routes import Routes
from .states import BEGIN, END, State


class BestRoutes(NamedTuple):
    """A model with one path for each sequence of drawn visits, weighted by its best route through silent states."""

    spec: ModelSpec
    alike: Integers  # for each state, one of the compiled model with the same drawn state and emissions
    is_bound: Integers  # whether it only gives an upper bound


class Compiler:
    """Holds what depends on a drawing's shape alone, so that training reuses it. Values are one for each pair."""

    def __init__(self, states: Sequence[State], expansion: Expansion, routes: Routes | None = None) -> None:
        owners, self.n_states = expansion.owners, len(expansion.owners)
        self.routes = routes or Routes(self.n_states, expansion.arrows.sources, expansion.arrows.targets)
        self._part_of = [states[owner].name for owner in owners.tolist()]
        self._labels = [states[owner].label for owner in owners.tolist()]
        places, is_alone = np.arange(self.n_states) - owners.searchsorted(owners), np.bincount(owners)[owners] == 1
        self.names = [
            name if alone else f"{name}[{place}]"
            for name, place, alone in zip(self._part_of, places, is_alone, strict=True)
        ]

    def spec(self, values: Floats, emissions: Emissions, drawing: Any) -> ModelSpec:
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
            drawing=drawing,
            check_sums=False,  # the drawing's are checked, and an empty sequence may take some of the start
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
