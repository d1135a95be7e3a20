"""The forward recursion, and in the `Best` semiring Viterbi's. Twins: `hmmreference.forward` and `viterbi`."""

import math
from typing import Any

from ...compiling import Kernel, specialised
from ...simd import vector as v
from ...simd.tiles import (
    LANES,
    for_all_chunks,
    for_all_states,
    gather,
    least_over_states,
    max_over_states,
    places,
    taken,
)
from ..semirings import Best, Number, Semiring
from ..tiling import TiledMatrix
from .columns import (
    AS_NUMBER,
    DUE,
    ENDING,
    FLOW,
    LAST_STATE,
    NEXT_BOUND,
    SCALE,
    UNIT,
    LaneChunks,
    Limits,
    falls_short,
    prefetch_rows,
    prefetch_steps,
)


@specialised
def forward_kernel(semiring: Semiring, tile_states: int) -> Kernel:
    """Compile alpha[t] = (alpha[t - 1] @ transitions) * emissions[t], for steps `first` to `stop`.

    The loop returns False if a number might have underflowed, or a sequence is impossible.
    """
    make_zero, as_number, unit, flow = semiring.zero, AS_NUMBER[semiring], UNIT[semiring], FLOW[semiring]
    finds_paths, size, one = semiring is Best, tile_states * LANES, 0.0 if semiring is Best else 1.0

    def loop(
        matrix: TiledMatrix,
        start: Any,
        table: Any,
        table_scales: Any,  # as a column
        chunks: LaneChunks,  # NEXT_BOUND is the first at or after each chunk's first position; SCALE is filled in
        first: int,
        stop: int,
        limits: Limits,
        lattice: Any,  # row 0 has the columns before, with tops of one; the next steps follow, as a ring if need be
        pointers: Any,  # a row a step, or one row if they are not wanted. A first position points to the last before
        endings: Any,  # for the piece that ends at each bound: the flow into the end, its scale, the best last state
    ) -> bool:
        zero: Number = make_zero(v.zeros(size))
        lanes, like = v.zeros(LANES), zero[0]
        rows, stride, bounds, room = chunks
        tiles, ring = len(matrix.first_entry) - 2, 1 if len(lattice) == 2 else -1
        factor, removed, scale, next_turn = v.splat(one, lanes), lanes, lanes, first
        opening, ending = like > 0.0, zero
        for step in range(first, stop + 1):
            before, row = (step - first) & ring, (step - first + 1) & ring
            is_turning = step == next_turn  # whether some chunk may be between two sequences
            if is_turning:
                ending = flow(matrix, tiles, lattice, before, zero)
                v.store(room, ENDING, 0, ending[0])
                v.store(room, LAST_STATE, 0, ending[-1])
                v.store(room, SCALE, 0, scale)
                soonest = math.inf
                for lane in range(LANES):
                    bound = max(int(room[NEXT_BOUND, lane]), 0)
                    room[DUE, lane] = due = bounds[bound] - lane * stride
                    if due == step:
                        if step > first:
                            endings[bound, 0], endings[bound, 1] = room[ENDING, lane], room[SCALE, lane]
                            endings[bound, 2] = room[LAST_STATE, lane]
                        room[NEXT_BOUND, lane], due = bound + 1, bounds[bound + 1] - lane * stride
                    soonest = min(soonest, due)
                next_turn, due_steps = int(min(soonest, stop)), v.load(room, DUE, 0, lanes)
                scale = v.where(due_steps > step, scale, 0.0 - removed)
                opening = step + 1 > for_all_states(due_steps, like)
            if step == stop:
                break
            emitted = taken(rows, places(step, stride, len(rows) - 1))
            top, least = v.splat(-math.inf, lanes), v.splat(1.0, lanes)
            for tile in range(tiles):
                if len(table) == len(rows):
                    prefetch_rows(table, emitted, step, tile, 64, like)
                if ring < 0:
                    prefetch_steps(lattice, row + 1 + 16 // tiles, tile * size, like)
                flowed = flow(matrix, tile, lattice, before, zero)
                arriving, sources = flowed.times(as_number(for_all_states(factor, like), 0))[0], flowed[-1]
                if is_turning:
                    arriving = v.where(opening, for_all_chunks(start, 0, tile * tile_states, like), arriving)
                    sources = v.where(opening, for_all_states(v.load(room, LAST_STATE, 0, lanes), like), sources)
                if finds_paths:
                    v.store(pointers, step if len(pointers) > 1 else 0, tile * size, sources)
                elif limits.arriving:
                    least = least_over_states(least, arriving, 0.0)
                column = as_number(arriving, 0).times(as_number(gather(table, emitted, tile * tile_states, like), 0))
                column.store(lattice, row, tile * size)
                top = v.maximum(top, max_over_states(column[0]))
            if falls_short(v.where(limits.arriving > least, -math.inf, top), limits.top, chunks, step):
                return False
            scale = scale + removed + gather(table_scales, emitted, 0, lanes)
            factor, removed = unit(top)
        return True

    return loop


@specialised
def traceback_kernel() -> Kernel:
    """Compile the walk along back-pointers, from the last position's state. It returns the state before the first.

    All chunks are walked at once from state 0. Each is then put right, until the two walks meet.
    """

    def loop(pointers: Any, state: int, states: Any, path: Any) -> int:
        stride, last = len(pointers), len(path) - 1
        for step in range(stride - 1, -1, -1):
            at = places(step, stride, last)
            for lane in range(LANES):
                path[max(at[lane], 0)] = states[lane]
                states[lane] = pointers[max(step, 0), states[lane] * LANES + lane]
        for lane in range(LANES - 1, -1, -1):
            begin = lane * stride
            t = min(begin + stride - 1, last)
            while t >= begin and path[t] != state:
                path[t], state, t = state, pointers[t - begin, state * LANES + lane], t - 1
            state = pointers[0, path[begin] * LANES + lane]
        return state

    return loop
