"""Which exon may follow which, as ports and gaps of the generalized decoder.

A splice site's port tells its strand, its phase, and as much of its split codon as decides whether that is a stop.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....engine.segments.decoder import EDGE, Gap, Gaps
from ..assembly import Contig
from ..genetic_codes import stop_codons
from ..genome import ORIENTATIONS, UNKNOWN, Genome, assembly_gaps
from .exons import Exons
from .lengths import LONG_INTRON, SHORTEST_INTRON, SPACING_GRID, IntronLengths
from .signals import ACCEPTOR, DONOR

# At a BREAK, an intron meets a record's end or a run of N. A start or a stop codon's port tells its gene's strand.
INTERGENIC, BREAK, _FORWARD_GENE, _REVERSE_GENE, _FIRST_SPLICE = range(5)
INNER_CUT = -4.0  # added at a run of N within a record, since masking makes many that cut nothing
_FORCED = 100.0  # the score of the break between two records, which no intron across it can make up for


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


def as_segments(genome: Genome, exons: Exons) -> Integers:
    """The rows are starts, ends, entry ports and exit ports, along the forward strand."""
    lefts, rights, reverse = genome.on_forward_strand(exons.starts, exons.ends)
    splices, strands = _splices(genome.table), reverse.astype(int)
    a, b, y, z = np.minimum(genome.codes[[exons.starts, exons.starts + 1, exons.ends - 2, exons.ends - 1]], UNKNOWN)
    edges = _FORWARD_GENE + strands
    heads = np.where(exons.opens == ACCEPTOR, _port(splices.acceptor_classes[exons.phases, a, b], strands), edges)
    tails = np.where(exons.closes == DONOR, _port(splices.donor_classes[exons.end_phases, y, z], strands), edges)
    return np.array([lefts, rights, np.where(reverse, tails, heads), np.where(reverse, heads, tails)])


def ends_gene(ports: Integers) -> NDArray[np.bool_]:
    return ports < _FIRST_SPLICE


def without_strands(segments: Integers) -> Integers:
    """With one port for all the ends of genes, which is quicker where their spacing is ignored."""
    segments[2:][ends_gene(segments[2:])] = INTERGENIC
    return segments


def breaks_of(contigs: Sequence[Contig], offsets: Integers, length: int) -> tuple[Integers, Floats]:
    """Segments at which an intron may be cut off: what lies between records, which every parse holds, and runs of N.

    Each has a version for either side's being an intron or not. A run that cuts nothing is just part of a gap.
    """
    sides, inner = [0], []
    for contig, offset in zip(contigs, offsets.tolist(), strict=True):
        edges = [0, *assembly_gaps(contig.codes).ravel().tolist(), len(contig.codes)]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        if known := [at + offset for pair in pairs if pair[0] < pair[1] for at in pair]:
            sides += known[0], known[-1]
            inner += known[1:-1]
    runs = np.array([*sides, length, *inner], np.int64).reshape(-1, 2).T
    ports = np.repeat([[BREAK, BREAK, INTERGENIC, INTERGENIC], [BREAK, INTERGENIC] * 2], runs.shape[1], axis=1)
    segments, forced = np.vstack([np.tile(runs, 4), ports]), np.tile(np.arange(runs.shape[1]) <= len(sides) // 2, 4)
    kept = forced | (ports == BREAK).any(axis=0)
    return segments[:, kept], np.where(forced, _FORCED, INNER_CUT * (ports == BREAK).sum(axis=0))[kept]


def gaps_of(lengths: IntronLengths, spacing: Floats | None, table: int, cut: float) -> Gaps:
    """Introns and intergenic gaps. An intron may run into a BREAK, which adds `cut` to its log survival."""
    allowed = _splices(table).allowed
    tails = list(zip(lengths.tail_shares.tolist(), lengths.tail_decays.tolist(), strict=True))
    intron: list[tuple[Any, int, float]] = [(lengths.short, SHORTEST_INTRON, -np.inf)]
    intron += [([share + np.log(-np.expm1(decay))], LONG_INTRON, decay) for share, decay in tails]
    survival = np.logaddexp.accumulate([np.logaddexp.reduce(lengths.tail_shares), *lengths.short[::-1]])[:0:-1]
    broken = [(np.pad(survival, (SHORTEST_INTRON, 0)) + cut, 0, -np.inf)]
    broken += [([share + cut], LONG_INTRON, decay) for share, decay in tails]
    gaps = []
    for source, target in product((EDGE, INTERGENIC, _FORWARD_GENE, _REVERSE_GENE), repeat=2):
        if spacing is None or min(source, target) < _FORWARD_GENE:
            gaps.append(Gap(source, target))
        else:
            log_odds = spacing[ORIENTATIONS[source - _FORWARD_GENE][target - _FORWARD_GENE]]
            gaps.append(Gap(source, target, np.interp(np.arange(SPACING_GRID[-1] + 1), SPACING_GRID, log_odds)))
    for reverse, joins in enumerate([allowed, allowed.T]):
        sources, targets = (_port(np.arange(size), reverse).tolist() for size in joins.shape)
        gaps += [Gap(sources[a], targets[b], *part) for a, b in np.argwhere(joins) for part in intron]
        if cut > -np.inf:
            gaps += [Gap(source, BREAK, *part) for source in sources for part in broken]
            gaps += [Gap(BREAK, target, *part) for target in targets for part in broken]
    return Gaps(gaps)
