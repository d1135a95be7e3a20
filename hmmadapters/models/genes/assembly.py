"""The DNA that genes are sought in, and any annotation of it: from memory, FASTA, GenBank or GFF3."""

import os
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, pairwise, takewhile
from typing import Any, NamedTuple, TextIO

import numpy as np

from ...core.alphabets import DNA, reverse_complement
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidFile, located
from ...formats import genbank, gff3
from ...formats.fasta import Record, first_line, parse_fasta
from ...formats.files import reading
from ...formats.genbank import coding_sequences, is_genbank, parse_genbank
from ...formats.gff3 import CodingSequence, parse_gff3
from ...formats.intervals import match_names
from ...formats.records import read_records
from .genetic_codes import as_letters

Records = dict[str, Integers]
_NO_RUNS = np.empty((0, 2), np.int64)
_BLOCK = 1 << 22
_ALL_LOWER_CASE = 0.98  # from this share on, lower case is a style and marks nothing
_RECORD_COST = 160  # bases, so that a batch of empty records is bounded too
_FEWEST_SPLICED = 10


class Contig(NamedTuple):
    """A record, as the finders read it."""

    name: str
    codes: Integers
    circular: bool = False
    repeats: Integers = _NO_RUNS  # (runs, 2): where it is in lower case

    def cut(self, start: int, end: int) -> "Contig":
        """A linear stretch of it."""
        repeats = self.repeats[bisect_right(self.repeats[:, 1], start) : bisect_left(self.repeats[:, 0], end)]
        return Contig(self.name, self.codes[start:end], False, repeats.clip(start, end) - start)

    def footprint(self) -> int:
        """Its size in a batch."""
        return len(self.codes) + _RECORD_COST

    def unmasked(self) -> "Contig":
        return self._replace(repeats=_NO_RUNS)


def read_contigs(
    dna: Any, circular: bool | Collection[str] | None = None, genes: list[gff3.CodingSequence] | None = None
) -> Iterator[Contig]:
    """Yield each record. `circular` is as for `find_genes`. The CDSs that a file holds too are added to `genes`."""
    if isinstance(dna, os.PathLike):
        with reading(dna) as text:
            yield from _contigs(_parse(text, genes), circular)
    else:
        yield from _contigs(read_records(dna, alphabet=DNA), circular)


def _contigs(records: Iterable[Record], circular: bool | Collection[str] | None) -> Iterator[Contig]:
    unseen = {circular} if isinstance(circular, str) else set(circular) if isinstance(circular, Collection) else set()
    for name, letters, _, is_marked in records:
        try:
            codes = DNA.encode(letters)
        except InputError:  # naming each record beforehand would take longer than encoding a short one
            with located(f"record {name!r}"):
                raise
        repeats = runs_from(np.frombuffer(letters, np.uint8), ord("a"))
        del letters
        yield Contig(name, codes, circular if isinstance(circular, bool) else is_marked or name in unseen, repeats)
        unseen.discard(name)
    if unseen:
        raise InputError(f"no record is named {min(unseen)!r}, so it cannot be circular")


def _parse(text: TextIO, genes: list[gff3.CodingSequence] | None) -> Iterator[Record]:
    if genbank.is_genbank(first := first_line(text)):
        entries = genbank.parse_genbank(chain([first], text))
        if not any(entry.seq.defined for entry in entries):
            raise InvalidFile("this GenBank file holds no sequence")
        if genes is not None:
            genes += genbank.coding_sequences(entries)
        yield from read_records(entries)
    elif first.startswith("##gff-version"):
        rows = [first, *takewhile(lambda line: not line.startswith("##FASTA"), text)]
        if not (first := next(filter(str.strip, text), "")).startswith(">"):
            raise InvalidFile("this is GFF3 without a ##FASTA section, so it holds no sequence")
        if genes is not None:
            genes += gff3.parse_gff3(rows)
        circles = gff3.circular_records(rows)
        yield from (each._replace(circular=each.circular or each.name in circles) for each in parse_fasta(text, first))
    else:
        yield from parse_fasta(text, first)


def runs_from(values: Integers, least: int) -> Integers:
    """The starts and ends of the runs of values that are at least `least`, as (runs, 2)."""
    if values.max(initial=0) < least:
        return _NO_RUNS
    edges: list[Any] = [[0] * bool(values[0] >= least)]
    for first in range(0, len(values), _BLOCK):  # a chromosome's worth of flags would double the memory
        flags = values[first : first + _BLOCK + 1] >= least
        edges.append(np.flatnonzero(flags[1:] != flags[:-1]) + first + 1)
    edges.append([len(values)] * bool(values[-1] >= least))
    return np.concatenate(edges).astype(np.int64).reshape(-1, 2)


def soft_masked(contigs: list[Contig], wanted: bool) -> list[Contig]:
    """The contigs, without their repeats if those are not wanted, or if nearly all the input is in lower case."""
    lower = sum(int(np.diff(contig.repeats).sum()) for contig in contigs if len(contig.repeats))
    if wanted and lower:
        gaps = sum(int(np.diff(runs_from(contig.codes, 4)).sum()) for contig in contigs)  # N has either case
        wanted = lower < _ALL_LOWER_CASE * sum(len(contig.codes) for contig in contigs) - gaps
    return contigs if wanted or not lower else [contig.unmasked() for contig in contigs]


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
    return joined if strand == "+" else reverse_complement(joined)


def intron_ends(codes: Integers, gene: CodingSequence) -> set[str]:
    """The first two and last two bases of each intron, such as GTAG."""
    ends = ([(left, left + 2), (right - 2, right)] for (_, left), (right, _) in pairwise(gene.parts))
    return {as_letters(coding_bases(codes, each, gene.strand)) for each in ends}
