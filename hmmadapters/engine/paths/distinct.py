"""The k best tracks of groups of states. It costs k Viterbi passes, however many paths share a track."""

import numpy as np

from ...core.arrays import Integers, index_type
from ..chain import Chain
from ..kernels.numbers import Best
from ..kernels.paths.distinct import extend_beam, follow_links
from ..kernels.paths.ranking import LOSS
from ..observations import Observations
from .lattices import Lattices, arrivals_of, visit_lattices


def ranked_tracks(
    chain: Chain, observations: Observations, groups: Integers, k: int, threads: int | None = None
) -> list[Integers]:
    """For each sequence, up to k tracks as rows, best first. Every sequence must be possible."""
    found: dict[int, Integers] = {}
    arrivals, n_groups, lengths = arrivals_of(chain), int(groups.max()) + 1, np.diff(observations.bounds)
    group_of = groups.astype(np.int64)

    def rank(lattices: Lattices) -> None:
        for sequence in lattices.sequences:
            losses, extended = np.full((2, k, chain.n_states + 1), np.inf)
            losses[0, -1], least, heap = 0.0, np.empty(n_groups), np.empty((k, 4))
            links = np.empty((lengths[sequence], k, 2), index_type(max(k, n_groups)))
            for _, lattice, first in lattices.backwards(sequence):
                extend_beam()(arrivals, lattice, first, group_of, losses, extended, least, heap, links)
            endings = heap[:, LOSS].argsort(kind="stable")[: np.isfinite(heap[:, LOSS]).sum()]
            found[sequence] = np.empty((len(endings), len(links)), index_type(n_groups))
            follow_links()(links, endings, found[sequence])

    visit_lattices(rank, chain, observations, (Best,), threads)
    return [found[sequence] for sequence in sorted(found)]
