"""The k most probable paths, for one Viterbi pass and a detour each."""

import numpy as np

from ...core.arrays import Floats, Integers, index_type
from ..chain import Chain
from ..kernels.numbers import Best
from ..kernels.paths.ranking import JOINED, LOSS, STATE, follow_best
from ..observations import Observations
from ..sweeper import Scores
from .lattices import Lattices, arrivals_of, visit_lattices

KEPT_SPANS = 32  # 128 MB. Detours elsewhere sweep their span again.


def ranked_paths(
    chain: Chain, observations: Observations, k: int, threads: int | None = None
) -> tuple[list[tuple[Integers, Floats]], Scores]:
    """For each sequence, up to k possible paths as rows, best first, and their log probabilities."""
    found: dict[int, tuple[Integers, Floats]] = {}

    def rank(lattices: Lattices) -> None:
        for sequence, best in zip(lattices.sequences, lattices.scores.log_probabilities, strict=True):
            paths, losses = _rank(chain, lattices, sequence, k)
            found[sequence] = paths, best - losses

    scores = visit_lattices(rank, chain, observations, (Best,), threads, KEPT_SPANS)
    return [found[sequence] for sequence in sorted(found)], scores


def _rank(chain: Chain, lattices: Lattices, sequence: int, k: int) -> tuple[Integers, Floats]:
    length, arrivals = int(np.diff(lattices.observations.bounds[sequence : sequence + 2])[0]), arrivals_of(chain)
    paths, losses = np.empty((k, length), index_type(chain.n_states)), np.zeros(k)
    # A sidetrack that has been taken stays, with a negative state. Nothing found later loses less, so it is never
    # pushed out, and the heap is always the best k.
    heap = best_sidetracks = np.full((k, 4), np.inf)

    def walk(rank: int, position: int, state: int) -> None:
        for _, lattice, first in lattices.backwards(sequence, position):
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
