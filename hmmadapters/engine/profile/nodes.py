"""A model's weights, and the tables that the kernels read."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..compiling import inlined, kernel
from ..simd.memory import aligned, as_kernel_floats
from .semirings import BEST, LANES, LOGS, SCALED, SINGLE

# The first seven are the columns of `links`, and a row of the kernels' `moves` has a vector of all ten. There MM, IM
# and DM lead into a node, and the others out of it. DELETED is the product of the DD before it in its lane. One more
# row has the products of DD over 1, 2, 4 and 8 lanes.
N_MOVES = 10
MM, MI, MD, IM, II, DM, DD, ENTRY, EXIT, DELETED = range(N_MOVES)
_MIRRORED = MM, IM, DM, MI, II, MD, DD  # what each link is when read backwards
N_CODES = 32  # in a row of the SSV filter's scores
FLOOR = -128  # stands there for a score of 0, so that saturation restarts a diagonal for free

# Below these logs a weight cannot matter, and would only breed denormal numbers, which are slow.
_NEGLIGIBLE = {SINGLE: -46.0, SCALED: -680.0}

Tables = tuple[Any, Any]


@inlined
def _link(links: Any, node: int, which: int, is_mirrored: bool) -> float:
    source = node - 1 if which in (MM, IM, DM) else node
    if not 0 <= source < len(links):
        return -math.inf
    return links[len(links) - 1 - source, _MIRRORED[which]] if is_mirrored else links[source, which]


@kernel
def _lay_out(odds: Any, links: Any, entries: Any, exits: Any, is_mirrored: bool, tables: Any) -> None:
    """Stripe a model's logs over tables of -inf. Mirrored, the nodes run backwards and every transition is reversed."""
    (striped, moves), size = tables, len(entries)
    n_vectors, lanes = len(moves) - 1, moves.shape[1] // N_MOVES
    padding = n_vectors * lanes - size if is_mirrored else 0
    for lane in range(lanes):
        deleted = 0.0
        for vector in range(n_vectors):
            node, row = lane * n_vectors + vector - padding, moves[vector]
            row[DELETED * lanes + lane] = deleted
            if 0 <= node < size:
                own = size - 1 - node if is_mirrored else node
                for code in range(len(odds)):
                    striped[code, vector * lanes + lane] = odds[code, own]
                for which in range(ENTRY):
                    row[which * lanes + lane] = _link(links, node, which, is_mirrored)
                row[ENTRY * lanes + lane] = exits[own] if is_mirrored else entries[own]
                row[EXIT * lanes + lane] = entries[own] if is_mirrored else exits[own]
            deleted += row[DD * lanes + lane]
        if lane + 1 < lanes:
            moves[n_vectors, lane + 1] = deleted
    spans = moves[n_vectors]
    for step in range(3):
        for at in range(step * lanes + (1 << step), (step + 1) * lanes):
            spans[at + lanes] = spans[at] + spans[at - (1 << step)]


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
        links, steps = self.links.copy(), np.zeros((2, len(self)))
        steps[0, :-1], steps[1, :-1] = links[:, MM], links[:, DM]
        from_match, from_delete = np.maximum(steps, math.log(1e-6))
        links[:, MI] += links[:, IM] - from_match[:-1]
        links[:, MD] += from_delete[1:] - from_match[:-1]
        links[:, DD] += from_delete[1:] - from_delete[:-1]
        links[:, MM] = links[:, IM] = links[:, DM] = 0.0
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
            scores[:, : len(self.odds)] = np.minimum(np.maximum(np.rint(self.odds.T / unit), FLOOR), -FLOOR - 1)
            return scores

        return self._once(("bytes", unit), make)

    def _logs(self, semiring: int, mirrored: bool) -> Floats:
        """Both tables in one array, with a row for each vector."""

        def make() -> Floats:
            n_vectors = -(-len(self) // lanes)
            logs = np.full((len(self.odds) * n_vectors + N_MOVES * (n_vectors + 1), lanes), -np.inf)
            exits = self.best_exits if semiring == BEST else self.exits
            weights = map(as_kernel_floats, (self.odds, self.links, self.entries, exits))
            _lay_out(*weights, mirrored, self._split(logs))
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
