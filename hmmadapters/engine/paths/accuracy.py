"""The possible path with the most positions right, in expectation.

It is Viterbi's recursion with posteriors as the scores, and with transitions that only allow or forbid. It runs
from the end of the sequence, since that is the order in which posteriors come.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, index_type
from ..chain import viterbi
from ..chain.backward import Smoother
from ..chain.blocks import Block, Job, plan_jobs
from ..chain.columns import Column
from ..chain.forward import Forward, ForwardPass, Scores
from ..chain.observations import MatrixObservations, Observations
from ..chain.semirings import Best
from ..chain.tables import EmissionRows, EmissionTable
from ..chain.viterbi import trace_back
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from ..parallel import map_in_order
from ..varying.matrices import DenseSteps


def most_accurate_paths(
    chain: Chain, observations: Observations, groups: Integers | None, threads: int | None = None
) -> tuple[Integers, Floats, Scores]:
    """The paths, laid end to end, and how many positions each expects to have right. The scores are likelihoods.

    With `groups`, a number for each state, a position is right if its group is.
    """
    if (shortcut := chain.shortcut(observations)) and (found := _by_shortcut(shortcut, groups, threads)):
        return found
    bounds, layout = observations.bounds, chain.layout
    paths, expected = np.empty(bounds[-1], index_type(chain.n_states)), np.empty(len(bounds) - 1)
    group_of = np.zeros(1, np.uint32) if groups is None else groups.astype(np.uint32)

    def decode(job: Job) -> Scores:
        smoother = Smoother(chain, observations, None, False, "no", np.ones(len(bounds) - 1))
        forward_pass, totals = ForwardPass(chain.mirrored_support, bounds), np.empty(group_of.max() + 1)

        def point(
            block: Block, emissions: EmissionRows, posteriors: Floats, before: Column | None
        ) -> tuple[Forward, NDArray[Any]]:
            gains, pointers = np.empty(posteriors.shape), np.empty((len(block), layout.width), paths.dtype)
            reversed_gains(groups is not None)(
                posteriors, group_of, emissions.table.logs, emissions.rows, totals, gains
            )
            emissions = EmissionRows.in_order(EmissionTable(gains), len(block))
            forward = forward_pass.run(
                (Best,), block.mirrored(), emissions, before, trace_as="pointers", trace=pointers
            )
            return forward, pointers

        visited: list[tuple[Block, Column | None, NDArray[Any] | None]] = []
        column, used = None, 0
        for block, emissions, scores, posteriors, *_ in smoother.blocks(job):
            if scores.log_probabilities.min() == -np.inf:
                return scores
            forward, pointers = point(block, emissions, posteriors, column)
            used += pointers.nbytes
            visited.append((block, column, pointers if used <= viterbi.POINTER_BYTES or block.opens else None))
            column = forward.column
        expected[block.sequences], states = forward.scores.log_probabilities[::-1], forward.last_states.astype(np.int64)
        for block, before, kept in reversed(visited):
            if kept is None:
                emissions, posteriors = observations.emissions(block), np.empty((len(block), chain.n_states))
                smoother.smooth(block, emissions, posteriors)
            pointers = point(block, emissions, posteriors, before)[1] if kept is None else kept
            path = np.empty(len(block), paths.dtype)
            states[0] = trace_back(layout, pointers, block.mirrored().bounds, states, path)
            paths[block.positions] = path[::-1]
        return scores

    return paths, expected, Scores.joined(list(map_in_order(decode, plan_jobs(bounds, chain.cells), threads)))


def _by_shortcut(
    steps: DenseSteps, groups: Integers | None, threads: int | None
) -> tuple[Integers, Floats, Scores] | None:
    """From a whole table of posteriors. Its zeros are true ones, so they mark the states that no path can take."""
    if (table := steps.new_table()) is None or (scores := steps.posteriors(table, threads)) is None:
        return None
    in_same_group = None if groups is None else np.equal.outer(groups, groups).astype(np.float64)

    def gains(start: int, stop: int) -> Floats:
        posteriors = table[start:stop]
        return np.where(posteriors > 0, posteriors if in_same_group is None else posteriors @ in_same_group, -np.inf)

    observations = MatrixObservations(gains, steps.observations.bounds, table.shape[1])
    found = steps._replace(observations=observations).best_paths(threads, of_support=True)
    return found and (found[0], found[1].log_probabilities, scores)


@specialised
def reversed_gains(grouped: bool) -> Kernel:
    """Compile each state's gain, last position first: its group's posterior, or -inf where it cannot emit."""

    def loop(posteriors: Any, groups: Any, log_emissions: Any, rows: Any, totals: Any, gains: Any) -> None:
        length, n_states = posteriors.shape
        for t in range(length):
            if grouped:
                for group in range(len(totals)):
                    totals[group] = 0.0
                for state in range(n_states):
                    totals[groups[state]] += posteriors[t, state]
            emitted, written = log_emissions[rows[t]], gains[length - 1 - t]
            for state in range(n_states):
                gain = totals[groups[state]] if grouped else posteriors[t, state]
                written[state] = gain if emitted[state] > -math.inf else -math.inf

    return loop
