"""The most probable paths, in memory that hardly grows with the length.

A span is traced back at once, from a guess at its last state, and keeps only its last back-pointers. Paths merge as a
rule, so those are enough to correct it when the state is known. If not, the span is swept again.
"""

from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import index_type
from .chain import Chain
from .joins import Column
from .kernels.abreast.tiles import LANES
from .kernels.numbers import Best
from .kernels.sweep import traceback
from .legs import Leg, Run, run_legs
from .observations import Observations
from .spans import Span
from .sweeper import Scores, Sweeper

POINTER_BYTES = 1 << 27  # the most that one sequence keeps


class _Traced(NamedTuple):
    span: Span
    before: Column | None
    state_before: int
    tail: NDArray[Any]  # the last back-pointers, as (positions, states)


def best_paths(chain: Chain, observations: Observations, threads: int | None = None) -> tuple[NDArray[Any], Scores]:
    """The paths, laid end to end as the sequences are, and their scores. An impossible sequence gets -1s."""
    decoder, scores = _Decoder(chain, observations), []
    for run in run_legs(decoder.run, iadd, Best, chain, observations, threads):
        if len(run.result) > 1 or not run.result[0].span.closes:
            decoder.correct(run.result, is_possible=run.scores.log_probabilities[0] > -np.inf)
        scores.append(run.scores)
    return decoder.paths, Scores.joined(scores)


class _Decoder:
    def __init__(self, chain: Chain, observations: Observations) -> None:
        self.chain, self.observations = chain, observations
        self.paths = np.full(int(observations.bounds[-1]), -1, index_type(chain.n_states))

    def run(self, leg: Leg) -> Run[list[_Traced]]:
        traced, column, sweeper = [], leg.before, Sweeper(self.chain, self.observations.bounds)
        for span in leg.spans:
            each, scores, column = self._decode(sweeper, span, column)
            traced.append(each)
            if column is None:
                break
        return Run(traced, scores, column)

    def correct(self, traced: list[_Traced], is_possible: bool) -> None:
        """Make each span of one sequence end in the state that the next one came from."""
        if not is_possible:
            self.paths[traced[0].span.start : self.observations.bounds[traced[0].span.first_sequence + 1]] = -1
            return
        state, sweeper = traced[-1].state_before, Sweeper(self.chain, self.observations.bounds)
        for span, before, state_before, tail in traced[-2::-1]:
            path = self.paths[span.positions]
            if path[-1] != state:
                reached = traceback(False)(
                    tail, np.array([0, len(tail)]), np.array([state]), path[len(path) - len(tail) :]
                )
                if len(tail) == len(path):
                    state_before = reached
                elif reached != path[-len(tail) - 1]:
                    state_before = self._decode(sweeper, span, before, state)[0].state_before
            state = state_before

    def _decode(
        self, sweeper: Sweeper, span: Span, before: Column | None, last_state: int | None = None
    ) -> tuple[_Traced, Scores, Column | None]:
        window, path, layout = self.observations.window(span), self.paths[span.positions], self.chain.layout

        def guessed(column: Column) -> int:
            return int(column.numbers.argmax()) if last_state is None else last_state

        if found := sweeper.abreast(Best, span, window, before):
            passed = found[1]
            column, scores, steps = passed.column, Scores.of_possible(passed.log_probabilities), passed.pointers.by_step
            state = passed.pointers.trace(guessed(column) if column else passed.last_state, path)
            tail = steps[len(steps) - self._n_kept(span, len(steps) // 4) :, LANES - 1 :: LANES]
        else:
            pointers = np.empty((len(span), layout.width), path.dtype)
            scores, states, column, _ = sweeper.sweep(
                (Best,), span, window, before, trace_as="pointers", trace=pointers
            )
            states = (
                np.where(scores.log_probabilities > -np.inf, states, -1)
                if column is None
                else np.array([guessed(column)])
            )
            packed = pointers.view(f"<i{layout.lanes}") if layout.single else pointers
            state = traceback(layout.single)(packed, span.bounds, np.asarray(states, np.int64), path)
            tail = pointers[len(span) - self._n_kept(span, len(span)) :]
        return _Traced(span, before, state, tail.copy()), scores, column

    def _n_kept(self, span: Span, most: int) -> int:
        if span.closes:
            return 0
        start, stop = self.observations.bounds[span.first_sequence : span.first_sequence + 2].tolist()
        return min(most, len(span) * POINTER_BYTES // ((stop - start) * self.chain.layout.width * self.paths.itemsize))
