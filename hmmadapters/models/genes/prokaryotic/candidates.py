"""Every stretch that could be a gene, and how much it looks like coding DNA.

A candidate runs from a start codon or a record's edge, to the next stop codon or edge.
"""

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, run_bounds
from ....engine.segments import periodic
from ....engine.segments.periodic import Spans
from ....training.markov import both_strands, conditionals
from ..genetic_codes import codon_number, stop_codons
from ..genome import OUTSIDE, Genome

START_CODONS = ("ATG", "GTG", "TTG")
SHORTEST_GENE = 90  # bases, with the stop codon
IS_GC = np.array([[0.0, 1.0, 1.0, 0.0]] * 3)
_GC_RANGE = (0.25, 0.72)  # of the genes behind the general model, which is not extrapolated
_STRENGTH = 200.0  # observations that a context needs to count as much as the next shorter one
_NULL_STRENGTH = 2000.0  # more, since repeats and missed genes would otherwise be learnt by heart
_ATYPICAL = 0.12  # the share of genes, those poorest in GC, with a chain of their own: acquired genes tend to be so


def find_candidates(genome: Genome, table: int) -> Spans:
    marks = np.full([OUTSIDE + 1] * 3, periodic.WALL, np.uint8)
    marks[:OUTSIDE, :OUTSIDE, :OUTSIDE] = periodic.PLAIN
    for codons, mark in (START_CODONS, periodic.OPENS), (stop_codons(table), periodic.CLOSES):
        for codon in codons:
            marks[tuple(DNA.encode(codon))] = mark
    return periodic.spans(genome.codes, marks, SHORTEST_GENE)


def inner_sums(genome: Genome, spans: Spans, table: Floats) -> Floats:
    """The sums of periodic tables over all but the first and last codons."""
    return genome.words.sums(table, spans.starts + 3, spans.ends - 3)


def gc_fractions(genome: Genome, spans: Spans) -> Floats:
    return inner_sums(genome, spans, IS_GC) / (spans.ends - spans.starts - 6)


class Frames:
    """The open reading frames: runs of candidates with one end, which differ only in their starts."""

    def __init__(self, spans: Spans) -> None:
        bounds = run_bounds(spans.ends) if len(spans.ends) else np.zeros(1, np.int64)
        self.firsts, self.lasts, self.sizes = bounds[:-1], bounds[1:] - 1, np.diff(bounds)

    def spread(self, values: Floats | Integers) -> Floats:
        """From a value for each frame to one for each candidate."""
        return np.repeat(values, self.sizes)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)

    def best(self, values: Floats) -> Integers:
        """The candidate of each frame with the greatest value."""
        tops = np.flatnonzero(values == self.spread(np.maximum.reduceat(values, self.firsts)))
        return tops[np.searchsorted(tops, self.firsts)]


def general_log_odds(genome: Genome, spans: Spans, general: Floats, table: int) -> tuple[Floats, Floats]:
    """Against the same words without a frame, at each span's own GC content; and that content."""
    general = general.reshape(2, 3, -1, 64).copy()
    for codon in {"TAA", "TAG", "TGA"} - set(stop_codons(table)):  # an amino acid here, so no evidence against a gene
        general[:, 2, :, codon_number(codon)] = 0
    intercepts, slopes, n_gc = inner_sums(genome, spans, np.array([*general.reshape(2, 3, -1), np.tile(IS_GC, 64)]))
    gc = np.clip(n_gc / (spans.ends - spans.starts - 6), *_GC_RANGE)
    return intercepts + slopes * (gc - 0.5), gc


def no_stop_score(spans: Spans, gc: Floats, table: int) -> Floats:
    """-log P(no stop codon) in random DNA of each span's GC content. It speaks for a gene of any codon usage."""
    strong = gc / 2
    strong_counts = (sum(map(codon.count, "GC")) for codon in stop_codons(table))
    stops = sum(strong**n * (0.5 - strong) ** (3 - n) for n in strong_counts)
    return -np.log1p(-stops) * (spans.ends - spans.starts) / 3


def own_log_odds(genome: Genome, spans: Spans, coding: Floats) -> tuple[Floats, Floats]:
    """By the likelier class of genes: against noncoding DNA, and against genes' words without a frame.

    The second keeps an RNA gene or a repeat from passing for coding on base composition alone.
    """
    typical, atypical, *frameless = inner_sums(genome, spans, coding)
    likelier = np.maximum(typical, atypical + np.log(_ATYPICAL))
    return likelier, likelier - np.maximum(*frameless)


def estimate_coding(genome: Genome, genes: Spans, coding: Floats, noncoding: Floats) -> Floats:
    """From the genes, and counts of words in them and between them."""
    gc = gc_fractions(genome, genes)
    odd = genes.take(gc <= np.quantile(gc, _ATYPICAL))
    classes = [coding, genome.words.counts(odd.starts + 3, odd.ends - 3)]
    frameless = [np.tile(both_strands(each.sum(axis=0)), (3, 1)) for each in classes]
    chains = [conditionals(np.array(classes), _STRENGTH), conditionals(np.array(frameless), _NULL_STRENGTH)]
    return np.log(np.concatenate(chains) / conditionals(noncoding, _NULL_STRENGTH))
