"""Posteriors and expected counts, streamed a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ..parallel import map_in_order
from .backward import DeadEnd, Smoothed, Smoother
from .blocks import Job
from .forward import Scores
from .observations import Observations
from .semirings import Scaled
from .thread_chunks import ChunkResult, ThreadChunk, plan, run_chunks
from .weights import Chain

Result = TypeVar("Result")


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
    """Yield `consume(blocks)` for each job, in order. A long sequence's blocks come last first.

    Posteriors are written to `out`, a (positions, states) matrix, if there is one.
    `count_edges` is "no", "in total" or "by sequence".
    """
    new_smoother = partial(Smoother, chain, observations, out, as_logs, count_edges, weights)

    def run(job: Job) -> Result:
        return consume(new_smoother().blocks(job))

    return map_in_order(run, plan(chain, observations, keeps_lattice=True), threads)


def reduce_smoothed(
    consume: Callable[[Iterator[Smoothed]], Result],
    merge: Callable[[Result, Result], Result] | None,
    chain: Chain,
    observations: Observations,
    *,
    threads: int | None = None,
    **options: Any,
) -> Iterator[tuple[Result, Scores]]:
    """As `map_smoothed`, with each job's scores. Given `merge`, a long sequence is done in one pass, on all threads.

    `consume` then sees a part of it at a time, without its scores, and `merge` joins the results in order. Some may
    be thrown away, and their blocks shown again: `consume` may overwrite shared results, but not add to them.
    """

    def run(chunk: ThreadChunk) -> ChunkResult[Result] | None:
        smoother = Smoother(chain, observations, **options)
        try:
            result = consume(smoother.blocks(*chunk))
        except DeadEnd:
            return None
        assert smoother.scores
        return ChunkResult(result, smoother.scores, smoother.last_forward, smoother.after)

    jobs = plan(chain, observations, keeps_lattice=True)
    return (each[:2] for each in run_chunks(run, merge, jobs, Scaled, chain, observations, threads, goes_back=True))


def posteriors(
    chain: Chain, observations: Observations, out: NDArray[Any], as_logs: bool = False, threads: int | None = None
) -> Scores:
    """Fill in the (positions, states) matrix `out`."""
    shortcut = chain.shortcut(observations) if out.dtype == np.float64 and not as_logs else None
    if shortcut and (scores := shortcut.posteriors(out, threads)):
        return scores
    options: dict[str, Any] = {"out": out, "as_logs": as_logs, "threads": threads}
    parts = reduce_smoothed(lambda blocks: sum(1 for _ in blocks), add, chain, observations, **options)
    return Scores.joined([scores for _, scores in parts])
