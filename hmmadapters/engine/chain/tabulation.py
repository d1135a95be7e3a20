"""Make rows of a semiring's numbers, a column a state, from logs or straight from independent features.

Lanes run over rows here, so they are full however few the states are.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.elementary import exp, split_exp
from ..simd.memory import aligned, as_kernel_floats
from ..simd.tiles import (
    LANES,
    for_all_chunks,
    for_all_states,
    gather,
    least_over_states,
    max_over_states,
    places,
    scatter,
    scatter_clipped,
    scatter_contiguous,
)
from ..simd.vector import Vector
from .semirings import CEILING, FLOOR, NATS_PER_SCALE, PLANES, Scaled, Semiring, Wide

_MOST_PADDING = 24  # states
_NOTHING = np.empty((0, 0))
LEAST_LOG, _MOST_LOG = math.log(2 * FLOOR), math.log(CEILING / 2)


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
        tile_states = 2 if width <= 2 or (semiring and width % 4) else 4
        scales, features = aligned(len(values) * is_scaled, 1), aligned(1, (values.shape[1] + tile_states) * LANES)
        tiles = aligned(1, -(-width // tile_states) * tile_states * LANES)
        kernel = tabulate(self.term, self.shared, semiring, tile_states)
        in_range = kernel(values, self.parameters, may_round, features, tiles, numbers, scales)
        return Tabulated(numbers[:n_rows], scales.ravel()[:n_rows], in_range)


@inlined
def _nothing(*_: Any) -> float:
    return 0.0


@inlined
def _copy(
    features: Any, first: int, width: int, parameters: Any, logs: Any, row: int, n_tiles: int, like: Vector
) -> Vector:
    top = v.splat(-math.inf, v.zeros(LANES))
    for at in range(0, n_tiles * v.lane_count(like), v.lane_count(like)):
        given = v.load(features, 0, first + min(at, width * LANES), like)
        tile = v.where(v.lane_numbers(like) < width * LANES - at, given, -math.inf)
        v.store(logs, row, at, tile)
        top = v.maximum(top, max_over_states(tile))
    return top


@cache
def evaluation(term: Kernel | None, shared_term: Kernel | None) -> Kernel:
    """The inlined function that fills a row of `logs` with the tiles of LANES positions, and gives each one's top.

    It reads `width` features, LANES numbers each, from `features[0, first]` on. That row has a tile to spare.
    """
    if term is None:
        return _copy
    has_shared, for_all = shared_term is not None, shared_term or _nothing

    @inlined
    def evaluate(
        features: Any, first: int, width: int, parameters: Any, logs: Any, row: int, n_tiles: int, like: Vector
    ) -> Vector:
        lanes = v.zeros(LANES)
        shared, top = lanes, v.splat(-math.inf, lanes)
        for feature in range(width if has_shared else 0):
            for lane in range(LANES):
                seen = features[0, first + feature * LANES + lane]
                logs[row, lane] = 0.0 if math.isnan(seen) else for_all(seen)
            shared = shared + v.load(logs, row, 0, lanes)
        for index in range(n_tiles):
            state = index * (v.lane_count(like) // LANES)
            tile = for_all_chunks(parameters, len(parameters) - 1, state, like)
            tile = tile + for_all_states(shared, like) if has_shared else tile
            for feature in range(width):
                value = for_all_states(v.load(features, 0, first + feature * LANES, lanes), like)
                tile = v.where(value > -math.inf, tile + term(value, parameters, feature, state), tile)
            v.store(logs, row, state * LANES, tile)
            top = v.maximum(top, max_over_states(tile))
        return top

    return evaluate


@inlined
def scale_of(top: Vector, nats_per_scale: float) -> tuple[Vector, Vector]:
    """The whole-number scale that brings each top near one, and what it takes from the logs."""
    top = v.where(top > -math.inf, top, 0.0)
    scale = v.floor(top * (1 / nats_per_scale))
    rest = v.minimum(v.maximum(top - scale * nats_per_scale, 0.0), nats_per_scale)  # a huge log has no digits for this
    return scale, top - rest


@specialised
def tabulate(term: Kernel | None, shared_term: Kernel | None, semiring: Semiring | None, tile_states: int) -> Kernel:
    """Compile the conversion of `values` to a semiring or to logs.

    The loop stops and returns False if `Scaled` cannot hold one of them, unless it `may_round` the least to 0.
    """
    evaluate, gives_logs, is_scaled, is_wide = (
        evaluation(term, shared_term),
        semiring is None,
        semiring is Scaled,
        semiring is Wide,
    )
    size, nats_per_scale = tile_states * LANES, 1.0 if semiring is None else NATS_PER_SCALE[semiring]

    def loop(
        values: Any,  # (rows, features), with LANES rows or more; NaN is missing
        parameters: Any,  # a column a state. The last row is 0 for each state, and -inf for padding
        may_round: bool,
        features: Any,  # one row of room, of LANES numbers for each feature, and a tile more
        tiles: Any,  # the same for each state with padding
        out: Any,
        scales: Any,  # as a column. Unless it is empty, each row's scale is taken out and written here
    ) -> bool:
        like, lanes, n_features = v.zeros(size), v.zeros(LANES), values.shape[1]
        width, in_range = out.shape[1] >> 1 if is_wide else out.shape[1], True
        for row in range(0, len(values), LANES):
            first = min(row, len(values) - LANES)
            rows, whole = places(first, 1), n_features - n_features % tile_states
            for feature in range(0, whole, tile_states):
                v.store(features, 0, feature * LANES, gather(values, rows, feature, like))
            for feature in range(whole, n_features):
                v.store(features, 0, feature * LANES, gather(values, rows, feature, lanes))
            top = evaluate(features, 0, n_features, parameters, tiles, 0, tiles.shape[1] // size, like)
            scale, shift = scale_of(top if len(scales) else lanes, nats_per_scale)
            if len(scales):
                scatter_contiguous(scales, first, scale)
            least = lanes
            for state in range(0, width, tile_states):
                logs = v.load(tiles, 0, state * LANES, like)
                if gives_logs:
                    scatter_clipped(out, rows, state, logs, features)
                elif is_wide:
                    mantissa, exponent = split_exp(logs)
                    scatter(out, rows, state, mantissa)
                    scatter(out, rows, width + state, exponent - for_all_states(scale, like))
                else:
                    logs = logs - for_all_states(shift, like)
                    if is_scaled and not may_round:
                        least = least_over_states(least, logs, -math.inf)
                        in_range &= len(scales) > 0 or not v.any_lane(logs > _MOST_LOG)
                    numbers = exp(logs) if is_scaled else logs
                    if width == tile_states:
                        scatter_contiguous(out, first, numbers)
                    else:
                        scatter(out, rows, state, numbers)
            in_range &= not v.any_lane(least < LEAST_LOG)
            if not in_range:
                break
        return in_range

    return loop
