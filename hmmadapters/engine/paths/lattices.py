"""The forward pass of a job, to be read back a span at a time. Only a column a span has to be kept."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Floats
from ..chain import Chain
from ..kernels.numbers import Kind
from ..kernels.paths.arrivals import Arrivals
from ..observations import Observations
from ..parallel import map_in_order, stop_if_abandoned
from ..spans import Job, Span, plan_jobs
from ..sweeper import Column, Scores, Sweeper, Swept

_ARRIVALS: WeakKeyDictionary[Chain, Arrivals] = WeakKeyDictionary()


def arrivals_of(chain: Chain) -> Arrivals:
    if (arrivals := _ARRIVALS.get(chain)) is None:
        n_states = chain.n_states
        sources = np.concatenate([chain.sources, np.arange(n_states)])
        targets = np.concatenate([chain.targets, np.full(n_states, n_states)])
        logs = np.concatenate([chain.log_weights, chain.log_ends])
        order = np.lexsort((sources, targets))
        order = order[logs[order] > -np.inf]
        first, weights = targets[order].searchsorted(np.arange(n_states + 2)), np.exp(logs[order])
        mantissas, exponents = np.frexp(weights)
        indices = first.astype(np.uint32), sources[order].astype(np.uint32)
        _ARRIVALS[chain] = arrivals = Arrivals(*indices, logs[order], weights, mantissas, exponents.astype(np.float64))
    return arrivals


def sweep_whole(
    sweeper: Sweeper, kinds: tuple[Kind, ...], span: Span, observations: Observations, before: Column | None
) -> tuple[Kind, Swept]:
    """Sweep a span in the first kind that is safe, keeping its lattice."""
    window = observations.window(span)
    attempts = ((kind, sweeper.attempt(kind, span, window, before, keep_lattice=True)) for kind in kinds)
    return next((kind, swept) for kind, swept in attempts if swept is not None)


class Piece(NamedTuple):
    """Row i of `lattice` is alpha at position `first + i` of a sequence, up to a factor for each row."""

    kind: Kind
    lattice: Floats
    first: int


class Lattices:
    """One thread's forward pass. The lattices of the `n_kept` spans that were swept last are at hand."""

    def __init__(self, chain: Chain, observations: Observations, job: Job, kinds: tuple[Kind, ...], n_kept: int):
        self.observations, self.job, self.kinds, self.n_kept = observations, job, kinds, n_kept
        self.sequences = range(job[0].sequences.start, job[0].sequences.stop)
        self._sweeper = Sweeper(chain, observations.bounds)
        self._checkpoints: list[Column | None] = [None]
        self._kept: dict[int, tuple[Kind, Swept]] = {}
        for span in job[:-1]:
            swept = self._sweeper.sweep(kinds, span, observations.window(span), self._checkpoints[-1])
            if swept.column is None:
                break
            self._checkpoints.append(swept.column)
        else:
            swept = self._swept(len(job) - 1)[1]
        self.scores = swept.scores

    def backwards(self, sequence: int, stop: int | None = None) -> Iterator[Piece]:
        """A sequence's positions before `stop`, last piece first. A piece is valid until the next."""
        begin, end = self.observations.bounds[sequence : sequence + 2].tolist()
        end = end if stop is None else begin + stop
        if end == begin:
            return
        for index in range((end - 1 - self.job[0].start) // len(self.job[0]), -1, -1):
            stop_if_abandoned()
            span, (kind, swept) = self.job[index], self._swept(index)
            low, high = max(begin, span.start), min(end, span.stop)
            yield Piece(kind, swept.lattice[low - span.start + 1 : high - span.start + 1], low - begin)

    def _swept(self, index: int) -> tuple[Kind, Swept]:
        if index not in self._kept:
            if len(self._kept) == self.n_kept:
                del self._kept[next(iter(self._kept))]
            span, before = self.job[index], self._checkpoints[index]
            kind, swept = sweep_whole(self._sweeper, self.kinds, span, self.observations, before)
            is_reused = self.n_kept > 1 and len(self.job) > 1  # the sweeper writes over its lattice
            self._kept[index] = kind, swept._replace(lattice=swept.lattice.copy()) if is_reused else swept
        return self._kept[index]


def visit_lattices(
    visit: Callable[[Lattices], None],
    chain: Chain,
    observations: Observations,
    kinds: tuple[Kind, ...],
    threads: int | None,
    n_kept: int = 1,
) -> Scores:
    """Show `visit` each job whose sequences are all possible, from any thread."""

    def run(job: Job) -> Scores:
        lattices = Lattices(chain, observations, job, kinds, n_kept)
        if lattices.scores.log_probabilities.min() > -np.inf:
            visit(lattices)
        return lattices.scores

    return Scores.joined(list(map_in_order(run, plan_jobs(observations.bounds, chain.layout.width), threads)))
