"""The forward recursion, and in the `Best` semiring Viterbi's. Twins: `hmmreference.forward` and `viterbi`."""

import math
from typing import Any

from ...compiling import Kernel, specialised
from ...simd import vector as v
from ...simd.integers import lowest_bit, mask_bits
from ...simd.tiles import LANES, for_all_chunks, for_all_states, least_over_states, max_over_states
from ..semirings import FLOOR, Best, Number, Semiring
from ..tiling import TiledMatrix
from .columns import (
    AS_NUMBER,
    DUE,
    ENDING,
    LAST_STATE,
    NEXT_BOUND,
    SCALE,
    UNIT,
    LaneChunks,
    falls_short,
    flow_of,
    prefetch_steps,
)
from .emissions import Reader
from .interleaving import STEPS


@specialised
def forward_kernel(
    semiring: Semiring, tile_states: int, n_unrolled: int, reader: Reader, is_guarded: bool, by_scores: bool
) -> Kernel:
    """Compile alpha[t] = (alpha[t - 1] @ transitions) * emissions[t], for steps `first` to `stop`.

    The loop returns False if a number might have underflowed, or a sequence is impossible. Unless it `is_guarded`, the
    transitions must vouch for the values that are not a column's largest. If paths are traced back `by_scores`, a
    position has one pointer, which is -1 unless it is a first.
    """
    make_zero, as_number, unit = semiring.zero, AS_NUMBER[semiring], UNIT[semiring]
    flow, n_tiles = flow_of(as_number, n_unrolled), -(-n_unrolled // tile_states)
    size, one = tile_states * LANES, 0.0 if semiring is Best else 1.0
    keeps_pointers = semiring is Best and not by_scores
    begin, read = reader

    def loop(
        matrix: TiledMatrix,
        start: Any,
        emissions: Any,  # as `reader` reads them
        chunks: LaneChunks,  # NEXT_BOUND is the first at or after each chunk's first position; SCALE is filled in
        first: int,
        stop: int,
        least_top: float,  # that a column may have, relative to the one before
        lattice: Any,  # row 0 has the columns before, with tops of one; the next steps follow, as a ring if need be
        pointers: Any,  # a row a step, or one row if they are not wanted. A first position points to the last before
        endings: Any,  # for the piece that ends at each bound: the flow into the end, its scale, the best last state
    ) -> bool:
        zero: Number = make_zero(v.zeros(size))
        lanes, like = v.zeros(LANES), zero[0]
        stride, bounds, room = chunks
        tiles, ring = n_tiles or len(matrix.first_entry) - 2, 1 if len(lattice) == 2 else -1
        factor, removed, scale, due = v.splat(one, lanes), lanes, lanes, v.load(room, DUE, 0, lanes)
        lead = 1 + 16 // tiles
        for step in range(first, stop + 1):
            before, row, was_due = (step - first) & ring, (step - first + 1) & ring, due
            is_turning = v.any_lane(due == step) or step == stop  # whether some chunk is between two sequences
            if v.rarely(is_turning):
                ending = flow(matrix, tiles, lattice, before, zero)
                v.store(room, ENDING, 0, ending[0])
                v.store(room, LAST_STATE, 0, ending[-1])
                v.store(room, SCALE, 0, scale)
                turning = mask_bits(due == step)
                while turning:
                    lane, turning = lowest_bit(turning)
                    bound = max(int(room[NEXT_BOUND, lane]), 0)
                    if step > first:
                        endings[bound, 0], endings[bound, 1] = room[ENDING, lane], room[SCALE, lane]
                        endings[bound, 2] = room[LAST_STATE, lane]
                    room[NEXT_BOUND, lane] = bound + 1
                    due = v.where(v.lane_numbers(lanes) == lane, bounds[bound + 1] - lane * stride, due)
                scale = v.where(was_due == step, 0.0 - removed, scale)
                if step == stop:
                    break
            emitted_scale = begin(emissions, step, stride, int(step == first or step % STEPS == 0), tiles, like)
            top, least = v.splat(-math.inf, lanes), v.splat(1.0, lanes)
            pointer_row = step if len(pointers) > 1 else 0
            if by_scores:
                v.store(pointers, pointer_row, 0, v.where(was_due == step, v.load(room, LAST_STATE, 0, lanes), -1.0))
            for tile in range(tiles):
                if ring < 0:
                    prefetch_steps(lattice, row + lead, tile * size, like)
                flowed = flow(matrix, tile, lattice, before, zero)
                arriving, sources = flowed.times(as_number(for_all_states(factor, like), 0))[0], flowed[-1]
                if v.rarely(is_turning):
                    opening = for_all_states(was_due, like) == step
                    arriving = v.where(opening, for_all_chunks(start, 0, tile * tile_states, like), arriving)
                    if keeps_pointers:
                        last_states = for_all_states(v.load(room, LAST_STATE, 0, lanes), like)
                        sources = v.where(opening, v.converted(last_states, sources), sources)
                if keeps_pointers:
                    v.store(pointers, pointer_row, tile * size, sources)
                if is_guarded:
                    least = least_over_states(least, arriving, 0.0)
                column = as_number(arriving, 0).times(as_number(read(emissions, step, tile, like), 0))
                column.store(lattice, row, tile * size)
                top = v.maximum(top, max_over_states(column[0]))
            is_unsafe = (least < FLOOR) | (emitted_scale != emitted_scale)
            if falls_short(v.where(is_unsafe, -math.inf, top) if is_guarded else top, least_top, chunks, step):
                return False
            scale = scale + removed + emitted_scale
            factor, removed = unit(top)
        return True

    return loop
