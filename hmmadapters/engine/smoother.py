"""Smooth the spans of one leg, each by the fastest means that is safe.

A leg is swept once to leave a column at the start of each span. The spans are then swept again, last first, and
smoothed. Memory stays that of one span, which also keeps the work in cache.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .chain import Chain
from .forward import advance
from .joins import Column
from .kernels.numbers import PLANES, Kind, Scaled
from .kernels.smooth import smooth, tally_copies
from .observations import Observations, Window
from .simd.memory import aligned
from .spans import Job, Span
from .sweeper import SUMS, Scores, Sweeper
from .words import NO_WORDS


class Smoothed(NamedTuple):
    """One span's results. An impossible sequence has posteriors of zero, and adds no counts."""

    span: Span
    window: Window
    scores: Scores  # of the whole sequences
    posteriors: NDArray[Any]  # (positions, states); valid until the next span unless part of `out`
    weights: Floats  # of its sequences
    edge_counts: Floats  # weighted uses of each edge that leaves a position of the span: (sequences or 1, edges)


class DeadEnd(Exception):
    """No path leads through a leg from the guess before it to the guess after it."""


@dataclass
class Smoother:
    """One leg's smoothing. It keeps the columns on both sides of each span, so that any can be smoothed again."""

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
        self.sides: dict[int, tuple[Column | None, Column | None]] = {}

    def spans(self, job: Job, before: Column | None = None, after: Column | None = None) -> Iterator[Smoothed]:
        """Last first. If the sequence goes on beyond the spans, the columns there must be given."""
        checkpoints, self.after = [before] * len(job), after
        for index, span in enumerate(job[:-1]):
            scores, column = advance(self.sweeper, span, self.observations.window(span), checkpoints[index])
            if column is None:
                self.scores = scores
                break
            checkpoints[index + 1] = column
        scratch = aligned(len(job[0]) if self.out is None else 0, self.chain.n_states)
        for span, before in zip(reversed(job), reversed(checkpoints), strict=True):
            window, self.sides[span.start] = self.observations.window(span), (before, self.after)
            posteriors = scratch[: len(span)] if self.out is None else self.out[span.positions]
            counts = self.smooth(span, window, posteriors)
            if after and math.isnan(posteriors[-1, 0]):
                raise DeadEnd
            assert self.scores is not None
            yield Smoothed(span, window, self.scores, posteriors, self._weights(span), counts)

    def smooth(self, span: Span, window: Window, posteriors: NDArray[Any]) -> Floats:
        """Fill in the posteriors of a span that `spans` has reached, and return its counts."""
        before, self.after = self.sides[span.start]
        inputs = span, window, before, posteriors, self._weights(span)
        return self._in_order(*inputs) if (counts := self._abreast(*inputs)) is None else counts

    def _weights(self, span: Span) -> Floats:
        return np.ones(len(span.bounds) - 1) if self.weights is None else self.weights[span.sequences]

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
        if not (found := self.sweeper.abreast(Scaled, span, window, before, keep_lattice=True, as_logs=self.as_logs)):
            return None
        abreast, passed = found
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
            raise DeadEnd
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
