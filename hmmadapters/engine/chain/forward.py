"""The forward pass over one block. In the `Best` semiring it is Viterbi's; on reversed input, the backward one.

Twins: `hmmreference.forward`, `backward` and `viterbi`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import Kernel, specialised
from ..parallel import stop_if_abandoned
from ..simd import vector as v
from ..simd.elementary import store_clipped
from ..simd.memory import aligned
from .blocks import Block
from .columns import Column
from .inter_sequence.lane_chunks import InterSequence, LaneForward
from .kmers import KMER_LENGTH, NO_KMERS, KmerProducts, kmer_at
from .semirings import PLANES, Best, Number, Scaled, Semiring, Wide
from .stepping import FIXED, Stepping
from .tables import EmissionRows
from .tiling import ALL_ZERO, EXTREMES, UNSAFE, TiledMatrix, needs_rescaling, rescale
from .weights import Chain

SUMS: tuple[Semiring, ...] = (Scaled, Wide)  # in the order tried; Wide never fails
_LONGEST_REST = 63
_NO_TRACE = np.empty((0, 0))


class Scores(NamedTuple):
    """For each sequence, its log probability and, where that is -inf, its first impossible position."""

    log_probabilities: Floats
    impossible_at: Integers

    @staticmethod
    def of_possible(log_probabilities: Floats) -> "Scores":
        return Scores(log_probabilities, np.zeros(len(log_probabilities), np.int64))

    @staticmethod
    def joined(parts: list["Scores"]) -> "Scores":
        return parts[0] if len(parts) == 1 else Scores(*map(np.concatenate, zip(*parts, strict=True)))


class Forward(NamedTuple):
    """A block after the forward kernel."""

    semiring: Semiring
    scores: Scores  # as if its pieces ended their sequences
    last_states: Floats  # of the best paths, in the `Best` semiring
    column: Column | None  # to carry on from; None if the sequence closes here or has become impossible
    lattice: Floats  # valid until the next pass


class ForwardPass:
    """Runs the forward kernels for one thread, and keeps their scratch memory."""

    def __init__(self, chain: Chain, sequence_bounds: Integers) -> None:
        self.chain, self._sequence_bounds = chain, sequence_bounds
        self._lattices: dict[Semiring, Floats] = {}
        self._rest = self._rest_left = 0

    def advance(self, block: Block, emissions: EmissionRows, before: Column | None) -> tuple[Scores, Column | None]:
        """Sum over the paths through a block, by the fastest means that is safe."""
        if found := self.inter_sequence(Scaled, block, emissions, before):
            return Scores.of_possible(found.log_probabilities), found.column
        forward = self.run(SUMS, block, emissions, before)
        return forward.scores, forward.column

    def inter_sequence(
        self,
        semiring: Semiring,
        block: Block,
        emissions: EmissionRows,
        before: Column | None,
        keep_lattice: bool = False,
        as_logs: bool = False,
    ) -> LaneForward | None:
        """Try the inter-sequence kernel. After each failure in a row, twice as many blocks go untried."""
        self._rest_left -= 1
        if self._rest_left >= 0 or not (
            chunks := InterSequence.of(semiring, self.chain, block, emissions, keep_lattice, as_logs)
        ):
            return None
        found = chunks.forward(before, keep_lattice)
        self._rest = self._rest_left = 0 if found else min(2 * self._rest + 1, _LONGEST_REST)
        return found

    def run(
        self,
        semirings: tuple[Semiring, ...],
        block: Block,
        emissions: EmissionRows,
        before: Column | None,
        **options: Any,
    ) -> Forward:
        """The result of the first of `semirings` that is safe. `options` are those of `attempt`."""
        return next(filter(None, (self.attempt(each, block, emissions, before, **options) for each in semirings)))

    def attempt(
        self,
        semiring: Semiring,
        block: Block,
        emissions: EmissionRows,
        before: Column | None,
        keep_lattice: bool = False,
        trace_as: str = "nothing",
        trace: Any = _NO_TRACE,
    ) -> Forward | None:
        """Run the intra-sequence kernel. None if a number could have underflowed, as only a `Scaled` one can."""
        stop_if_abandoned()
        layout = self.chain.layout
        carried = 0.0 if before is None else before.as_semiring(semiring)
        weights = self.chain.weights_in(semiring, block)
        if carried is None or weights is None or (table := emissions.table.readable(semiring, layout)) is None:
            return None
        lattice = self._lattice(semiring, len(block) + 1 if keep_lattice else 2 - weights.stepping.is_in_place)
        endings = np.empty((len(block.bounds) - 1, 4))
        scale = 0.0 if before is None else before.scale
        filling_in = keep_lattice or trace_as != "nothing"
        products = NO_KMERS if trace_as.endswith("logs") else emissions.table.kmers(semiring, self.chain, filling_in)
        for kmers in (NO_KMERS,) if products is NO_KMERS else (products, NO_KMERS):
            lookup = "never" if kmers is NO_KMERS else "filling in" if filling_in else "skipping"
            kernel, lattice[0] = (
                forward_kernel(semiring, layout.lanes, layout.single, weights.stepping, table.read, trace_as, lookup),
                carried,
            )
            inputs = *weights[:3], *table[1:], kmers, emissions.rows, block.bounds
            if kernel(*inputs, block.opens, scale, lattice, trace, endings):
                break
        else:
            return None
        log_probabilities, scales, last_positions, last_states = endings.T
        last_positions += block.start - self._sequence_bounds[block.sequences]
        column = None
        if not block.closes and scales[0] > -np.inf:
            column = Column(semiring, lattice[len(block) % len(lattice)].copy(), float(scales[0]))
        return Forward(
            semiring, Scores(log_probabilities, last_positions.astype(np.int64)), last_states, column, lattice
        )

    def _lattice(self, semiring: Semiring, rows: int) -> Floats:
        if len(self._lattices.get(semiring, ())) < rows:
            self._lattices[semiring] = aligned(rows, self.chain.layout.width * PLANES[semiring])
        return self._lattices[semiring][:rows]


@specialised
def forward_kernel(
    semiring: Semiring, lanes: int, single: bool, stepping: Stepping, read: Kernel, trace_as: str, lookup: str
) -> Kernel:
    """Compile alpha[t] = (alpha[t - 1] @ transitions) * emissions[t] over the pieces of a block.

    `trace_as` says what goes into `trace` at each position: "nothing", "pointers" (to the best previous
    state), "logs" (of alpha) or "arriving_logs" (of alpha before its emission). `lookup` of k-mers is "never",
    "skipping" the positions inside them, or "filling in" those. The loop returns False if it might have underflowed
    or, with lookup, if a sequence is impossible: only single steps can tell where.
    """
    make_zero, extremes = semiring.zero, EXTREMES[semiring]
    begin, flow, fixed_flow = stepping.begin, stepping.flow, FIXED[single].flow
    finds_paths = semiring is Best
    traces_pointers, traces_logs = trace_as == "pointers", trace_as == "logs"
    traces_arriving_logs = trace_as == "arriving_logs"
    uses_kmers, fills_in = lookup != "never", lookup == "filling in"

    def loop(
        start: Any,
        matrix: TiledMatrix,
        steps: Any,  # as `stepping` reads them
        table: Any,  # emissions, a row each
        table_scales: Any,
        kmers: KmerProducts,
        rows: Any,  # each position's row of the table
        bounds: Any,  # piece i is positions bounds[i] to bounds[i + 1]
        opens: bool,  # whether pieces begin their sequences; if not, lattice[0] is the column before
        scale: float,  # of lattice[0]
        lattice: Any,  # alpha[t] goes to row t + 1; a lattice of one or two rows is used as a ring
        trace: Any,
        endings: Any,  # a row a piece: log probability if it ends there, scale, last position reached, best last state
    ) -> bool:
        zero: Number = make_zero(v.zeros(lanes))
        ones = v.splat(1.0, zero[0])
        tiles = 1 if single else len(matrix.first_entry) - 2
        ring = len(lattice) - 1 if len(lattice) <= 2 else -1
        first_scale = scale

        def step(t: int, is_first: bool, column: Number, scale: float) -> tuple[Number, bool]:
            """Store alpha[t]. Returns its last tile, and whether it needs rescaling."""
            shared, top, least = begin(matrix, steps, t, lattice, t & ring, zero), zero, ones
            for tile in range(tiles):
                if is_first:
                    arriving = zero.load(start, 0, tile * lanes)
                else:
                    arriving = flow(matrix, tile, shared, column, lattice, t & ring, zero)
                column = arriving.times(read(table, rows[t], tile * lanes, zero))
                column.store(lattice, (t + 1) & ring, tile * lanes)
                top, least = (column, ones) if single else extremes(top, least, column)
                if traces_pointers:
                    v.store(trace, t, tile * lanes, arriving.source)
                if traces_logs:
                    store_clipped(trace, t, tile * lanes, column.log(scale + table_scales[rows[t]]))
                if traces_arriving_logs:
                    store_clipped(trace, t, tile * lanes, arriving.log(scale))
            return column, needs_rescaling(top, least)

        for piece in range(len(bounds) - 1):
            t, stop = bounds[piece], bounds[piece + 1]
            opening = t if opens else -1
            column, scale = zero.load(lattice, 0, 0), first_scale
            while 0 <= t < stop:  # the lower bound shows the compiler that no index wraps around
                kmer = kmer_at(kmers, rows, t, 1) if uses_kmers and t != opening and t + KMER_LENGTH <= stop else -1
                if uses_kmers and kmer >= 0:
                    landing = fixed_flow(kmers.products, kmer, 0, column, lattice, 0, zero)
                    for inside in range(KMER_LENGTH if fills_in else 0):
                        column, _ = step(t + inside, False, column, scale)
                    column, scale, t = landing, scale + kmers.scales[kmer], t + KMER_LENGTH
                    column.store(lattice, t & ring, 0)
                    is_due = needs_rescaling(column, ones)
                else:
                    column, is_due = step(t, t == opening, column, scale)
                    scale, t = scale + table_scales[rows[t]], t + 1
                if is_due:
                    outcome, removed = rescale(lattice, t & ring, tiles, zero)
                    if outcome == UNSAFE or (uses_kmers and outcome == ALL_ZERO):
                        return False
                    column, scale = zero.load(lattice, t & ring, 0), scale + removed
                    if outcome == ALL_ZERO:
                        break
            ending = fixed_flow(matrix, tiles, 0, column, lattice, t & ring, zero)
            endings[piece, 0] = v.lane(ending.log(scale), 0) if scale > -math.inf else -math.inf
            endings[piece, 1] = scale
            endings[piece, 2] = t - 1
            if finds_paths:
                endings[piece, 3] = v.lane(ending.source, 0)
        return True

    return loop
