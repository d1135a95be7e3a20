"""The genes that a finder calls, and their sequences and files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...core.arrays import Integers
from ...core.frames import frame_of_rows
from ...formats.fasta import fasta_lines
from ...formats.files import FilePath, write_lines
from ...formats.gff3 import VERSION_LINE, feature_line, gff3_attributes, gtf_attributes, region_line
from .assembly import Contig, coding_bases
from .genetic_codes import as_letters, translate

SURE_OF_TABLE = 0.95  # below this posterior, a translation table is said to be in doubt


class Gene(NamedTuple):
    """Coordinates are 0-based, half-open and on the forward strand. They include the stop codon."""

    name: str
    record: str
    strand: str  # + or -
    parts: tuple[tuple[int, int], ...]  # the coding parts, from left to right; an end may pass a circular record's
    posterior: float  # that there is a gene in this frame; of a spliced gene, that of its surest exon
    exact_posterior: float  # that there is this very gene, its start included
    has_start: bool = True  # False if cut off by the record's end, or by a run of N
    has_stop: bool = True
    phase: int = 0  # the bases before the first whole codon, in a spliced gene without its start
    part_posteriors: tuple[float, ...] = ()  # of each exon of a spliced gene
    table: int = 11  # the translation table
    table_posterior: float = 1.0  # where the finder chose the table

    @property
    def start(self) -> int:
        """The left end, whichever the strand."""
        return self.parts[0][0]

    @property
    def end(self) -> int:
        return self.parts[-1][1]

    @property
    def length(self) -> int:
        """Of the coding parts together."""
        return sum(end - start for start, end in self.parts)

    def scored_parts(self) -> list[tuple[tuple[int, int], float]]:
        """Each part with its posterior."""
        return list(zip(self.parts, self.part_posteriors or [self.posterior] * len(self.parts), strict=True))


class Genes(Sequence[Gene]):
    """A genome's genes, by record and from left to right, with the `model` that called them.

    It is no list, since genes that were added to it would be read from the wrong records.
    """

    def __init__(self, genes: list[Gene], contigs: list[Contig], model: Any) -> None:
        self._genes, self._contigs, self.model = genes, contigs, model
        self.records = {contig.name: contig.codes for contig in contigs}
        self.circular = {contig.name for contig in contigs if contig.circular}

    @classmethod
    def joined(cls, parts: Iterable["Genes"]) -> "Genes":
        """The parts of one stream. If all their genes have one table, so has the model."""
        parts = list(parts)
        genes, model = [gene for part in parts for gene in part], parts[0].model
        if len(tables := {gene.table for gene in genes}) == 1:
            model = model._replace(table=tables.pop())
        return cls(genes, [contig for part in parts for contig in part._contigs], model)

    def __iter__(self) -> Iterator[Gene]:
        return iter(self._genes)

    def __len__(self) -> int:
        return len(self._genes)

    def __getitem__(self, index: Any) -> Any:
        return self._genes[index]

    def __repr__(self) -> str:
        return f"<{len(self):,} genes on {len(self.records):,} records, by {self.model!r}>"

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each gene."""
        return frame_of_rows(self, [*Gene._fields[:2], "start", "end", *Gene._fields[2:]])

    def nucleotides(self, gene: Gene) -> str:
        """From the 5' end."""
        return as_letters(self._bases(gene))

    def protein(self, gene: Gene) -> str:
        """Without the stop. Any start codon gives M."""
        letters = translate(self._bases(gene)[gene.phase :], gene.table).removesuffix("*")
        return "M" + letters[1:] if gene.has_start else letters

    def write_gff3(self, path: FilePath) -> None:
        write_lines(path, self.gff3_lines())

    def write_gtf(self, path: FilePath) -> None:
        write_lines(path, self.gtf_lines())

    def write_proteins(self, path: FilePath) -> None:
        write_lines(path, self.fasta_lines(proteins=True))

    def write_nucleotides(self, path: FilePath) -> None:
        write_lines(path, self.fasta_lines(proteins=False))

    def plot(self, record: str | None = None, start: int = 0, end: int | None = None) -> Any:
        """A Matplotlib figure of a record's genes in their six frames. By default, the longest record."""
        from .plots import gene_map

        return gene_map(self, record, start, end)

    def fasta_lines(self, proteins: bool) -> Iterator[str]:
        for gene in self:
            name, record = (re.sub(r"\s", "_", text) for text in (gene.name, gene.record))
            header = f"{name} {record}:{gene.start + 1}-{gene.end}({gene.strand})"
            yield from fasta_lines(header, self.protein(gene) if proteins else self.nucleotides(gene))

    def gff3_lines(self, with_version: bool = True) -> Iterator[str]:
        if with_version:
            yield VERSION_LINE
        yield from (region_line(name, len(codes)) for name, codes in self.records.items() if len(codes))
        for record, genes in groupby(self, key=lambda gene: gene.record):
            if record in self.circular:
                yield feature_line(record, "region", 0, len(self.records[record]), "Is_circular=true")
            for gene in genes:
                yield from _gff3_rows(gene)

    def gtf_lines(self) -> Iterator[str]:
        for gene in self:
            yield from _gtf_rows(gene)

    def _bases(self, gene: Gene) -> Integers:
        return coding_bases(self.records[gene.record], gene.parts, gene.strand)


def _gff3_rows(gene: Gene) -> Iterator[str]:
    """gffread names a protein after its CDS's parent or, without one, after the CDS. That row has the gene's name."""

    def row(kind: str, part: tuple[int, int], attributes: str, score: float, phase: int | None = None) -> str:
        return feature_line(gene.record, kind, *part, attributes, gene.strand, score, phase)

    span, names = (gene.start, gene.end), {"ID": gene.name, "locus_tag": gene.name}
    yield row("gene", span, gff3_attributes(names | {"ID": f"gene-{gene.name}"}), gene.posterior)
    if gene.part_posteriors:
        yield row("mRNA", span, gff3_attributes({"ID": gene.name, "Parent": f"gene-{gene.name}"}), gene.exact_posterior)
        for part, score in gene.scored_parts():
            yield row("exon", part, gff3_attributes({"Parent": gene.name}), score)
        names = {"ID": f"cds-{gene.name}", "Parent": gene.name}
    attributes = gff3_attributes(names | _notes(gene))
    for part, score, phase in _stretch(gene, 0, gene.length):
        yield row("CDS", part, attributes, score, phase)


def _gtf_rows(gene: Gene) -> Iterator[str]:
    """As GTF 2.2 has it, the CDS leaves out the stop codon, and an intron may split a start or stop codon's rows."""
    names = {"gene_id": f"gene-{gene.name}", "transcript_id": gene.name}
    transcript = gene.record, "transcript", gene.start, gene.end, gtf_attributes(names | _notes(gene))
    yield feature_line(*transcript, gene.strand, gene.exact_posterior)
    attributes, stop = gtf_attributes(names), gene.length - 3 * gene.has_stop
    stretches = {"exon": (0, gene.length), "CDS": (0, stop), "start_codon": (0, 3 * gene.has_start)}
    for kind, (first, last) in (stretches | {"stop_codon": (stop, gene.length)}).items():
        for part, score, phase in _stretch(gene, first, last):
            frame = None if kind == "exon" else phase
            yield feature_line(gene.record, kind, *part, attributes, gene.strand, score, frame)


def _notes(gene: Gene) -> dict[str, str]:
    notes = {"transl_table": str(gene.table), "exact_posterior": f"{gene.exact_posterior:.3f}"}
    if gene.table_posterior < SURE_OF_TABLE:
        notes["table_posterior"] = f"{gene.table_posterior:.2f}"
    if missing := [end for end, has in (("start", gene.has_start), ("stop", gene.has_stop)) if not has]:
        notes |= {"partial": "true", "missing": "_and_".join(missing)}
    return notes


def _stretch(gene: Gene, first: int, last: int) -> list[tuple[tuple[int, int], float, int]]:
    """The parts, from left to right, of the coding bases from `first` up to `last`; with posteriors and phases."""
    sign, read, pieces = 1 if gene.strand == "+" else -1, 0, []
    for (left, right), score in gene.scored_parts()[::sign]:
        if (low := max(first - read, 0)) < (high := min(last - read, right - left)):
            part = (left + low, left + high) if sign > 0 else (right - high, right - low)
            pieces.append((part, score, (gene.phase - read - low) % 3))
        read += right - left
    return pieces[::sign]
