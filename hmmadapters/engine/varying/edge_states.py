"""Transitions that vary by position, as an ordinary chain that takes two steps a position.

Each edge becomes a state, which emits that edge's probability at that position. A path goes through an edge at
step 2t, and through the state that it leads to at step 2t + 1. Every recursion then works unchanged.
"""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, Integers, log
from ..chain.blocks import Block
from ..chain.observations import Observations
from ..chain.tables import EmissionRows, EmissionTable
from ..chain.weights import Chain

STEPS = 2


def through_edges(chain: Chain, sources: Integers, targets: Integers) -> tuple[Chain, Integers]:
    """A chain of the states, an edge from the start to each, and these edges; and the state that each leads to."""
    n_states, n_edges = chain.n_states, len(sources)
    leads_to = np.concatenate([np.arange(n_states), np.arange(n_states), targets])
    edges = np.arange(n_states, len(leads_to))
    start, ends = np.full((2, len(leads_to)), -np.inf)
    start[n_states : 2 * n_states], ends[:n_states] = chain.log_start, chain.log_ends
    joins = np.concatenate([sources, edges]), np.concatenate([edges[n_states:], leads_to[n_states:]])
    return Chain(start, *joins, np.zeros(2 * n_edges + n_states), ends), leads_to


class EdgesAndStates(Observations):
    """The emissions of such a chain. Row t of a sequence's matrix leads to position t + 1; `columns` are the edges."""

    def __init__(self, states: Observations, matrices: Sequence[Floats], columns: Integers) -> None:
        self.states, self.matrices, self.columns, self.bounds = states, matrices, columns, STEPS * states.bounds

    def emissions(self, block: Block) -> EmissionRows:
        start, stop, skipped = block.start // STEPS, -(-block.stop // STEPS), block.start % STEPS
        bounds = np.append((block.start + block.bounds[:-1]) // STEPS, stop)
        table, rows = self.states.emissions(Block(start, stop, block.first_sequence, bounds - start))
        n_states = table.logs.shape[1]
        logs = np.full((stop - start, STEPS, 2 * n_states + len(self.columns)), -np.inf)
        logs[:, 0, n_states : 2 * n_states] = 0.0
        logs[:, 1, :n_states] = table.logs.take(rows, 0)
        pieces = zip(
            self.matrices[block.sequences], self.states.bounds[block.sequences], bounds, bounds[1:], strict=False
        )
        for matrix, begin, low, high in pieces:
            low = max(low, begin + 1)
            steps = matrix[low - begin - 1 : high - begin - 1]
            if len(steps):
                weights = steps.reshape(len(steps), -1).take(self.columns, 1).astype(np.float64, copy=False)
                logs[low - start : high - start, 0, 2 * n_states :] = log(weights)
        logs = logs.reshape(-1, logs.shape[2])[skipped : skipped + len(block)]
        return EmissionRows(EmissionTable(logs), np.arange(len(block), dtype=np.uint32))
