"""The k best tracks, where a track is a path's groups of states and scores as the best path that has it.

A beam of k endings of tracks goes back through a Viterbi lattice. The lattice gives the best way to complete each,
so the endings of the k best tracks are always among the k best endings, and nothing is lost. It costs k Viterbi
passes, however many paths share a track.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Integers, index_type
from ..chain.observations import Observations
from ..chain.semirings import Best
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from .lattices import Arrivals, Lattices, step_after, visit_lattices
from .ranking import LOSS, PARENT, STATE, replace_worst


def ranked_tracks(
    chain: Chain, observations: Observations, groups: Integers, k: int, threads: int | None = None
) -> list[Integers]:
    """For each sequence, up to k tracks as rows, best first. Every sequence must be possible."""
    found: dict[int, Integers] = {}
    n_groups, lengths = int(groups.max()) + 1, np.diff(observations.bounds)
    group_of = groups.astype(np.int64)

    def rank(lattices: Lattices) -> None:
        for sequence in lattices.sequences:
            losses, extended = np.full((2, k, chain.n_states + 1), np.inf)
            losses[0, -1], least, heap = 0.0, np.empty(n_groups), np.empty((k, 4))
            links = np.empty((lengths[sequence], k, 2), index_type(max(k, n_groups)))
            for _, arrivals, lattice, first, _ in lattices.backwards(sequence):
                extend_beam()(arrivals, lattice, first, group_of, losses, extended, least, heap, links)
            endings = heap[:, LOSS].argsort(kind="stable")[: np.isfinite(heap[:, LOSS]).sum()]
            found[sequence] = np.empty((len(endings), len(links)), index_type(n_groups))
            follow_links()(links, endings, found[sequence])

    visit_lattices(rank, chain.with_edges(), observations, (Best,), threads)
    return [found[sequence] for sequence in sorted(found)]


@specialised
def extend_beam() -> Kernel:
    def loop(
        arrivals: Arrivals,
        lattice: Any,  # row i is position first + i
        first: int,
        groups: Any,  # of each state
        losses: Any,  # (k, states + 1): of the best whole path with this ending and this state, against the best of all
        extended: Any,  # room for as many
        least: Any,  # room for each group
        heap: Any,
        links: Any,  # (positions, k, 2): an ending's group here, and its row at the next position
    ) -> None:
        k, n_states = len(losses), len(groups)
        for row in range(len(lattice) - 1, -1, -1):
            logs = arrivals.values[step_after(arrivals, row)]
            for ending in range(k):
                heap[ending, LOSS], heap[ending, PARENT], heap[ending, STATE] = math.inf, 0, -1
            for ending in range(k):
                for state in range(n_states):
                    extended[ending, state] = math.inf
                for group in range(len(least)):
                    least[group] = math.inf
                for state in range(n_states + 1):
                    if losses[ending, state] < math.inf:
                        edges, top = range(arrivals.first[state], arrivals.first[state + 1]), -math.inf
                        for edge in edges:
                            top = max(top, lattice[row, arrivals.sources[edge]] + logs[edge])
                        for edge in edges:
                            source = arrivals.sources[edge]
                            loss = losses[ending, state] + (top - (lattice[row, source] + logs[edge]))
                            extended[ending, source] = min(extended[ending, source], loss)
                            least[groups[source]] = min(least[groups[source]], loss)
                for group in range(len(least)):
                    if least[group] < heap[0, LOSS]:
                        replace_worst(heap, least[group], ending, row, group)
            for ending in range(k):
                parent, group = int(heap[ending, PARENT]), int(heap[ending, STATE])
                links[first + row, ending, 0], links[first + row, ending, 1] = group, parent
                for state in range(n_states):
                    losses[ending, state] = extended[parent, state] if groups[state] == group else math.inf
                losses[ending, n_states] = math.inf

    return loop


@specialised
def follow_links() -> Kernel:
    def loop(links: Any, endings: Any, tracks: Any) -> None:
        for t in range(len(links)):
            for rank in range(len(endings)):
                tracks[rank, t], endings[rank] = links[t, endings[rank], 0], links[t, endings[rank], 1]

    return loop
