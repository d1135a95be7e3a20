"""Estimate a genome's own parameters from genes, annotated or called."""

import numpy as np

from ....core.arrays import Floats
from ....engine.segments.periodic import Spans
from ....training.markov import both_strands
from ..genome import Genome
from .coding import estimate_coding
from .model import ProkaryoticModel
from .spacing import MEAN_GAPS, estimate_gaps, estimate_lengths
from .starts import estimate_codons, estimate_starts


def estimate(genome: Genome, genes: Spans, candidates: Spans, prior: ProkaryoticModel) -> ProkaryoticModel:
    """The table, the general coding model and the weights are the prior's."""
    coding, noncoding = _word_counts(genome, genes)
    return prior._replace(
        coding=estimate_coding(genome, genes, coding, noncoding),
        codons=estimate_codons(genome.words, genes, noncoding),
        starts=estimate_starts(genome.words, genes.starts[genes.opened], coding, noncoding),
        gaps=estimate_gaps(genome, genes, candidates, prior.gaps),
        mean_gap=float(np.clip(noncoding.sum() / 2 / len(genes.starts), *MEAN_GAPS)),
        lengths=estimate_lengths(genes, prior.lengths),
    )


def _word_counts(genome: Genome, genes: Spans) -> tuple[Floats, Floats]:
    """In each phase of the genes, and on both strands between them."""
    lefts, rights, _ = genome.on_forward_strand(genes.starts, genes.ends)
    lefts, rights = np.append(lefts, genome.copies[0]), np.append(rights, genome.copies[1])
    order = np.argsort(lefts)
    starts, ends = np.append(0, np.maximum.accumulate(rights[order])), np.append(lefts[order], genome.half)
    between = genome.words.counts(starts, np.maximum(starts, ends)).sum(axis=0)
    return genome.words.counts(genes.starts + 3, genes.ends - 3), both_strands(between)
