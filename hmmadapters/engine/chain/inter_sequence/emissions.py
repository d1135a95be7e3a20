"""How the inter-sequence kernels come by a step's emissions: looked up, evaluated on the way, or kept from before."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...compiling import Kernel, inlined
from ...simd import integers
from ...simd import vector as v
from ...simd.elementary import exp
from ...simd.memory import aligned
from ...simd.tiles import LANES, for_all_states, gather, least_over_states, permuted, stored_places
from ...simd.vector import Vector
from ..semirings import NATS_PER_SCALE, Best, Scaled, Semiring
from ..tables import EmissionRows
from ..tabulation import LEAST_LOG, evaluation, scale_of
from ..tiling import Layout
from .columns import prefetch_steps
from .interleaving import ALL_STEPS, SQUARES, interleave, offset_of, steps_of

_TWO_STATES = 2 * LANES
_MOST_PERMUTED = 16 if v.REGISTER_LANES == 8 else 0  # rows of a table that two registers can hold


class Reader(NamedTuple):
    """Inlined functions, which a kernel is compiled with. `data` is whatever they need.

    `begin(data, step, stride, turn, tiles, like)` gives the scale taken out of each chunk's emissions, or NaN where
    `Scaled` cannot hold them. At the first of each STEPS steps `turn` is the direction, 1 or -1, and otherwise 0.
    `read(data, step, tile, like)` then gives a tile.
    """

    begin: Kernel
    read: Kernel


class LaneEmissions(NamedTuple):
    reader: Reader
    data: tuple[Any, ...]

    @staticmethod
    def of(
        emissions: EmissionRows, semiring: Semiring, layout: Layout, may_round: bool, n_kept: int = 1
    ) -> "LaneEmissions | None":
        """None if a table is out of range. Those that are evaluated are kept for `n_kept` steps."""
        if emissions.is_in_order:
            source = emissions.table.source
            width, kept = source.values.shape[1], aligned(n_kept, layout.width * LANES)
            buffer = aligned(1, (steps_of(width) * width + layout.lanes) * LANES)
            data = kept, source.values.reshape(-1), width, source.parameters, buffer
            reader = _evaluating(source.term, source.shared, width == 1, semiring is Scaled, may_round)
            return LaneEmissions(reader, data)
        if (table := emissions.table.for_lookup(semiring, layout, may_round)) is None:
            return None
        numbers, scales = table
        buffer = np.empty((2, ALL_STEPS), np.uint32)
        if len(numbers) <= _MOST_PERMUTED:
            columns = aligned(layout.width + 1, _MOST_PERMUTED)
            columns[:-1, : len(numbers)] = numbers[:, : layout.width].T
            columns[-1, : len(numbers)] = scales if len(scales) else 0.0
            return LaneEmissions(_PERMUTING, (columns, emissions.rows, buffer))
        return LaneEmissions(_LOOKUP, (numbers.reshape(-1), numbers.shape[1], scales, emissions.rows, buffer))

    def again(self) -> "LaneEmissions":
        """For the backward pass."""
        return self if self.reader in (_LOOKUP, _PERMUTING) else LaneEmissions(_KEPT, self.data[:1])


@inlined
def _begin_lookup(data: Any, step: int, stride: int, turn: int, tiles: int, like: Vector) -> Vector:
    _, width, scales, rows, buffer = data
    if turn:
        indices = integers.zeros(np.uint32, ALL_STEPS)
        interleave(rows, 1, step, stride, turn, buffer, indices)
        v.store(buffer, 1, 0, v.load(buffer, 0, 0, indices) * width)
    if len(scales):
        return gather(scales, stored_places(buffer, 0, offset_of(step, 1)), 0, v.zeros(LANES))
    return v.zeros(LANES)


@inlined
def _look_up(data: Any, step: int, tile: int, like: Vector) -> Vector:
    return gather(data[0], stored_places(data[4], 1, offset_of(step, 1)), tile * (v.lane_count(like) // LANES), like)


@inlined
def _begin_permuting(data: Any, step: int, stride: int, turn: int, tiles: int, like: Vector) -> Vector:
    columns, rows, buffer = data
    if turn:
        interleave(rows, 1, step, stride, turn, buffer, integers.zeros(np.uint32, ALL_STEPS))
    return _permute(data, step, len(columns) - 1, v.zeros(LANES))


@inlined
def _permute(data: Any, step: int, tile: int, like: Vector) -> Vector:
    rows = v.load(data[2], 0, offset_of(step, 1), integers.zeros(np.uint32, LANES))
    return permuted(data[0], tile * (v.lane_count(like) // LANES), rows, like)


@inlined
def _row_of(kept: Any, step: int) -> int:
    return min(max(step, 0), len(kept) - 1)


@inlined
def _read_evaluated(data: Any, step: int, tile: int, like: Vector) -> Vector:
    return v.load(data[0], _row_of(data[0], step), tile * v.lane_count(like), like)


@cache
def _evaluating(
    term: Kernel | None, shared_term: Kernel | None, has_one_feature: bool, is_scaled: bool, may_round: bool
) -> Reader:
    evaluate, nats_per_scale = evaluation(term, shared_term), NATS_PER_SCALE[Scaled if is_scaled else Best]
    is_guarded = is_scaled and not may_round

    @inlined
    def begin(data: Any, step: int, stride: int, turn: int, tiles: int, like: Vector) -> Vector:
        kept, values, width, parameters, buffer = data
        width = 1 if has_one_feature else width  # as a constant, it spares the loops
        if turn or steps_of(width) == 1:
            interleave(values, width, step, stride, 1, buffer, v.zeros(SQUARES))
        row = _row_of(kept, step)
        top = evaluate(buffer, offset_of(step, width), width, parameters, kept, row, tiles, like)
        scale, shift = scale_of(top, nats_per_scale)
        least, pair = v.zeros(LANES), v.zeros(_TWO_STATES)  # the exponentials of a whole tile would spill
        for at in range(0, tiles * v.lane_count(like), _TWO_STATES):
            if len(kept) > 1:
                prefetch_steps(kept, row + 4, at, pair)
            logs = v.load(kept, row, at, pair) - for_all_states(shift, pair)
            if is_guarded:
                least = least_over_states(least, logs, -math.inf)
            v.store(kept, row, at, exp(logs) if is_scaled else logs)
        return v.where(least < LEAST_LOG, math.nan, scale) if is_guarded else scale

    return Reader(begin, _read_evaluated)


@inlined
def _begin_kept(data: Any, step: int, stride: int, turn: int, tiles: int, like: Vector) -> Vector:
    return v.zeros(LANES)


@inlined
def _read_kept(data: Any, step: int, tile: int, like: Vector) -> Vector:
    """In a burn-in, past its own last step, a chunk reads the first steps of the next."""
    kept, at = data[0], tile * v.lane_count(like)
    if step >= len(kept):
        numbers = v.load(kept, step - len(kept), at, like)
        return v.moved(numbers, -1, numbers)
    prefetch_steps(kept, step - 4, at, like)
    return v.load(kept, step, at, like)


_LOOKUP, _PERMUTING = Reader(_begin_lookup, _look_up), Reader(_begin_permuting, _permute)
_KEPT = Reader(_begin_kept, _read_kept)
