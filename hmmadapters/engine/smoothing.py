"""Posteriors and expected counts, streamed a span at a time.

A leg is swept once to leave a column at the start of each span. The spans are then swept again, last first, and
smoothed. Memory stays that of one span, which also keeps the work in cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .chain import Chain
from .forward import advance
from .joins import Column
from .kernels.numbers import PLANES, Kind, Scaled
from .kernels.smooth import smooth, tally_copies
from .legs import Leg, Run, run_legs
from .memory import aligned
from .observations import Observations, Window
from .parallel import map_in_order
from .spans import Job, Span, plan_long_jobs
from .stretches import Abreast
from .sweeper import SUMS, Scores, Sweeper
from .words import NO_WORDS

Result = TypeVar("Result")


class Smoothed(NamedTuple):
    """One span's results. An impossible sequence has posteriors of zero, and adds no counts."""

    span: Span
    window: Window
    scores: Scores  # of the whole sequences
    posteriors: NDArray[Any]  # (positions, states); valid until the next span unless part of `out`
    weights: Floats  # of its sequences
    edge_counts: Floats  # weighted uses of each edge that leaves a position of the span: (sequences or 1, edges)


def map_smoothed(
    consume: Callable[[Iterator[Smoothed]], Result],
    chain: Chain,
    observations: Observations,
    *,
    out: NDArray[Any] | None = None,
    as_logs: bool = False,
    count_edges: str = "no",
    weights: Floats | None = None,
    threads: int | None = None,
) -> Iterator[Result]:
    """Yield `consume(spans)` for each job, in order. A long sequence's spans come last first.

    Posteriors are written to `out`, a (positions, states) matrix, if there is one.
    `count_edges` is "no", "in total" or "by sequence".
    """
    new_smoother = partial(_Smoother, chain, observations, out, as_logs, count_edges, weights)

    def run(job: Job) -> Result:
        return consume(new_smoother().spans(Leg(job)))

    return map_in_order(run, plan_long_jobs(observations.bounds, chain.n_states), threads)


def reduce_smoothed(
    consume: Callable[[Iterator[Smoothed]], Result],
    merge: Callable[[Result, Result], Result] | None,
    chain: Chain,
    observations: Observations,
    *,
    threads: int | None = None,
    **options: Any,
) -> Iterator[tuple[Result, Scores]]:
    """As `map_smoothed`, with each job's scores. Given `merge`, a long sequence is done in one pass, on all threads.

    `consume` then sees a part of it at a time, without its scores, and `merge` joins the results in order. Some may
    be thrown away, and their spans shown again: `consume` may overwrite shared results, but not add to them.
    """

    def run(leg: Leg) -> Run[Result] | None:
        smoother = _Smoother(chain, observations, **options)
        try:
            result = consume(smoother.spans(leg))
        except _DeadEnd:
            return None
        assert smoother.scores
        return Run(result, smoother.scores, smoother.last_forward, smoother.after)

    return (each[:2] for each in run_legs(run, merge, Scaled, chain, observations, threads, goes_back=True))


class _DeadEnd(Exception):
    """No path leads through a leg from the guess before it to the guess after it."""


@dataclass
class _Smoother:
    chain: Chain
    observations: Observations
    out: NDArray[Any] | None = None
    as_logs: bool = False
    count_edges: str = "no"
    weights: Floats | None = None

    def __post_init__(self) -> None:
        self.sweeper = Sweeper(self.chain, self.observations.bounds)
        self.scores: Scores | None = None  # known once the last span has been swept
        self.last_forward: Column | None = None
        self.after: Column | None = None

    def spans(self, leg: Leg) -> Iterator[Smoothed]:
        checkpoints, self.after = [leg.before] * len(leg.spans), leg.after
        for index, span in enumerate(leg.spans[:-1]):
            scores, checkpoints[index + 1] = advance(
                self.sweeper, span, self.observations.window(span), checkpoints[index]
            )
            if checkpoints[index + 1] is None:
                self.scores = scores
                break
        scratch = aligned(len(leg.spans[0]) if self.out is None else 0, self.chain.n_states)
        for span, before in zip(reversed(leg.spans), reversed(checkpoints), strict=True):
            window = self.observations.window(span)
            posteriors = scratch[: len(span)] if self.out is None else self.out[span.positions]
            weights = np.ones(len(span.bounds) - 1) if self.weights is None else self.weights[span.sequences]
            if (counts := self._abreast(span, window, before, posteriors, weights)) is None:
                counts = self._in_order(span, window, before, posteriors, weights)
                if leg.after and np.isnan(posteriors[-1]).any():
                    raise _DeadEnd
            assert self.scores is not None
            yield Smoothed(span, window, self.scores, posteriors, weights, counts)

    def _note(self, scores: Scores, column: Column | None) -> None:
        """Keep what the leg's last span came to. If the sequence goes on, it need not be able to end there."""
        if self.scores is None:
            self.scores, self.last_forward = Scores.of_possible(np.zeros(1)) if column else scores, column

    @property
    def _is_impossible(self) -> bool:
        return self.scores is not None and self.scores.log_probabilities.max() == -np.inf

    def _abreast(
        self, span: Span, window: Window, before: Column | None, posteriors: NDArray[Any], weights: Floats
    ) -> Floats | None:
        """Fill in the posteriors and return the counts, if these kernels can."""
        if self._is_impossible or (self.count_edges == "by sequence" and len(weights) > 1):
            return None
        abreast = Abreast.of(Scaled, self.chain, span, window, self.as_logs)
        if not abreast or not (passed := abreast.sweep(before, keep_lattice=True)):
            return None
        counted = None if self.count_edges == "no" else weights
        if not (smoothed := abreast.smooth(passed.lattice, self.after, posteriors, self.as_logs, counted)):
            return None
        self._note(Scores.of_possible(passed.log_probabilities), passed.column)
        self.after = smoothed[0]
        return smoothed[1][None]

    def _in_order(
        self, span: Span, window: Window, before: Column | None, posteriors: NDArray[Any], weights: Floats
    ) -> Floats:
        attempts = (self._attempt(kind, span, window, before, posteriors, weights) for kind in SUMS)
        if (counts := next((counts for counts in attempts if counts is not None), None)) is None:
            raise _DeadEnd
        assert self.scores is not None
        for piece in (self.scores.log_probabilities == -np.inf).nonzero()[0]:
            posteriors[span.bounds[piece] : span.bounds[piece + 1]] = -np.inf if self.as_logs else 0.0
        return counts[:, :, self.chain.reverse.edge_slots].sum(1) if counts.size else counts[:, 0]

    def _attempt(
        self, kind: Kind, span: Span, window: Window, before: Column | None, posteriors: NDArray[Any], weights: Floats
    ) -> Floats | None:
        """Fill in the posteriors and return copies of the counts, or None if a number could have underflowed."""
        layout, reverse = self.chain.layout, self.chain.reverse.weights(kind)
        carried = 0.0 if self.after is None else self.after.as_kind(kind)
        if reverse is None or carried is None:
            return None
        counting, copies = self.count_edges != "no", tally_copies(layout.lanes, layout.single)
        n_tallies = len(weights) if self.count_edges == "by sequence" else 1
        counts = aligned(n_tallies * copies, len(reverse.matrix.sources) * layout.lanes if counting else 0)
        counts.fill(0.0)
        if not self._is_impossible:
            if (swept := self.sweeper.attempt(kind, span, window, before, keep_lattice=True)) is None:
                return None
            self._note(swept.scores, swept.column)
            table, _ = window.table.numbers(kind, layout)  # type: ignore[misc]  # the sweep has just used it
            ahead = aligned(3, layout.width * PLANES[kind])
            ahead[len(span) & 1] = carried
            possible = self.scores.log_probabilities > -np.inf  # type: ignore[union-attr]
            words = window.table.words(kind, self.chain.reverse, filling_in=True)
            kernel = smooth(kind, layout.lanes, layout.single, self.as_logs, counting, words is not NO_WORDS)
            inputs = (reverse.matrix, reverse.start, table, words, window.rows, span.bounds, span.closes, possible)
            if not kernel(*inputs, swept.lattice, ahead, posteriors, counts, weights):
                return None
            self.after = Column(kind, ahead[0])
        return counts.reshape(n_tallies, copies, -1)
