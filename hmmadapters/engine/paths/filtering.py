"""P(state | what has been seen so far), carried on from one part of a stream to the next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ..chain import Chain
from ..kernels.paths.columns import normalise
from ..observations import Observations
from ..spans import plan_jobs
from ..sweeper import SUMS, Column, Scores, Sweeper
from .lattices import sweep_whole


def carry_on(
    chain: Chain,
    observations: Observations,
    n_seen: int,
    column: Column | None,
    out: Floats,
    merge: Callable[[Floats], Floats] | None = None,
) -> tuple[Column | None, Scores]:
    """Filter one sequence, whose first `n_seen` positions are context that has already gone into `column`.

    Each later position gets a row of `out`, through `merge` if there is one. The last column is None if the
    stream has become impossible.
    """
    sweeper = Sweeper(chain, observations.bounds)
    for span in plan_jobs(np.array([n_seen, observations.bounds[1]]), chain.layout.width)[0]:
        span = replace(span, opens=column is None, closes=False)
        kind, swept = sweep_whole(sweeper, SUMS, span, observations, column)
        if (column := swept.column) is None:
            break
        rows = out[span.start - n_seen : span.stop - n_seen]
        probabilities = rows if merge is None else np.empty((len(span), chain.n_states))
        normalise(kind, chain.layout.lanes)(swept.lattice[1:], probabilities)
        if merge is not None:
            rows[:] = merge(probabilities)
    return column, swept.scores
