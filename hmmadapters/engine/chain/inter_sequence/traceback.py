"""The walk back along Viterbi's best paths. Twin: `hmmreference.viterbi`.

Finding a back-pointer for every state takes twice as long as finding the scores. So where states have many edges, the
forward pass keeps its scores instead, and the walk finds the one pointer that it needs.
"""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import integers
from ...simd import vector as v
from ...simd.tiles import LANES, as_places, for_all_states, gather, max_over_states, min_over_states
from ...simd.vector import Vector
from .columns import prefetch_steps
from .interleaving import ALL_STEPS, STEPS, deinterleave, offset_of

_TILE = 4 * LANES


@inlined
def _by_pointers(pointers: Any, lattice: Any, incoming: Any, step: int, states: Vector) -> Vector:
    previous = states
    for state in range(pointers.shape[1] // LANES):
        previous = v.where(states == state, v.load(pointers, step, state * LANES, states), previous)
    return previous


@inlined
def _by_scores(pointers: Any, lattice: Any, incoming: Any, step: int, states: Vector) -> Vector:
    like, targets = v.zeros(_TILE), as_places(states)
    best, firsts = v.splat(-math.inf, like), like
    for source in range(0, incoming.shape[1], _TILE // LANES):
        prefetch_steps(lattice, step - 2, source * LANES, like)
        scores = v.load(lattice, step, source * LANES, like) + gather(incoming, targets, source, like)
        best, firsts = v.maximum(scores, best), v.where(scores > best, source, firsts)
    sources = firsts + v.floor(v.lane_numbers(like) * (1 / LANES))
    lowest = min_over_states(v.where(best == for_all_states(max_over_states(best), like), sources, math.inf))
    last_states = v.load(pointers, step, 0, states)
    return v.where(last_states < 0, v.converted(lowest, states), last_states)


@specialised
def traceback_kernel(by_scores: bool) -> Kernel:
    """Compile the walk from the last position's state. It returns the state before the first.

    All chunks are walked at once, at first from state 0. They are walked again from the state that the next chunk came
    from, until they meet the walk before.
    """
    previous = _by_scores if by_scores else _by_pointers

    def loop(pointers: Any, lattice: Any, incoming: Any, last_state: int, walked: Any, path: Any) -> int:
        stride, indices = len(pointers), integers.zeros(path.dtype, LANES)
        is_last_chunk, last_step = v.lane_numbers(v.zeros(LANES)) == LANES - 1, len(path) - 1 - (LANES - 1) * stride
        ends = befores = indices
        for walk in range(LANES + 1):
            states, step = ends, stride - 1
            while step >= 0:
                if step >= last_step:
                    states = v.where(is_last_chunk, v.splat(last_state, indices), states)
                if walk and not v.any_lane(states != v.load(walked, step // STEPS, offset_of(step, 1), indices)):
                    break
                v.store(walked, step // STEPS, offset_of(step, 1), states)
                states, step = previous(pointers, lattice, incoming, step, states), step - 1
            if step >= 0:
                break
            befores, ends = states, v.moved(states, -1, indices)
        for row in range(len(walked) - 1, -1, -1):
            deinterleave(walked, row, 1, row * STEPS, stride, path, integers.zeros(path.dtype, ALL_STEPS))
        return v.lane(befores, 0)

    return loop
