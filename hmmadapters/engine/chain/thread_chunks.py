"""Split a long sequence into chunks for threads, which need not wait for each other, and join their results.

A chunk begins from guessed columns, found by a burn-in. Cuts are made only where two different burn-ins agree. The
guesses are checked again when all the chunks are done, and if one was wrong the sequence is done again in one chunk.
"""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ...core.arrays import Floats
from ..parallel import map_in_order
from ..simd.tiles import LANES
from .blocks import Block, Job, plan_jobs, plan_long_jobs
from .columns import Column, agree, normalised
from .forward import Scores
from .inter_sequence import lane_chunks
from .inter_sequence.lane_chunks import InterSequence, burn_in_for
from .observations import FeatureObservations, Observations
from .semirings import NATS_PER_SCALE, Best, Semiring
from .tables import EmissionRows, EmissionTable
from .tabulation import Source
from .weights import Chain

Result = TypeVar("Result")

_MOST_STATES = 2048  # with more, even a long block is too short to cut into lane chunks
_MOST_FORWARD_CHUNKS = 64  # without a backward pass, chunks serve only to occupy threads


class ThreadChunk(NamedTuple):
    """Some blocks in a row, with the columns on either side of them if their sequence goes on there."""

    blocks: Job
    before: Column | None = None
    after: Column | None = None


class ChunkResult(NamedTuple, Generic[Result]):
    """What became of a chunk."""

    result: Result
    scores: Scores
    last_forward: Column | None = None
    first_backward: Column | None = None


def plan(chain: Chain, observations: Observations, keeps_lattice: bool) -> list[Job]:
    """Jobs in long blocks if those may suit the inter-sequence kernels, or else in blocks that stay in cache."""
    bounds = observations.bounds
    needs_no_table = observations.has_one_table or (isinstance(observations, FeatureObservations) and chain.is_mixing)
    is_short = bounds[-1] < lane_chunks.MIN_POSITIONS  # its chain need not be laid out twice to find out
    if is_short or chain.n_states > _MOST_STATES or not chain.suits_inter_sequence:
        return plan_jobs(bounds, chain.cells)
    return plan_long_jobs(
        bounds, chain.n_states, is_light=needs_no_table and not keeps_lattice, is_dense=chain.is_mixing
    )


def run_chunks(
    run: Callable[[ThreadChunk], ChunkResult[Result] | None],
    merge: Callable[[Result, Result], Result] | None,
    jobs: list[Job],
    semiring: Semiring,
    chain: Chain,
    observations: Observations,
    threads: int | None,
    goes_back: bool = False,
) -> Iterator[ChunkResult[Result]]:
    """Yield a result for each job, in order. `run` may give None for a chunk whose guesses lead nowhere.

    Without `merge`, no job is split.
    """
    splits = [
        _split(job, semiring, chain, observations, threads, goes_back) if merge else [ThreadChunk(job)] for job in jobs
    ]
    runs = map_in_order(run, [chunk for chunks in splits for chunk in chunks], threads)
    for job, chunks in zip(jobs, splits, strict=True):
        if merge and len(chunks) > 1:
            whole = _join(chunks, islice(runs, len(chunks)), merge, semiring, chain) or run(ThreadChunk(job))
        else:
            whole = next(runs)
        assert whole
        yield whole


def _join(
    chunks: list[ThreadChunk],
    runs: Iterator[ChunkResult[Result] | None],
    merge: Callable[[Result, Result], Result],
    semiring: Semiring,
    chain: Chain,
) -> ChunkResult[Result] | None:
    def scale_over(guess: Column | None, found: Column | None) -> float:
        """NaN if the guess was wrong."""
        plain = [each and each.plain(chain.n_states, chain.is_mixing) for each in (found, guess)]
        return plain[0][1] if plain[0] and plain[1] and agree(semiring, plain[0][0], plain[1][0]) else np.nan

    whole, scale = next(runs), 0.0
    # This goes on to the end even after a failure, so that no thread is left writing.
    for (earlier, chunk), run in zip(pairwise(chunks), runs, strict=True):
        if whole and run and (earlier.after is None or not np.isnan(scale_over(earlier.after, run.first_backward))):
            scale += scale_over(chunk.before, whole.last_forward)
            whole = run._replace(result=merge(whole.result, run.result))
        else:
            whole = None
    if whole is None or not (total := whole.scores.log_probabilities + scale * NATS_PER_SCALE[semiring]) > -np.inf:
        return None
    return whole._replace(scores=whole.scores._replace(log_probabilities=total))


def _split(
    job: Job, semiring: Semiring, chain: Chain, observations: Observations, threads: int | None, goes_back: bool
) -> list[ThreadChunk]:
    step = 1 if goes_back else max(2, len(job) // _MOST_FORWARD_CHUNKS)
    cuts = range(step, len(job) - step + 1, step)
    if not cuts or chain.varies or chain.is_left_to_right or len(job[-1]) < LANES:
        return [ThreadChunk(job)]
    length = min(2 * burn_in_for(semiring, chain, len(job[0]) // LANES), len(job[-1]))

    def guess(group: range) -> list[tuple[Column | None, ...]]:
        sides = [(chain, -length, 1), (chain.reverse, 0, -1)][: 1 + goes_back]
        found = []
        for along, offset, direction in sides:
            blocks = [_piece(job[cut].first_sequence, job[cut].start + offset, length) for cut in group]
            found.append(_guesses(semiring, along, [observations.emissions(block) for block in blocks], direction))
        return list(zip(*found, strict=True))

    groups = [cuts[at : at + LANES // 2] for at in range(0, len(cuts), LANES // 2)]
    guesses = [each for found in map_in_order(guess, groups, threads) for each in found]
    chunks, first, before = [], 0, None
    for cut, columns in zip(cuts, guesses, strict=True):
        if all(columns):
            chunks.append(ThreadChunk(job[first:cut], before, columns[1] if goes_back else None))
            first, before = cut, columns[0]
    return [*chunks, ThreadChunk(job[first:], before)]


def _piece(sequence: int, start: int, length: int) -> Block:
    return Block(start, start + length, sequence, np.array([0, length]), opens=False, closes=False)


def _guesses(semiring: Semiring, chain: Chain, burn_ins: list[EmissionRows], direction: int) -> list[Column | None]:
    """The column at the end of each burn-in, where it is the same from two different beginnings."""
    length, table = len(burn_ins[0].rows), burn_ins[0].table
    by_lane = [lane // 2 % len(burn_ins) for lane in range(LANES)]
    if all(each.table is table and not each.is_in_order for each in burn_ins):
        emissions = EmissionRows(table, np.concatenate([burn_ins[at].rows[::direction] for at in by_lane]))
    else:
        sources = [each.table.source for each in burn_ins]
        if not all(each.is_in_order and each.table.source.parameters is sources[0].parameters for each in burn_ins):
            sources = [Source.of_logs(each.table.logs.take(each.rows, 0)) for each in burn_ins]
        values = np.concatenate([sources[at].values[::direction] for at in by_lane])
        emissions = EmissionRows.in_order(EmissionTable(sources[0]._replace(values=values)), len(values))
    lanes = InterSequence.whatever_its_length(semiring, chain, _piece(0, 0, LANES * length), emissions)
    if not lanes or (ends := lanes.steps(_beginnings(semiring, chain.n_states), 0, length, lanes.least_top)) is None:
        return [None] * len(burn_ins)
    ends = normalised(semiring, ends)[0]
    agreed = agree(semiring, ends[:, ::2], ends[:, 1::2])
    return [
        Column.of_plain(semiring, ends[:, 2 * index], chain.layout.width) if agreed[index] else None
        for index in range(len(burn_ins))
    ]


def _beginnings(semiring: Semiring, n_states: int) -> Floats:
    """Level columns, and between them sloping ones."""
    logs = np.outer(np.linspace(0, -3, n_states), np.arange(LANES) % 2)
    return logs if semiring is Best else np.exp(logs)
