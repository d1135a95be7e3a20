"""A model's weights, and the tables that the kernels read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..kernels.profile import sweep
from ..kernels.profile.filters import BAND, FLOOR
from ..kernels.profile.weights import BEST, LANES, LOGS, SCALED, SINGLE
from ..memory import aligned

MM, MI, MD, IM, II, DM, DD = range(7)  # the columns of `links`
_MIRRORED = [MM, IM, DM, MI, II, MD, DD]
# Below these logs a weight cannot matter, and would only breed denormal numbers, which are slow.
_NEGLIGIBLE = {SINGLE: -46.0, SCALED: -680.0}

Tables = tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class Nodes:
    """With M nodes, all as logs. Insert states and flanks emit with odds of 1.

    Attributes:
        odds: (codes, M), of each match state's emissions.
        links: (M - 1, 7), of the transitions from a node to the next.
        entries, exits: (M,), of a hit's first and last match state, over all routes through deletes.
        best_exits: the same for the best single route.
        is_local: hits enter and leave anywhere at a bounded cost. Only then is scaled arithmetic safe: a state that
            falls far behind the others can be reached more cheaply by a new hit.
    """

    odds: Floats
    links: Floats
    entries: Floats
    exits: Floats
    best_exits: Floats
    is_local: bool
    _made: dict[object, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def sum_kind(self) -> int:
        """For sums over any number of hits."""
        return SCALED if self.is_local else LOGS

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def tables(self, kind: int, mirrored: bool = False) -> Tables:
        return self._once((kind, mirrored), lambda: tuple(_of_kind(logs, kind) for logs in self._logs(kind, mirrored)))

    def inverse_odds(self, kind: int) -> Floats:
        def make() -> Floats:
            odds = self._logs(kind, False)[0]
            return _of_kind(np.where(odds > _NEGLIGIBLE[SCALED], -odds, -np.inf), kind)

        return self._once(("inverse", kind), make)

    @cached_property
    def allowed(self) -> Tables:
        """Log 1 for every transition that is possible at all."""
        odds, moves = self._logs(BEST, False)
        return odds, _of_kind(np.where(moves > -np.inf, 0.0, -np.inf), BEST)

    def in_order(self, striped: Floats) -> Floats:
        """Rows of float64 as the kernels hold them, with a column for each node."""
        by_vector = striped.reshape(*striped.shape[:-1], -1, LANES[SCALED])
        return by_vector.swapaxes(-1, -2).reshape(striped.shape)[..., : len(self)]

    def byte_ring(self, unit: float) -> Any:
        """The odds in whole units, for `best_diagonals`."""

        def make() -> Any:
            ring = np.full((len(self.odds), (len(self) // BAND + 2) * BAND), FLOOR, np.int8)
            ring[:, : len(self)] = np.clip(np.rint(self.odds / unit), FLOOR, -FLOOR - 1)
            ring[:, -BAND:] = ring[:, :BAND]
            return ring

        return self._once(("ring", unit), make)

    def _logs(self, kind: int, mirrored: bool) -> Tables:
        lanes, size = LANES[kind], len(self)
        n_vectors = -(-size // lanes)
        width = n_vectors * lanes
        links, padded = np.full((width + 1, 7), -np.inf), np.full((len(self.odds) + 2, width), -np.inf)
        links[1:size], padded[:-2, :size] = self.links, self.odds
        padded[-2, :size], padded[-1, :size] = self.entries, self.best_exits if kind == BEST else self.exits
        odds, entries, exits = padded[:-2], padded[-2], padded[-1]
        if mirrored:
            links, odds, entries, exits = links[::-1, _MIRRORED], odds[:, ::-1], exits[::-1], entries[::-1]
        fields = np.zeros((10, width))
        fields[sweep.ENTRY], fields[sweep.EXIT] = entries, exits
        fields[[sweep.MM, sweep.IM, sweep.DM]] = links[:-1, [MM, IM, DM]].T
        fields[[sweep.MI, sweep.II, sweep.MD, sweep.DD]] = links[1:, [MI, II, MD, DD]].T
        by_lane = fields.reshape(10, lanes, n_vectors)
        runs = by_lane[sweep.DD].cumsum(axis=1)
        by_lane[sweep.DELETED, :, 1:] = runs[:, :-1]
        moves = np.full((n_vectors + 1, 10, lanes), -np.inf)
        moves[:-1], leaps = by_lane.transpose(2, 0, 1), moves[-1]
        leaps[0, 1:] = runs[:-1, -1]
        for step in range(3):
            leaps[step + 1, 1 << step :] = leaps[step, 1 << step :] + leaps[step, : -(1 << step)]
        striped_odds = odds.reshape(-1, lanes, n_vectors).swapaxes(1, 2).reshape(-1, width)
        return np.ascontiguousarray(striped_odds), moves.reshape(n_vectors + 1, -1)


def matrix(rows: int, columns: int, kind: int) -> Any:
    """Uninitialised, on a cache line."""
    return aligned(rows, columns // 2).view(np.float32) if kind == SINGLE else aligned(rows, columns)


def _of_kind(logs: Floats, kind: int) -> Any:
    table = matrix(len(logs), logs.shape[1], kind)
    table[:] = logs if kind >= LOGS else np.exp(np.maximum(logs, _NEGLIGIBLE[kind])) * (logs > _NEGLIGIBLE[kind])
    return table
