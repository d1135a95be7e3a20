"""The quick way through a full matrix for each position. Where it gives up with None, `varying` takes over."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, index_type
from ...core.probabilities import SUM_TOLERANCE
from ..chain import Chain
from ..kernels.numbers import CEILING, Scaled
from ..kernels.paths import matrices as kernels
from ..kernels.sweep import traceback
from ..observations import Observations
from ..parallel import map_in_order, stop_if_abandoned
from ..spans import Job, plan_jobs
from ..tiling import Layout

MAX_STATES = 128  # a span's matrices may have to be copied
_NO_TRACE = np.empty((0, 0))


def _layout(n_states: int) -> Layout:
    return Layout.narrowest(n_states) if n_states <= 8 else Layout.tiled(n_states, 8)


def _rows(matrices: NDArray[Any]) -> Floats:
    return np.ascontiguousarray(matrices, np.float64).reshape(-1, matrices.shape[2])


class _Unsafe(Exception):
    """A number might have underflowed, a sequence is impossible or a matrix is not sound."""


class _Piece(NamedTuple):
    """The part of a sequence that lies in one span."""

    sequence: int
    positions: slice
    first: int  # counted from the start of the sequence
    closes: bool
    table: Floats
    scales: Floats
    rows: NDArray[np.uint32]


class MatrixSteps(NamedTuple):
    """Only the chain's start and ends count. The rows of every matrix should sum to `totals`."""

    chain: Chain
    observations: Observations
    matrices: Sequence[NDArray[Any]]
    totals: Floats

    def log_likelihoods(self, threads: int | None) -> Floats | None:
        return self._run("nothing", _NO_TRACE, threads)

    def posteriors(self, threads: int | None) -> tuple[Floats, Floats] | None:
        out = np.empty((self.observations.bounds[-1], self.chain.n_states))
        return None if (scores := self._run("values", out, threads)) is None else (out, scores)

    def best_paths(self, threads: int | None) -> tuple[Integers, Floats] | None:
        bounds, n_states = self.observations.bounds, self.chain.n_states
        layout, states = _layout(n_states), np.empty(len(bounds) - 1, np.int64)
        pointers, paths = (np.empty(shape, index_type(n_states)) for shape in ((bounds[-1], layout.width), bounds[-1]))
        if (scores := self._run("pointers", pointers, threads, states)) is None:
            return None
        traceback(layout.single)(
            pointers.view(f"<i{layout.lanes}") if layout.single else pointers, bounds, states, paths
        )
        return paths, scores

    def _run(self, trace_as: str, trace: Any, threads: int | None, last_states: Any = None) -> Floats | None:
        layout, scores = _layout(self.chain.n_states), np.empty(len(self.matrices))
        sides = layout.convert(Scaled, np.array([self.chain.log_start, self.chain.log_ends]), layout.width)
        if sides is None or self.totals.max() >= CEILING:
            return None
        start, ends = sides

        def run(job: Job) -> None:
            columns, scale = np.zeros((3, layout.width)), 0.0
            forward = kernels.go_forward(layout.lanes, layout.single, trace_as)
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
                    scores[sequence] = np.log(endings.sum() if last_states is None else endings.max()) + scale * np.log(
                        2
                    )
            if trace_as != "values":
                return
            for sequence, positions, first, closes, table, _, rows in self._pieces(job[::-1]):
                if closes:
                    columns[0] = ends
                steps = _rows(self.matrices[sequence][first : first + len(rows)])
                if not kernels.go_back(layout.lanes, layout.single)(
                    steps, table, rows, closes, columns, trace[positions]
                ):
                    raise _Unsafe

        try:
            list(map_in_order(run, plan_jobs(self.observations.bounds, layout.width * self.chain.n_states), threads))
        except _Unsafe:
            return None
        return scores

    def _pieces(self, job: Job) -> Iterator[_Piece]:
        for span in job:
            stop_if_abandoned()
            table, rows = self.observations.window(span)
            if (numbers := table.numbers(Scaled, _layout(self.chain.n_states))) is None:
                raise _Unsafe
            for sequence, (low, high) in enumerate(pairwise(span.bounds.tolist()), span.first_sequence):
                positions = slice(span.start + low, span.start + high)
                first = positions.start - int(self.observations.bounds[sequence])
                yield _Piece(sequence, positions, first, span.closes, *numbers, rows[low:high])
