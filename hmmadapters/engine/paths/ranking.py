"""The k most probable paths, for one Viterbi pass and a detour each, by sidetracks as in Eppstein's algorithm.

A sidetrack is a row of (loss, rank of the path that it leaves, position, state). It stands for the path that is
that one after the position, is in that state there, and follows the best edges before. Every path but the best
is exactly one sidetrack of a path that is no worse. The loss is in nats, against the best path.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, index_type
from ..chain.forward import Scores
from ..chain.observations import Observations
from ..chain.semirings import Best
from ..chain.weights import Chain
from ..compiling import Kernel, inlined, specialised
from .lattices import Arrivals, Lattices, step_after, visit_lattices

KEPT_BLOCKS = 32  # 128 MB. Detours elsewhere run their block's forward pass again.
LOSS, PARENT, POSITION, STATE = range(4)
JOINED = -1


def ranked_paths(
    chain: Chain, observations: Observations, k: int, threads: int | None = None
) -> tuple[list[tuple[Integers, Floats]], Scores]:
    """For each sequence, up to k possible paths as rows, best first, and their log probabilities."""
    found: dict[int, tuple[Integers, Floats]] = {}

    def rank(lattices: Lattices) -> None:
        for sequence, best in zip(lattices.sequences, lattices.scores.log_probabilities, strict=True):
            paths, losses = _rank(chain, lattices, sequence, k)
            found[sequence] = paths, best - losses

    scores = visit_lattices(rank, chain.with_edges(), observations, (Best,), threads, KEPT_BLOCKS)
    return [found[sequence] for sequence in sorted(found)], scores


def _rank(chain: Chain, lattices: Lattices, sequence: int, k: int) -> tuple[Integers, Floats]:
    length = int(np.diff(lattices.observations.bounds[sequence : sequence + 2])[0])
    paths, losses = np.empty((k, length), index_type(chain.n_states)), np.zeros(k)
    # A sidetrack that has been taken stays, with a negative state. Nothing found later loses less, so it is never
    # pushed out, and the heap is always the best k.
    heap = best_sidetracks = np.full((k, 4), np.inf)

    def walk(rank: int, position: int, state: int) -> None:
        for _, arrivals, lattice, first, _ in lattices.backwards(sequence, position):
            state = follow_best()(arrivals, lattice, first, state, rank, losses[rank], paths, best_sidetracks, heap)
            if state == JOINED:
                break

    walk(0, length, chain.n_states)
    best_sidetracks = heap[heap[:, LOSS].argsort(kind="stable")]
    for rank in range(1, k):
        waiting = np.where(heap[:, STATE] >= 0, heap[:, LOSS], np.inf)
        if waiting[chosen := waiting.argmin()] == np.inf:
            return paths[:rank].copy(), losses[:rank]
        losses[rank], (parent, position, state) = waiting[chosen], map(int, heap[chosen, LOSS + 1 :].tolist())
        heap[chosen, STATE] = -1
        paths[rank, position:] = paths[parent, position:]
        paths[rank, position] = state
        walk(rank, position, state)
    return paths, losses


@inlined
def replace_worst(heap: Any, loss: float, parent: int, position: float, state: float) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1, LOSS] > heap[child, LOSS]:
            child += 1
        if heap[child, LOSS] <= loss:
            break
        for column in range(4):
            heap[at, column] = heap[child, column]
        at = child
    heap[at, LOSS], heap[at, PARENT], heap[at, POSITION], heap[at, STATE] = loss, parent, position, state


@specialised
def follow_best() -> Kernel:
    """Compile the walk of one path. Returns its state at the lattice's first position, or JOINED.

    A path that joins the best one stays with it, and shares its sidetracks. It is then finished by copying.
    """

    def loop(
        arrivals: Arrivals,
        lattice: Any,  # row i is position first + i
        first: int,
        state: int,  # just after the lattice
        rank: int,
        loss: float,
        paths: Any,  # a row for each rank
        best_sidetracks: Any,  # those of the best path, least loss first
        heap: Any,  # the sidetracks that lose the least so far, with the worst of them in row 0
    ) -> int:
        for row in range(len(lattice) - 1, -1, -1):
            t, edges = first + row, range(arrivals.first[state], arrivals.first[state + 1])
            logs, top, second = arrivals.values[step_after(arrivals, row)], -math.inf, -math.inf
            for edge in edges:
                score = lattice[row, arrivals.sources[edge]] + logs[edge]
                state = arrivals.sources[edge] if score > top else state
                top, second = max(top, score), max(second, min(top, score))
            if loss + (top - second) < heap[0, LOSS]:
                for edge in edges:
                    source = arrivals.sources[edge]
                    worse = loss + (top - (lattice[row, source] + logs[edge]))
                    if source != state and worse < heap[0, LOSS]:
                        replace_worst(heap, worse, rank, t, source)
            paths[rank, t] = state
            if rank and state == paths[0, t]:
                path, best = paths[rank], paths[0]
                for earlier in range(t):
                    path[earlier] = best[earlier]
                for index in range(len(best_sidetracks)):
                    worse, position = loss + best_sidetracks[index, LOSS], best_sidetracks[index, POSITION]
                    if worse >= heap[0, LOSS]:
                        break
                    if position < t:
                        replace_worst(heap, worse, rank, position, best_sidetracks[index, STATE])
                return JOINED
        return state

    return loop
