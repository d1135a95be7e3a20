"""Posteriors and expected counts, streamed a span at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..core.arrays import Floats
from .chain import Chain
from .kernels.numbers import Scaled
from .legs import Leg, Run, plan, run_legs
from .observations import Observations
from .parallel import map_in_order
from .smoother import DeadEnd, Smoothed, Smoother
from .spans import Job
from .sweeper import Scores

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
    """Yield `consume(spans)` for each job, in order. A long sequence's spans come last first.

    Posteriors are written to `out`, a (positions, states) matrix, if there is one.
    `count_edges` is "no", "in total" or "by sequence".
    """
    new_smoother = partial(Smoother, chain, observations, out, as_logs, count_edges, weights)

    def run(job: Job) -> Result:
        return consume(new_smoother().spans(job))

    return map_in_order(run, plan(chain, observations, goes_back=True), threads)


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
    be thrown away, and their spans shown again: `consume` may overwrite shared results, but not add to them.
    """

    def run(leg: Leg) -> Run[Result] | None:
        smoother = Smoother(chain, observations, **options)
        try:
            result = consume(smoother.spans(*leg))
        except DeadEnd:
            return None
        assert smoother.scores
        return Run(result, smoother.scores, smoother.last_forward, smoother.after)

    return (each[:2] for each in run_legs(run, merge, Scaled, chain, observations, threads, goes_back=True))
