"""Estimate a genome's own parameters from genes, annotated or called."""

import numpy as np

from ....core.arrays import Floats
from ....engine.periodic import Spans
from ..markov import both_strands, conditionals
from .candidates import gc_fractions
from .genome import Genome
from .model import ProkaryoticModel
from .spacing import estimate_gaps, estimate_lengths
from .starts import estimate_starts

STRENGTH = 200.0  # observations that a context needs to count as much as the next shorter one
_DECOYS = 5000


def estimate(genome: Genome, genes: Spans, candidates: Spans, prior: ProkaryoticModel) -> ProkaryoticModel:
    """The table, the general coding model and the weights are the prior's."""
    coding, noncoding = word_counts(genome, genes)
    decoys = candidates.starts[candidates.opened][:: 1 + len(candidates.starts) // _DECOYS]
    gc = gc_fractions(genome, genes)
    odd = genes.take(gc < np.quantile(gc, 0.12))
    atypical = genome.words.counts(odd.starts + 3, odd.ends - 3)
    classes = [coding, atypical]
    shuffled = [np.tile(both_strands(each.sum(axis=0)), (3, 1)) for each in classes]
    tables = [conditionals(each, STRENGTH) for each in classes] + [
        conditionals(each, 10 * STRENGTH) for each in shuffled
    ]
    return prior._replace(
        coding=np.log(tables / conditionals(noncoding, 10 * STRENGTH)),
        starts=estimate_starts(genome.words, genes.starts[genes.opened], decoys, coding, noncoding),
        gaps=estimate_gaps(genome, genes, candidates, prior.gaps),
        lengths=estimate_lengths(genes, prior.lengths),
    )


def word_counts(genome: Genome, genes: Spans) -> tuple[Floats, Floats]:
    """In each phase of the genes, and on both strands between them."""
    lefts, rights, _ = genome.on_forward_strand(genes.starts, genes.ends)
    order = np.argsort(lefts)
    starts, ends = np.append(0, np.maximum.accumulate(rights[order])), np.append(lefts[order], genome.half)
    between = genome.words.counts(starts, np.maximum(starts, ends)).sum(axis=0)
    return genome.words.counts(genes.starts + 3, genes.ends - 3), both_strands(between)
