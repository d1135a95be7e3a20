"""A chain of any order as a first-order walk over its contexts, and where such a walk goes."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...core.arrays import Floats, Integers
from ...core.errors import InputError, UnsupportedModel
from .tables import Tables

_DENSE_UP_TO = 1024  # contexts
_MAX_WORK = 2e10  # multiplications: about a minute
_MAX_ITERATIONS, _TOLERANCE = 20_000, 1e-14


class Walk(NamedTuple):
    """The states are the contexts of 1 to max(order, 1) symbols: shortest first, then in alphabetical order."""

    start: Floats
    moves: Any  # a sparse (contexts, contexts) matrix
    ends: Floats
    symbols: Integers  # the latest of each context
    full: slice  # the longest contexts, which the walk never leaves

    @staticmethod
    def of(tables: Tables) -> "Walk":
        n_symbols = tables.steps.shape[-1] - 1
        steps = tables.steps if tables.steps.ndim > 1 else np.tile(tables.steps, (n_symbols, 1))
        rows = np.concatenate([each.reshape(-1, n_symbols + 1) for each in [*tables.openings[1:], steps]])
        n_contexts, n_full = len(rows), steps.size // (n_symbols + 1)
        first_full = n_contexts - n_full
        # In this order a context's children are consecutive. A full one drops its oldest symbol.
        targets = n_symbols + np.arange(n_contexts * n_symbols)
        targets[first_full * n_symbols :] = first_full + np.arange(n_full * n_symbols) % n_full
        sources = np.repeat(np.arange(n_contexts), n_symbols)
        moves = sparse.csr_array((rows[:, :-1].ravel(), (sources, targets)), (n_contexts, n_contexts))
        moves.eliminate_zeros()
        start = np.pad(tables.openings[0][:-1], (0, n_contexts - n_symbols))
        return Walk(start, moves, rows[:, -1], np.arange(n_contexts) % n_symbols, slice(first_full, None))

    def symbols_after(self, n_steps: int) -> Floats:
        """P(the latest symbol after some steps | the context now), as (contexts, symbols)."""
        n_contexts, n_symbols = len(self.start), int(self.symbols.max()) + 1
        chances = (self.symbols[:, None] == np.arange(n_symbols)).astype(np.float64)
        stepwise = n_steps * (self.moves.nnz * n_symbols + 10_000)
        if n_contexts <= 2 * _DENSE_UP_TO and n_contexts**3 * n_steps.bit_length() < 10 * stepwise:
            return self._power(n_steps) @ chances
        _check_work(stepwise, f"{n_steps:,} steps of {n_contexts:,} contexts")
        for _ in range(n_steps):
            chances = self.moves @ chances
        return chances

    def _power(self, n_steps: int) -> Floats:
        square = np.block([[self.moves.toarray(), self.ends[:, None]], [np.zeros(len(self.ends)), 1.0]])
        power = np.eye(len(square))
        for bit in range(n_steps.bit_length()):
            square /= square.sum(1, keepdims=True)  # or a row's rounding would double with each squaring
            power = power @ square if n_steps >> bit & 1 else power
            square = square @ square
        return power[:-1, :-1]

    def lengths(self, longest: int) -> Floats:
        """P(a sequence has n symbols), for n from 0."""
        _check_work(longest * (self.moves.nnz + 1000), f"lengths up to {longest:,}")
        chances, alive, onward = np.zeros(longest + 1), self.start, self.moves.T.tocsr()
        for length in range(1, longest + 1):
            chances[length], alive = alive @ self.ends, onward @ alive
        return chances

    def closed_classes(self) -> list[Integers]:
        """The sets of full contexts that all reach each other, and reach no others."""
        moves = self.moves[self.full, self.full].tocoo()
        _, classes = connected_components(moves, connection="strong")
        is_open = np.zeros(classes.max() + 1, bool)
        is_open[classes[moves.row[classes[moves.row] != classes[moves.col]]]] = True
        closed = np.flatnonzero(~is_open[classes])
        closed = closed[np.argsort(classes[closed], kind="stable")]
        return sorted(np.split(closed, np.flatnonzero(np.diff(classes[closed])) + 1), key=lambda members: members[0])

    def stationary(self, members: Integers) -> Floats:
        """Over all the full contexts, for one closed class."""
        moves = self.moves[self.full, self.full]
        within, shares = moves[members][:, members], np.zeros(moves.shape[0])
        shares[members] = _by_elimination(within.toarray()) if len(members) <= _DENSE_UP_TO else _by_iteration(within)
        return shares


def _check_work(work: float, what: str) -> None:
    if work > _MAX_WORK:
        raise InputError(f"{what} would take {work:.1e} operations; the limit is {_MAX_WORK:.0e}")


def _by_elimination(moves: Floats) -> Floats:
    """Grassmann, Taksar and Heyman's method. It never subtracts, so rare moves keep their digits."""
    leaving = np.ones(len(moves))
    for last in range(len(moves) - 1, 0, -1):
        leaving[last] = max(moves[last, :last].sum(), 1e-300)
        moves[:last, :last] += np.outer(moves[:last, last], moves[last, :last] / leaving[last])
    shares = np.ones(len(moves))
    for state in range(1, len(moves)):
        shares[state] = shares[:state] @ moves[:state, state] / leaving[state]
        shares[: state + 1] /= shares[: state + 1].sum()
    return shares


def _by_iteration(moves: Any) -> Floats:
    onward, shares = moves.T.tocsr(), np.full(moves.shape[0], 1 / moves.shape[0])
    for _ in range(min(_MAX_ITERATIONS, int(_MAX_WORK / moves.nnz))):
        before, shares = shares, (shares + onward @ shares) / 2  # standing still half the time ends any period
        shares /= shares.sum()
        if np.abs(shares - before).sum() < _TOLERANCE:
            return shares
    raise UnsupportedModel(
        f"this chain of {len(shares):,} contexts mixes too slowly to find its stationary distribution"
    )
