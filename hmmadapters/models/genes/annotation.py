"""Annotated genomes, from FASTA with GFF3 or from GenBank, checked against each other."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import DNA, NUCLEOTIDE_COMPLEMENTS
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidFile, InvalidSequence, located
from ...formats.dna_records import records_of
from ...formats.fasta import entries_of, first_line
from ...formats.files import FilePath, reading
from ...formats.genbank import parse_genbank
from ...formats.gff3 import CodingSequence, parse_gff3
from .genetic_codes import as_letters

Records = dict[str, Integers]
_FEWEST_SPLICED = 10


class Annotated(NamedTuple):
    records: Records
    genes: list[CodingSequence]  # without pseudogenes

    @property
    def table(self) -> int | None:
        """The translation table that most genes name."""
        tables = Counter(gene.table for gene in self.genes if gene.table is not None)
        return tables.most_common(1)[0][0] if tables else None

    @property
    def has_introns(self) -> bool:
        """Prokaryotes have a few genes in parts too, from frameshifts and self-splicing introns. Those lack GT-AG."""
        split = [gene for gene in self.genes if len(gene.parts) > 1]
        spliced = (gene for gene in split if "GTAG" in intron_ends(self.records[gene.record], gene))
        return len(split) > 0.1 * len(self.genes) or len(list(islice(spliced, _FEWEST_SPLICED))) == _FEWEST_SPLICED


def read_genome(dna: Any) -> Records:
    """From sequences in memory, or the path of a FASTA or GenBank file."""
    if isinstance(dna, os.PathLike):
        return _read_sequence_file(dna)[0]
    records: Records = {}
    for key, codes in records_of(dna):
        if not (name := str(key)):
            raise InvalidSequence(f"record {len(records) + 1} has an empty name")
        if name in records:
            raise InvalidSequence(f"two records are named {name!r}")
        records[name] = codes
    return records


def read_annotated(dna: Any, annotation: Any = None) -> Annotated:
    """`annotation` is a GFF3 or GenBank file, or genes. Without it, `dna` must be a file that holds both."""
    genes: Any = None
    if annotation is None and isinstance(dna, os.PathLike):
        records, genes = _read_sequence_file(dna)
    else:
        records = read_genome(dna)
    if isinstance(annotation, str | os.PathLike):
        with reading(annotation) as text:
            lines = chain([first := first_line(text)], text)
            if first.startswith(">"):
                raise InvalidFile("this is FASTA, but an annotation is GFF3, GTF or GenBank")
            genes = parse_genbank(lines)[1] if first.startswith("LOCUS") else parse_gff3(lines)
    elif annotation is not None:
        genes = [
            gene if isinstance(gene, CodingSequence) else CodingSequence(gene.record, gene.strand, gene.parts)
            for gene in annotation
        ]
    if genes is None:
        raise InputError("give an annotation too, as GFF3 or GenBank")
    if not (genes := [gene for gene in genes if not gene.pseudo]):
        raise InputError("the annotation has no CDS, other than pseudogenes")
    for gene in genes:
        if gene.record not in records:
            known = ", ".join(map(repr, list(records)[:3])) or "none"
            raise InputError(f"the annotation has genes on {gene.record!r}, which is not among the sequences ({known})")
        length = len(records[gene.record])
        if any(not 0 <= start < length or not start < end <= start + length for start, end in gene.parts):
            raise InputError(f"the gene {gene.name!r} lies outside {gene.record!r}, which has {length:,} bases")
    return Annotated(records, genes)


def coding_bases(codes: Integers, parts: Iterable[tuple[int, int]], strand: str) -> Integers:
    """A gene's parts, joined and read from its 5' end. A part that passes the record's end goes on at its start."""
    joined = np.concatenate([piece for a, b in parts for piece in (codes[a:b], codes[: max(b - len(codes), 0)])])
    return joined if strand == "+" else NUCLEOTIDE_COMPLEMENTS[joined[::-1]]


def intron_ends(codes: Integers, gene: CodingSequence) -> set[str]:
    """The first two and last two bases of each intron, such as GTAG."""
    ends = ([(left, left + 2), (right - 2, right)] for (_, left), (right, _) in pairwise(gene.parts))
    return {as_letters(coding_bases(codes, each, gene.strand)) for each in ends}


def _read_sequence_file(path: FilePath) -> tuple[Records, list[CodingSequence] | None]:
    with reading(path) as text:
        if (first := first_line(text)).startswith("LOCUS"):
            records, genes = parse_genbank(chain([first], text))
            if not records:
                raise InvalidFile("this GenBank file holds no sequence")
            return records, genes
        records, embedded = {}, None
        if first.startswith("##gff-version"):
            embedded = parse_gff3(chain([first], takewhile(lambda line: not line.startswith("##FASTA"), text)))
            if not (first := next(filter(str.strip, text), "")).startswith(">"):
                raise InvalidFile("this is GFF3 without a ##FASTA section, so it holds no sequence")
        for name, letters in entries_of(text, first):
            with located(f"record {name!r}"):
                records[name] = DNA.encode(letters)
        return records, embedded
