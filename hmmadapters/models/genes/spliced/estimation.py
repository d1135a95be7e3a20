"""Count a model's tables from training loci."""

import numpy as np

from ....core.arrays import Floats, Integers
from ....training.markov import both_strands, conditionals, shortened
from ..assembly import Contig
from ..genome import Genome
from .exons import Exons, coding_interval
from .lengths import estimate_exon_lengths, estimate_intron_lengths
from .loci import Locus, phases_of
from .model import CHAIN_ORDERS, EXON_KINDS, SplicedModel
from .signals import ACCEPTOR, DONOR, LAYOUTS, START, STOP, Counts, consensus_sites, estimate_signal

PADDING = 256  # wider than any region around a site
_STRENGTH = 100.0
_MOST_DECOYS = 40_000
_C, _G = 1, 2


class Examples:
    """Loci laid end to end, with their exons and what all folds share."""

    def __init__(self, loci: list[Locus], table: int) -> None:
        self.table = table
        self.genome = genome = Genome([Contig("", locus.codes) for locus in loci], table, padding=PADDING)
        self.exons = Exons.joined(map(_exons_of, loci, genome.offsets))
        self.others = np.concatenate([locus.others + at for locus, at in zip(loci, genome.offsets, strict=True)])
        sites = consensus_sites(genome.codes, table)
        self.decoys = []
        for kind, (layout, each) in enumerate(zip(LAYOUTS, sites, strict=True)):
            some = each[:: len(each) // _MOST_DECOYS + 1]
            self.decoys.append(Counts.of(genome.words, np.setdiff1d(some, _sites(self.exons, kind)), layout))

    def estimate(self, weights: Floats, held_out: tuple[int, int] = (0, 0)) -> SplicedModel:
        """From all but a stretch of the forward strand, which must hold whole loci."""
        words, (first, last) = self.genome.words, held_out
        exons = self.exons.take((self.exons.starts < first) | (self.exons.starts >= last))
        everything = words.counts([0, last], [first, self.genome.half])
        noncoding = everything - words.counts(exons.starts, exons.ends)
        start, acceptor, donor, stop = (
            estimate_signal(Counts.of(words, _sites(exons, kind), layout), self.decoys[kind])
            for kind, layout in enumerate(LAYOUTS)
        )
        lengths, pairs = exons.ends - exons.starts, shortened(everything.sum(axis=0), 2).reshape(4, 4)
        return SplicedModel(
            self.table,
            len(_sites(exons, START)),
            _chains(words.counts(*coding_interval(exons)), both_strands(noncoding.sum(axis=0))),
            start,
            acceptor,
            donor,
            stop,
            np.array([estimate_exon_lengths(lengths[exons.kinds == kind]) for kind in range(len(EXON_KINDS))]),
            estimate_intron_lengths(_sites(exons, ACCEPTOR) - _sites(exons, DONOR)),
            np.array([pairs[_C].sum() + pairs[_G].sum(), pairs[_C, _G]]) / pairs.sum(),
            weights,
        )


def _exons_of(locus: Locus, offset: int) -> Exons:
    starts, ends = (locus.parts + offset).T
    opens, closes = np.where(starts == starts[0], START, ACCEPTOR), np.where(ends == ends[-1], STOP, DONOR)
    return Exons(starts, ends, phases_of(locus.parts), opens, closes)


def _sites(exons: Exons, kind: int) -> Integers:
    return np.concatenate([exons.starts[exons.opens == kind], exons.ends[exons.closes == kind]])


def _chains(coding: Floats, noncoding: Floats) -> Floats:
    def log_odds(width: int) -> Floats:
        inside, outside = (conditionals(shortened(counts, width), _STRENGTH) for counts in (coding, noncoding))
        return np.tile(np.log(inside / outside), len(noncoding) // 4**width)

    return np.array([log_odds(order + 1) for order in CHAIN_ORDERS])
