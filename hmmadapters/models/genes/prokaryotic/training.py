"""Train on a genome alone, by turns of calling genes and counting them, or on its annotation."""

import numpy as np

from ....core.arrays import Floats, Integers
from ....core.errors import InputError
from ....core.progress import Report
from ....engine.segments.periodic import Spans
from ....training.markov import both_strands
from ..assembly import Annotated
from ..genome import Genome
from .candidates import SHORTEST_GENE, estimate_coding, find_candidates
from .model import ProkaryoticModel
from .scoring import Calls, ScannedGenome, call
from .spacing import MEAN_GAPS, estimate_gaps, estimate_lengths
from .starts import estimate_codons, estimate_starts

FEWEST_GENES = 50  # with fewer, the general model is the better one
ROUNDS = 2


def self_train(found: ScannedGenome, calls: Calls, general: ProkaryoticModel, report: Report) -> ProkaryoticModel:
    """From the general model's calls, the genome's own model, if they are enough."""
    if len(calls.spans.starts) < FEWEST_GENES:
        return general
    model = estimate(found.genome, calls.spans, found.spans, general)
    for done in range(1, ROUNDS):
        report("Training", done, ROUNDS)
        model = estimate(found.genome, call(found, model).spans, found.spans, general)
    return model


def train_on_annotation(annotated: Annotated, general: ProkaryoticModel, table: int | None) -> ProkaryoticModel:
    tables = [given] if (given := annotated.table if table is None else table) is not None else [11, 4]
    contigs, options = [contig._replace(circular=False) for contig in annotated.contigs], []
    for each in tables:
        candidates = find_candidates(genome := Genome(contigs, each), each)
        options.append((each, genome, candidates, annotated_genes(genome, annotated, candidates)))
    table, genome, candidates, genes = max(options, key=lambda option: len(option[3].starts))
    if len(genes.starts) < max(FEWEST_GENES, len(annotated.genes) / 2):
        raise InputError(
            f"{len(genes.starts)} of the {len(annotated.genes)} annotated genes are open reading frames of at least "
            f"{SHORTEST_GENE} bases with table {table}; training needs half, and {FEWEST_GENES}"
        )
    return estimate(genome, genes, candidates, general._replace(table=table))


def annotated_spans(genome: Genome, annotated: Annotated) -> tuple[Integers, Integers]:
    """The starts and ends, in the genome's array, of the genes in one part."""
    offsets = dict(zip(genome.names, genome.offsets.tolist(), strict=True))
    rows = [
        (offsets[gene.record], *gene.parts[0], gene.strand == "-", gene.phase)
        for gene in annotated.genes
        if len(gene.parts) == 1
    ]
    offset, left, right, reverse, phase = np.array(rows, np.int64).reshape(-1, 5).T
    starts = np.where(reverse, 2 * genome.half - offset - right, offset + left) + phase
    return starts, starts + (right - left - phase) // 3 * 3


def annotated_genes(genome: Genome, annotated: Annotated, candidates: Spans) -> Spans:
    """The annotated genes that are candidates too. That leaves out misplaced ones, and rare start codons."""
    starts, ends = annotated_spans(genome, annotated)
    size = 2 * genome.half
    keys = starts * size + ends
    with_stops = np.append(keys, keys + 3)  # GTF, and some GFF3, leave the stop codon out of the CDS
    return candidates.take(np.isin(candidates.starts * size + candidates.ends, with_stops))


def estimate(genome: Genome, genes: Spans, candidates: Spans, prior: ProkaryoticModel) -> ProkaryoticModel:
    """From a genome's genes. The table, the general coding model and the weights are the prior's."""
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
