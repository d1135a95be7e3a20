"""From contigs to named genes, with a given model or with one that is trained on them."""

import warnings
from collections import Counter
from itertools import compress, pairwise
from typing import Any

import numpy as np

from ....core.errors import InputError
from ....core.progress import Report
from ..assembly import Contig
from ..genome import UNKNOWN, Genome
from ..results import SURE_OF_TABLE, Gene
from .model import ProkaryoticModel
from .scoring import Calls, call, survey
from .tables import TABLES, genome_evidence, likeliest, table_evidence
from .training import self_train

_FOREIGN = 12.0  # the log Bayes factor from which a contig has another table than the rest of its genome
_EUKARYOTIC = 6.0  # log-odds


def predict_prokaryotic(contigs: list[Contig], model: ProkaryoticModel, table: int | None) -> list[Gene]:
    """Each contig is judged alone. The general model chooses a table for each, unless one is given."""
    chooses = table is None and model.takes_any_table
    model = model._replace(table=table or model.table)
    calls = call(survey(genome := Genome(contigs, model.table), model), model)
    genes = _named(genome, calls)
    if chooses:
        tables, posteriors = likeliest(table_evidence(contigs, genome, calls, model))
        genes = _recalled(genes, contigs, tables != 11, tables, model)
        if doubts := {contigs[index].name: float(posteriors[index]) for index in np.flatnonzero(posteriors < 0.9995)}:
            genes = [g._replace(table_posterior=doubts[g.record]) if g.record in doubts else g for g in genes]
    return genes


def self_trained_genes(
    contigs: list[Contig], general: ProkaryoticModel, table: int | None, insist: bool, report: Report
) -> tuple[list[Gene], ProkaryoticModel]:
    """The genes of one genome, and its model. A contig that clearly has another table is left to the general model."""
    model = general._replace(table=table or 11)
    calls = call(found := survey(genome := Genome(contigs, model.table), model), model)
    foreign, tables, posterior = np.zeros(len(contigs), bool), np.full(len(contigs), model.table), 1.0
    if table is None:
        best, certainty = likeliest(genome_evidence(contigs, genome, calls, general))
        chosen, posterior = int(best), float(certainty)
        if len(contigs) > 1:
            evidence = table_evidence(contigs, genome, calls, general)
            tables = likeliest(evidence)[0]
            own = np.where(np.isfinite(own := evidence[:, list(TABLES).index(chosen)]), own, 0)
            foreign = evidence.max(axis=1) - own > _FOREIGN
        if chosen != 11 or foreign.any():
            model, genome = general._replace(table=chosen), Genome(list(compress(contigs, ~foreign)), chosen)
            calls = call(found := survey(genome, model), model)
    if not insist and (reason := _eukaryotic_signs(contigs, _named(genome, calls), genome.names)):
        raise InputError(
            f"this DNA does not look prokaryotic: {reason}. For a eukaryote, give a --model from genes-train. "
            "To train on it as a prokaryote all the same, give --prokaryote (prokaryote=True in Python)"
        )
    model, calls = self_train(found, calls, model, report)
    genes = _recalled(_named(genome, calls, posterior), contigs, foreign, tables, general)
    if foreign.any():
        name, other = contigs[foreign.argmax()].name, tables[foreign.argmax()]
        message = f"{foreign.sum():,} records were left to the general model, since their translation table differs"
        warnings.warn(f"{message}: {name!r} has table {other}, not {model.table}", stacklevel=3)
    _warn_of_tables(genes)
    return genes, model


def warn_of_doubts(contigs: list[Contig], genes: list[Gene]) -> None:
    """About genes that a prokaryotic model has called."""
    if reason := _eukaryotic_signs(contigs, genes, [contig.name for contig in contigs]):
        warnings.warn(f"this DNA does not look prokaryotic, so most calls may be false: {reason}", stacklevel=3)
    _warn_of_tables(genes)


def _warn_of_tables(genes: list[Gene]) -> None:
    if doubts := {gene.record: gene for gene in genes if gene.table_posterior < SURE_OF_TABLE}:
        gene = next(iter(doubts.values()))
        warnings.warn(
            f"the translation table is in doubt for {len(doubts):,} of the records, such as {gene.record!r} "
            f"(table {gene.table}, posterior {gene.table_posterior:.2f}); --table settles it",
            stacklevel=4,
        )


def _eukaryotic_signs(contigs: list[Contig], genes: list[Gene], names: list[str]) -> str | None:
    """Eukaryotes have sparse genes and no operons. Prokaryotes that are half pseudogenes still have operons.

    A gene's next neighbour is on its strand and within 20 bases for 13 in 100 or more in prokaryotes, and for 4 in
    100 of the calls in eukaryotes.
    """
    judged = set(names)
    size = sum(np.count_nonzero(contig.codes < UNKNOWN) for contig in contigs if contig.name in judged)
    if (coding := sum(gene.end - gene.start for gene in genes)) >= 0.8 * size:
        return None
    pairs = [(a, b) for a, b in pairwise(genes) if a.record == b.record]
    n_close = sum(a.strand == b.strand and -9 < b.start - a.end < 20 for a, b in pairs)
    log_odds = n_close * np.log(0.04 / 0.13) + (len(pairs) - n_close) * np.log(0.96 / 0.87)
    if log_odds + max(0.45 * size - coding, 0) / 1000 < _EUKARYOTIC:
        return None
    return (
        f"genes would cover {coding / size:.0%} of it, and {n_close:,} of {len(pairs):,} neighbours lie as in operons"
    )


def _recalled(
    genes: list[Gene], contigs: list[Contig], which: np.ndarray, tables: np.ndarray, general: ProkaryoticModel
) -> list[Gene]:
    """The genes, with those of some contigs called anew with their own tables."""
    if not which.any():
        return genes
    places = {contig.name: index for index, contig in enumerate(contigs)}
    genes = [gene for gene in genes if not which[places[gene.record]]]
    for table in np.unique(tables[which]).tolist():
        genes += predict_prokaryotic(list(compress(contigs, which & (tables == table))), general, table)
    return sorted(genes, key=lambda gene: places[gene.record])


def _named(genome: Genome, calls: Calls, table_posterior: float = 1.0) -> list[Gene]:
    spans = calls.spans
    lefts, rights, reverse = genome.on_forward_strand(spans.starts, spans.ends)
    records = genome.record_at(lefts)
    offsets, order = genome.offsets[records], np.argsort(lefts, kind="stable")
    places = records, reverse, lefts - offsets, rights - offsets
    columns = *places, calls.posteriors, calls.exact_posteriors, spans.opened, spans.closed
    genes, numbers = [], Counter[int]()
    shared: list[Any] = [0, (), genome.table, table_posterior]
    for record, is_reverse, left, right, *rest in zip(*(each[order].tolist() for each in columns), strict=True):
        numbers[record] += 1
        name = genome.names[record]
        genes.append(Gene(f"{name}_{numbers[record]}", name, "+-"[is_reverse], ((left, right),), *rest, *shared))
    return genes
