"""The DNA that genes are sought in: from memory, FASTA, GenBank, or GFF3 with a ##FASTA section."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, takewhile
from typing import Any, NamedTuple, TextIO

from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidFile, located
from ...formats import genbank, gff3
from ...formats.fasta import Record, first_line, parse_fasta
from ...formats.files import reading
from ...formats.records import read_records

Records = dict[str, Integers]
_RECORD_COST = 160  # bases, so that a batch of empty records is bounded too


class Contig(NamedTuple):
    """A record, as the finders read it."""

    name: str
    codes: Integers
    circular: bool = False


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
        del letters
        yield Contig(name, codes, circular if isinstance(circular, bool) else is_marked or name in unseen)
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


def batches(contigs: Iterable[Contig], size: int) -> Iterator[list[Contig]]:
    """Neighbouring contigs of at most `size` bases together, or a longer one alone."""
    batch, total = list[Contig](), 0
    for contig in contigs:
        if batch and total + len(contig.codes) > size:
            yield batch
            batch, total = [], 0
        batch.append(contig)
        total += len(contig.codes) + _RECORD_COST
    if batch:
        yield batch
