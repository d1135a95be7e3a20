"""GFF3 annotations of coding genes. In Python, coordinates are 0-based and half-open."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..core.errors import InvalidFile
from .files import FilePath, reading

VERSION_LINE = "##gff-version 3\n"
_KINSHIP = ("ID", "Parent", "transcript_id", "gene_id")
_GENES = ("gene", "pseudogene")
_ATTRIBUTE = re.compile(r"([^;=\s]+)[= ]?([^;]*)")  # a space is GTF's equals sign
_RESERVED = re.compile(r"[\x00-\x1f\x7f%;=&,]")
_RESERVED_IN_GTF = re.compile(r'[\x00-\x1f\x7f%;"]')


class CodingSequence(NamedTuple):
    """The annotated coding parts of one transcript."""

    record: str
    strand: str  # + or -
    parts: tuple[tuple[int, int], ...]  # (start, end), from left to right; an end may pass a circular record's
    phase: int = 0  # bases before the first whole codon, at the 5' end
    table: int | None = None
    pseudo: bool = False
    name: str = ""


_Transcript = dict[str, list[CodingSequence]]  # its rows, by their ID


def read_gff3(path: FilePath) -> list[CodingSequence]:
    with reading(path) as text:
        return parse_gff3(text)


def parse_gff3(lines: Iterable[str]) -> list[CodingSequence]:
    """The CDS rows, joined into coding sequences. Other rows only tell which parents are genes or pseudogenes."""
    kinds, rows = {}, []
    for number, fields, tags in feature_rows(lines):
        if "ID" in tags:
            kinds[tags["ID"]] = fields[2]
        if fields[2].upper() in ("CDS", "SO:0000316"):  # only these rows are kept, as a genome has millions
            rows.append((number, _coding_part(number, fields, tags), [tags.get(key, "") for key in _KINSHIP]))
    transcripts: dict[object, _Transcript] = {}
    for number, part, (row_id, parents, transcript_id, gene_id) in rows:
        for parent in parents.split(","):
            kind = kinds.get(parent, "")
            # Directly under a gene, as in prokaryotes, CDSs with different IDs are different proteins.
            transcript = parent if kind not in _GENES else ""
            key = transcript or transcript_id or row_id or parent or number
            pseudo = part.pseudo or kind.startswith("pseudogen")
            name = part.name if key == number else unquote(str(key))
            # NCBI has given all of a prokaryote's genes one transcript_id, and copies of a protein one ID.
            gene = parent if kind in _GENES else gene_id if not parent else ""
            by_id = transcripts.setdefault((part.record, part.strand, gene, key), {})
            by_id.setdefault(row_id, []).append(part._replace(pseudo=pseudo, name=name))
    return list(_coding_sequences(list(transcripts.values())))


def _coding_sequences(transcripts: list[_Transcript]) -> Iterator[CodingSequence]:
    """In GFF3, the rows of one CDS share an ID, so a transcript with several IDs has several CDSs.

    But many programs give each row an ID of its own. Their files are known by rows that are not whole codons.
    """
    unshared = [each for each in transcripts if len(each) > 1 and all(len(rows) == 1 for rows in each.values())]
    n_broken = sum(not all(_is_whole_codons(rows[0]) for rows in each.values()) for each in unshared)
    ids_name_rows = 2 * n_broken > len(unshared)
    for by_id in transcripts:
        if len(by_id) == 1 or (ids_name_rows and all(len(rows) == 1 for rows in by_id.values())):
            yield _joined([row for rows in by_id.values() for row in rows])
        else:
            yield from (_joined(rows)._replace(name=unquote(key) or rows[0].name) for key, rows in by_id.items())


def _is_whole_codons(row: CodingSequence) -> bool:
    return row.phase == 0 and (row.parts[0][1] - row.parts[0][0]) % 3 == 0


def circular_records(lines: Iterable[str]) -> set[str]:
    """The records that have a row with Is_circular=true."""
    marked = feature_rows(line for line in lines if "is_circular" in line.lower())
    return {unquote(fields[0]) for _, fields, tags in marked if tags.get("Is_circular", "").lower() == "true"}


def feature_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str], dict[str, str]]]:
    """Each row's line number, columns and attributes. GTF is read too."""
    for number, line in enumerate(lines, 1):
        if (line := line.strip()).startswith(("##FASTA", ">")):
            return
        if not line or line.startswith("#"):
            continue
        fields = list(map(str.strip, line.split("\t") if "\t" in line else line.split(None, 8)))
        if len(fields) < 8 or not all(each.isdecimal() and len(each) < 16 for each in fields[3:5]):
            raise InvalidFile(
                f"line {number} is {line[:60]!r}; GFF3 needs nine columns separated by tabs, with whole numbers in the "
                "fourth and fifth, and a '#' before any heading"
            )
        pairs = _ATTRIBUTE.findall("".join(fields[8:9]).strip('"'))
        yield number, fields, {key: value.strip(' "') for key, value in pairs}


def _coding_part(number: int, fields: list[str], attributes: Mapping[str, str]) -> CodingSequence:
    start, end, strand, phase = int(fields[3]), int(fields[4]), fields[6], fields[7]
    table = attributes.get("transl_table")
    if not 1 <= start <= end:
        raise InvalidFile(f"line {number} runs from {start} to {end}; GFF3 counts from 1, and gives the left end first")
    if strand not in ("+", "-") or phase not in ("0", "1", "2", "."):
        raise InvalidFile(f"line {number}: a CDS needs the strand + or -, and the phase 0, 1 or 2")
    if table is not None and not (table.isdecimal() and len(table) < 4):
        raise InvalidFile(f"line {number}: transl_table must be a table's number, not {table[:20]!r}")
    return CodingSequence(
        unquote(fields[0]),
        strand,
        ((start - 1, end),),
        int(phase.replace(".", "0")),
        None if table is None else int(table),
        attributes.get("pseudo", "false").lower() != "false" or "pseudogene" in attributes,
        unquote(attributes.get("Name", f"line {number}")),
    )


def _joined(rows: list[CodingSequence]) -> CodingSequence:
    rows = sorted(rows, key=lambda row: row.parts)
    first = rows[0 if rows[0].strand == "+" else -1]
    return first._replace(parts=tuple(dict.fromkeys(row.parts[0] for row in rows)))


@lru_cache(maxsize=16)
def _seqid(record: str) -> str:
    return quote(record, safe=".:^*$@!+_?-|").replace("~", "%7E")


def region_line(record: str, length: int) -> str:
    return f"##sequence-region {_seqid(record)} 1 {length}\n"


def gff3_attributes(attributes: Mapping[str, object]) -> str:
    return ";".join([f"{key}={_escaped(_RESERVED, value)}" for key, value in attributes.items()])


def gtf_attributes(attributes: Mapping[str, object]) -> str:
    return " ".join([f'{key} "{_escaped(_RESERVED_IN_GTF, value)}";' for key, value in attributes.items()])


def _escaped(reserved: re.Pattern[str], value: object) -> str:
    return reserved.sub(lambda match: quote(match[0]), str(value))


def feature_line(
    record: str,
    kind: str,
    start: int,
    end: int,
    attributes: str,
    strand: str = ".",
    score: float | None = None,
    phase: int | None = None,
) -> str:
    """A row of GFF3 or GTF, with `attributes` from the function for that format."""
    columns = (
        f"{start + 1}\t{end}\t{'.' if score is None else f'{score:.3f}'}\t{strand}\t{'.' if phase is None else phase}"
    )
    return f"{_seqid(record)}\thmmadapters\t{kind}\t{columns}\t{attributes}\n"
