"""The start, transition and end weights of a model, laid out for the kernels."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from .kernels.columns import TiledMatrix
from .kernels.numbers import Kind
from .numbers import Source

MIXING_FLOOR = 2.0**-50

_REGISTER_LANES = (2, 4, 8)
_TILE_LANES = (4, 16)


class Layout(NamedTuple):
    """How states are split into vectors. Kernels are compiled for `lanes` and `single`."""

    lanes: int
    tiles: int
    single: bool

    @staticmethod
    def tiled(n_states: int, lanes: int) -> "Layout":
        return Layout(lanes, -(-n_states // lanes), single=False)

    @staticmethod
    def narrowest(n_states: int) -> "Layout":
        """A single tile if the states fit in one, or else the least padding."""
        for lanes in _REGISTER_LANES:
            if n_states <= lanes:
                return Layout(lanes, 1, single=True)
        return Layout.tiled(n_states, _TILE_LANES[0])

    @property
    def width(self) -> int:
        return self.lanes * self.tiles

    def convert(self, kind: Kind, logs: Floats, width: int) -> Floats | None:
        """Rows of logs as rows of `width` numbers, or None where `Scaled` cannot hold them."""
        numbers, _, in_range = Source.of_logs(logs).numbers(kind, width, may_round=False)
        return numbers if in_range else None


class Weights(NamedTuple):
    """A chain in one kind of number."""

    start: Floats
    matrix: TiledMatrix


class Chain:
    """Log weights on edges from `sources` to `targets`, no pair twice. Nothing has to sum to one."""

    def __init__(
        self,
        log_start: Floats,
        sources: Integers,
        targets: Integers,
        log_weights: Floats,
        log_ends: Floats,
        layout: Layout | None = None,
    ) -> None:
        self.log_start, self.log_ends = log_start, log_ends
        self.sources, self.targets, self.log_weights = sources, targets, log_weights
        self.n_states = len(log_start)
        self._layout = layout
        self._weights: dict[Kind, tuple[Weights, bool]] = {}

    @cached_property
    def layout(self) -> Layout:
        return self._layout or self._cheapest_layout()

    @cached_property
    def reverse(self) -> "Chain":
        """The same paths, read from the end to the start."""
        return Chain(self.log_ends, self.targets, self.sources, self.log_weights, self.log_start, self.layout)

    @cached_property
    def abreast(self) -> "Chain":
        """The same chain, in tiles for the kernels that run abreast."""
        layout = Layout.tiled(self.n_states, 2 if self.n_states <= 2 else 4)
        return Chain(self.log_start, self.sources, self.targets, self.log_weights, self.log_ends, layout)

    @cached_property
    def is_mixing(self) -> bool:
        """Whether every state has a fair edge to every state, so that none can stay far behind.

        A value that underflows is then far below the rounding of every sum that it would have joined.
        """
        if len(self.sources) < self.n_states**2 or self.log_weights.min() < np.log(MIXING_FLOOR):
            return False
        return bool(max(self.log_weights.max(), self.log_start.max(), self.log_ends.max()) < 1)

    @cached_property
    def is_left_to_right(self) -> bool:
        """Whether no state can be come back to once left, as far as their order shows. Such a chain never forgets."""
        return self.n_states > 1 and bool((self.targets >= self.sources).all())

    def weights(self, kind: Kind, may_round: bool = False) -> Weights | None:
        """The chain as numbers of a kind, or None where that kind cannot hold it without rounding some to 0."""
        if kind not in self._weights:
            logs = self._tiled[0]
            start, _, holds_start = Source.of_logs(self.log_start[None]).numbers(kind, self.layout.width, True)
            weights, _, holds_weights = Source.of_logs(logs.weights).numbers(kind, self.layout.lanes, True)
            self._weights[kind] = Weights(start, logs._replace(weights=weights)), holds_start and holds_weights
        chain, in_range = self._weights[kind]
        return chain if in_range or may_round else None

    @property
    def edge_slots(self) -> Integers:
        """Where each edge lies in the flattened weights."""
        return self._tiled[1]

    def _cheapest_layout(self) -> Layout:
        if (narrowest := Layout.narrowest(self.n_states)).single:
            return narrowest

        def cost(layout: Layout) -> int:
            """Loads a position: an entry's source, its value and its weights; a few more for each tile."""
            if len(self.sources) == self.n_states**2:
                entries = layout.tiles * self.n_states
            else:
                keys = self.targets // layout.lanes * self.n_states + self.sources
                entries = len(_distinct(keys, layout.tiles * self.n_states)[0])
            return (entries + 3 * layout.tiles) * (2 + layout.lanes // 4)

        return min((Layout.tiled(self.n_states, lanes) for lanes in _TILE_LANES), key=cost)

    @cached_property
    def _tiled(self) -> tuple[TiledMatrix, Integers]:
        lanes, tiles, single = self.layout
        width = self.layout.width
        keys = self.targets // lanes * width + self.sources
        if single:  # every source has its entry, whether or not it has an edge
            entry_keys, entries, end_sources = np.arange(lanes), keys, np.arange(lanes)
        else:
            (entry_keys, entries), end_sources = _distinct(keys, tiles * width), np.arange(self.n_states)
        n_entries = len(entry_keys)
        entry_keys = np.concatenate([entry_keys, tiles * width + end_sources])
        slots = entries * lanes + self.targets % lanes
        logs = np.full((len(entry_keys), lanes), -np.inf)
        logs.reshape(-1)[slots] = self.log_weights
        logs[n_entries : n_entries + self.n_states, 0] = self.log_ends
        first_entry = entry_keys.searchsorted(np.arange(0, (tiles + 2) * width, width))
        return TiledMatrix(first_entry.astype(np.uint32), (entry_keys % width).astype(np.uint32), logs), slots


def _distinct(keys: Integers, n_possible: int) -> tuple[Any, Any]:
    """The distinct keys in order, and each key's place among them. It sorts only where they are sparse."""
    if n_possible > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.zeros(n_possible, bool)
    is_used[keys] = True
    return is_used.nonzero()[0], is_used.cumsum()[keys] - 1
