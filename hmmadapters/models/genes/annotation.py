"""Annotated genomes, from FASTA with GFF3 or from GenBank, checked against each other."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import NUCLEOTIDE_COMPLEMENTS
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidFile, located
from ...formats.fasta import first_line
from ...formats.files import reading
from ...formats.genbank import coding_sequences, is_genbank, parse_genbank
from ...formats.gff3 import CodingSequence, parse_gff3
from ...formats.intervals import match_names
from .assembly import Contig, Records, read_contigs, soft_masked
from .genetic_codes import as_letters

_FEWEST_SPLICED = 10


class Annotated(NamedTuple):
    contigs: list[Contig]
    genes: list[CodingSequence]  # without pseudogenes

    @property
    def records(self) -> Records:
        return {contig.name: contig.codes for contig in self.contigs}

    @property
    def table(self) -> int | None:
        """The translation table that most genes name."""
        tables = Counter(gene.table for gene in self.genes if gene.table is not None)
        return tables.most_common(1)[0][0] if tables else None

    @property
    def has_introns(self) -> bool:
        """Prokaryotes have a few genes in parts too, from frameshifts and self-splicing introns. Those lack GT-AG."""
        split, records = [gene for gene in self.genes if len(gene.parts) > 1], self.records
        spliced = (gene for gene in split if "GTAG" in intron_ends(records[gene.record], gene))
        return len(split) > 0.1 * len(self.genes) or len(list(islice(spliced, _FEWEST_SPLICED))) == _FEWEST_SPLICED


def read_annotated(dna: Any, annotation: Any = None) -> Annotated:
    """`annotation` is a GFF3 or GenBank file, or genes. Without it, `dna` must be a file that holds both."""
    genes: list[CodingSequence] = []
    contigs = soft_masked(list(read_contigs(dna, genes=genes if annotation is None else None)), wanted=True)
    if isinstance(annotation, str | os.PathLike):
        with reading(annotation) as text:
            lines = chain([first := first_line(text)], text)
            if first.startswith(">"):
                raise InvalidFile("this is FASTA, but an annotation is GFF3, GTF or GenBank")
            genes = coding_sequences(parse_genbank(lines)) if is_genbank(first) else parse_gff3(lines)
    elif annotation is not None:
        genes = [
            gene if isinstance(gene, CodingSequence) else CodingSequence(gene.record, gene.strand, gene.parts)
            for gene in annotation
        ]
    elif not genes:
        raise InputError("give an annotation too, as GFF3 or GenBank")
    if not (genes := [gene for gene in genes if not gene.pseudo]):
        raise InputError("the annotation has no CDS, other than pseudogenes")
    lengths = {contig.name: len(contig.codes) for contig in contigs}
    with located("the annotation"):
        names = match_names([gene.record for gene in genes], lengths)
    genes = [gene._replace(record=names[gene.record]) for gene in genes]
    for gene in genes:
        length = lengths[gene.record]
        if any(not 0 <= start < length or not start < end <= start + length for start, end in gene.parts):
            raise InputError(f"the gene {gene.name!r} lies outside {gene.record!r}, which has {length:,} bases")
    return Annotated(contigs, genes)


def coding_bases(codes: Integers, parts: Iterable[tuple[int, int]], strand: str) -> Integers:
    """A gene's parts, joined and read from its 5' end. A part that passes the record's end goes on at its start."""
    joined = np.concatenate([piece for a, b in parts for piece in (codes[a:b], codes[: max(b - len(codes), 0)])])
    return joined if strand == "+" else NUCLEOTIDE_COMPLEMENTS[joined[::-1]]


def intron_ends(codes: Integers, gene: CodingSequence) -> set[str]:
    """The first two and last two bases of each intron, such as GTAG."""
    ends = ([(left, left + 2), (right - 2, right)] for (_, left), (right, _) in pairwise(gene.parts))
    return {as_letters(coding_bases(codes, each, gene.strand)) for each in ends}
