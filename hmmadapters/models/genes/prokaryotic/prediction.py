"""From contigs to named genes, with a given model or with one that is trained on them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise
from typing import Any

import numpy as np

from ....core.errors import InputError
from ....core.progress import Report
from ...streaming import batches, map_stream
from ..assembly import Contig
from ..genome import UNKNOWN, Genome
from ..results import SURE_OF_TABLE, Gene, Genes
from .model import ProkaryoticModel
from .scoring import LEAST_CONSIDERED, THRESHOLD, Calls, calibrated, call, candidate_frames, scan_genome
from .tables import TABLES, genome_evidence, likeliest, table_evidence
from .training import self_train

_FOREIGN = 12.0  # the log Bayes factor from which a contig has another table than the rest of its genome
_BATCH, _BATCHES_HELD = 1 << 19, 32  # short records are decoded together, up to this many bases
_EUKARYOTIC = 6.0  # log-odds


def streamed_genes(
    contigs: Iterable[Contig], model: ProkaryoticModel, table: int | None, threads: int | None, report: Report
) -> Iterator[Genes]:
    """A batch at a time, and at least one."""
    model, diagnostics, done = model._replace(table=table or model.table), Diagnostics(), 0

    def predict(batch: list[Contig]) -> tuple[list[Contig], list[Gene]]:
        return batch, predict_prokaryotic(batch, model, table)

    for batch, genes in map_stream(predict, batches(contigs, Contig.footprint, _BATCH), threads, _BATCHES_HELD):
        diagnostics.add(batch, genes)
        report("Finding genes in records", done := done + len(batch), None)
        yield Genes(genes, batch, model)
    if not done:
        yield Genes([], [], model)
    if reason := diagnostics.eukaryotic_signs:
        warnings.warn(f"this DNA does not look prokaryotic, so most calls may be false: {reason}", stacklevel=2)
    diagnostics.warn_of_tables()


def predict_prokaryotic(contigs: list[Contig], model: ProkaryoticModel, table: int | None) -> list[Gene]:
    """Each contig is judged alone. The general model chooses a table for each, unless one is given."""
    chooses = table is None and model.takes_any_table
    model = model._replace(table=table or model.table)
    found = candidate_frames(scan_genome(genome := Genome(contigs, model.table), model), model, LEAST_CONSIDERED)
    genes = _named(genome, calibrated(genome, found, model))
    if chooses:
        tables, posteriors = likeliest(table_evidence(contigs, genome, found.calls.above(THRESHOLD), model))
        genes = _recalled(genes, contigs, tables != 11, tables, model)
        if unsure := {contigs[index].name: float(posteriors[index]) for index in np.flatnonzero(posteriors < 0.9995)}:
            genes = [g._replace(table_posterior=unsure[g.record]) if g.record in unsure else g for g in genes]
    return genes


def self_trained_genes(
    contigs: list[Contig], general: ProkaryoticModel, table: int | None, insist: bool, report: Report
) -> Genes:
    """The genes of one genome. A contig that clearly has another table is left to the general model."""
    model = general._replace(table=table or 11)
    calls = call(found := scan_genome(genome := Genome(contigs, model.table), model), model)
    foreign, tables, posterior = np.zeros(len(contigs), bool), np.full(len(contigs), model.table), 1.0
    if table is None:
        best, certainty = likeliest(genome_evidence(contigs, genome, calls, general))
        chosen, posterior = int(best), float(certainty)
        if len(contigs) > 1:
            evidence = table_evidence(contigs, genome, calls, general, least_sign=_FOREIGN / 5)
            tables = likeliest(evidence)[0]
            own = np.where(np.isfinite(own := evidence[:, list(TABLES).index(chosen)]), own, 0)
            foreign = evidence.max(axis=1) - own > _FOREIGN
        if chosen != 11 or foreign.any():
            model, genome = general._replace(table=chosen), Genome(list(compress(contigs, ~foreign)), chosen)
            calls = call(found := scan_genome(genome, model), model)
    if not insist and (reason := Diagnostics().add(list(genome.contigs), _named(genome, calls)).eukaryotic_signs):
        raise InputError(
            f"this DNA does not look prokaryotic: {reason}. For a eukaryote, give --eukaryote, or --model human, fly "
            "or arabidopsis. To train on it as a prokaryote all the same, give --prokaryote (prokaryote=True in Python)"
        )
    model = self_train(found, calls, model, report)
    calls = calibrated(genome, candidate_frames(found, model, LEAST_CONSIDERED), model)
    report("Training", 1, 1)
    genes = _recalled(_named(genome, calls, posterior), contigs, foreign, tables, general)
    if foreign.any():
        name, other = contigs[foreign.argmax()].name, tables[foreign.argmax()]
        message = f"{foreign.sum():,} records were left to the general model, since their translation table differs"
        warnings.warn(f"{message}: {name!r} has table {other}, not {model.table}", stacklevel=3)
    Diagnostics().add([], genes).warn_of_tables()
    return Genes(genes, contigs, model)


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


class Diagnostics:
    """Reasons to distrust calls, gathered over an input: DNA that looks eukaryotic, and unclear translation tables."""

    def __init__(self) -> None:
        self.n_bases = self.n_coding = self.n_neighbours = self.n_close = self.n_unclear = 0
        self.unclear: Gene | None = None  # the first gene whose table is

    def add(self, contigs: list[Contig], genes: list[Gene]) -> "Diagnostics":
        self.n_bases += sum(int(np.count_nonzero(contig.codes < UNKNOWN)) for contig in contigs)
        self.n_coding += sum(gene.parts[0][1] - gene.parts[0][0] for gene in genes)
        neighbours = [(a, b) for a, b in pairwise(genes) if a.record == b.record]
        self.n_neighbours += len(neighbours)
        self.n_close += sum(a.strand == b.strand and -9 < b.parts[0][0] - a.parts[0][1] < 20 for a, b in neighbours)
        unclear = [gene for gene in genes if gene.table_posterior < SURE_OF_TABLE]
        self.n_unclear += len({gene.record for gene in unclear})
        self.unclear = self.unclear or next(iter(unclear), None)
        return self

    @property
    def eukaryotic_signs(self) -> str | None:
        """Eukaryotes have sparse genes and no operons. Prokaryotes that are half pseudogenes still have operons.

        A gene's next neighbour is on its strand and within 20 bases for 13 in 100 or more in prokaryotes, and for 4 in
        100 of the calls in eukaryotes.
        """
        log_odds = self.n_close * np.log(0.04 / 0.13) + (self.n_neighbours - self.n_close) * np.log(0.96 / 0.87)
        log_odds += max(0.45 * self.n_bases - self.n_coding, 0) / 1000
        if self.n_coding >= 0.8 * self.n_bases or log_odds < _EUKARYOTIC:
            return None
        return (
            f"genes would cover {self.n_coding / self.n_bases:.0%} of it, and {self.n_close:,} of "
            f"{self.n_neighbours:,} neighbours lie as in operons"
        )

    def warn_of_tables(self) -> None:
        if gene := self.unclear:
            warnings.warn(
                f"the translation table is in doubt for {self.n_unclear:,} of the records, such as {gene.record!r} "
                f"(table {gene.table}, posterior {gene.table_posterior:.2f}); --table settles it",
                stacklevel=2,
            )
