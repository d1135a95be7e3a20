"""The SSV filter (single-segment ungapped Viterbi): the best ungapped segment in each of many sequences.

The sequences lie end to end, and a lane follows one diagonal through all the nodes, in saturating bytes. So no lane
is idle however few the nodes, and nothing moves between lanes. The few diagonals that reach a threshold are then
scored exactly, sequence by sequence.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core.arrays import Integers, read_only
from ..compiling import inlined, kernel
from ..simd.integers import load, lookup, mask_bits, saturating_add, store, zeros
from ..simd.vector import REGISTER_LANES, any_lane, maximum, splat
from .nodes import FLOOR, N_CODES, Nodes

LANES = 64
STEP = (8 if REGISTER_LANES == 8 else 2) * LANES  # diagonals that share each node's scores: what the registers hold
BLOCK = 4096  # diagonals whose codes are copied together


@inlined
def _copy(codes: Any, first: int, copy: Any) -> None:
    like = zeros(np.uint8, LANES)
    for at in range(0, len(copy), LANES):
        if 0 <= first + at <= len(codes) - LANES:
            store(copy, at, load(codes, first + at, like))
        elif first + at < len(codes):
            for lane in range(at, at + LANES):
                copy[lane] = codes[first + lane] if 0 <= first + lane < len(codes) else N_CODES - 1
        else:
            store(copy, at, splat(N_CODES - 1, like))


@inlined
def _worth(limits: Any, best: Any, index: int) -> int:
    """The least score in a lane that could change what is known of a sequence. Lanes saturate at 255."""
    needed, enough = limits
    return min(max(needed[index], best[index] + 1), 255) if best[index] < enough[index] else 255


@inlined
def _rescore(
    scores: Any, codes: Any, bounds: Any, index: int, diagonal: int, bound: int, runs_on: bool, limits: Any, out: Any
) -> None:
    """Score a diagonal exactly, in each sequence that it crosses. Its lane reached `bound`."""
    (best, origins), running, end = out, 0, min(diagonal + len(scores), len(codes))
    while index < len(best) and bounds[index] < end:
        running, highest = running * runs_on, best[index]
        if runs_on or (highest < limits[1][index] and bound >= _worth(limits, best, index)):
            for at in range(max(diagonal, bounds[index]), min(end, bounds[index + 1])):
                running = max(running + scores[np.uint64(at - diagonal), codes[np.uint64(at)]], 0)
                highest = max(highest, running)
        if highest > best[index]:
            best[index], origins[index] = highest, diagonal
        index += 1


@kernel
def _ssv_kernel(scores: Any, codes: Any, bounds: Any, runs_on: bool, limits: Any, work: Any, out: Any) -> None:
    """`best` starts as zeros. It ends exact if between the two `limits`, and otherwise on the right side of both.

    If `runs_on`, a segment may cross bounds, and counts where it ends. The last code must score FLOOR.
    `out` is `best`, and where each of those diagonals meets the first node.
    """
    floor, like, index = splat(FLOOR, zeros(np.int8, STEP)), zeros(np.uint8, STEP), 0
    best, (copy, peaks) = out[0], work
    for block in range(1 - len(scores), len(codes), BLOCK):
        _copy(codes, block, copy)
        for step in range(0, min(BLOCK, len(codes) - block), STEP):
            first, threshold = block + step, 255
            while bounds[index + 1] <= first:
                index += 1
            for other in range(index, len(best)):
                if bounds[other] >= first + STEP + len(scores):
                    break
                threshold = min(threshold, _worth(limits, best, other))
            running = highest = floor
            for node in range(len(scores)):
                by_code = load(scores, (node, 0), zeros(np.int8, N_CODES))
                running = saturating_add(running, lookup(by_code, load(copy, step + node, like)))
                highest = maximum(highest, running)
            store(peaks, 0, highest)
            for group in range(0, STEP, LANES):
                is_high = load(peaks, group, zeros(np.int8, LANES)) >= FLOOR + threshold
                passed = mask_bits(is_high) if any_lane(is_high) else np.uint64(0)
                while passed:
                    at: Any = group + np.int64(trailing_zeros(passed))
                    _rescore(scores, codes, bounds, index, first + at, peaks[at] - FLOOR, runs_on, limits, out)
                    passed &= passed - np.uint64(1)


def best_diagonals(
    nodes: Nodes, unit: float, codes: Integers, bounds: Integers, needed: Integers, enough: Integers, runs_on: bool
) -> tuple[Integers, Integers]:
    """The best score of an ungapped segment between each two bounds, with the odds rounded to whole units.

    It is exact only from `needed`, which must be positive, to `enough`. If `runs_on`, a segment counts where it ends.
    Also gives the position at which its diagonal meets the first node.
    """
    best, origins = np.zeros((2, len(needed)), np.int64)
    room = BLOCK + -(-len(nodes) // LANES) * LANES
    if len(codes):
        work = np.empty(room, np.uint8), np.empty(STEP, np.int8)
        _ssv_kernel(nodes.byte_scores(unit), read_only(codes), bounds, runs_on, (needed, enough), work, (best, origins))
    return best, origins
