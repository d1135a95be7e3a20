"""The posterior probability that the path keeps to a set of states over an interval of positions.

Posterior mass is handed back from each state to those before it. It is never more than one and only ever split or
dropped, so what underflows here is also negligible in the result.
"""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ..chain.forward import SUMS, Scores
from ..chain.observations import Observations
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..varying.hubs import HubChain
from .lattices import Arrivals, Lattices, visit_lattices

# The mass of: all paths; those in the set so far; those of them that were outside it just after the interval;
# and those that were outside the next interval's set, which has yet to begin.
LANES = 4
ALL, THROUGHOUT, EXACT, NEXT = range(LANES)
_NEGLIGIBLE = 1e-280  # dropped, since denormal numbers are slow


def interval_posteriors(
    chain: Chain,
    observations: Observations,
    intervals: list[Integers],
    members: NDArray[np.bool_],
    threads: int | None = None,
) -> tuple[list[Floats], Scores]:
    """Each sequence has rows of (start, stop, row of `members`), and gets a row of three probabilities for each.

    They are: of being in the set, averaged over the positions; of being in it at them all; and of that, and
    being outside it at the positions on either side.
    """
    results = [np.zeros((len(each), LANES)) for each in intervals]
    members, chain = np.ascontiguousarray(members), chain if isinstance(chain, HubChain) else chain.with_edges()

    def visit(lattices: Lattices) -> None:
        terms, half = lattices.terms, lattices.n_nodes
        for sequence in lattices.sequences:
            layers = _without_overlaps(intervals[sequence])
            rows, found = [intervals[sequence][each] for each in layers], [results[sequence][each] for each in layers]
            masses, length = np.zeros((len(layers), 2 * half, LANES)), np.diff(observations.bounds[sequence:][:2])[0]
            masses[:, (length & 1) * half + chain.n_states, [ALL, NEXT]] = 1.0
            for _, arrivals, lattice, first, weigh in lattices.backwards(sequence):
                for layer, mass, out in zip(rows, masses, found, strict=True):
                    if (current := layer[:, 0].searchsorted(first + len(lattice), "right") - 1) >= 0:
                        keep_to_sets(weigh)(arrivals, lattice, first, layer, current, members, mass, terms, out)
            for indices, layer, out in zip(layers, rows, found, strict=True):
                out[:, ALL] /= layer[:, 1] - layer[:, 0]
                results[sequence][indices] = out.clip(max=1.0)

    scores = visit_lattices(visit, chain, observations, SUMS, threads)
    return [each[:, : EXACT + 1] for each in results], scores


def _without_overlaps(intervals: Integers) -> list[Integers]:
    """The intervals' indices, dealt into as few ordered layers as will keep them apart. Each takes a pass."""
    order = intervals[:, 0].argsort(kind="stable")
    starts, stops = intervals[order, :2].T
    if (starts[1:] >= stops[:-1]).all():
        return [order]
    layers: list[list[int]] = []
    free_from: list[tuple[int, int]] = []
    for index, start, stop in zip(order.tolist(), starts.tolist(), stops.tolist(), strict=True):
        if free_from and free_from[0][0] <= start:
            layer = heapq.heappop(free_from)[1]
        else:
            layer = len(layers)
            layers.append([])
        layers[layer].append(index)
        heapq.heappush(free_from, (stop, layer))
    return [np.array(each) for each in layers]


@specialised
def keep_to_sets(weigh: Kernel) -> Kernel:
    """Compile the pass back through a lattice, for intervals that are in order and do not overlap."""

    def loop(
        arrivals: Arrivals,
        lattice: Any,  # row i is position first + i
        first: int,
        intervals: Any,  # a row each: start, stop, row of `members`
        current: int,  # the last that starts no later than just after the lattice
        members: Any,  # (sets, states)
        masses: Any,  # (2 * nodes, LANES): position t is in half t & 1
        terms: Any,  # room for each edge
        results: Any,  # a row an interval; ALL is summed over its positions
    ) -> None:
        zeros, n_states, n_nodes = v.zeros(LANES), members.shape[1], len(masses) // 2
        for row in range(len(lattice) - 1, -1, -1):
            t = first + row
            now, later = (t & 1) * n_nodes, (~t & 1) * n_nodes
            for state in range(n_nodes):
                v.store(masses, now + state, 0, zeros)
            for turn in range(n_nodes):  # hubs come last, latest first, and hand on what they have just been given
                state = turn if turn <= n_states else n_nodes + n_states - turn
                mass = v.load(masses, (later if turn <= n_states else now) + state, 0, zeros)
                if v.lane(mass, ALL) > _NEGLIGIBLE:
                    mass = v.where(mass > _NEGLIGIBLE, mass, 0.0) * (1.0 / weigh(arrivals, lattice, row, state, terms))
                    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
                        source = now + arrivals.sources[edge]
                        v.store(masses, source, 0, v.load(masses, source, 0, zeros) + mass * terms[edge])

            if intervals[current, 0] == t + 1:
                outside = 0.0
                for state in range(n_states):
                    outside += 0.0 if members[intervals[current, 2], state] else masses[now + state, EXACT]
                results[current, EXACT] = outside
                current -= 1
                if current < 0:
                    return
            start, stop, chosen = intervals[current, 0], intervals[current, 1], intervals[current, 2]
            if stop == t + 1:
                for state in range(now, now + n_states):
                    masses[state, THROUGHOUT], masses[state, EXACT] = masses[state, ALL], masses[state, NEXT]
            if t < stop:
                inside = zeros
                for state in range(n_states):
                    mass = v.load(masses, now + state, 0, zeros)
                    if members[chosen, state]:
                        inside = inside + mass
                    else:
                        v.store(masses, now + state, 0, v.with_lane(zeros, ALL, v.lane(mass, ALL)))
                results[current, ALL] += v.lane(inside, ALL)
                if t == start:
                    results[current, THROUGHOUT] = v.lane(inside, THROUGHOUT)
                    results[current, EXACT] = v.lane(inside, EXACT)  # stands if the sequence starts here
            following = current - 1 if t < stop else current
            if following >= 0 and intervals[following, 1] == t:
                for state in range(n_states):
                    is_member = members[intervals[following, 2], state]
                    masses[now + state, NEXT] = 0.0 if is_member else masses[now + state, ALL]

    return loop
