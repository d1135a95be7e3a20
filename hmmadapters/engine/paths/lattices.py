"""The forward pass of a job, to be read back a block at a time. Only a column a block has to be kept.

Given the sequence and the state j at t + 1, the state at t is i with probability in proportion to
alpha[t, i] * transition[i, j]. Only ratios within a column matter, so its scale is never needed.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Floats
from ..chain.blocks import Job, plan_jobs
from ..chain.columns import Column
from ..chain.forward import Forward, ForwardPass, Scores
from ..chain.observations import Observations
from ..chain.semirings import Semiring
from ..chain.weights import Chain
from ..compiling import inlined
from ..parallel import map_in_order, stop_if_abandoned
from ..simd import vector as v


class Arrivals(NamedTuple):
    """The edges into state j are `first[j]` to `first[j + 1]`, in order of source. The last state is the end."""

    first: Any
    sources: Any
    logs: Any
    weights: Any
    mantissas: Any  # the weights again, as mantissa * 2**exponent
    exponents: Any


@inlined
def weigh_scaled(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """Give each edge into a state its term, and return their sum."""
    total = 0.0
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * arrivals.weights[edge]
        total += term
    return total


@inlined
def weigh_wide(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """The same for `Wide` numbers, in units of the largest term's power of two."""
    plane, top, total = lattice.shape[1] >> 1, -math.inf, 0.0
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = exponent = lattice[row, plane + arrivals.sources[edge]] + arrivals.exponents[edge]
        top = max(top, exponent)
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        power = v.lane(v.power_of_two(v.splat(terms[edge] - top, v.zeros(2))), 0)
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * arrivals.mantissas[edge] * power
        total += term
    return total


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


class Piece(NamedTuple):
    """Row i of `lattice` is alpha at position `first + i` of a sequence, up to a factor for each row."""

    semiring: Semiring
    lattice: Floats
    first: int


class Lattices:
    """One thread's forward pass. The lattices of the `n_kept` blocks that were run last are at hand."""

    def __init__(
        self, chain: Chain, observations: Observations, job: Job, semirings: tuple[Semiring, ...], n_kept: int
    ):
        self.observations, self.job, self.semirings, self.n_kept = observations, job, semirings, n_kept
        self.sequences = range(job[0].sequences.start, job[0].sequences.stop)
        self._forward_pass = ForwardPass(chain, observations.bounds)
        self._checkpoints: list[Column | None] = [None]
        self._kept: dict[int, Forward] = {}
        for block in job[:-1]:
            forward = self._forward_pass.run(semirings, block, observations.emissions(block), self._checkpoints[-1])
            if forward.column is None:
                break
            self._checkpoints.append(forward.column)
        else:
            forward = self._forward(len(job) - 1)
        self.scores = forward.scores

    def backwards(self, sequence: int, stop: int | None = None) -> Iterator[Piece]:
        """A sequence's positions before `stop`, last piece first. A piece is valid until the next."""
        begin, end = self.observations.bounds[sequence : sequence + 2].tolist()
        end = end if stop is None else begin + stop
        if end == begin:
            return
        for index in range((end - 1 - self.job[0].start) // len(self.job[0]), -1, -1):
            stop_if_abandoned()
            block, forward = self.job[index], self._forward(index)
            low, high = max(begin, block.start), min(end, block.stop)
            yield Piece(forward.semiring, forward.lattice[low - block.start + 1 : high - block.start + 1], low - begin)

    def _forward(self, index: int) -> Forward:
        if index not in self._kept:
            if len(self._kept) == self.n_kept:
                del self._kept[next(iter(self._kept))]
            block, before = self.job[index], self._checkpoints[index]
            emissions = self.observations.emissions(block)
            forward = self._forward_pass.run(self.semirings, block, emissions, before, keep_lattice=True)
            is_reused = self.n_kept > 1 and len(self.job) > 1  # the next pass writes over its lattice
            self._kept[index] = forward._replace(lattice=forward.lattice.copy()) if is_reused else forward
        return self._kept[index]


def visit_lattices(
    visit: Callable[[Lattices], None],
    chain: Chain,
    observations: Observations,
    semirings: tuple[Semiring, ...],
    threads: int | None,
    n_kept: int = 1,
) -> Scores:
    """Show `visit` each job whose sequences are all possible, from any thread."""

    def run(job: Job) -> Scores:
        lattices = Lattices(chain, observations, job, semirings, n_kept)
        if lattices.scores.log_probabilities.min() > -np.inf:
            visit(lattices)
        return lattices.scores

    return Scores.joined(list(map_in_order(run, plan_jobs(observations.bounds, chain.layout.width), threads)))
