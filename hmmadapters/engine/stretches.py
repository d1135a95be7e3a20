"""Cut a span into stretches for the kernels that run abreast, and join their results.

A stretch that begins inside a sequence takes a run-up over the positions before it, and `joins` checks the column
that this gives. Wherever these kernels cannot vouch for a result, they give None, and the span is done in order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, index_type
from .chain import MIXING_FLOOR, Chain, Weights
from .joins import Column, agree, normalised
from .kernels.abreast.columns import LENGTH, N_ROOM_ROWS, NEXT_BOUND, SCALE, Limits, Stretches
from .kernels.abreast.smooth import BLOCK, smooth
from .kernels.abreast.sweep import sweep, traceback
from .kernels.abreast.tiles import LANES
from .kernels.numbers import FLOOR, NATS_PER_SCALE, Best, Kind
from .observations import Window
from .parallel import stop_if_abandoned
from .simd.memory import aligned
from .spans import Span

MIN_POSITIONS = 2048  # in a span; fewer do not repay the calls
RUN_UPS = 448, 1024  # the shortest and the longest
_PROMISING = 0.03  # the relative error of a guess that a second run is likely to bring down to rounding
UNGUARDED = Limits(0.0, -np.inf)
_EMPTY = np.empty((0, 0))


class Pointers(NamedTuple):
    """Viterbi's back-pointers, as (steps, states x stretches)."""

    by_step: NDArray[Any]

    def trace(self, last_state: int, path: NDArray[Any]) -> int:
        """Fill in the span's paths. Returns the state before them."""
        return traceback()(self.by_step, last_state, np.zeros(LANES, np.uint32), path)


class Passed(NamedTuple):
    """A span after the forward kernel."""

    log_probabilities: Floats  # of no use unless the span closes
    last_state: int  # of the best path, if the span closes
    column: Column | None  # to carry on from, if it does not
    lattice: Floats
    pointers: Pointers


class Abreast:
    """A span, in `Scaled` or `Best` numbers."""

    def __init__(self, kind: Kind, chain: Chain, span: Span, window: Window, table: tuple[Floats, Floats]) -> None:
        self.kind, self.chain, self.span, self.table = kind, chain, span, table
        self.tiled = chain.abreast(kind)
        self.tile_states, self.width = self.tiled.layout.lanes, self.tiled.layout.width
        self.stride = -(-len(span) // LANES)
        self.firsts = np.arange(0, LANES * self.stride, self.stride)
        self.bounds = _open_bounds(span)
        self.room = aligned(N_ROOM_ROWS, self.tile_states * LANES)
        self.room[LENGTH, :LANES] = len(span) - self.firsts
        self.stretches = Stretches(window.rows, self.stride, self.bounds, self.room)
        self.next_bounds = self.bounds.searchsorted(self.firsts[1:])
        self.is_inside = self.bounds[self.next_bounds] != self.firsts[1:]  # of a sequence, for each join
        self.is_slow_to_forget = chain.is_left_to_right
        self.limits = Limits(0.0, MIXING_FLOOR) if chain.is_mixing else Limits(FLOOR, 2.0**-1000)
        if kind is Best:
            self.limits = Limits(0.0, -1e308)

    @staticmethod
    def of(kind: Kind, chain: Chain, span: Span, window: Window, as_logs: bool = False) -> "Abreast | None":
        """None if the span is too short to cut, or its numbers are out of range. Logs would show any rounding to 0."""
        stop_if_abandoned()
        if len(span) < max(MIN_POSITIONS, LANES**2) or (len(span) % LANES and not span.closes):
            return None
        if not chain.gains_abreast:
            return None
        stride = len(span) // LANES
        if (stride - LANES < RUN_UPS[0] or chain.is_left_to_right) and _longest(span) > stride - LANES:
            return None  # a run-up could neither reach the start of its sequence nor forget it
        if as_logs and not (
            chain.abreast(kind).weights(kind) and window.table.numbers(kind, chain.abreast(kind).layout)
        ):
            return None
        return Abreast.whatever_its_length(kind, chain, span, window)

    @staticmethod
    def whatever_its_length(kind: Kind, chain: Chain, span: Span, window: Window) -> "Abreast | None":
        if chain.abreast(kind).weights(kind, chain.is_mixing) is None:
            return None
        table = window.table.numbers(kind, chain.abreast(kind).layout, chain.is_mixing)
        return None if table is None else Abreast(kind, chain, span, window, table)

    def sweep(self, before: Column | None, keep_lattice: bool = False) -> Passed | None:
        given = (1.0, 0.0) if before is None else before.plain(self.chain.n_states, self.chain.is_mixing)
        if given is None:
            return None
        lattice, endings = self._rows(self.stride + 1 if keep_lattice else 2), np.zeros((len(self.bounds), 3))
        pointers = self._pointers(self.stride)

        def run(columns: Floats) -> Floats | None:
            return self.steps(columns, 0, self.stride, self.limits, lattice, pointers, endings)

        guesses = self.guess()
        if n_steps := self._run_up(self.firsts[1:] - self.bounds[self.next_bounds - 1]):
            guesses = self.steps(guesses, -n_steps, 0, UNGUARDED)  # type: ignore[assignment]
        if (settled := self._settle(run, guesses, given[0], is_forward=True)) is None:
            return None
        columns, scales = settled[0], settled[1] + self.room[SCALE, :LANES]
        values, totals, last_states = endings[1:-1].T
        totals += np.bincount(self.next_bounds - 1, np.where(self.is_inside, scales[:-1], 0.0), len(totals))
        totals[0] += given[1]
        if self.kind is Best:  # a stretch that opens a sequence has not seen how the one before it ended
            first_pointers = pointers[0].reshape(-1, LANES)[:, 1:]
            first_pointers[:, ~self.is_inside] = last_states[self.next_bounds[~self.is_inside] - 1]
        if not self.span.closes:
            column = self._column(columns[:, -1], totals[0] + scales[-1])
            return Passed(totals, 0, column, lattice, Pointers(pointers))
        if not values.min() >= (self.limits.top if self.kind is Best else max(self.limits.top**2, 2.0**-1000)):
            return None
        totals = totals * NATS_PER_SCALE[self.kind] + (values if self.kind is Best else np.log(values))
        return Passed(totals, int(last_states[-1]), None, lattice, Pointers(pointers))

    def smooth(
        self, lattice: Floats, after: Column | None, posteriors: NDArray[Any], as_logs: bool, weights: Floats | None
    ) -> tuple[Column, Floats] | None:
        """Fill in the posteriors. Returns the column to carry on from and, given `weights`, each edge's count."""
        given = (1.0, 0.0) if after is None else after.plain(self.chain.n_states, self.chain.is_mixing)
        if given is None:
            return None
        chain, reverse = self.tiled.reverse, self._weights(self.tiled.reverse)
        ahead, leaving, kernel = self._rows(BLOCK + 1), self._rows(BLOCK), smooth(self.tile_states, as_logs)
        counts = _EMPTY if weights is None else np.empty_like(reverse.matrix.weights)
        padded = np.zeros(len(self.bounds)) if weights is None else np.concatenate([weights, [0.0, 0.0]])

        def run(columns: Floats, first: int = 0, stop: int = self.stride) -> Floats | None:
            self.room[NEXT_BOUND, :LANES] = self.bounds.searchsorted(self.firsts + stop, "right") - 1
            self._columns(ahead[0])[:] = columns
            counts.fill(0.0)
            guard, alphas, tally = (UNGUARDED, _EMPTY, _EMPTY) if first else (self.limits, lattice, counts)
            inputs = (reverse.matrix, reverse.start, self.table[0], self.stretches, first, stop, guard, alphas)
            return self._columns(ahead[0]) if kernel(*inputs, ahead, leaving, posteriors, padded, tally) else None

        guesses = self.guess()
        if n_steps := self._run_up(self.bounds[self.next_bounds] - self.firsts[1:]):
            guesses = run(guesses, self.stride, self.stride + n_steps)  # type: ignore[assignment]
        if (settled := self._settle(run, guesses, given[0], is_forward=False)) is None:
            return None
        slots = chain.edge_slots[: 0 if weights is None else None]
        return self._column(settled[0][:, 0]), counts.take(slots) * reverse.matrix.weights.take(slots)

    def guess(self) -> Floats:
        return np.full((self.chain.n_states, LANES), 0.0 if self.kind is Best else 1.0)

    def steps(
        self,
        columns: Floats,
        first: int,
        stop: int,
        limits: Limits,
        lattice: Floats | None = None,
        pointers: NDArray[Any] | None = None,
        endings: Floats | None = None,
    ) -> Floats | None:
        """Take normalised (states, stretches) columns forward. None if that is not safe."""
        lattice = self._rows(2) if lattice is None else lattice
        outputs = (self._pointers(1), np.empty((len(self.bounds), 3))) if endings is None else (pointers, endings)
        self.room[NEXT_BOUND, :LANES] = self.bounds.searchsorted(self.firsts + first)
        self._columns(lattice[0])[:] = columns
        weights, (table, scales) = self._weights(self.tiled), self.table
        inputs = (weights.matrix, weights.start, table, scales[:, None], self.stretches, first, stop, limits)
        is_safe = sweep(self.kind, self.tile_states)(*inputs, lattice, *outputs)
        return self._columns(lattice[(stop - first) % len(lattice)]) if is_safe else None

    def _settle(
        self, run: Callable[[Floats], Floats | None], guesses: Floats, given: Any, is_forward: bool
    ) -> tuple[Floats, Floats] | None:
        """Run the stretches until each began with the column that its neighbour ends with. Returns those, and scales.

        A second run begins where the first ended, which makes a whole stretch the run-up.
        """
        earlier, later = (slice(None, -1), slice(1, None))[:: 1 if is_forward else -1]
        guesses, most_wrong = normalised(self.kind, guesses)[0], LANES
        guesses[:, 0 if is_forward else -1] = given
        while (columns := run(guesses)) is not None:
            columns, scales = normalised(self.kind, columns)
            is_right = agree(self.kind, columns[:, earlier], guesses[:, later])
            n_wrong = int(np.count_nonzero(self.is_inside > is_right))
            if not n_wrong:
                return columns, scales
            is_near = agree(self.kind, columns[:, earlier], guesses[:, later], _PROMISING)
            if n_wrong > most_wrong or np.count_nonzero(self.is_inside > is_near) > LANES * 3 // 4:
                break
            guesses[:, later], most_wrong, self.is_slow_to_forget = columns[:, earlier], n_wrong // 2, True
            stop_if_abandoned()
        return None

    def _run_up(self, distances: Floats) -> int:
        """Steps enough for each stretch to reach the end of its sequence, or else to forget it, as a rule."""
        reach = distances.max(where=self.is_inside, initial=0)
        is_worth_reaching = self.is_slow_to_forget or reach <= self.stride // (4 if self.chain.is_mixing else 2)
        return int(
            min(
                reach,
                self.stride - LANES,
                np.inf if is_worth_reaching else run_up_for(self.kind, self.chain, self.stride),
            )
        )

    def _weights(self, chain: Chain) -> Weights:
        weights = chain.weights(self.kind, self.chain.is_mixing)
        assert weights
        return weights

    def _rows(self, count: int) -> Floats:
        return aligned(count, (self.width + 1) * LANES)  # one spare, or rows would compete for the same cache sets

    def _pointers(self, count: int) -> NDArray[Any]:
        shape = (count, self.width * LANES) if self.kind is Best else (0, 0)
        return np.empty(shape, index_type(self.chain.n_states) if self.kind is Best else np.int8)

    def _columns(self, row: Floats) -> Floats:
        return row.reshape(-1, LANES)[: self.chain.n_states]

    def _column(self, values: Floats, scale: float = 0.0) -> Column:
        return Column.of_plain(self.kind, values, self.chain.layout.width, float(scale))


def run_up_for(kind: Kind, chain: Chain, stride: int) -> int:
    """The best paths into many states take longer to merge than their sums take to forget."""
    return min(max(stride // 8, RUN_UPS[0]), RUN_UPS[1]) * (2 if kind is Best and chain.n_states > 24 else 1)


def _open_bounds(span: Span) -> Floats:
    """The bounds as `Stretches` has them."""
    bounds = np.append(span.bounds, np.inf)
    bounds[0], bounds[-2] = 0.0 if span.opens else -np.inf, len(span) if span.closes else np.inf
    return bounds


def _longest(span: Span) -> float:
    return np.diff(span.bounds).max() if span.opens and span.closes else np.inf
