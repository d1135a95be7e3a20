"""Train on a genome alone, by turns of calling genes and counting them, or on its annotation."""

import numpy as np

from ....core.arrays import Integers
from ....core.errors import InputError
from ....engine.segments.periodic import Spans
from ..annotation import Annotated
from ..genome import Genome
from .candidates import SHORTEST_GENE, find_candidates
from .coding import general_log_odds
from .estimation import estimate
from .model import ProkaryoticModel
from .scoring import Calls, Survey, call, survey

FEWEST_GENES = 50  # with fewer, the general model is the better one
ROUNDS = 2
_READ_THROUGH = 90  # bases after a TGA that are tested for being coding
_STILL_CODING = -2.0  # their log-odds; a real stop codon among them costs far more
_TGA = 0b111000


def self_train(genome: Genome, general: ProkaryoticModel, table: int | None) -> tuple[ProkaryoticModel, Calls]:
    """The model, and the genes that it calls."""
    model, found, calls = first_calls(genome, general, table)
    if len(calls.spans.starts) >= FEWEST_GENES:
        for _ in range(ROUNDS):
            model = estimate(genome, calls.spans, found.spans, general._replace(table=model.table))
            calls = call(found, model)
    return model, calls


def first_calls(genome: Genome, general: ProkaryoticModel, table: int | None) -> tuple[ProkaryoticModel, Survey, Calls]:
    """By the general model. Without a table, 11 or 4 is chosen."""
    model = general._replace(table=11 if table is None else table)
    calls = call(found := survey(genome, model), model)
    if table is None and reads_through_tga(genome, calls.spans, general):
        return first_calls(genome, general, 4)
    return model, found, calls


def reads_through_tga(genome: Genome, genes: Spans, general: ProkaryoticModel) -> bool:
    """Whether genes called with table 11 go on coding after TGA, as they do where it means tryptophan.

    At least 6 in 10 do with table 4, and at most 15 in 100 by chance. The prior odds of table 4 are 1 to 100.
    """
    ends = genes.ends[genes.closed & (genome.words.values[genes.ends - 1] & 63 == _TGA)]
    ends = ends[genome.words.sums(np.ones((3, 4)), ends, ends + _READ_THROUGH) == _READ_THROUGH]  # with no edge or N
    after = Spans(ends - 3, ends + _READ_THROUGH + 3, *np.ones((2, len(ends)), bool))
    coding = general_log_odds(genome, after, general.general, 4)[0] > _STILL_CODING
    return bool(coding.sum() * np.log(0.6 / 0.15) + (~coding).sum() * np.log(0.4 / 0.85) > np.log(100))


def train_on_annotation(annotated: Annotated, general: ProkaryoticModel, table: int | None) -> ProkaryoticModel:
    genome = Genome(annotated.records)
    tables = [given] if (given := annotated.table if table is None else table) is not None else [11, 4]
    options = [
        (each, candidates := find_candidates(genome, each), annotated_genes(genome, annotated, candidates))
        for each in tables
    ]
    table, candidates, genes = max(options, key=lambda option: len(option[2].starts))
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
