"""The backward pass, joined to a stored forward pass to give posteriors and transition counts.

This is checkpointing. A first forward pass leaves a column at the start of each block. The blocks are then taken last
first, each going forward again and then back. Memory stays that of one block, which also keeps the work in cache.
Twins: `hmmreference.posteriors`, `log_posteriors` and `expected_counts`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import store_clipped
from ..simd.memory import aligned
from .blocks import Block, Job
from .columns import Column
from .forward import SUMS, ForwardPass, Scores
from .kmers import KMER_LENGTH, NO_KMERS, KmerProducts, kmer_at
from .observations import Observations
from .semirings import PLANES, Number, Scaled, Semiring
from .stepping import Stepping
from .tables import EmissionRows
from .tiling import EXTREMES, IN_RANGE, TiledMatrix, flow_from_registers, needs_rescaling, rescale
from .weights import Chain

_NO_COUNTS = np.empty((1, 0))


class Smoothed(NamedTuple):
    """One block's results. An impossible sequence has posteriors of zero, and adds no counts."""

    block: Block
    emissions: EmissionRows
    scores: Scores  # of the whole sequences
    posteriors: NDArray[Any]  # (positions, states); valid until the next block unless part of `out`
    weights: Floats  # of its sequences
    edge_counts: Floats  # weighted uses of each edge that leaves a position of the block: (sequences or 1, edges)
    steps: Any = slice(None)  # if the chain varies, which of the batch's matrices or steps the counts belong to


class DeadEnd(Exception):
    """No path leads through a chunk from the guess before it to the guess after it."""


@dataclass
class Smoother:
    """Smooths one thread chunk. It keeps the columns on both sides of each block, so any can be smoothed again."""

    chain: Chain
    observations: Observations
    out: NDArray[Any] | None = None
    as_logs: bool = False
    count_edges: str = "no"
    weights: Floats | None = None

    def __post_init__(self) -> None:
        self.forward_pass = ForwardPass(self.chain, self.observations.bounds)
        self.scores: Scores | None = None  # known once the forward pass has reached the end
        self.last_forward: Column | None = None
        self.after: Column | None = None
        self.steps: Any = slice(None)  # of the last block's counts
        self.sides: dict[int, tuple[Column | None, Column | None]] = {}

    def blocks(self, job: Job, before: Column | None = None, after: Column | None = None) -> Iterator[Smoothed]:
        """Last first. If the sequence goes on beyond the blocks, the columns there must be given."""
        checkpoints, self.after = [before] * len(job), after
        for index, block in enumerate(job[:-1]):
            scores, column = self.forward_pass.advance(block, self.observations.emissions(block), checkpoints[index])
            if column is None:
                self.scores = scores
                break
            checkpoints[index + 1] = column
        scratch = aligned(len(job[0]) if self.out is None else 0, self.chain.n_states)
        for block, before in zip(reversed(job), reversed(checkpoints), strict=True):
            emissions, self.sides[block.start] = self.observations.emissions(block), (before, self.after)
            posteriors = scratch[: len(block)] if self.out is None else self.out[block.positions]
            counts = self.smooth(block, emissions, posteriors)
            if after and math.isnan(posteriors[-1, 0]):
                raise DeadEnd
            assert self.scores is not None
            yield Smoothed(block, emissions, self.scores, posteriors, self._weights(block), counts, self.steps)

    def smooth(self, block: Block, emissions: EmissionRows, posteriors: NDArray[Any]) -> Floats:
        """Fill in the posteriors of a block that `blocks` has reached, and return its counts."""
        before, self.after = self.sides[block.start]
        inputs = block, emissions, before, posteriors, self._weights(block)
        return self._intra_sequence(*inputs) if (counts := self._inter_sequence(*inputs)) is None else counts

    def _weights(self, block: Block) -> Floats:
        return np.ones(len(block.bounds) - 1) if self.weights is None else self.weights[block.sequences]

    def _note(self, scores: Scores, column: Column | None) -> None:
        """Keep what the chunk's last block came to. If the sequence goes on, it need not be able to end there."""
        if self.scores is None:
            self.scores, self.last_forward = Scores.of_possible(np.zeros(1)) if column else scores, column

    @property
    def _is_impossible(self) -> bool:
        return self.scores is not None and self.scores.log_probabilities.max() == -np.inf

    def _inter_sequence(
        self, block: Block, emissions: EmissionRows, before: Column | None, posteriors: NDArray[Any], weights: Floats
    ) -> Floats | None:
        """Fill in the posteriors and return the counts, if these kernels can."""
        if self._is_impossible or (self.count_edges == "by sequence" and len(weights) > 1):
            return None
        forward = self.forward_pass.inter_sequence(Scaled, block, emissions, before, True, self.as_logs)
        if not forward:
            return None
        counted = None if self.count_edges == "no" else weights
        if not (smoothed := forward.chunks.backward(forward.lattice, self.after, posteriors, self.as_logs, counted)):
            return None
        self._note(Scores.of_possible(forward.log_probabilities), forward.column)
        self.after = smoothed[0]
        return smoothed[1][None]

    def _intra_sequence(
        self, block: Block, emissions: EmissionRows, before: Column | None, posteriors: NDArray[Any], weights: Floats
    ) -> Floats:
        attempts = (self._attempt(semiring, block, emissions, before, posteriors, weights) for semiring in SUMS)
        if (counts := next((counts for counts in attempts if counts is not None), None)) is None:
            raise DeadEnd
        assert self.scores is not None
        for piece in (self.scores.log_probabilities == -np.inf).nonzero()[0]:
            posteriors[block.bounds[piece] : block.bounds[piece + 1]] = -np.inf if self.as_logs else 0.0
        return counts

    def _attempt(
        self,
        semiring: Semiring,
        block: Block,
        emissions: EmissionRows,
        before: Column | None,
        posteriors: NDArray[Any],
        weights: Floats,
    ) -> Floats | None:
        """Fill in the posteriors and return the counts, or None if a number could have underflowed."""
        chain, layout, counting = self.chain, self.chain.layout, self.count_edges != "no"
        carried = 0.0 if self.after is None else self.after.as_semiring(semiring)
        if carried is None or (reverse := chain.reverse.weights_in(semiring, block)) is None:
            return None
        n_sets, counts = len(weights) if self.count_edges == "by sequence" else 1, _NO_COUNTS
        if counting:
            counts = aligned(*chain.room_for_counts(reverse, block, n_sets))
            counts.fill(0.0)
        if not self._is_impossible:
            if (forward := self.forward_pass.attempt(semiring, block, emissions, before, keep_lattice=True)) is None:
                return None
            self._note(forward.scores, forward.column)
            table = emissions.table.readable(semiring, layout)
            assert self.scores and table
            ahead = aligned(3, layout.width * PLANES[semiring])
            ahead[len(block) & 1] = carried
            kmers = emissions.table.kmers(semiring, chain.reverse, filling_in=True)
            shape = layout.lanes, layout.single, reverse.stepping, table.read
            kernel = backward_kernel(
                semiring, *shape, self.as_logs, counting * layout.count_copies, kmers is not NO_KMERS
            )
            inputs = *reverse[:3], table.numbers, kmers, emissions.rows, block.bounds, block.closes
            if not kernel(*inputs, self.scores.log_probabilities, forward.lattice, ahead, posteriors, counts, weights):
                return None
            self.after = Column(semiring, ahead[0])
        if counting:
            counts, self.steps = chain.read_counts(counts, reverse, block)
        return counts


@specialised
def backward_kernel(
    semiring: Semiring,
    lanes: int,
    single: bool,
    stepping: Stepping,
    read: Kernel,
    as_logs: bool,
    copies: int,
    uses_kmers: bool,
) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t].

    Each position is normalised by its own sum of alpha * beta, so no scale needs keeping. With no `copies` of the
    counts, nothing is counted.
    """
    make_zero, extremes = semiring.zero, EXTREMES[semiring]
    begin_step, flow, count, row_of, _ = stepping

    def loop(
        ends: Any,
        reverse: TiledMatrix,  # the transposed transitions
        steps: Any,  # as `stepping` reads them
        table: Any,
        kmers: KmerProducts,
        rows: Any,
        bounds: Any,
        closes: bool,  # whether pieces end their sequences; if not, `ahead` holds the column after
        scores: Any,  # a piece that has -inf is skipped
        lattice: Any,  # alpha[t] in row t + 1
        ahead: Any,  # ahead[t] in row t & 1; row 2 is room for alpha * beta
        posteriors: Any,
        counts: Any,  # as `Chain.room_for_counts` has them
        weights: Any,  # of each piece in the counts
    ) -> bool:
        zero: Number = make_zero(v.zeros(lanes))
        ones = v.splat(1.0, zero[0])
        tiles = 1 if single else len(reverse.first_entry) - 2

        def step(t: int, is_last: bool, column: Number, own: int, weight: float) -> tuple[Number, bool]:
            """Store ahead[t] and the results for t. Returns ahead's last tile, and whether it needs rescaling."""
            after = (t + 1) & 1
            shared = begin_step(reverse, steps, t + 1, ahead, after, zero)
            total = joint = zero
            top, least = zero, ones
            for tile in range(tiles):
                if is_last:
                    beta = zero.load(ends, 0, tile * lanes)
                else:
                    beta = flow(reverse, tile, shared, column, ahead, after, zero)
                column = beta.times(read(table, rows[t], tile * lanes, zero))
                column.store(ahead, t & 1, tile * lanes)
                top, least = (column, ones) if single else extremes(top, least, column)
                joint = beta.times(zero.load(lattice, t + 1, tile * lanes))
                if not single:
                    joint.store(ahead, 2, tile * lanes)
                total = joint if single else total.plus(joint)
            share = total.inverse_sum()
            for tile in range(tiles):
                posterior = share.times(joint if single else zero.load(ahead, 2, tile * lanes))
                store_clipped(posteriors, t, tile * lanes, posterior.log(0.0) if as_logs else posterior.plain())
                if copies and not is_last:
                    leaving = share.times(zero.load(lattice, t + 1, tile * lanes))
                    row = row_of(steps, t, own * copies + (t & (copies - 1)))
                    count(reverse, tile, shared, leaving, ahead, after, counts, row, weight)
            return column, needs_rescaling(top, least)

        for piece in range(len(bounds) - 1):
            begin, t = max(bounds[piece], 0), bounds[piece + 1] - 1
            closing = t if closes else -1
            column = zero.load(ahead, (t + 1) & 1, 0)
            own, weight = piece if len(counts) > copies else 0, weights[piece]
            while t >= begin and scores[piece] > -math.inf:
                fits = uses_kmers and t != closing and t + 1 - KMER_LENGTH >= begin
                kmer = kmer_at(kmers, rows, t, -1) if fits else -1
                if uses_kmers and kmer >= 0:
                    landing = flow_from_registers(kmers.products, kmer, 0, column, ahead, 0, zero)
                    for inside in range(KMER_LENGTH):
                        column, _ = step(max(t - inside, 0), False, column, own, weight)
                    column, t = landing, t - KMER_LENGTH
                    column.store(ahead, (t + 1) & 1, 0)
                    is_due = needs_rescaling(column, ones)
                else:
                    column, is_due = step(t, t == closing, column, own, weight)
                    t -= 1
                if is_due:
                    if rescale(ahead, (t + 1) & 1, tiles, zero)[0] != IN_RANGE:
                        return False
                    column = zero.load(ahead, (t + 1) & 1, 0)
        return True

    return loop
