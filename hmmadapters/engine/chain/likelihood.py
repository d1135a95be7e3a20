"""Likelihoods, and the forward and backward tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..parallel import map_in_order
from .blocks import Block, Job, plan_jobs
from .forward import SUMS, ForwardPass, Scores
from .observations import Observations
from .semirings import Scaled
from .tables import EmissionRows
from .thread_chunks import ChunkResult, ThreadChunk, plan, run_chunks
from .weights import Chain


def log_likelihoods(chain: Chain, observations: Observations, threads: int | None = None) -> Scores:
    """log P(sequence), end weights included, in constant memory."""
    if (shortcut := chain.shortcut(observations)) and (found := shortcut.log_likelihoods(threads)):
        return found

    def score(chunk: ThreadChunk) -> ChunkResult[None]:
        forward_pass, column = ForwardPass(chain, observations.bounds), chunk.before
        for block in chunk.blocks:
            scores, column = forward_pass.advance(block, observations.emissions(block), column)
            if column is None:
                break
        return ChunkResult(None, scores, column)

    jobs = plan(chain, observations, keeps_lattice=False)
    results = run_chunks(score, lambda *_: None, jobs, Scaled, chain, observations, threads)
    return Scores.joined([result.scores for result in results])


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
        forward_pass, column = ForwardPass(chain, observations.bounds), None
        for block in job:
            emissions, trace = observations.emissions(block), table[block.positions]
            if (
                column := forward_pass.run(SUMS, block, emissions, column, trace_as=trace_as, trace=trace).column
            ) is None:
                break

    list(map_in_order(fill, plan_jobs(observations.bounds, chain.layout.width), threads))
    return table[::-1] if backward else table


class _Reversed(Observations):
    """A batch read from its last position to its first, each position keeping its emissions."""

    def __init__(self, original: Observations) -> None:
        self.original, self.length = original, int(original.bounds[-1])
        self.bounds = self.length - original.bounds[::-1]

    def emissions(self, block: Block) -> EmissionRows:
        first_sequence = len(self.bounds) - 1 - block.sequences.stop
        start, stop = self.length - block.stop, self.length - block.start
        mirror = Block(start, stop, first_sequence, len(block) - block.bounds[::-1], block.closes, block.opens)
        table, rows = self.original.emissions(mirror)
        return EmissionRows(table, rows[::-1].copy())
