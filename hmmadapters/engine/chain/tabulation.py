"""Make rows of a semiring's numbers, a column a state, from logs or straight from independent features.

Lanes run over rows here, so they are full however few the states are.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.elementary import LOG_2, exp, split_exp
from ..simd.memory import aligned, as_kernel_floats
from ..simd.tiles import (
    LANES,
    for_all_chunks,
    for_all_states,
    gather,
    gather_clipped,
    gather_contiguous,
    least_over_states,
    max_over_states,
    places,
    scatter,
    scatter_clipped,
    scatter_contiguous,
)
from .semirings import CEILING, FLOOR, NATS_PER_SCALE, PLANES, Scaled, Semiring, Wide

_MOST_PADDING = 24  # states
_NOTHING = np.empty((0, 0))
_LEAST_LOG, _MOST_LOG = math.log(2 * FLOOR), math.log(CEILING / 2)


class Tabulated(NamedTuple):
    numbers: Floats
    scales: Floats  # taken out of each row, if that was asked for
    in_range: bool


class Source(NamedTuple):
    """Rows of values, and the inlined functions that give each state's log probability of a row.

    That is a sum over the features that are not NaN, of `term(value, parameters, feature, state)`, a tile, and of
    `shared(value)`, a number that is the same for all states. Without a `term`, the values are the logs themselves.
    """

    values: Floats
    n_states: int
    term: Kernel | None = None
    parameters: Floats = _NOTHING
    shared: Kernel | None = None

    @staticmethod
    def of_logs(logs: Floats) -> "Source":
        return Source(as_kernel_floats(logs), logs.shape[1])

    @staticmethod
    def laid_out(parameters: Floats) -> Floats:
        """From a row for each state, in the order that the term reads them."""
        n_states, n_parameters = parameters.shape
        columns = np.zeros((n_parameters + 1, n_states + _MOST_PADDING))
        columns[:-1, :n_states], columns[-1, n_states:] = parameters.T, -np.inf
        return columns

    def logs(self) -> Floats:
        return self.values if self.term is None else self.numbers(None, self.n_states, True).numbers

    def numbers(self, semiring: Semiring | None, width: int, may_round: bool, is_scaled: bool = False) -> Tabulated:
        """Rows of `width` numbers. Those too small for `Scaled` put it out of range, unless it `may_round` them."""
        values, n_rows = self.values, len(self.values)
        if n_rows < LANES:
            values = np.concatenate([values, np.zeros((LANES - n_rows, values.shape[1]))])
        numbers = aligned(len(values), width * (PLANES[semiring] if semiring else 1))
        scales, room = aligned(len(values) * is_scaled, 1), aligned(2, (max(width, values.shape[1]) + 4) * LANES)
        kernel = tabulate(self.term, self.shared, semiring, 2 if width <= 2 or (semiring and width % 4) else 4)
        in_range = kernel(values, self.parameters, may_round, room, numbers, scales)
        return Tabulated(numbers[:n_rows], scales.ravel()[:n_rows], in_range)


@inlined
def _nothing(*_: Any) -> float:
    return 0.0


@specialised
def tabulate(term: Kernel | None, shared_term: Kernel | None, semiring: Semiring | None, tile_states: int) -> Kernel:
    """Compile the conversion of `values` to a semiring or to logs.

    The loop stops and returns False if `Scaled` cannot hold one of them, unless it `may_round` the least to 0.
    """
    is_given, has_shared = term is None, shared_term is not None
    for_states, for_all = term or _nothing, shared_term or _nothing
    gives_logs, is_scaled, is_wide = semiring is None, semiring is Scaled, semiring is Wide
    size, nats_per_scale = tile_states * LANES, 1.0 if semiring is None else NATS_PER_SCALE[semiring]

    def loop(
        values: Any,  # (rows, features), with LANES rows or more; NaN is missing
        parameters: Any,  # a column a state. The last row is 0 for each state, and -inf for padding
        may_round: bool,
        room: Any,  # two rows, of LANES numbers for each feature and for each state with padding
        out: Any,
        scales: Any,  # as a column. Unless it is empty, each row's scale is taken out and written here
    ) -> bool:
        like, lanes = v.zeros(size), v.zeros(LANES)
        width, in_range = out.shape[1] >> 1 if is_wide else out.shape[1], True
        tiles = (width + tile_states - 1) // tile_states
        for row in range(0, len(values), LANES):
            first = min(row, len(values) - LANES)
            rows, shared, top = places(first, 1, len(values)), lanes, v.splat(-math.inf, lanes)
            for feature in range(0 if is_given else values.shape[1]):
                if has_shared:
                    for lane in range(LANES):
                        seen = values[rows[lane], feature]
                        room[0, feature * LANES + lane] = 0.0 if math.isnan(seen) else for_all(seen)
                    shared = shared + v.load(room, 0, feature * LANES, lanes)
                column = (
                    gather(values, rows, feature, lanes)
                    if values.shape[1] > 1
                    else gather_contiguous(values, first, lanes)
                )
                v.store(room, 0, feature * LANES, column)
            for tile in range(tiles):
                if is_given:
                    logs = gather_clipped(values, rows, tile * tile_states, v.splat(-math.inf, like), room)
                else:
                    logs = for_all_chunks(parameters, len(parameters) - 1, tile * tile_states, like)
                    logs = logs + for_all_states(shared, like) if has_shared else logs
                    for feature in range(values.shape[1]):
                        value = for_all_states(v.load(room, 0, feature * LANES, lanes), like)
                        logs = v.where(
                            value > -math.inf, logs + for_states(value, parameters, feature, tile * tile_states), logs
                        )
                v.store(room, 1, tile * size, logs)
                top = v.maximum(top, max_over_states(logs))
            top = v.where(top > -math.inf, top, 0.0) if len(scales) else lanes
            scale = v.floor(top * (1 / nats_per_scale))
            if len(scales):
                scatter_contiguous(scales, first, scale)
            rest = v.minimum(v.maximum(top - scale * LOG_2, 0.0), LOG_2)  # a huge log has no digits left for this
            least = lanes
            for tile in range(tiles):
                logs, state = v.load(room, 1, tile * size, like), tile * tile_states
                if gives_logs:
                    scatter_clipped(out, rows, state, logs, room)
                elif is_wide:
                    mantissa, exponent = split_exp(logs)
                    scatter(out, rows, state, mantissa)
                    scatter(out, rows, width + state, exponent - for_all_states(scale, like))
                else:
                    if is_scaled:
                        logs = logs - for_all_states(top, like) + for_all_states(rest, like)
                        if not may_round:
                            least = least_over_states(least, logs, -math.inf)
                            in_range &= len(scales) > 0 or not v.any_lane(logs > _MOST_LOG)
                    numbers = exp(logs) if is_scaled else logs - for_all_states(scale, like)
                    if tiles == 1:
                        scatter_contiguous(out, first, numbers)
                    else:
                        scatter(out, rows, state, numbers)
            in_range &= not v.any_lane(v.splat(_LEAST_LOG, lanes) > least)
            if not in_range:
                break
        return in_range

    return loop
