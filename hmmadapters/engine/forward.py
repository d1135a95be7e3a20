"""Likelihoods, and the forward and backward tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .chain import Chain
from .joins import Column
from .kernels.numbers import Scaled
from .legs import Leg, Run, run_legs
from .observations import Observations, Window
from .parallel import map_in_order
from .spans import Job, Span, plan_jobs
from .sweeper import SUMS, Scores, Sweeper


def advance(sweeper: Sweeper, span: Span, window: Window, before: Column | None) -> tuple[Scores, Column | None]:
    """Sum over the paths through a span, by the fastest means that is safe."""
    if found := sweeper.abreast(Scaled, span, window, before):
        return Scores.of_possible(found[1].log_probabilities), found[1].column
    swept = sweeper.sweep(SUMS, span, window, before)
    return swept.scores, swept.column


def log_likelihoods(chain: Chain, observations: Observations, threads: int | None = None) -> Scores:
    """log P(sequence), end weights included, in constant memory."""

    def score(leg: Leg) -> Run[None]:
        sweeper, column = Sweeper(chain, observations.bounds), leg.before
        for span in leg.spans:
            scores, column = advance(sweeper, span, observations.window(span), column)
            if column is None:
                break
        return Run(None, scores, column)

    return Scores.joined([run.scores for run in run_legs(score, lambda *_: None, Scaled, chain, observations, threads)])


def log_table(
    chain: Chain, observations: Observations, backward: bool = False, threads: int | None = None
) -> NDArray[Any]:
    """log P(x[:t + 1], state at t) or, `backward`, log P(x[t + 1:], end | state at t), as (positions, states)."""
    length = int(observations.bounds[-1])
    if backward:
        chain, observations = chain.reverse, _Reversed(observations)
    table = np.full((length, chain.n_states), -np.inf)
    trace_as = "arriving_logs" if backward else "logs"

    def fill(job: Job) -> None:
        sweeper, column = Sweeper(chain, observations.bounds), None
        for span in job:
            window, trace = observations.window(span), table[span.positions]
            if (column := sweeper.sweep(SUMS, span, window, column, trace_as=trace_as, trace=trace).column) is None:
                break

    list(map_in_order(fill, plan_jobs(observations.bounds, chain.layout.width), threads))
    return table[::-1] if backward else table


class _Reversed(Observations):
    """A batch read from its last position to its first, each position keeping its emissions."""

    def __init__(self, original: Observations) -> None:
        self.original, self.length = original, int(original.bounds[-1])
        self.bounds = self.length - original.bounds[::-1]

    def window(self, span: Span) -> Window:
        first_sequence = len(self.bounds) - 1 - span.sequences.stop
        start, stop = self.length - span.stop, self.length - span.start
        mirror = Span(start, stop, first_sequence, len(span) - span.bounds[::-1], span.closes, span.opens)
        table, rows = self.original.window(mirror)
        return Window(table, rows[::-1].copy())
