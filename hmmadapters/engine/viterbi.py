"""The most probable paths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import index_type
from .chain import Chain
from .kernels.numbers import Best
from .kernels.sweep import traceback
from .observations import Observations
from .parallel import map_in_order
from .spans import Job, Span, plan_jobs
from .sweeper import Column, Scores, Sweeper, Swept

# A sequence keeps this many bytes of back-pointers. Later spans keep one column, and are swept again.
POINTER_BYTES = 1 << 27


def best_paths(chain: Chain, observations: Observations, threads: int | None = None) -> tuple[NDArray[Any], Scores]:
    """The paths, laid end to end as the sequences are, and their scores. An impossible sequence gets -1s."""
    paths = np.full(int(observations.bounds[-1]), -1, index_type(chain.n_states))
    layout = chain.layout

    def decode(job: Job) -> Scores:
        sweeper = Sweeper(chain, observations.bounds)

        def point(span: Span, before: Column | None) -> tuple[Swept, NDArray[Any]]:
            pointers = np.empty((len(span), layout.width), paths.dtype)
            window = observations.window(span)
            return sweeper.sweep((Best,), span, window, before, trace_as="pointers", trace=pointers), pointers

        visited: list[tuple[Span, Column | None, NDArray[Any] | None]] = []
        column, used = None, 0
        for span in job:
            swept, pointers = point(span, column)
            used += pointers.nbytes
            visited.append((span, column, pointers if used <= POINTER_BYTES or span.closes else None))
            if (column := swept.column) is None:
                break
        states = np.where(swept.scores.log_probabilities > -np.inf, swept.last_states, -1).astype(np.int64)
        for span, before, kept in reversed(visited):
            pointers = point(span, before)[1] if kept is None else kept
            pointers = pointers.view(f"<i{layout.lanes}") if layout.single else pointers
            states[0] = traceback(layout.single)(pointers, span.bounds, states, paths[span.positions])
        return swept.scores

    jobs = plan_jobs(observations.bounds, layout.width)
    return paths, Scores.joined(list(map_in_order(decode, jobs, threads)))
