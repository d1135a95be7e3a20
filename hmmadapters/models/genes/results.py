"""The genes that a finder calls, and their sequences and files."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...core.arrays import Integers
from ...core.frames import frame_of_rows
from ...formats.fasta import fasta_lines
from ...formats.files import FilePath, writing
from ...formats.gff3 import VERSION_LINE, feature_line, region_line
from .annotation import coding_bases
from .assembly import Contig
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

    def scored_parts(self) -> list[tuple[tuple[int, int], float]]:
        """Each part with its posterior."""
        return list(zip(self.parts, self.part_posteriors or [self.posterior] * len(self.parts), strict=True))


class Genes(Sequence[Gene]):
    """A genome's genes, by record and from left to right, with the `model` that called them."""

    def __init__(self, genes: list[Gene], contigs: list[Contig], model: Any) -> None:
        self._genes, self.model = genes, model
        self.records = {contig.name: contig.codes for contig in contigs}
        self.circular = {contig.name for contig in contigs if contig.circular}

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
        with writing(path) as file:
            file.writelines(self.gff3_lines())

    def write_proteins(self, path: FilePath) -> None:
        with writing(path) as file:
            file.writelines(self.fasta_lines(proteins=True))

    def write_nucleotides(self, path: FilePath) -> None:
        with writing(path) as file:
            file.writelines(self.fasta_lines(proteins=False))

    def plot(self, record: str | None = None, start: int = 0, end: int | None = None) -> Any:
        """A Matplotlib figure of a record's genes in their six frames. By default, the longest record."""
        from .plots import gene_map

        return gene_map(self, record, start, end)

    def fasta_lines(self, proteins: bool) -> Iterator[str]:
        for gene in self:
            name, record = (re.sub(r"\s", "_", text) for text in (gene.name, gene.record))
            header = f"{name} {record}:{gene.start + 1}-{gene.end}({gene.strand})"
            yield from fasta_lines(header, self.protein(gene) if proteins else self.nucleotides(gene))

    def gff3_lines(self) -> Iterator[str]:
        yield VERSION_LINE
        yield from (region_line(name, len(codes)) for name, codes in self.records.items() if len(codes))
        for record, genes in groupby(self, key=lambda gene: gene.record):
            if record in self.circular:
                yield feature_line(record, "region", 0, len(self.records[record]), {"Is_circular": "true"})
            for gene in genes:
                yield from self._features(gene)

    def _features(self, gene: Gene) -> Iterator[str]:
        def line(kind: str, part: tuple[int, int], attributes: Any, score: float, phase: int | None = None) -> str:
            return feature_line(gene.record, kind, *part, attributes, strand=gene.strand, score=score, phase=phase)

        parent, span = f"gene-{gene.name}", (gene.start, gene.end)
        yield line("gene", span, {"ID": parent}, gene.posterior)
        if len(gene.parts) > 1 or gene.part_posteriors:
            yield line("mRNA", span, {"ID": f"mrna-{gene.name}", "Parent": parent}, gene.exact_posterior)
            parent = f"mrna-{gene.name}"
        attributes = {"ID": gene.name, "Parent": parent, "transl_table": gene.table}
        attributes["exact_posterior"] = f"{gene.exact_posterior:.3f}"
        if gene.table_posterior < SURE_OF_TABLE:
            attributes["table_posterior"] = f"{gene.table_posterior:.2f}"
        if missing := [end for end, has in (("start", gene.has_start), ("stop", gene.has_stop)) if not has]:
            attributes |= {"partial": "true", "missing": "_and_".join(missing)}
        for index, (part, score) in enumerate(gene.scored_parts()):
            upstream = gene.parts[:index] if gene.strand == "+" else gene.parts[index + 1 :]
            yield line("CDS", part, attributes, score, (gene.phase - sum(right - left for left, right in upstream)) % 3)

    def _bases(self, gene: Gene) -> Integers:
        return coding_bases(self.records[gene.record], gene.parts, gene.strand)
