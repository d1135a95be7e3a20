"""Move numbers between the order of positions and the order of steps, in which the chunks lie side by side.

This is a transposition, done for a few steps at a time. `flat` has `width` numbers for each position. A row of
`buffer` has the number `column` of a step and a chunk `lane` at offset_of(step, width) + column * LANES + lane.
"""

from typing import Any

from ...compiling import inlined
from ...simd import vector as v
from ...simd.tiles import LANES, gather, places, prefetch_lanes, scatter
from ...simd.vector import Vector

STEPS = 8
ALL_STEPS, SQUARES = STEPS * LANES, v.REGISTER_LANES * LANES  # the lanes of the tiles that move integers, and floats
_WIDE = 16  # from this width on, steps go singly, or the buffer would leave the cache


@inlined
def steps_of(width: int) -> int:
    return STEPS if width < _WIDE else 1


@inlined
def offset_of(step: int, width: int) -> int:
    return (step & (steps_of(width) - 1)) * width * LANES


@inlined
def interleave(flat: Any, width: int, step: int, stride: int, direction: int, buffer: Any, like: Vector) -> None:
    """Fill the buffer with the steps around `step`. Beyond the block, its first or last position is repeated."""
    step, count, size = step & -steps_of(width), steps_of(width) * width, v.lane_count(like) // LANES
    if step >= 0 and ((LANES - 1) * stride + step) * width + count <= len(flat):
        starts = places(step * width, stride * width)
        for column in range(0, count, size):
            at = column if column + size <= count else count - size
            v.store(buffer, 0, at * LANES, gather(flat, starts, at, like))
            if column & 7 == 0:  # processors miss so many streams
                prefetch_lanes(flat, starts, column + direction * (32 + count))
        return
    for at in range(count):
        for lane in range(LANES):
            first = min(max((lane * stride + step + at // width) * width, 0), len(flat) - width)
            buffer[0, at * LANES + lane] = flat[first + at % width]


@inlined
def deinterleave(buffer: Any, row: int, width: int, step: int, stride: int, flat: Any, like: Vector) -> None:
    """The reverse, on the way back. What lies beyond a chunk or the block is dropped."""
    step, count, size = step & -steps_of(width), steps_of(width) * width, v.lane_count(like) // LANES
    if ((LANES - 1) * stride + step) * width + count <= len(flat):
        starts = places(step * width, stride * width)
        for column in range(0, count, size):
            at = column if column + size <= count else count - size
            scatter(flat, starts, at, v.load(buffer, row, at * LANES, like))
            if column & 7 == 0:
                prefetch_lanes(flat, starts, column - 32 - count)
        return
    for at in range(min(count, (stride - step) * width)):
        for lane in range(LANES):
            place = (lane * stride + step) * width + at
            if place < len(flat):
                flat[place] = buffer[row, at * LANES + lane]
