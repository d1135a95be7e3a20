"""A shortcut for long sequences with a matrix for each step, which reads the user's arrays where they lie.

It works in the `Scaled` semiring alone, and gives up with None if a number might have underflowed, a sequence is
impossible or a matrix is not sound. Matrices are checked as they are used, since reading them from memory is most of
the cost. One that is given by its edges is first spread out into a whole one, which stays in cache.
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
from ..simd.memory import aligned
from ..simd.tiles import prefetch

MAX_STATES = 128  # a block's matrices may have to be copied
MIN_CELLS = 2048  # in the matrices of the average sequence, since each takes a call
MAX_TABLE_CELLS = 1 << 25  # positions x states, where a verb would not otherwise hold a number for each
_MOST_CELLS_AN_EDGE = 16
_AHEAD = 1024  # numbers, which are asked for before they are needed
_NO_TRACE = np.empty((0, 0))


def _layout(n_states: int) -> Layout:
    """Up to 32 states, a whole column is one tile, which stays in registers."""
    if n_states <= 8:
        return Layout.narrowest(n_states)
    return Layout.tiled(n_states, 16 if n_states <= 16 else 32 if n_states <= 32 else 8)


class _Steps(NamedTuple):
    """Some steps of one sequence, as the kernels read them. Each array of numbers is one long row."""

    numbers: Any
    places: Any  # of the edges in a whole matrix; none if that is what the numbers are
    matrix: Any  # room for one, which holds zeros elsewhere
    totals: Any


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
    """Only the chain's start, edges and ends count. The rows of every matrix should sum to `totals`."""

    chain: Chain
    observations: Observations
    matrices: Sequence[NDArray[Any]]
    totals: Floats

    @staticmethod
    def of(chain: Chain, observations: Observations, matrices: Sequence[Any], totals: Floats) -> "DenseSteps | None":
        n_states, n_edges = chain.n_states, len(chain.sources)
        is_dense = 1 < n_states <= MAX_STATES and n_states * _layout(n_states).width <= _MOST_CELLS_AN_EDGE * n_edges
        is_long = observations.bounds[-1] * n_states**2 >= MIN_CELLS * len(matrices)
        return DenseSteps(chain, observations, matrices, totals) if is_dense and is_long else None

    def new_table(self) -> Floats | None:
        """Room for (positions, states), unless that would be large."""
        shape = int(self.observations.bounds[-1]), self.chain.n_states
        return np.empty(shape) if math.prod(shape) <= MAX_TABLE_CELLS else None

    def steps_of(self, sequence: int, start: int, stop: int) -> Floats:
        """Those out of some of a sequence's positions, as (steps, edges)."""
        given = np.ascontiguousarray(self.matrices[sequence][start:stop], np.float64)
        return given.reshape(len(given), len(self.chain.sources))

    def log_likelihoods(self, threads: int | None) -> Scores | None:
        return self._run("nothing", _NO_TRACE, threads)

    def alphas(self, out: Floats, threads: int | None) -> Scores | None:
        """Fill in the forward table, up to a factor for each row."""
        return self._run("values", out, threads)

    def posteriors(self, out: Floats, threads: int | None) -> Scores | None:
        return self._run("values", out, threads, goes_back=True)

    def best_paths(self, threads: int | None, of_support: bool = False) -> tuple[Integers, Scores] | None:
        """If `of_support`, all that is possible in the chain has a weight of one."""
        bounds, n_states = self.observations.bounds, self.chain.n_states
        layout, states = _layout(n_states), np.empty(len(bounds) - 1, np.int64)
        pointers, paths = (np.empty(shape, index_type(n_states)) for shape in ((bounds[-1], layout.width), bounds[-1]))
        if (scores := self._run("support" if of_support else "pointers", pointers, threads, states)) is None:
            return None
        trace_back(layout, pointers, bounds, states, paths)
        return paths, scores

    def _run(
        self, trace_as: str, trace: Any, threads: int | None, last_states: Any = None, goes_back: bool = False
    ) -> Scores | None:
        layout, scores = _layout(self.chain.n_states), np.empty(len(self.matrices))
        sides = layout.convert(Scaled, np.array([self.chain.log_start, self.chain.log_ends]), layout.width)
        if sides is None or self.totals.max() >= CEILING:
            return None
        start, ends = np.sign(sides) if trace_as == "support" else sides
        n_states, places = self.chain.n_states, self.chain.sources * self.chain.n_states + self.chain.targets
        is_whole = np.array_equal(places, np.arange(n_states**2))
        shape, places = (layout.lanes, layout.tiles == 1, is_whole), places[: 0 if is_whole else None].astype(np.uint32)

        def run(job: Job) -> None:
            columns, scale = aligned(3, layout.width), 0.0
            forward, room = (
                go_forward(*shape, trace_as),
                (places, np.zeros((1, n_states**2 + layout.lanes)), self.totals),
            )
            for sequence, positions, first, closes, table, scales, rows in self._pieces(job):
                if first == 0:
                    columns[0], scale = start, 0.0
                given = self.steps_of(sequence, max(first - 1, 0), first + len(rows) - 1)
                steps = _Steps(given.reshape(1, -1), *room)
                scale += forward(steps, table, scales, rows, first == 0, columns, trace[positions])
                if np.isnan(scale) or (closes and not (endings := columns[0] * ends).any()):
                    raise _Unsafe
                if closes and last_states is not None:
                    last_states[sequence] = endings.argmax()
                if closes:
                    total = endings.sum() if last_states is None else endings.max()
                    scores[sequence] = np.log(total) + scale * LOG_2
            if not goes_back:
                return
            for sequence, positions, first, closes, table, _, rows in self._pieces(job[::-1]):
                if closes:
                    columns[0] = ends
                steps = _Steps(self.steps_of(sequence, first, first + len(rows)).reshape(1, -1), *room)
                if not go_back(*shape)(steps, table, rows, closes, columns, trace[positions]):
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
def _in_place(steps: _Steps, step: int) -> tuple[Any, int]:
    """A row that holds a step's whole matrix, and where in it that begins."""
    return steps.numbers, step * len(steps.totals) ** 2


@inlined
def _spread_out(steps: _Steps, step: int) -> tuple[Any, int]:
    first = step * len(steps.places)
    for edge in range(len(steps.places)):
        steps.matrix[0, steps.places[edge]] = steps.numbers[0, max(first + edge, 0)]
    return steps.matrix, 0


@inlined
def _tile(matrix: Any, start: int, n_left: int, ahead: int, zeros: v.Vector) -> v.Vector:
    """A whole vector is read even where the row has fewer numbers left, which is quicker than its lanes one by one."""
    for line in range(0, v.lane_count(zeros) if ahead else 0, 8):
        prefetch(matrix, 0, start + ahead + line)
    if v.lane_count(zeros) == 2:  # only two states have so few lanes, and they fill them
        return v.load(matrix, 0, start, zeros)
    return v.where(v.lane_numbers(zeros) < n_left, load_clipped(matrix, 0, start, zeros), zeros)


@inlined
def _emit(first_tile: v.Vector, columns: Any, width: int, table: Any, row: int, zeros: v.Vector) -> float:
    """Make columns[0] = columns[1] * table[row]. Returns the scale taken out, or NaN if it is unsafe or all zero.

    The first tile of columns[1] comes in a register, since a short step would wait for memory.
    """
    usable = dangerous = False
    for at in range(0, width, v.lane_count(zeros)):
        tile = Scaled((v.load(columns, 1, at, zeros) if at else first_tile) * v.load(table, row, at, zeros))
        tile.store(columns, 0, at)
        tile_usable, tile_dangerous = tile.health()
        usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
    if not v.rarely(dangerous or not usable):
        return 0.0
    outcome, removed = rescale(columns, 0, width // v.lane_count(zeros), Scaled(zeros))
    return removed if outcome == IN_RANGE else math.nan


@specialised
def go_forward(lanes: int, single: bool, is_whole: bool, trace_as: str) -> Kernel:
    """Compile alpha, which `trace_as` keeps as "nothing" or "values"; or, with "pointers", Viterbi's recursion.

    With "support" it is Viterbi's too, for matrices that are known to be sound, and whose entries count as 0 or 1.
    `columns[0]` is the start or the column before, and then the last one. The other two rows are room for the next
    column and its sources, unless those fit a `single` tile. Returns the scale taken out, or NaN.
    """
    is_support, keeps_values = trace_as == "support", trace_as == "values"
    maximises = is_support or trace_as == "pointers"
    matrix_of, ahead = _in_place if is_whole else _spread_out, _AHEAD * (is_whole and lanes >= 8)

    def loop(steps: _Steps, table: Any, scales: Any, rows: Any, opens: bool, columns: Any, trace: Any) -> float:
        zeros, scale, width = v.zeros(lanes), 0.0, lanes if single else columns.shape[1]
        n_states = min(len(steps.totals), width)  # which tells the compiler how short a single tile's loops are
        least, are_summed = zeros, True  # below zero if a weight is negative, or too small for `Scaled`
        for t in range(len(rows)):
            total, source = v.load(columns, 0, 0, zeros) if t < opens else zeros, zeros
            for at in range(0, 0 if single else width, lanes):
                v.store(columns, 1, at, v.load(columns, 0, at, zeros) if t < opens else zeros)
                v.store(columns, 2, at, zeros)
            if t >= opens:
                matrix, first = matrix_of(steps, t - opens)
                for state in range(n_states):
                    before, row_total = columns[0, state], zeros
                    for at in range(0, width, lanes):
                        weights = _tile(matrix, first + state * n_states + at, n_states - at, ahead, zeros)
                        least = v.minimum(least, v.where(weights > 0.0, weights - FLOOR, weights))
                        row_total = row_total + weights if at else weights
                        term = v.where(weights > 0.0, before, zeros) if is_support else weights * before
                        if not single:
                            total, source = v.load(columns, 1, at, zeros), v.load(columns, 2, at, zeros)
                        if maximises:
                            source = v.where(term > total, v.splat(state, zeros), source)
                        total = v.maximum(total, term) if maximises else total + term
                        if not single:
                            v.store(columns, 1, at, total)
                        if maximises and not single:
                            v.store(columns, 2, at, source)
                    are_summed &= abs(v.lane_sum(row_total) - steps.totals[state]) <= SUM_TOLERANCE
            total = total if single else v.load(columns, 1, 0, zeros)
            scale += scales[rows[t]] + _emit(total, columns, width, table, rows[t], zeros)
            if math.isnan(scale):
                break
            for at in range(0, width, lanes):
                if maximises:
                    v.store(trace, t, at, source if single else v.load(columns, 2, at, zeros))
                if keeps_values:
                    store_clipped(trace, t, at, v.load(columns, 0, at, zeros))
        return scale if is_support or (are_summed and not v.any_lane(0.0 - least > 0.0)) else math.nan

    return loop


@specialised
def go_back(lanes: int, single: bool, is_whole: bool) -> Kernel:
    """Compile beta, which turns the alphas in `values` into posteriors. Returns whether that was safe.

    `columns[0]` is the ends or beta * emissions just after the rows, and then that product at their first. The other
    two rows are room for beta and alpha * beta.
    """
    matrix_of, ahead = _in_place if is_whole else _spread_out, -_AHEAD * (is_whole and lanes >= 8)

    def loop(steps: _Steps, table: Any, rows: Any, closes: bool, columns: Any, values: Any) -> bool:
        zeros, n_states, width = v.zeros(lanes), len(steps.totals), lanes if single else columns.shape[1]
        for t in range(len(rows) - 1, -1, -1):
            is_last, total, beta, joint = closes and t == len(rows) - 1, zeros, zeros, zeros
            matrix, first = (steps.matrix, 0) if is_last else matrix_of(steps, t)
            for at in range(width - lanes, -1, -lanes):
                beta = v.load(columns, 0, at, zeros)
                for state in range(at - 1 if is_last else min(at + lanes, n_states) - 1, at - 1, -1):
                    terms = zeros
                    for target in range(0, width, lanes):
                        weights = _tile(matrix, first + state * n_states + target, n_states - target, ahead, zeros)
                        terms = terms + weights * v.load(columns, 0, target, zeros)
                    beta = v.where(v.lane_numbers(zeros) == state - at, v.lane_sum(terms), beta)
                joint = beta * load_clipped(values, t, at, zeros)
                if at:
                    v.store(columns, 1, at, beta)
                    v.store(columns, 2, at, joint)
                total = total + joint
            share = 1.0 / v.lane_sum(total)
            for at in range(0, width, lanes):
                store_clipped(values, t, at, (v.load(columns, 2, at, zeros) if at else joint) * share)
            if math.isnan(_emit(beta, columns, width, table, rows[t], zeros)):
                return False
        return True

    return loop
