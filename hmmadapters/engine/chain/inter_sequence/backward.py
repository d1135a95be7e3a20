"""The backward recursion in the `Scaled` semiring, joined to a stored forward pass.

Twins: `hmmreference.posteriors`, `log_posteriors` and `expected_counts`.
"""

import math
from typing import Any

import numpy as np

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from ...simd.integers import lowest_bit, mask_bits
from ...simd.tiles import (
    LANES,
    for_all_chunks,
    for_all_states,
    least_over_states,
    max_over_states,
    sum_over_chunks,
    sum_over_states,
)
from ...simd.vector import Vector
from ..semirings import FLOOR, Scaled
from ..tiling import TiledMatrix
from .columns import (
    AS_NUMBER,
    DUE,
    LENGTH,
    NEXT_BOUND,
    UNIT,
    WEIGHT,
    LaneChunks,
    falls_short,
    flow_of,
    prefetch_steps,
)
from .emissions import Reader
from .interleaving import SQUARES, STEPS, deinterleave, offset_of

COUNTED_STEPS = 16  # steps whose transitions are counted together, in registers
unit = UNIT[Scaled]


@inlined
def _count(reverse: TiledMatrix, leaving: Any, ahead: Any, n_steps: int, counts: Any, zeros: Vector) -> None:
    """Add leaving.T @ ahead, where there are edges."""
    for tile in range(len(reverse.first_entry) - 2):
        for entry in range(reverse.first_entry[tile], reverse.first_entry[tile + 1]):
            total = zeros
            for row in range(n_steps):
                target = for_all_states(v.load(ahead, row, reverse.sources[entry] * LANES, v.zeros(LANES)), zeros)
                total = total + v.load(leaving, row, tile * v.lane_count(zeros), zeros) * target
            sums = sum_over_chunks(total)
            v.store(counts, entry, 0, v.load(counts, entry, 0, sums) + sums)


@specialised
def backward_kernel(
    tile_states: int, n_unrolled: int, reader: Reader, is_guarded: bool, as_logs: bool, is_counting: bool
) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t], from step `stop` - 1 down.

    The loop returns False if a number might have underflowed.
    """
    size, (begin, read) = tile_states * LANES, reader
    flow, n_tiles = flow_of(AS_NUMBER[Scaled], n_unrolled), -(-n_unrolled // tile_states)

    def loop(
        reverse: TiledMatrix,  # the transposed transitions
        ends: Any,
        emissions: Any,  # as `reader` reads them
        chunks: LaneChunks,  # NEXT_BOUND is the last at or before step `stop`
        first: int,
        stop: int,
        least_top: float,
        lattice: Any,  # alpha in row step + 1; if it is empty, only `ahead` is found
        ahead: Any,  # COUNTED_STEPS + 1 rows. The first has the columns at step `stop`, and then those at step `first`
        leaving: Any,  # COUNTED_STEPS rows of room
        n_states: int,
        buffer: Any,  # room to interleave the posteriors, and a tile more
        posteriors: Any,  # flat
        weights: Any,  # in the counts, of the piece that starts at each bound
        counts: Any,  # shaped as the weights of `reverse`, by which they are yet to be multiplied
    ) -> bool:
        like, lanes = v.zeros(size), v.zeros(LANES)
        stride, bounds, room = chunks
        tiles, is_joining = n_tiles or len(reverse.first_entry) - 2, len(lattice) > 0
        after, due, weight = 0, v.load(room, DUE, 0, lanes) - 1.0, v.load(room, WEIGHT, 0, lanes)
        lead, n_states = 16 // tiles, n_unrolled or n_states
        for step in range(stop - 1, first - 1, -1):
            row, kept = (after + 1, after) if is_counting and is_joining else (1 - after, 0)
            was_due, is_turning = due, v.any_lane(due == step)  # whether some chunk is at the end of a sequence
            turning = mask_bits(due == step) if is_turning else np.uint64(0)
            while turning:
                lane, turning = lowest_bit(turning)
                room[NEXT_BOUND, lane] = bound = int(room[NEXT_BOUND, lane]) - 1
                is_own = v.lane_numbers(lanes) == lane
                due = v.where(is_own, bounds[bound] - 1 - lane * stride, due)
                weight = v.where(is_own, weights[bound], weight)
            begin(emissions, step, stride, -int(step == stop - 1 or step % STEPS == STEPS - 1), tiles, like)
            top, total, least = lanes, lanes, v.splat(1.0, lanes)
            for tile in range(tiles - 1, -1, -1):  # so that memory is read in one direction
                if is_joining:
                    prefetch_steps(lattice, step - lead, tile * size, like)
                beta = flow(reverse, tile, ahead, after, Scaled(like)).value
                if v.rarely(is_turning):
                    closing = for_all_states(was_due, like) == step
                    beta = v.where(closing, for_all_chunks(ends, 0, tile * tile_states, like), beta)
                if is_guarded:
                    least = least_over_states(least, beta, 0.0)
                column = beta * read(emissions, step, tile, like)
                v.store(ahead, row, tile * size, column)
                top = v.maximum(top, max_over_states(column))
                if is_joining:
                    v.store(leaving, kept, tile * size, beta)
                    total = total + sum_over_states(beta * v.load(lattice, step + 1, tile * size, like))
            if falls_short(v.where(least < FLOOR, -math.inf, top) if is_guarded else top, least_top, chunks, step):
                return False
            factor = for_all_states(unit(top)[0], like)
            for tile in range(tiles):
                v.store(ahead, row, tile * size, v.load(ahead, row, tile * size, like) * factor)
            after = row
            if not is_joining:
                continue
            if falls_short(total, max(least_top * least_top, 2.0**-1000), chunks, step):
                return False
            share = for_all_states(v.where(total > 2.0**-1001, 1.0 / total, 0.0), like)
            # No edge leaves the last position of a sequence.
            counted = v.where((v.load(room, LENGTH, 0, lanes) > step) & (was_due != step), weight, 0.0)
            for tile in range(tiles):
                beta, at = v.load(leaving, kept, tile * size, like), offset_of(step, n_states) + tile * size
                alpha = v.load(lattice, step + 1, tile * size, like) * share
                posterior = Scaled(alpha * beta).log(0.0) if as_logs else alpha * beta
                n_left = n_states - tile * tile_states
                if n_left < tile_states:  # the next step's lie right behind
                    posterior = v.where(v.lane_numbers(like) < n_left * LANES, posterior, v.load(buffer, 0, at, like))
                v.store(buffer, 0, at, posterior)
                if is_counting:
                    v.store(leaving, kept, tile * size, v.where(beta > 0.0, alpha, 0.0) * for_all_states(counted, like))
            if not offset_of(step, n_states):
                deinterleave(buffer, 0, n_states, step, stride, posteriors, v.zeros(SQUARES))
            if is_counting and (row == COUNTED_STEPS or step == first):
                _count(reverse, leaving, ahead, row, counts, like)
                after = _to_first_row(ahead, row, tiles, like)
        _to_first_row(ahead, after, tiles, like)
        return True

    return loop


@inlined
def _to_first_row(columns: Any, row: int, tiles: int, like: Vector) -> int:
    for tile in range(tiles):
        v.store(columns, 0, tile * v.lane_count(like), v.load(columns, row, tile * v.lane_count(like), like))
    return 0
