"""The forward pass of a job, to be read back a block at a time. Only a column a block has to be kept.

Given the sequence and the state j at t + 1, the state at t is i with probability in proportion to
alpha[t, i] * transition[i, j]. Only ratios within a column matter, so its scale is never needed.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Floats
from ..chain.blocks import Block, Job, plan_jobs
from ..chain.columns import Column
from ..chain.forward import Forward, ForwardPass, Scores
from ..chain.observations import Observations
from ..chain.semirings import Scaled, Semiring, Wide
from ..chain.weights import Chain
from ..compiling import Kernel, inlined
from ..parallel import map_in_order, stop_if_abandoned
from ..simd import vector as v
from ..simd.elementary import LOG_2
from ..varying.hubs import HubChain
from ..varying.matrices import DenseSteps


class Arrivals(NamedTuple):
    """The edges into state j are `first[j]` to `first[j + 1]`, in order of source.

    After the states comes the end, and then any hubs. In the lattice, a hub shares its sources' row.
    """

    first: Any
    sources: Any
    values: Any  # (matrices, edges), in the lattice's semiring
    exponents: Any  # the same, if that is `Wide`
    steps: Any  # if the chain varies, the matrix out of each row of the lattice


@inlined
def step_after(arrivals: Arrivals, row: int) -> int:
    return int(arrivals.steps[row]) if len(arrivals.steps) else 0


@inlined
def weigh_scaled(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """Give each edge into a state its term, and return their sum."""
    total, weights = 0.0, arrivals.values[step_after(arrivals, row)]
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * weights[edge]
        total += term
    return total


@inlined
def weigh_wide(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """The same for `Wide` numbers, in units of the largest term's power of two."""
    plane, top, total, step = lattice.shape[1] >> 1, -math.inf, 0.0, step_after(arrivals, row)
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = exponent = lattice[row, plane + arrivals.sources[edge]] + arrivals.exponents[step, edge]
        top = max(top, exponent)
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        power = v.lane(v.power_of_two(v.splat(terms[edge] - top, v.zeros(2))), 0)
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * arrivals.values[step, edge] * power
        total += term
    return total


class GivenArrivals(NamedTuple):
    """As `Arrivals`, with weights that stay in the user's arrays."""

    first: Any
    sources: Any
    values: Any  # (steps, edges): the step out of each row of the lattice
    columns: Any  # of each arrival in those
    ends: Any


@inlined
def weigh_given(arrivals: GivenArrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    total, is_end = 0.0, state == len(arrivals.ends)
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        source = arrivals.sources[edge]
        weight = arrivals.ends[source] if is_end else arrivals.values[row, arrivals.columns[edge]]
        terms[edge] = term = lattice[row, source] * weight
        total += term
    return total


class _ByTarget:
    """A chain's edges and ends, in the order of `Arrivals`."""

    def __init__(self, chain: Chain) -> None:
        n_states, n_hubs, (sources, targets, logs) = (
            chain.n_states,
            0,
            (chain.sources, chain.targets, chain.log_weights),
        )
        if isinstance(chain, HubChain):
            n_hubs, logs = chain.n_hubs, chain.edges[2]
            sources, targets = (nodes + (nodes >= n_states) for nodes in chain.edges[:2])
        sources, targets = np.append(sources, np.arange(n_states)), np.append(targets, np.full(n_states, n_states))
        logs, order = np.append(logs, chain.log_ends), np.lexsort((sources, targets))
        self.order = order[logs[order] > -np.inf]
        self.first = targets[self.order].searchsorted(np.arange(n_states + n_hubs + 2)).astype(np.uint32)
        self.sources, self._fixed = sources[self.order].astype(np.uint32), dict[Semiring, Arrivals]()

    def arrivals(self, chain: Chain, semiring: Semiring, block: Block) -> Arrivals:
        if semiring in self._fixed:
            return self._fixed[semiring]
        is_log = semiring is not Scaled
        values, steps = chain.edge_weights_in(block, is_log)
        values = values.take(self.order, 1, mode="clip") if values.size else np.empty((len(values), len(self.order)))
        ending = slice(*self.first[chain.n_states : chain.n_states + 2])
        ends = chain.log_ends[self.sources[ending]]
        values[:, ending], exponents = ends if is_log else np.exp(ends), values
        if semiring is Wide:
            exponents = np.floor(values / LOG_2)
            values = np.exp((values - np.where(values > -np.inf, exponents, 0.0) * LOG_2).clip(max=1.0))
        arrivals = Arrivals(self.first, self.sources, values, exponents, steps[1:])
        return arrivals if len(steps) else self._fixed.setdefault(semiring, arrivals)


_BY_TARGET: WeakKeyDictionary[Chain, _ByTarget] = WeakKeyDictionary()


class Piece(NamedTuple):
    """Row i of `lattice` is alpha at position `first + i` of a sequence, up to a factor for each row."""

    semiring: Semiring
    arrivals: Any
    lattice: Floats
    first: int
    weigh: Kernel  # for sums


class Lattices(ABC):
    """One thread's forward pass over a job."""

    scores: Scores

    def __init__(self, chain: Chain, observations: Observations, job: Job) -> None:
        self.chain, self.observations, self.job = chain, observations, job
        self.sequences = range(job[0].sequences.start, job[0].sequences.stop)
        self._by_target = _BY_TARGET.get(chain) or _BY_TARGET.setdefault(chain, _ByTarget(chain))
        self.n_nodes = len(self._by_target.first) - 1  # the states, the end and any hubs
        self.terms = np.empty(len(self._by_target.sources))  # room for `weigh_scaled`

    def backwards(self, sequence: int, stop: int | None = None) -> Iterator[Piece]:
        """A sequence's positions before `stop`, last piece first. A piece is valid until the next."""
        begin, end = self.observations.bounds[sequence : sequence + 2].tolist()
        end = end if stop is None else begin + stop
        if end == begin:
            return
        for index in range((end - 1 - self.job[0].start) // len(self.job[0]), -1, -1):
            stop_if_abandoned()
            low, high = max(begin, self.job[index].start), min(end, self.job[index].stop)
            yield self._piece(index, sequence, low, high, low - begin)

    @abstractmethod
    def _piece(self, index: int, sequence: int, low: int, high: int, first: int) -> Piece:
        """The positions of the batch from `low` to `high`, which lie in one block and one sequence."""


class _Checkpointed(Lattices):
    """The lattices of the `n_kept` blocks that were run last are at hand. Others are run again."""

    def __init__(
        self, chain: Chain, observations: Observations, job: Job, semirings: tuple[Semiring, ...], n_kept: int
    ) -> None:
        super().__init__(chain, observations, job)
        self.semirings, self.n_kept, self._forward_pass = semirings, n_kept, ForwardPass(chain, observations.bounds)
        self._checkpoints: list[Column | None] = [None]
        self._kept: dict[int, tuple[Forward, Arrivals]] = {}
        for block in job[:-1]:
            forward = self._forward_pass.run(semirings, block, observations.emissions(block), self._checkpoints[-1])
            if forward.column is None:
                break
            self._checkpoints.append(forward.column)
        else:
            forward = self._forward(len(job) - 1)[0]
        self.scores = forward.scores

    def _piece(self, index: int, sequence: int, low: int, high: int, first: int) -> Piece:
        (forward, arrivals), start = self._forward(index), self.job[index].start
        rows, weigh = slice(low - start, high - start), weigh_wide if forward.semiring is Wide else weigh_scaled
        arrivals = arrivals._replace(steps=arrivals.steps[rows])
        return Piece(forward.semiring, arrivals, forward.lattice[1:][rows], first, weigh)

    def _forward(self, index: int) -> tuple[Forward, Arrivals]:
        if index not in self._kept:
            if len(self._kept) == self.n_kept:
                del self._kept[next(iter(self._kept))]
            block, before = self.job[index], self._checkpoints[index]
            emissions = self.observations.emissions(block)
            forward = self._forward_pass.run(self.semirings, block, emissions, before, keep_lattice=True)
            is_reused = self.n_kept > 1 and len(self.job) > 1  # the next pass writes over its lattice
            forward = forward._replace(lattice=forward.lattice.copy()) if is_reused else forward
            if isinstance(self.chain, HubChain):
                forward = forward._replace(lattice=self.chain.with_hub_values(forward.semiring, block, forward.lattice))
            self._kept[index] = forward, self._by_target.arrivals(self.chain, forward.semiring, block)
        return self._kept[index]


class _Whole(Lattices):
    """A view of the whole batch's forward table, which the shortcut for varying matrices has filled in."""

    def __init__(self, steps: DenseSteps, job: Job, table: Floats, scores: Scores) -> None:
        super().__init__(steps.chain, steps.observations, job)
        self._steps, self._table, self._ends = steps, table, np.exp(steps.chain.log_ends)
        self.scores = Scores.of_possible(scores.log_probabilities[job[0].sequences])

    def _piece(self, index: int, sequence: int, low: int, high: int, first: int) -> Piece:
        edges, values = self._by_target, self._steps.steps_of(sequence, first, first + high - low)
        arrivals = GivenArrivals(edges.first, edges.sources, values, edges.order, self._ends)
        return Piece(Scaled, arrivals, self._table[low:high], first, weigh_given)


def visit_lattices(
    visit: Callable[[Lattices], None],
    chain: Chain,
    observations: Observations,
    semirings: tuple[Semiring, ...],
    threads: int | None,
    n_kept: int = 1,
) -> Scores:
    """Show `visit` each job whose sequences are all possible, from any thread."""
    steps: Any = chain.shortcut(observations) if Scaled in semirings else None
    table = steps and steps.new_table()
    scores = None if table is None else steps.alphas(table, threads)

    def run(job: Job) -> Scores:
        lattices = (
            _Whole(steps, job, table, scores) if scores else _Checkpointed(chain, observations, job, semirings, n_kept)
        )
        if lattices.scores.log_probabilities.min() > -np.inf:
            visit(lattices)
        return lattices.scores

    return Scores.joined(list(map_in_order(run, plan_jobs(observations.bounds, chain.cells), threads)))
