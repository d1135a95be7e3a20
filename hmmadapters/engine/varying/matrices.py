"""A shortcut for long sequences with a whole matrix for each step, which reads the user's arrays where they lie.

It works in the `Scaled` semiring alone, and gives up with None if a number might have underflowed, a sequence is
impossible or a matrix is not sound. Matrices are checked as they are used, since reading them from memory is most of
the cost. Row n * K + i of a kernel's `steps` leaves state i.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, index_type
from ...core.probabilities import SUM_TOLERANCE
from ..chain.blocks import Job, plan_jobs
from ..chain.forward import Scores
from ..chain.observations import Observations
from ..chain.semirings import CEILING, FLOOR, Scaled
from ..chain.tiling import IN_RANGE, Layout, rescale
from ..chain.viterbi import trace_back
from ..chain.weights import Chain
from ..compiling import Kernel, inlined, specialised
from ..parallel import map_in_order, stop_if_abandoned
from ..simd import vector as v
from ..simd.elementary import LOG_2, load_clipped, store_clipped

MAX_STATES = 128  # a block's matrices may have to be copied
MIN_CELLS = 2048  # in the matrices of the average sequence, since each takes a call
_NO_TRACE = np.empty((0, 0))


def _layout(n_states: int) -> Layout:
    return Layout.narrowest(n_states) if n_states <= 8 else Layout.tiled(n_states, 8)


def _rows(matrices: NDArray[Any]) -> Floats:
    return np.ascontiguousarray(matrices, np.float64).reshape(-1, matrices.shape[2])


class _Unsafe(Exception):
    """A number might have underflowed, a sequence is impossible or a matrix is not sound."""


class _Piece(NamedTuple):
    """The part of a sequence that lies in one block."""

    sequence: int
    positions: slice
    first: int  # counted from the start of the sequence
    closes: bool
    table: Floats
    scales: Floats
    rows: NDArray[np.uint32]


class DenseSteps(NamedTuple):
    """Only the chain's start and ends count. The rows of every matrix should sum to `totals`."""

    chain: Chain
    observations: Observations
    matrices: Sequence[NDArray[Any]]
    totals: Floats

    @staticmethod
    def of(chain: Chain, observations: Observations, matrices: Sequence[Any], totals: Floats) -> "DenseSteps | None":
        is_suited = chain.n_states <= MAX_STATES and observations.bounds[-1] * chain.n_states**2 >= MIN_CELLS * len(
            matrices
        )
        return DenseSteps(chain, observations, matrices, totals) if is_suited else None

    def log_likelihoods(self, threads: int | None) -> Scores | None:
        return self._run("nothing", _NO_TRACE, threads)

    def posteriors(self, out: Floats, threads: int | None) -> Scores | None:
        return self._run("values", out, threads)

    def best_paths(self, threads: int | None) -> tuple[Integers, Scores] | None:
        bounds, n_states = self.observations.bounds, self.chain.n_states
        layout, states = _layout(n_states), np.empty(len(bounds) - 1, np.int64)
        pointers, paths = (np.empty(shape, index_type(n_states)) for shape in ((bounds[-1], layout.width), bounds[-1]))
        if (scores := self._run("pointers", pointers, threads, states)) is None:
            return None
        trace_back(layout, pointers, bounds, states, paths)
        return paths, scores

    def _run(self, trace_as: str, trace: Any, threads: int | None, last_states: Any = None) -> Scores | None:
        layout, scores = _layout(self.chain.n_states), np.empty(len(self.matrices))
        sides = layout.convert(Scaled, np.array([self.chain.log_start, self.chain.log_ends]), layout.width)
        if sides is None or self.totals.max() >= CEILING:
            return None
        start, ends = sides

        def run(job: Job) -> None:
            columns, scale = np.zeros((3, layout.width)), 0.0
            forward = go_forward(layout.lanes, layout.single, trace_as)
            for sequence, positions, first, closes, table, scales, rows in self._pieces(job):
                if first == 0:
                    columns[0], scale = start, 0.0
                steps = _rows(self.matrices[sequence][max(first - 1, 0) : first + len(rows) - 1])
                scale += forward(
                    steps, self.totals, SUM_TOLERANCE, table, scales, rows, first == 0, columns, trace[positions]
                )
                if np.isnan(scale) or (closes and not (endings := columns[0] * ends).any()):
                    raise _Unsafe
                if closes and last_states is not None:
                    last_states[sequence] = endings.argmax()
                if closes:
                    total = endings.sum() if last_states is None else endings.max()
                    scores[sequence] = np.log(total) + scale * LOG_2
            if trace_as != "values":
                return
            for sequence, positions, first, closes, table, _, rows in self._pieces(job[::-1]):
                if closes:
                    columns[0] = ends
                steps = _rows(self.matrices[sequence][first : first + len(rows)])
                if not go_back(layout.lanes, layout.single)(steps, table, rows, closes, columns, trace[positions]):
                    raise _Unsafe

        try:
            list(map_in_order(run, plan_jobs(self.observations.bounds, layout.width * self.chain.n_states), threads))
        except _Unsafe:
            return None
        return Scores.of_possible(scores)

    def _pieces(self, job: Job) -> Iterator[_Piece]:
        for block in job:
            stop_if_abandoned()
            table, rows = self.observations.emissions(block)
            if (numbers := table.numbers(Scaled, _layout(self.chain.n_states))) is None:
                raise _Unsafe
            for sequence, (low, high) in enumerate(pairwise(block.bounds.tolist()), block.first_sequence):
                positions = slice(block.start + low, block.start + high)
                first = positions.start - int(self.observations.bounds[sequence])
                yield _Piece(sequence, positions, first, block.closes, *numbers, rows[low:high])


@inlined
def _is_sound(steps: Any, first: int, totals: Any, tolerance: float, width: int, zeros: Any) -> bool:
    """Whether a step's rows have their totals, and no weight is negative or too small for `Scaled`."""
    least, are_summed = zeros, True
    for state in range(len(totals)):
        total = zeros
        for at in range(0, width, v.lane_count(zeros)):
            weights = load_clipped(steps, first + state, at, zeros)
            least, total = v.minimum(least, v.where(weights > 0.0, weights - FLOOR, weights)), total + weights
        are_summed &= abs(v.lane_sum(total) - totals[state]) <= tolerance
    return are_summed and not v.any_lane(0.0 - least > 0.0)


@specialised
def go_forward(lanes: int, single: bool, trace_as: str) -> Kernel:
    """Compile alpha, which `trace_as` keeps as "nothing" or "values"; or, with "pointers", Viterbi's recursion.

    `columns[0]` is the start or the column before, and then the last one. Returns the scale taken out, or NaN.
    """
    maximises, keeps_values = trace_as == "pointers", trace_as == "values"

    def loop(
        steps: Any,
        totals: Any,
        tolerance: float,
        table: Any,
        scales: Any,
        rows: Any,
        opens: bool,
        columns: Any,
        trace: Any,
    ) -> float:
        zeros, scale, n_states = v.zeros(lanes), 0.0, steps.shape[1]
        tiles = 1 if single else columns.shape[1] // lanes
        for t in range(len(rows)):
            before, now, first = t & 1, ~t & 1, (t - opens) * n_states
            if first >= 0 and not _is_sound(steps, first, totals, tolerance, tiles * lanes, zeros):
                return math.nan
            usable = dangerous = False
            for at in range(0, tiles * lanes, lanes):
                total = source = zeros
                if first < 0:
                    total = v.load(columns, before, at, zeros)
                else:
                    for state in range(n_states):
                        term = load_clipped(steps, first + state, at, zeros) * columns[before, state]
                        if maximises:
                            source = v.where(term > total, v.splat(state, zeros), source)
                        total = v.maximum(total, term) if maximises else total + term
                column = Scaled(total * v.load(table, rows[t], at, zeros))
                column.store(columns, now, at)
                tile_usable, tile_dangerous = column.health()
                usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
                if maximises:
                    v.store(trace, t, at, source)
            scale += scales[rows[t]]
            if dangerous or not usable:
                outcome, removed = rescale(columns, now, tiles, Scaled(zeros))
                if outcome != IN_RANGE:
                    return math.nan
                scale += removed
            if keeps_values:
                for at in range(0, tiles * lanes, lanes):
                    store_clipped(trace, t, at, v.load(columns, now, at, zeros))
        for at in range(columns.shape[1]):
            columns[0, at] = columns[len(rows) & 1, at]
        return scale

    return loop


@specialised
def go_back(lanes: int, single: bool) -> Kernel:
    """Compile beta, which turns the alphas in `values` into posteriors. Returns whether that was safe.

    `columns[0]` is the ends or beta * emissions just after the rows, and then that product at their first.
    """

    def loop(steps: Any, table: Any, rows: Any, closes: bool, columns: Any, values: Any) -> bool:
        zeros, n_states = v.zeros(lanes), steps.shape[1]
        tiles = 1 if single else columns.shape[1] // lanes
        for done in range(len(rows)):
            t, after, now = len(rows) - 1 - done, done & 1, ~done & 1
            usable, dangerous, total = False, False, zeros
            for at in range(0, tiles * lanes, lanes):
                beta = v.load(columns, after, at, zeros)
                if done or not closes:
                    for index in range(lanes):
                        terms = zeros
                        if at + index < n_states:
                            for target in range(0, tiles * lanes, lanes):
                                weights = load_clipped(steps, t * n_states + at + index, target, zeros)
                                terms = terms + weights * v.load(columns, after, target, zeros)
                        beta = v.with_lane(beta, index, v.lane_sum(terms))
                joint, column = beta * load_clipped(values, t, at, zeros), beta * v.load(table, rows[t], at, zeros)
                v.store(columns, 2, at, joint)
                v.store(columns, now, at, column)
                tile_usable, tile_dangerous = Scaled(column).health()
                usable, dangerous, total = usable | tile_usable, dangerous | tile_dangerous, total + joint
            share = 1.0 / v.lane_sum(total)
            for at in range(0, tiles * lanes, lanes):
                store_clipped(values, t, at, v.load(columns, 2, at, zeros) * share)
            if (dangerous or not usable) and rescale(columns, now, tiles, Scaled(zeros))[0] != IN_RANGE:
                return False
        for at in range(columns.shape[1]):
            columns[0, at] = columns[len(rows) & 1, at]
        return True

    return loop
