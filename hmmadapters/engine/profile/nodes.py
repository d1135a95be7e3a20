"""A model's weights, and the tables that the kernels read."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..simd.memory import aligned
from .semirings import BEST, LANES, LOGS, SCALED, SINGLE

# The first seven are the columns of `links`, and a row of the kernels' `moves` has a vector of all ten. There MM, IM
# and DM lead into a node, and the others out of it. DELETED is the product of the DD before it in its lane. One more
# row has the products of DD over 1, 2, 4 and 8 lanes.
N_MOVES = 10
MM, MI, MD, IM, II, DM, DD, ENTRY, EXIT, DELETED = range(N_MOVES)
_MIRRORED = [MM, IM, DM, MI, II, MD, DD]  # what each link is when read backwards
N_CODES = 32  # in a row of the SSV filter's scores
FLOOR = -128  # stands there for a score of 0, so that saturation restarts a diagonal for free

# Below these logs a weight cannot matter, and would only breed denormal numbers, which are slow.
_NEGLIGIBLE = {SINGLE: -46.0, SCALED: -680.0}

Tables = tuple[Any, Any]


def _lay_out(odds: Floats, links: Floats, entries: Floats, exits: Floats, is_mirrored: bool, tables: Tables) -> None:
    """Stripe a model's logs. Mirrored, the nodes run backwards and every transition is reversed."""
    (striped, moves), size = tables, len(entries)
    n_vectors, lanes = len(moves) - 1, moves.shape[1] // N_MOVES
    plain = np.full((N_MOVES + len(odds), n_vectors * lanes), -np.inf)
    own = plain[:, -size:] if is_mirrored else plain[:, :size]
    if is_mirrored:
        odds, links, entries, exits = odds[:, ::-1], links[::-1, _MIRRORED], exits[::-1], entries[::-1]
    own[N_MOVES:], own[ENTRY], own[EXIT], own[:ENTRY, :-1] = odds, entries, exits, links.T
    for into in (MM, IM, DM):
        own[into, 0], own[into, 1:] = -np.inf, links[:, into]
    by_lane, by_vector = plain.reshape(-1, lanes, n_vectors), moves.reshape(-1, N_MOVES, lanes)
    deleted = by_lane[DD].cumsum(1)
    by_lane[DELETED, :, 0], by_lane[DELETED, :, 1:] = 0.0, deleted[:, :-1]
    striped.reshape(-1, n_vectors, lanes)[:] = by_lane[N_MOVES:].swapaxes(1, 2)
    by_vector[:-1], by_vector[-1] = by_lane[:N_MOVES].transpose(2, 0, 1), -np.inf
    spans = by_vector[-1]
    spans[0, 1:] = deleted[:-1, -1]
    for step in range(3):
        spans[step + 1, 1 << step :] = spans[step, 1 << step :] + spans[step, : -(1 << step)]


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
    def sum_semiring(self) -> int:
        """For sums over any number of hits."""
        return SCALED if self.is_local else LOGS

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def tables(self, semiring: int, mirrored: bool = False) -> Tables:
        return self._once(
            (semiring, mirrored), lambda: self._split(_in_semiring(self._logs(semiring, mirrored), semiring))
        )

    def inverse_odds(self, semiring: int) -> Floats:
        def make() -> Floats:
            odds = self._split(self._logs(semiring, False))[0]
            return _in_semiring(np.where(odds > _NEGLIGIBLE.get(semiring, -np.inf), -odds, -np.inf), semiring)

        return self._once(("inverse", semiring), make)

    @cached_property
    def allowed(self) -> Tables:
        """Log 1 for every transition that is possible at all."""
        return self._split(_in_semiring(np.where(self._logs(LOGS, False) > -np.inf, 0.0, -np.inf), BEST))

    @cached_property
    def folded(self) -> "Nodes":
        """The same sums, with each state's weight times that of its step into the next match. Those steps are then 1.

        A step is taken to be at least 1e-6, so that it can be divided by.
        """
        steps = np.maximum(np.append(self.links[:, [MM, DM]], [[0.0, 0.0]], 0), math.log(1e-6))
        (from_match, from_delete), links = steps.T, self.links.copy()
        links[:, MI] += links[:, IM] - from_match[:-1]
        links[:, MD] += from_delete[1:] - from_match[:-1]
        links[:, DD] += from_delete[1:] - from_delete[:-1]
        links[:, [MM, IM, DM]] = 0.0
        exits = self.exits - from_match
        return Nodes(self.odds + from_match, links, self.entries, exits, exits, self.is_local)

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

    def _logs(self, semiring: int, mirrored: bool) -> Floats:
        """Both tables in one array, with a row for each vector."""

        def make() -> Floats:
            n_vectors = -(-len(self) // lanes)
            logs = np.empty((len(self.odds) * n_vectors + N_MOVES * (n_vectors + 1), lanes))
            exits = self.best_exits if semiring == BEST else self.exits
            _lay_out(self.odds, self.links, self.entries, exits, mirrored, self._split(logs))
            return logs

        lanes = LANES[semiring]
        return self._once(("logs", lanes, semiring == BEST, mirrored), make)

    def _split(self, vectors: Any) -> Tables:
        n_vectors = -(-len(self) // vectors.shape[1])
        odds, moves = vectors[: len(self.odds) * n_vectors], vectors[len(self.odds) * n_vectors :]
        return odds.reshape(len(self.odds), -1), moves.reshape(n_vectors + 1, -1)


def matrix(rows: int, columns: int, semiring: int) -> Any:
    """Uninitialised, on a cache line."""
    return aligned(rows, columns // 2).view(np.float32) if semiring == SINGLE else aligned(rows, columns)


def _in_semiring(logs: Floats, semiring: int) -> Any:
    table = matrix(len(logs), logs.shape[1], semiring)
    if semiring >= LOGS:
        table[:] = logs
    else:
        least = _NEGLIGIBLE[semiring]
        np.multiply(np.exp(np.maximum(logs, least)), logs > least, out=table, casting="same_kind")
    return table
