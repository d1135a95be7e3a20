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
from .tables import EmissionRows
from .tiling import IN_RANGE, TiledMatrix, flow_from_memory, flow_from_registers, offset_of, rescale, sources_of
from .weights import Chain


class Smoothed(NamedTuple):
    """One block's results. An impossible sequence has posteriors of zero, and adds no counts."""

    block: Block
    emissions: EmissionRows
    scores: Scores  # of the whole sequences
    posteriors: NDArray[Any]  # (positions, states); valid until the next block unless part of `out`
    weights: Floats  # of its sequences
    edge_counts: Floats  # weighted uses of each edge that leaves a position of the block: (sequences or 1, edges)
    steps: Any = slice(None)  # if the chain varies, the counts have a row for each of these of its matrices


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
        return counts[:, :, self.chain.reverse.edge_slots].sum(1) if self.count_edges != "no" else counts[:, 0]

    def _attempt(
        self,
        semiring: Semiring,
        block: Block,
        emissions: EmissionRows,
        before: Column | None,
        posteriors: NDArray[Any],
        weights: Floats,
    ) -> Floats | None:
        """Fill in the posteriors and return copies of the counts, or None if a number could have underflowed."""
        layout, reverse = self.chain.layout, self.chain.reverse.weights_in(semiring, block)
        carried = 0.0 if self.after is None else self.after.as_semiring(semiring)
        if reverse is None or carried is None:
            return None
        counting, varies, n_entries = self.count_edges != "no", self.chain.varies, int(reverse.matrix.first_entry[-2])
        n_sets, copies = (
            len(weights) if self.count_edges == "by sequence" else 1,
            count_copies(layout.lanes, layout.single),
        )
        if varies:
            n_sets, copies, self.steps = reverse.n_matrices, 1, reverse.origins
        counts = aligned(n_sets * copies, n_entries * layout.lanes if counting else 0)
        counts.fill(0.0)
        if not self._is_impossible:
            if (forward := self.forward_pass.attempt(semiring, block, emissions, before, keep_lattice=True)) is None:
                return None
            self._note(forward.scores, forward.column)
            table, _ = emissions.table.numbers(semiring, layout)  # type: ignore[misc]  # the pass has just used it
            ahead = aligned(3, layout.width * PLANES[semiring])
            ahead[len(block) & 1] = carried
            possible = self.scores.log_probabilities > -np.inf  # type: ignore[union-attr]
            kmers = emissions.table.kmers(semiring, self.chain.reverse, filling_in=True)
            kernel = backward_kernel(
                semiring, layout.lanes, layout.single, varies, self.as_logs, counting, kmers is not NO_KMERS
            )
            inputs = (*reverse[:3], table, kmers, emissions.rows, block.bounds, block.closes, possible)
            if not kernel(*inputs, forward.lattice, ahead, posteriors, counts, weights):
                return None
            self.after = Column(semiring, ahead[0])
        return counts.reshape(n_sets, copies, counts.shape[1])


def count_copies(lanes: int, single: bool) -> int:
    """With few states, positions take turns among copies of the counts, so that none waits for another."""
    return 4 if single and lanes <= 4 else 1


@specialised
def backward_kernel(
    semiring: Semiring, lanes: int, single: bool, varies: bool, as_logs: bool, counting: bool, uses_kmers: bool
) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t].

    Each position is normalised by its own sum of alpha * beta, so no scale needs keeping.
    """
    make_zero = semiring.zero
    flow = flow_from_registers if single else flow_from_memory
    copies = 1 if varies else count_copies(lanes, single)

    def loop(
        ends: Any,
        reverse: TiledMatrix,  # the transposed transitions
        steps: Any,  # if the chain varies, the number of the matrix into each position
        table: Any,
        kmers: KmerProducts,
        rows: Any,
        bounds: Any,
        closes: bool,  # whether pieces end their sequences; if not, `ahead` holds the column after
        possible: Any,  # pieces that are not are skipped
        lattice: Any,  # alpha[t] in row t + 1
        ahead: Any,  # ahead[t] in row t & 1; row 2 is room for alpha * beta
        posteriors: Any,
        counts: Any,  # `count_copies` rows for each piece or for all, or a row a matrix; as `reverse`
        weights: Any,  # of each piece in the counts
    ) -> bool:
        zero: Number = make_zero(v.zeros(lanes))
        tiles = 1 if single else len(reverse.first_entry) - 2

        def step(t: int, is_last: bool, column: Number, own: int, weight: float) -> tuple[Number, bool]:
            """Store ahead[t] and the results for t. Returns ahead's last tile, and whether it needs rescaling."""
            after, offset = (t + 1) & 1, offset_of(reverse, steps[t + 1]) if varies else 0
            total = joint = zero
            usable = dangerous = False
            for tile in range(tiles):
                beta = (
                    zero.load(ends, 0, tile * lanes)
                    if is_last
                    else flow(reverse, tile, offset, column, ahead, after, zero)
                )
                column = beta.times(zero.load(table, rows[t], tile * lanes))
                column.store(ahead, t & 1, tile * lanes)
                tile_usable, tile_dangerous = column.health()
                usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
                joint = beta.times(zero.load(lattice, t + 1, tile * lanes))
                if not single:
                    joint.store(ahead, 2, tile * lanes)
                total = joint if single else total.plus(joint)
            share = total.inverse_sum()
            for tile in range(tiles):
                posterior = share.times(joint if single else zero.load(ahead, 2, tile * lanes))
                store_clipped(posteriors, t, tile * lanes, posterior.log(0.0) if as_logs else posterior.plain())
                if counting and not is_last:
                    leaving = share.times(zero.load(lattice, t + 1, tile * lanes))
                    copy = steps[t + 1] if varies else own * copies + (t & (copies - 1))
                    is_diagonal = False if single else reverse.is_diagonal[tile]
                    first = 0 if single else reverse.first_entry[tile]
                    for entry in range(first, lanes if single else reverse.first_entry[tile + 1]):
                        target = sources_of(
                            ahead, after, entry if single else reverse.sources[entry], is_diagonal, zero
                        )
                        used = leaving.times(target.times(zero.load(reverse.weights, offset + entry, 0))).plain()
                        so_far = v.load(counts, copy, entry * lanes, used)
                        v.store(counts, copy, entry * lanes, so_far + used * weight)
            return column, dangerous or not usable

        for piece in range(len(bounds) - 1):
            begin, t = max(bounds[piece], 0), bounds[piece + 1] - 1
            closing = t if closes else -1
            column = zero.load(ahead, (t + 1) & 1, 0)
            own, weight = piece if len(counts) > copies else 0, weights[piece]
            while t >= begin and possible[piece]:
                kmer = (
                    kmer_at(kmers, rows, t, -1) if uses_kmers and t != closing and t + 1 - KMER_LENGTH >= begin else -1
                )
                if uses_kmers and kmer >= 0:
                    landing = flow(kmers.products, kmer, 0, column, ahead, 0, zero)
                    for inside in range(KMER_LENGTH):
                        column, _ = step(max(t - inside, 0), False, column, own, weight)
                    column, t = landing, t - KMER_LENGTH
                    column.store(ahead, (t + 1) & 1, 0)
                    usable, dangerous = column.health()
                    needs_rescaling = dangerous or not usable
                else:
                    column, needs_rescaling = step(t, t == closing, column, own, weight)
                    t -= 1
                if needs_rescaling:
                    if rescale(ahead, (t + 1) & 1, tiles, zero)[0] != IN_RANGE:
                        return False
                    column = zero.load(ahead, (t + 1) & 1, 0)
        return True

    return loop
