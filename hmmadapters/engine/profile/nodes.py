"""A model's weights, and the tables that the kernels read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..simd.memory import aligned
from .kernels.diagonals import FLOOR, N_CODES
from .kernels.layout import LINKS, lay_out
from .kernels.sweep import N_MOVES
from .kernels.weights import BEST, LANES, LOGS, SCALED, SINGLE

MM, MI, MD, IM, II, DM, DD = LINKS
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
        return self._once((kind, mirrored), lambda: self._split(_of_kind(self._logs(kind, mirrored), kind)))

    def inverse_odds(self, kind: int) -> Floats:
        def make() -> Floats:
            odds = self._split(self._logs(kind, False))[0]
            return _of_kind(np.where(odds > _NEGLIGIBLE.get(kind, -np.inf), -odds, -np.inf), kind)

        return self._once(("inverse", kind), make)

    @cached_property
    def allowed(self) -> Tables:
        """Log 1 for every transition that is possible at all."""
        return self._split(_of_kind(np.where(self._logs(LOGS, False) > -np.inf, 0.0, -np.inf), BEST))

    def in_order(self, striped: Floats) -> Floats:
        """Rows of float64 as the kernels hold them, with a column for each node."""
        by_vector = striped.reshape(*striped.shape[:-1], -1, LANES[SCALED])
        return by_vector.swapaxes(-1, -2).reshape(striped.shape)[..., : len(self)]

    def byte_scores(self, unit: float) -> Any:
        """(M, N_CODES): the odds in whole units."""

        def make() -> Any:
            scores = np.full((len(self), N_CODES), FLOOR, np.int8)
            scores[:, : len(self.odds)] = np.rint(self.odds.T / unit).clip(FLOOR, -FLOOR - 1)
            return scores

        return self._once(("bytes", unit), make)

    def _logs(self, kind: int, mirrored: bool) -> Floats:
        """Both tables in one array, with a row for each vector."""

        def make() -> Floats:
            n_vectors = -(-len(self) // lanes)
            logs = np.full((len(self.odds) * n_vectors + N_MOVES * (n_vectors + 1), lanes), -np.inf)
            (odds, moves), exits = self._split(logs), self.best_exits if kind == BEST else self.exits
            lay_out()(self.odds, self.links, self.entries, exits, mirrored, odds, moves.reshape(-1, N_MOVES, lanes))
            return logs

        lanes = LANES[kind]
        return self._once(("logs", lanes, kind == BEST, mirrored), make)

    def _split(self, vectors: Any) -> Tables:
        n_vectors = -(-len(self) // vectors.shape[1])
        odds, moves = vectors[: len(self.odds) * n_vectors], vectors[len(self.odds) * n_vectors :]
        return odds.reshape(len(self.odds), -1), moves.reshape(n_vectors + 1, -1)


def matrix(rows: int, columns: int, kind: int) -> Any:
    """Uninitialised, on a cache line."""
    return aligned(rows, columns // 2).view(np.float32) if kind == SINGLE else aligned(rows, columns)


def _of_kind(logs: Floats, kind: int) -> Any:
    table = matrix(len(logs), logs.shape[1], kind)
    if kind >= LOGS:
        table[:] = logs
    else:
        np.multiply(
            np.exp(np.maximum(logs, _NEGLIGIBLE[kind])), logs > _NEGLIGIBLE[kind], out=table, casting="same_kind"
        )
    return table
