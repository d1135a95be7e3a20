"""Cut a block into a chunk for each lane, run the inter-sequence kernels, and join the chunks' results.

A chunk that begins inside a sequence takes a burn-in over the positions before it, and the column that this gives is
checked against the true one. Wherever these kernels cannot vouch for a result they give None, and the block is left to
the intra-sequence kernels.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers, index_type
from ...parallel import stop_if_abandoned
from ...simd.memory import aligned
from ...simd.tiles import LANES
from ..blocks import Block
from ..columns import Column, agree, normalised
from ..semirings import NATS_PER_SCALE, Best, Semiring
from ..tables import EmissionRows
from ..weights import MIXING_FLOOR, Chain, Weights
from .backward import COUNTED_STEPS, backward_kernel
from .columns import DUE, LENGTH, N_ROOM_ROWS, NEXT_BOUND, SCALE, WEIGHT, LaneChunks
from .emissions import LaneEmissions
from .forward import forward_kernel
from .interleaving import STEPS, steps_of
from .traceback import traceback_kernel

MIN_POSITIONS = 2048  # in a block; fewer do not repay the calls
BURN_INS = 448, 1024  # the shortest, and the longest unless it is a very small share of its chunk
_PROMISING = 0.03  # the relative error of a guess that a second run is likely to bring down to rounding
UNGUARDED = -np.inf
_EMPTY = np.empty((0, 0))


class LaneForward(NamedTuple):
    """A block after the inter-sequence forward kernel."""

    chunks: "InterSequence"
    log_probabilities: Floats  # of no use unless the block closes
    last_state: int  # of the best path, if the block closes
    column: Column | None  # to carry on from, if it does not
    lattice: Floats
    pointers: NDArray[Any]  # Viterbi's, as (steps, states x chunks)

    def trace_back(self, last_state: int, path: NDArray[Any]) -> int:
        """Fill in the block's paths. Returns the state before them."""
        by_scores = self.chunks.by_scores
        scores = (self.lattice, self.chunks.tiled.incoming) if by_scores else (_EMPTY, _EMPTY)
        walked = np.empty((-(-len(self.pointers) // STEPS), STEPS * LANES), path.dtype)
        return traceback_kernel(by_scores)(self.pointers, *scores, last_state, walked, path)

    def tail(self, length: int) -> NDArray[Any]:
        """For the last positions, as (positions, states): their pointers, or the scores before them."""
        steps = self.lattice[:-1] if self.chunks.by_scores else self.pointers
        return steps[len(steps) - length :, LANES - 1 : self.chunks.width * LANES : LANES]


class InterSequence:
    """A block's lane chunks, in the `Scaled` or `Best` semiring."""

    def __init__(
        self, semiring: Semiring, chain: Chain, block: Block, emissions: LaneEmissions, may_round: bool
    ) -> None:
        self.semiring, self.chain, self.block, self.emissions = semiring, chain, block, emissions
        self.tiled = chain.for_inter_sequence(semiring)
        self.tile_states, self.width = self.tiled.layout.lanes, self.tiled.layout.width
        self.stride = -(-len(block) // LANES)
        self.firsts = np.arange(0, LANES * self.stride, self.stride)
        self.bounds = _open_bounds(block)
        self.room = aligned(N_ROOM_ROWS, self.tile_states * LANES)
        self.room[LENGTH, :LANES] = len(block) - self.firsts
        self.chunks = LaneChunks(self.stride, self.bounds, self.room)
        self.next_bounds = self.bounds.searchsorted(self.firsts[1:])
        self.is_inside = self.bounds[self.next_bounds] != self.firsts[1:]  # of a sequence, for each join
        self.is_slow_to_forget = chain.is_left_to_right
        self.by_scores = semiring is Best and chain.traces_back_by_scores
        self.is_guarded = semiring is not Best and not may_round
        self.least_top = -1e308 if semiring is Best else MIXING_FLOOR if may_round else 2.0**-1000

    @staticmethod
    def of(
        semiring: Semiring,
        chain: Chain,
        block: Block,
        emissions: EmissionRows,
        goes_back: bool = False,
        as_logs: bool = False,
    ) -> "InterSequence | None":
        """None if the block is too short to cut, or its numbers are out of range. Logs would show any rounding to 0."""
        stop_if_abandoned()
        if len(block) < max(MIN_POSITIONS, LANES**2) or (len(block) % LANES and not block.closes):
            return None
        if not chain.suits_inter_sequence:
            return None
        stride = len(block) // LANES
        if (stride - LANES < BURN_INS[0] or chain.is_left_to_right) and _longest(block) > stride - LANES:
            return None  # a burn-in could neither reach the start of its sequence nor forget it
        return InterSequence.whatever_its_length(semiring, chain, block, emissions, goes_back, as_logs)

    @staticmethod
    def whatever_its_length(
        semiring: Semiring,
        chain: Chain,
        block: Block,
        emissions: EmissionRows,
        goes_back: bool = False,
        as_logs: bool = False,
    ) -> "InterSequence | None":
        tiled, may_round = chain.for_inter_sequence(semiring), chain.is_mixing and not as_logs
        if tiled.weights(semiring, may_round) is None:
            return None
        n_kept = -(-len(block) // LANES) if goes_back else 1
        by_lane = LaneEmissions.of(emissions, semiring, tiled.layout, may_round, n_kept)
        return by_lane and InterSequence(semiring, chain, block, by_lane, may_round)

    def forward(self, before: Column | None, keep_lattice: bool = False) -> LaneForward | None:
        given = (1.0, 0.0) if before is None else before.plain(self.chain.n_states, self.chain.is_mixing)
        if given is None:
            return None
        lattice, endings = (
            self._rows(self.stride + 1 if keep_lattice or self.by_scores else 2),
            np.zeros((len(self.bounds), 3)),
        )
        pointers = self._pointers(self.stride)

        def run(columns: Floats) -> Floats | None:
            return self.steps(columns, 0, self.stride, self.least_top, lattice, pointers, endings)

        guesses = self.guess()
        if n_steps := self._burn_in(self.firsts[1:] - self.bounds[self.next_bounds - 1]):
            guesses = self.steps(guesses, -n_steps, 0, UNGUARDED)  # type: ignore[assignment]
        if (settled := self._settle(run, guesses, given[0], is_forward=True)) is None:
            return None
        columns, scales = settled[0], settled[1] + self.room[SCALE, :LANES]
        values, totals, last_states = endings[1:-1].T
        totals += np.bincount(self.next_bounds - 1, np.where(self.is_inside, scales[:-1], 0.0), len(totals))
        totals[0] += given[1]
        if self.semiring is Best:  # a chunk that opens a sequence has not seen how the one before it ended
            first_pointers = pointers[0].reshape(-1, LANES)[:, 1:]
            first_pointers[:, ~self.is_inside] = last_states[self.next_bounds[~self.is_inside] - 1]
        if not self.block.closes:
            column = self._column(columns[:, -1], totals[0] + scales[-1])
            return LaneForward(self, totals, 0, column, lattice, pointers)
        if not values.min() >= (self.least_top if self.semiring is Best else max(self.least_top**2, 2.0**-1000)):
            return None
        totals = totals * NATS_PER_SCALE[self.semiring] + (values if self.semiring is Best else np.log(values))
        return LaneForward(self, totals, int(last_states[-1]), None, lattice, pointers)

    def backward(
        self, lattice: Floats, after: Column | None, posteriors: NDArray[Any], as_logs: bool, weights: Floats | None
    ) -> tuple[Column, Floats] | None:
        """Fill in the posteriors. Returns the column to carry on from and, given `weights`, each edge's count."""
        given = (1.0, 0.0) if after is None else after.plain(self.chain.n_states, self.chain.is_mixing)
        if given is None:
            return None
        chain, reverse, emissions = self.tiled.reverse, self._weights(self.tiled.reverse), self.emissions.again()
        ahead, leaving = self._rows(COUNTED_STEPS + 1), self._rows(COUNTED_STEPS)
        kernel = backward_kernel(
            self.tile_states, chain.n_unrolled, emissions.reader, self.is_guarded, as_logs, weights is not None
        )
        assert posteriors.flags.c_contiguous
        outputs = (
            self.chain.n_states,
            aligned(1, (steps_of(self.chain.n_states) + 1) * self.width * LANES),
            posteriors.reshape(-1),
        )
        counts = _EMPTY if weights is None else np.empty_like(reverse.matrix.weights)
        padded = np.zeros(len(self.bounds)) if weights is None else np.concatenate([weights, [0.0, 0.0]])

        def run(columns: Floats, first: int = 0, stop: int = self.stride) -> Floats | None:
            self._head_for(bounds := self.bounds.searchsorted(self.firsts + stop, "right") - 1)
            self.room[WEIGHT, :LANES] = padded[bounds]
            self._columns(ahead[0])[:] = columns
            counts.fill(0.0)
            guard, alphas = (UNGUARDED, _EMPTY) if first else (self.least_top, lattice)
            inputs = (reverse.matrix, reverse.start, emissions.data, self.chunks, first, stop, guard, alphas)
            return self._columns(ahead[0]) if kernel(*inputs, ahead, leaving, *outputs, padded, counts) else None

        guesses = self.guess()
        if n_steps := self._burn_in(self.bounds[self.next_bounds] - self.firsts[1:]):
            guesses = run(guesses, self.stride, self.stride + n_steps)  # type: ignore[assignment]
        if (settled := self._settle(run, guesses, given[0], is_forward=False)) is None:
            return None
        slots = chain.edge_slots[: 0 if weights is None else None]
        return self._column(settled[0][:, 0]), counts.take(slots) * reverse.matrix.weights.take(slots)

    def guess(self) -> Floats:
        return np.full((self.chain.n_states, LANES), 0.0 if self.semiring is Best else 1.0)

    def steps(
        self,
        columns: Floats,
        first: int,
        stop: int,
        least_top: float,
        lattice: Floats | None = None,
        pointers: NDArray[Any] | None = None,
        endings: Floats | None = None,
    ) -> Floats | None:
        """Take normalised (states, chunks) columns forward. None if that is not safe."""
        lattice = self._rows(2) if lattice is None else lattice
        outputs = (self._pointers(1), np.empty((len(self.bounds), 3))) if endings is None else (pointers, endings)
        self._head_for(self.bounds.searchsorted(self.firsts + first))
        self._columns(lattice[0])[:] = columns
        weights, (reader, emissions) = self._weights(self.tiled), self.emissions
        inputs = (weights.matrix, weights.start, emissions, self.chunks, first, stop, least_top)
        kernel = forward_kernel(
            self.semiring, self.tile_states, self.tiled.n_unrolled, reader, self.is_guarded, self.by_scores
        )
        is_safe = kernel(*inputs, lattice, *outputs)
        return self._columns(lattice[(stop - first) % len(lattice)]) if is_safe else None

    def _head_for(self, bounds: Integers) -> None:
        self.room[NEXT_BOUND, :LANES], self.room[DUE, :LANES] = bounds, self.bounds[bounds] - self.firsts

    def _settle(
        self, run: Callable[[Floats], Floats | None], guesses: Floats, given: Any, is_forward: bool
    ) -> tuple[Floats, Floats] | None:
        """Run the chunks until each began with the column that its neighbour ends with. Returns those, and scales.

        A second run begins where the first ended, which makes a whole chunk the burn-in.
        """
        earlier, later = (slice(None, -1), slice(1, None))[:: 1 if is_forward else -1]
        guesses, most_wrong = normalised(self.semiring, guesses)[0], LANES
        guesses[:, 0 if is_forward else -1] = given
        while (columns := run(guesses)) is not None:
            columns, scales = normalised(self.semiring, columns)
            is_right = agree(self.semiring, columns[:, earlier], guesses[:, later])
            n_wrong = int(np.count_nonzero(self.is_inside > is_right))
            if not n_wrong:
                return columns, scales
            is_near = agree(self.semiring, columns[:, earlier], guesses[:, later], _PROMISING)
            if n_wrong > most_wrong or np.count_nonzero(self.is_inside > is_near) > LANES * 3 // 4:
                break
            guesses[:, later], most_wrong, self.is_slow_to_forget = columns[:, earlier], n_wrong // 2, True
            stop_if_abandoned()
        return None

    def _burn_in(self, distances: Floats) -> int:
        """Steps enough for each chunk to reach the end of its sequence, or else to forget it, as a rule."""
        reach = distances.max(where=self.is_inside, initial=0)
        is_worth_reaching = self.is_slow_to_forget or reach <= self.stride // (4 if self.chain.is_mixing else 2)
        enough = np.inf if is_worth_reaching else burn_in_for(self.semiring, self.chain, self.stride)
        return int(min(reach, self.stride - LANES, enough))

    def _weights(self, chain: Chain) -> Weights:
        weights = chain.weights(self.semiring, self.chain.is_mixing)
        assert weights
        return weights

    def _rows(self, count: int) -> Floats:
        spare = self.width % 8 == 0  # or rows would compete for the same cache sets
        return aligned(count, (self.width + spare) * LANES)

    def _pointers(self, count: int) -> NDArray[Any]:
        shape = (count, (1 if self.by_scores else self.width) * LANES) if self.semiring is Best else (0, 0)
        return np.empty(shape, index_type(self.chain.n_states) if self.semiring is Best else np.int8)

    def _columns(self, row: Floats) -> Floats:
        return row.reshape(-1, LANES)[: self.chain.n_states]

    def _column(self, values: Floats, scale: float = 0.0) -> Column:
        return Column.of_plain(self.semiring, values, self.chain.layout.width, float(scale))


def burn_in_for(semiring: Semiring, chain: Chain, stride: int) -> int:
    """The best paths into many states take longer to merge than their sums take to forget."""
    steps = max(min(max(stride // 8, BURN_INS[0]), BURN_INS[1]), stride // 32)
    return steps * (2 if semiring is Best and chain.n_states > 24 else 1)


def _open_bounds(block: Block) -> Floats:
    """The bounds as `LaneChunks` has them."""
    bounds = np.append(block.bounds, np.inf)
    bounds[0], bounds[-2] = 0.0 if block.opens else -np.inf, len(block) if block.closes else np.inf
    return bounds


def _longest(block: Block) -> float:
    return np.diff(block.bounds).max() if block.opens and block.closes else np.inf
