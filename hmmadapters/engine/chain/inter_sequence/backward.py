"""The backward recursion in the `Scaled` semiring, joined to a stored forward pass.

Twins: `hmmreference.posteriors`, `log_posteriors` and `expected_counts`.
"""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from ...simd.tiles import (
    LANES,
    for_all_chunks,
    for_all_states,
    gather,
    least_over_states,
    max_over_states,
    places,
    scatter_clipped,
    sum_over_chunks,
    sum_over_states,
    taken,
)
from ...simd.vector import Vector
from ..semirings import Scaled
from ..tiling import TiledMatrix
from .columns import (
    DUE,
    FLOW,
    LENGTH,
    NEXT_BOUND,
    UNIT,
    WEIGHT,
    LaneChunks,
    Limits,
    falls_short,
    prefetch_rows,
    prefetch_steps,
)

COUNTED_STEPS = 16  # steps whose transitions are counted together, in registers
flow, unit = FLOW[Scaled], UNIT[Scaled]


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
def backward_kernel(tile_states: int, as_logs: bool) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t], from step `stop` - 1 down.

    The loop returns False if a number might have underflowed.
    """
    size = tile_states * LANES

    def loop(
        reverse: TiledMatrix,  # the transposed transitions
        ends: Any,
        table: Any,
        chunks: LaneChunks,  # NEXT_BOUND is the last at or before step `stop`
        first: int,
        stop: int,
        limits: Limits,
        lattice: Any,  # alpha in row step + 1; if it is empty, only `ahead` is found
        ahead: Any,  # COUNTED_STEPS + 1 rows. The first has the columns at step `stop`, and then those at step `first`
        leaving: Any,  # COUNTED_STEPS rows of room
        posteriors: Any,
        weights: Any,  # in the counts, of the piece that starts at each bound
        counts: Any,  # shaped as the weights of `reverse`, by which they are yet to be multiplied; or empty
    ) -> bool:
        like, lanes = v.zeros(size), v.zeros(LANES)
        rows, stride, bounds, room = chunks
        tiles, is_joining, is_counting = len(reverse.first_entry) - 2, len(lattice) > 0, len(counts) > 0
        after, next_turn, closing = 0, stop - 1, like > 0.0
        for step in range(stop - 1, first - 1, -1):
            row, kept = (after + 1, after) if is_counting else (1 - after, 0)
            is_turning = step == next_turn  # whether some chunk may be at the end of a sequence
            if is_turning:
                soonest = -math.inf
                for lane in range(LANES):
                    bound = max(int(room[NEXT_BOUND, lane]), 0)
                    room[DUE, lane] = due = bounds[bound] - 1 - lane * stride
                    if due == step:
                        room[NEXT_BOUND, lane] = bound = bound - 1
                        due = bounds[bound] - 1 - lane * stride
                    room[WEIGHT, lane], soonest = weights[bound], max(soonest, due)
                next_turn = int(max(soonest, first - 1))
                closing = for_all_states(v.load(room, DUE, 0, lanes), like) > step - 1
            at = places(step, stride, len(rows) - 1)
            emitted, top, total, least = taken(rows, at), lanes, lanes, v.splat(1.0, lanes)
            for tile in range(tiles - 1, -1, -1):  # so that memory is read in one direction
                if len(table) == len(rows):
                    prefetch_rows(table, emitted, step, tile, -64, like)
                if is_joining:
                    prefetch_steps(lattice, step - 16 // tiles, tile * size, like)
                    prefetch_rows(posteriors, at, step, tile, -64, like)
                beta = flow(reverse, tile, ahead, after, Scaled(like)).value
                if is_turning:
                    beta = v.where(closing, for_all_chunks(ends, 0, tile * tile_states, like), beta)
                if limits.arriving:
                    least = least_over_states(least, beta, 0.0)
                column = beta * gather(table, emitted, tile * tile_states, like)
                v.store(ahead, row, tile * size, column)
                top = v.maximum(top, max_over_states(column))
                if is_joining:
                    v.store(leaving, kept, tile * size, beta)
                    total = total + sum_over_states(beta * v.load(lattice, step + 1, tile * size, like))
            if falls_short(v.where(limits.arriving > least, -math.inf, top), limits.top, chunks, step):
                return False
            factor = for_all_states(unit(top)[0], like)
            for tile in range(tiles):
                v.store(ahead, row, tile * size, v.load(ahead, row, tile * size, like) * factor)
            after = row
            if not is_joining:
                continue
            if falls_short(total, max(limits.top * limits.top, 2.0**-1000), chunks, step):
                return False
            share = 1.0 / total
            weight = v.where(v.load(room, LENGTH, 0, lanes) > step, v.load(room, WEIGHT, 0, lanes), 0.0)
            if is_turning:  # no edge leaves the last position
                weight = v.where(v.load(room, DUE, 0, lanes) > step - 1, 0.0, weight)
            share = for_all_states(v.where(total > 2.0**-1001, share, 0.0), like)
            for tile in range(tiles - 1, -1, -1):
                beta, state = v.load(leaving, kept, tile * size, like), tile * tile_states
                alpha = v.load(lattice, step + 1, tile * size, like) * share
                posterior = Scaled(alpha * beta).log(0.0) if as_logs else alpha * beta
                scatter_clipped(posteriors, at, state, posterior, room)
                if is_counting:
                    v.store(leaving, kept, tile * size, v.where(beta > 0.0, alpha, 0.0) * for_all_states(weight, like))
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
