"""Count a model's tables from training regions."""

from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....training.markov import both_strands, conditionals, shortened
from ..genome import Genome
from ..upstream import learn_motifs, windows_before
from .exons import Exons, coding_interval
from .lengths import estimate_exon_lengths, estimate_intron_lengths, estimate_spacing
from .model import CHAIN_ORDERS, EXON_KINDS, SplicedModel
from .regions import Piece
from .signals import ACCEPTOR, BRANCH_REACH, DONOR, LAYOUTS, START, SignalCounts, consensus_sites, estimate_signal

_STRENGTH = 100.0
_DECOY_BASES = 1_500_000  # decoy sites are thinned to those of about this many bases
_TILE, _GC_BINS = 2000, 50  # GC classes are formed from bins of the GC content of stretches so long
_MOST_BRANCHES = 6000
_C, _G = 1, 2


class PieceCounts(NamedTuple):
    """The sufficient statistics of some regions."""

    coding: Any  # (GC bins, 3, words)
    noncoding: Floats  # (words)
    unrepeated: Any  # (GC bins, words): the bases outside repeats, whose few genes do no harm
    sites: Any  # SignalCounts, for each kind of site
    decoys: Any
    exon_lengths: Integers  # (2, exons): kinds and lengths
    intron_lengths: Integers
    spacings: Integers  # (2, neighbours): orientations and distances
    branches: Integers  # (BRANCH_REACH, acceptors): the words before each


def count_piece(piece: Piece, genome: Genome, total_bases: int) -> PieceCounts:
    """Of one piece of the training regions, which have `total_bases` together."""
    words, exons = genome.words, piece.exons
    lefts, rights, _ = genome.on_forward_strand(exons.starts, exons.ends)
    noncoding = np.maximum(words.counts([0], [genome.half]).sum(axis=0) - words.counts(lefts, rights).sum(axis=0), 0)
    sites, decoys, step = [], [], 2 * total_bases // _DECOY_BASES + 1
    for kind, (layout, each) in enumerate(zip(LAYOUTS, consensus_sites(genome.codes, genome.table), strict=True)):
        sites.append(SignalCounts.of(words, _sites(exons, kind), layout))
        decoys.append(SignalCounts.of(words, np.setdiff1d(each[::step], _sites(exons, kind)), layout))
    starts, ends, phases = coding_interval(exons)
    coding, unrepeated = np.zeros((_GC_BINS, 3, words.n_words), np.float32), np.zeros((_GC_BINS, 1024), np.float32)
    for index in np.unique(bins := _gc_bins(genome, starts, ends)):
        coding[index] = words.counts(starts[bins == index], ends[bins == index], phases[bins == index])
    tiles = np.arange(0, genome.half - 100, 100)
    tiles = tiles[genome.masked_bases(tiles, tiles + 100) < 20]
    for index in np.unique(bins := _gc_bins(genome, tiles, tiles + 100)):
        unrepeated[index] = shortened(words.counts(tiles[bins == index], tiles[bins == index] + 100).sum(axis=0), 5)
    return PieceCounts(
        coding,
        noncoding,
        unrepeated,
        sites,
        decoys,
        np.array([exons.kinds, exons.ends - exons.starts]),
        _sites(exons, ACCEPTOR) - _sites(exons, DONOR),
        piece.spacings,
        windows_before(words, _sites(exons, ACCEPTOR), BRANCH_REACH).T,
    )


def _gc_bins(genome: Genome, starts: Integers, ends: Integers) -> Integers:
    middles = (starts + ends) // 2
    places = np.clip([middles - _TILE // 2, middles + _TILE // 2], 0, len(genome.codes))
    gc, known = np.diff(genome.words.running_sums([[0, 1, 1, 0], [1, 1, 1, 1]], places), axis=1)[:, 0]
    return np.asarray(_GC_BINS * gc / (known + 1)).astype(int)


def estimate(counts: list[PieceCounts], table: int, weights: Floats) -> SplicedModel:
    columns: list[Any] = list(zip(*counts, strict=True))
    coding, noncoding, unrepeated = (np.asarray(sum(each), np.float64) for each in columns[:3])
    (kinds, lengths), introns, spacings, branches = (np.concatenate(each, axis=-1) for each in columns[5:])
    signals: dict[str, Any] = {
        layout.name: estimate_signal(SignalCounts.total(sites), SignalCounts.total(decoys))
        for layout, sites, decoys in zip(LAYOUTS, *(zip(*each, strict=True) for each in columns[3:5]), strict=True)
    }
    noncoding = both_strands(noncoding)
    places = np.full((1, BRANCH_REACH), 0.8 / (BRANCH_REACH - 8)) * (np.arange(BRANCH_REACH) < BRANCH_REACH - 8)
    branches = branches.T[:: branches.shape[1] // _MOST_BRANCHES + 1]
    return SplicedModel(
        table=table,
        n_genes=int(np.count_nonzero(kinds < 2)),
        chains=chains_of(coding.sum(axis=0), noncoding),
        exon_lengths=np.array([estimate_exon_lengths(lengths[kinds == kind]) for kind in range(len(EXON_KINDS))]),
        intron_lengths=estimate_intron_lengths(introns),
        composition=composition_of(coding.sum(axis=0), noncoding),
        weights=weights,
        branch=learn_motifs(branches, ("ACTAAC",), places, noncoding),
        spacing=estimate_spacing(*spacings),
        class_chains=_class_chains(coding, unrepeated),
        **signals,
    )


def chains_of(coding: Floats, noncoding: Floats) -> Floats:
    """From counts of words in each phase of exons, and on both strands elsewhere."""
    return np.array([np.tile(_log_odds(coding, noncoding, order), 4 ** (5 - order)) for order in CHAIN_ORDERS])


def composition_of(coding: Floats, noncoding: Floats) -> Floats:
    pairs = shortened(noncoding + both_strands(coding.sum(axis=0)), 2).reshape(4, 4) + 1
    return np.asarray(np.array([pairs[_C].sum() + pairs[_G].sum(), pairs[_C, _G]]) / pairs.sum())


def _sites(exons: Exons, kind: int) -> Integers:
    return exons.starts[exons.opens == kind] if kind in (START, ACCEPTOR) else exons.ends[exons.closes == kind]


def _log_odds(coding: Floats, noncoding: Floats, order: int) -> Floats:
    inside, outside = (conditionals(shortened(counts, order + 1), _STRENGTH) for counts in (coding, noncoding))
    return np.asarray(np.log(inside / outside))


def _class_chains(coding: Floats, noncoding: Floats) -> Floats:
    """Two classes, each with half the coding DNA. Noncoding DNA is weighted to have the same GC contents."""
    sizes = coding.sum(axis=(1, 2))
    richness = np.clip(3 * (np.cumsum(sizes) - sizes / 2) / sizes.sum() - 1, 0, 1)
    matched = 10 * sizes / np.maximum(noncoding.sum(axis=1), 2 * sizes + 1)
    classes = [(np.tensordot(shares, coding, 1), shares * matched @ noncoding) for shares in (1 - richness, richness)]
    return np.array([_log_odds(inside, both_strands(outside), 4) for inside, outside in classes])
