"""How probable it is that the path keeps to a set of states over a stretch of positions."""

import heapq

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ..chain import Chain
from ..kernels.paths.stretches import ALL, EXACT, LANES, NEXT, keep_to_sets
from ..observations import Observations
from ..sweeper import SUMS, Scores
from .lattices import Lattices, arrivals_of, visit_lattices


def stretch_posteriors(
    chain: Chain,
    observations: Observations,
    stretches: list[Integers],
    members: NDArray[np.bool_],
    threads: int | None = None,
) -> tuple[list[Floats], Scores]:
    """Each sequence has rows of (start, stop, row of `members`), and gets a row of three probabilities for each.

    They are: of being in the set, averaged over the positions; of being in it at them all; and of that, and
    being outside it at the positions on either side.
    """
    arrivals, results = arrivals_of(chain), [np.zeros((len(each), LANES)) for each in stretches]
    members, half = np.ascontiguousarray(members), chain.n_states + 1

    def weigh(lattices: Lattices) -> None:
        terms = np.empty(len(arrivals.sources))
        for sequence in lattices.sequences:
            layers = _without_overlaps(stretches[sequence])
            rows, found = [stretches[sequence][each] for each in layers], [results[sequence][each] for each in layers]
            masses, length = np.zeros((len(layers), 2 * half, LANES)), np.diff(observations.bounds[sequence:][:2])[0]
            masses[:, (length & 1) * half + chain.n_states, [ALL, NEXT]] = 1.0
            for kind, lattice, first in lattices.backwards(sequence):
                for layer, mass, out in zip(rows, masses, found, strict=True):
                    if (current := layer[:, 0].searchsorted(first + len(lattice), "right") - 1) >= 0:
                        keep_to_sets(kind)(arrivals, lattice, first, layer, current, members, mass, terms, out)
            for indices, layer, out in zip(layers, rows, found, strict=True):
                out[:, ALL] /= layer[:, 1] - layer[:, 0]
                results[sequence][indices] = out.clip(max=1.0)

    scores = visit_lattices(weigh, chain, observations, SUMS, threads)
    return [each[:, : EXACT + 1] for each in results], scores


def _without_overlaps(stretches: Integers) -> list[Integers]:
    """The stretches' indices, dealt into as few ordered layers as will keep them apart. Each takes a pass."""
    order = stretches[:, 0].argsort(kind="stable")
    starts, stops = stretches[order, :2].T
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
