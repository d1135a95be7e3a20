"""P(state | what has been seen so far), carried on from one part of a stream to the next."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..chain.blocks import plan_jobs
from ..chain.columns import Column
from ..chain.forward import SUMS, ForwardPass, Scores
from ..chain.observations import Observations
from ..chain.semirings import PLANES, Number, Semiring
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import store_clipped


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
    forward_pass = ForwardPass(chain, observations.bounds)
    for block in plan_jobs(np.array([n_seen, observations.bounds[1]]), chain.cells)[0]:
        block = replace(block, opens=column is None, closes=False)
        forward = forward_pass.run(SUMS, block, observations.emissions(block), column, keep_lattice=True)
        if (column := forward.column) is None:
            break
        rows = out[block.start - n_seen : block.stop - n_seen]
        probabilities = rows if merge is None else np.empty((len(block), chain.n_states))
        normalise(forward.semiring, chain.layout.lanes)(forward.lattice[1:], probabilities)
        if merge is not None:
            rows[:] = merge(probabilities)
    return column, forward.scores


@specialised
def normalise(semiring: Semiring, lanes: int) -> Kernel:
    """Compile the conversion of a lattice's rows, none of them all zero, to probabilities that sum to one."""
    make_zero, planes = semiring.zero, PLANES[semiring]

    def loop(lattice: Any, probabilities: Any) -> None:
        zero: Number = make_zero(v.zeros(lanes))
        tiles = lattice.shape[1] // (planes * lanes)
        for row in range(len(probabilities)):
            total = zero.load(lattice, row, 0)
            for tile in range(1, tiles):
                total = total.plus(zero.load(lattice, row, tile * lanes))
            share = total.inverse_sum()
            for tile in range(tiles):
                probability = share.times(zero.load(lattice, row, tile * lanes)).plain()
                store_clipped(probabilities, row, tile * lanes, probability)

    return loop
