"""Posteriors and expected counts, streamed a span at a time.

A long sequence is swept once to leave a column at the start of each span. The spans are then swept again,
last first, and smoothed. Memory stays that of one span, which also keeps the work in cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .chain import Chain
from .kernels.numbers import PLANES, Kind
from .kernels.smooth import smooth, tally_copies
from .memory import aligned
from .observations import Observations, Window
from .parallel import map_in_order
from .spans import Job, Span, plan_jobs
from .sweeper import SUMS, Column, Scores, Sweeper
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
    weights = np.ones(len(observations.bounds) - 1) if weights is None else weights

    def run(job: Job) -> Result:
        return consume(Smoother(chain, observations, out, as_logs, count_edges, weights).spans(job))

    return map_in_order(run, plan_jobs(observations.bounds, chain.layout.width), threads)


@dataclass
class Smoother:
    """One job's smoothing. It keeps the columns on both sides of each span, so that any can be smoothed again."""

    chain: Chain
    observations: Observations
    out: NDArray[Any] | None
    as_logs: bool
    count_edges: str
    weights: Floats

    def __post_init__(self) -> None:
        self.sweeper = Sweeper(self.chain, self.observations.bounds)
        self.scores: Scores | None = None  # known once the last span has been swept
        self.after: Column | None = None
        self.sides: dict[int, tuple[Column | None, Column | None]] = {}
        self.copies = tally_copies(self.chain.layout.lanes, self.chain.layout.single)

    def spans(self, job: Job) -> Iterator[Smoothed]:
        checkpoints: list[Column | None] = [None] * len(job)
        for index, span in enumerate(job[:-1]):
            swept = self.sweeper.sweep(SUMS, span, self.observations.window(span), checkpoints[index])
            if swept.column is None:
                self.scores = swept.scores
                break
            checkpoints[index + 1] = swept.column
        scratch = aligned(len(job[0]) if self.out is None else 0, self.chain.n_states)
        for span, before in zip(reversed(job), reversed(checkpoints), strict=True):
            window = self.observations.window(span)
            posteriors = scratch[: len(span)] if self.out is None else self.out[span.positions]
            self.sides[span.start] = before, self.after
            counts = self.smooth(span, window, posteriors)
            assert self.scores is not None
            for piece in np.flatnonzero(self.scores.log_probabilities == -np.inf):
                posteriors[span.bounds[piece] : span.bounds[piece + 1]] = -np.inf if self.as_logs else 0.0
            edge_counts = counts[:, self.chain.reverse.edge_slots] if counts.size else counts
            edge_counts = edge_counts.reshape(len(counts) // self.copies, self.copies, -1).sum(1)
            yield Smoothed(span, window, self.scores, posteriors, self.weights[span.sequences], edge_counts)

    def smooth(self, span: Span, window: Window, posteriors: NDArray[Any]) -> Floats:
        """Fill in the posteriors of a span that `spans` has reached, and return its counts."""
        before, self.after = self.sides[span.start]
        attempts = (self._attempt(kind, span, window, before, posteriors) for kind in SUMS)
        return next(counts for counts in attempts if counts is not None)

    def _attempt(
        self, kind: Kind, span: Span, window: Window, before: Column | None, posteriors: NDArray[Any]
    ) -> Floats | None:
        """Fill in the posteriors and return the counts, or None if a number of this kind could have underflowed."""
        layout, reverse = self.chain.layout, self.chain.reverse.weights(kind)
        carried = 0.0 if self.after is None else self.after.as_kind(kind)
        if reverse is None or carried is None:
            return None
        counting = self.count_edges != "no"
        n_tallies = len(span.bounds) - 1 if self.count_edges == "by sequence" else 1
        counts = aligned(n_tallies * self.copies, len(reverse.matrix.sources) * layout.lanes if counting else 0)
        counts.fill(0.0)
        if self.scores is not None and np.all(self.scores.log_probabilities == -np.inf):
            return counts
        if (swept := self.sweeper.attempt(kind, span, window, before, keep_lattice=True)) is None:
            return None
        self.scores = self.scores or swept.scores
        table, _ = window.table.numbers(kind, layout)  # type: ignore[misc]  # the sweep has just used it
        ahead = aligned(3, layout.width * PLANES[kind])
        ahead[len(span) & 1] = carried
        possible = self.scores.log_probabilities > -np.inf
        words = window.table.words(kind, self.chain.reverse, filling_in=True)
        kernel = smooth(kind, layout.lanes, layout.single, self.as_logs, counting, words is not NO_WORDS)
        inputs = (reverse.matrix, reverse.start, table, words, window.rows, span.bounds, span.closes, possible)
        if not kernel(*inputs, swept.lattice, ahead, posteriors, counts, self.weights[span.sequences]):
            return None
        self.after = Column(kind, ahead[0])
        return counts
