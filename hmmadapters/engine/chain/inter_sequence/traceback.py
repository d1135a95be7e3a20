"""The walk back along Viterbi's best paths. Twin: `hmmreference.viterbi`."""

from typing import Any

from ...compiling import Kernel, specialised
from ...simd import integers
from ...simd import vector as v
from ...simd.tiles import LANES
from .interleaving import ALL_STEPS, STEPS, deinterleave, offset_of


@specialised
def traceback_kernel() -> Kernel:
    """Compile the walk along back-pointers, from the last position's state. It returns the state before the first.

    All chunks are walked at once from state 0. Each is then put right, until the two walks meet.
    """

    def loop(pointers: Any, state: int, buffer: Any, path: Any) -> int:
        stride, last, states = len(pointers), len(path) - 1, integers.zeros(path.dtype, LANES)
        for step in range(stride - 1, -1, -1):
            v.store(buffer, 0, offset_of(step, 1), states)
            if step % STEPS == 0:
                deinterleave(buffer, 1, step, stride, path, integers.zeros(path.dtype, ALL_STEPS))
            previous = states
            for each in range(pointers.shape[1] // LANES):
                previous = v.where(states == each, v.load(pointers, step, each * LANES, states), previous)
            states = previous
        for lane in range(LANES - 1, -1, -1):
            begin = lane * stride
            t = min(begin + stride - 1, last)
            while t >= begin and path[t] != state:
                path[t], state, t = state, pointers[t - begin, state * LANES + lane], t - 1
            state = pointers[0, path[begin] * LANES + lane]
        return state

    return loop
