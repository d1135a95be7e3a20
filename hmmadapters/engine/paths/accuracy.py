"""The possible path with the most positions right, in expectation.

It is Viterbi's recursion with posteriors as the scores, and with transitions that only allow or forbid. It runs
from the end of the sequence, since that is the order in which posteriors come.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, index_type
from .. import viterbi
from ..chain import Chain
from ..kernels.numbers import Best
from ..kernels.paths.columns import reversed_gains
from ..kernels.sweep import traceback
from ..observations import EmissionTable, Observations, Window
from ..parallel import map_in_order
from ..smoother import Smoother
from ..spans import Job, Span, plan_jobs
from ..sweeper import Column, Scores, Sweeper, Swept


def most_accurate_paths(
    chain: Chain, observations: Observations, groups: Integers | None, threads: int | None = None
) -> tuple[Integers, Floats, Scores]:
    """The paths, laid end to end, and how many positions each expects to have right. The scores are likelihoods.

    With `groups`, a number for each state, a position is right if its group is.
    """
    bounds, layout = observations.bounds, chain.layout
    paths, expected = np.empty(bounds[-1], index_type(chain.n_states)), np.empty(len(bounds) - 1)
    first, moves, last = (
        np.where(logs > -np.inf, 0.0, -np.inf) for logs in (chain.log_start, chain.log_weights, chain.log_ends)
    )
    permits = Chain(first, chain.sources, chain.targets, moves, last, layout).reverse
    group_of = np.zeros(1, np.uint32) if groups is None else groups.astype(np.uint32)

    def decode(job: Job) -> Scores:
        smoother = Smoother(chain, observations, None, False, "no", np.ones(len(bounds) - 1))
        sweeper, totals = Sweeper(permits, bounds), np.empty(group_of.max() + 1)

        def point(span: Span, window: Window, posteriors: Floats, before: Column | None) -> tuple[Swept, NDArray[Any]]:
            gains, pointers = np.empty(posteriors.shape), np.empty((len(span), layout.width), paths.dtype)
            reversed_gains(groups is not None)(posteriors, group_of, window.table.logs, window.rows, totals, gains)
            window = Window(EmissionTable(gains), np.arange(len(span), dtype=np.uint32))
            return sweeper.sweep((Best,), _mirror(span), window, before, trace_as="pointers", trace=pointers), pointers

        visited: list[tuple[Span, Column | None, NDArray[Any] | None]] = []
        column, used = None, 0
        for span, window, scores, posteriors, *_ in smoother.spans(job):
            if scores.log_probabilities.min() == -np.inf:
                return scores
            swept, pointers = point(span, window, posteriors, column)
            used += pointers.nbytes
            visited.append((span, column, pointers if used <= viterbi.POINTER_BYTES or span.opens else None))
            column = swept.column
        expected[span.sequences], states = swept.scores.log_probabilities[::-1], swept.last_states.astype(np.int64)
        for span, before, kept in reversed(visited):
            if kept is None:
                window, posteriors = observations.window(span), np.empty((len(span), chain.n_states))
                smoother.smooth(span, window, posteriors)
            pointers = point(span, window, posteriors, before)[1] if kept is None else kept
            pointers = pointers.view(f"<i{layout.lanes}") if layout.single else pointers
            path = np.empty(len(span), paths.dtype)
            states[0] = traceback(layout.single)(pointers, _mirror(span).bounds, states, path)
            paths[span.positions] = path[::-1]
        return scores

    return paths, expected, Scores.joined(list(map_in_order(decode, plan_jobs(bounds, layout.width), threads)))


def _mirror(span: Span) -> Span:
    return replace(span, bounds=len(span) - span.bounds[::-1], opens=span.closes, closes=span.opens)
