"""Which exon may follow which, as ports and gaps of the generalized decoder.

A splice site's port tells its strand, its phase, and as much of its split codon as decides whether that is a stop.
"""

from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Integers
from ....engine.segments.decoder import EDGE, Gap
from ..genetic_codes import stop_codons
from ..genome import UNKNOWN, Genome
from .exons import Exons
from .lengths import LONG_INTRON, SHORTEST_INTRON, IntronLengths
from .signals import ACCEPTOR, DONOR

INTERGENIC, BREAK, _FIRST_SPLICE = range(3)  # at a BREAK, an intron meets a record's end or a run of N


class _Splices(NamedTuple):
    """Sides are indexed by the phase and the exon's two bases beside the intron."""

    donor_classes: Integers
    acceptor_classes: Integers
    allowed: NDArray[np.bool_]  # (donor classes, acceptor classes)


@cache
def _splices(table: int) -> _Splices:
    sides, stops = list(product(range(3), map("".join, product("ACGTN", repeat=2)))), stop_codons(table)
    allowed = np.array([[p == q and (p == 0 or a[-p:] + b[: 3 - p] not in stops) for q, b in sides] for p, a in sides])
    allowed, donors = np.unique(allowed, axis=0, return_inverse=True)
    allowed, acceptors = np.unique(allowed, axis=1, return_inverse=True)
    return _Splices(donors.reshape(3, 5, 5), acceptors.reshape(3, 5, 5), allowed)


def _port(splice_class: Integers | int, reverse: Integers | int) -> Integers:
    return np.asarray(_FIRST_SPLICE + 2 * splice_class + reverse)


def as_segments(genome: Genome, exons: Exons, table: int) -> Integers:
    """The rows are starts, ends, entry ports and exit ports, along the forward strand."""
    lefts, rights, reverse = genome.on_forward_strand(exons.starts, exons.ends)
    splices, strands = _splices(table), reverse.astype(int)
    a, b, y, z = np.minimum(genome.codes[[exons.starts, exons.starts + 1, exons.ends - 2, exons.ends - 1]], UNKNOWN)
    heads = np.where(exons.opens == ACCEPTOR, _port(splices.acceptor_classes[exons.phases, a, b], strands), INTERGENIC)
    tails = np.where(exons.closes == DONOR, _port(splices.donor_classes[exons.end_phases, y, z], strands), INTERGENIC)
    return np.array([lefts, rights, np.where(reverse, tails, heads), np.where(reverse, heads, tails)])


def gaps_of(lengths: IntronLengths, table: int, cut: float) -> list[Gap]:
    """Introns, and flat intergenic gaps. An intron may run into a BREAK, which adds `cut` to its log survival."""
    allowed = _splices(table).allowed
    tails = list(zip(lengths.tail_shares.tolist(), lengths.tail_decays.tolist(), strict=True))
    intron: list[tuple[Any, int, float]] = [(lengths.short, SHORTEST_INTRON, -np.inf)]
    intron += [([share + np.log(-np.expm1(decay))], LONG_INTRON, decay) for share, decay in tails]
    survival = np.logaddexp.accumulate([np.logaddexp.reduce(lengths.tail_shares), *lengths.short[::-1]])[:0:-1]
    broken = [(np.pad(survival, (SHORTEST_INTRON, 0)) + cut, 0, -np.inf)]
    broken += [([share + cut], LONG_INTRON, decay) for share, decay in tails]
    gaps = [Gap(source, target) for source in (EDGE, INTERGENIC) for target in (EDGE, INTERGENIC)]
    for reverse, joins in enumerate([allowed, allowed.T]):
        sources, targets = (_port(np.arange(size), reverse).tolist() for size in joins.shape)
        gaps += [Gap(sources[a], targets[b], *part) for a, b in np.argwhere(joins) for part in intron]
        if cut > -np.inf:
            gaps += [Gap(source, BREAK, *part) for source in sources for part in broken]
            gaps += [Gap(BREAK, target, *part) for target in targets for part in broken]
    return gaps
