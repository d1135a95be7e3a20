"""How much a candidate looks like coding DNA: by the general model, and by the genome's own."""

import numpy as np

from ....core.arrays import Floats
from ....engine.segments.periodic import Spans
from ....training.markov import both_strands, conditionals
from ..genetic_codes import codon_number, stop_codons
from ..genome import Genome
from .candidates import IS_GC, gc_fractions, inner_sums

_GC_RANGE = (0.25, 0.72)  # of the genes behind the general model, which is not extrapolated
_STRENGTH = 200.0  # observations that a context needs to count as much as the next shorter one
_NULL_STRENGTH = 2000.0  # more, since repeats and missed genes would otherwise be learnt by heart
_ATYPICAL = 0.12  # the share of genes, those poorest in GC, with a chain of their own: acquired genes tend to be so


def general_log_odds(genome: Genome, spans: Spans, general: Floats, table: int) -> tuple[Floats, Floats]:
    """Against the same words without a frame, at each span's own GC content; and that content."""
    general = general.reshape(2, 3, -1, 64).copy()
    for codon in {"TAA", "TAG", "TGA"} - set(stop_codons(table)):  # an amino acid here, so no evidence against a gene
        general[:, 2, :, codon_number(codon)] = 0
    intercepts, slopes, n_gc = inner_sums(genome, spans, np.array([*general.reshape(2, 3, -1), np.tile(IS_GC, 64)]))
    gc = np.clip(n_gc / (spans.ends - spans.starts - 6), *_GC_RANGE)
    return intercepts + slopes * (gc - 0.5), gc


def surprise(spans: Spans, gc: Floats, table: int) -> Floats:
    """-log P(no stop codon) in random DNA of each span's GC content. It speaks for a gene of any codon usage."""
    strong = gc / 2
    stops = sum(
        strong ** (n := sum(map(codon.count, "GC"))) * (0.5 - strong) ** (3 - n) for codon in stop_codons(table)
    )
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
