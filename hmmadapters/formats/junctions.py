"""Introns with their support: AUGUSTUS's hints, STAR's SJ.out.tab, or BED. Here they are 0-based and half-open."""

import math
import os
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..core.errors import InputError, InvalidFile
from .cells import data_lines, tab_fields
from .files import reading
from .gff3 import feature_rows

_STAR_STRANDS = {"0": ".", "1": "+", "2": "-"}


class Junction(NamedTuple):
    record: str
    start: int
    end: int
    strand: str = "."
    support: float = 1.0  # reads


def read_junctions(source: Any) -> list[Junction]:
    """From a file's path, or from rows of the fields of a Junction, as tuples or a data frame."""
    if not isinstance(source, str | os.PathLike):
        rows = source.itertuples(index=False) if hasattr(source, "itertuples") else source
        return [_checked(f"hint {number}", row) for number, row in enumerate(rows, 1)]
    with reading(source) as text:
        lines = ["" if line.startswith(("#", "track ", "browser ")) else line.strip() for line in text]
        fields = tab_fields(next(filter(None, lines), ""))
        is_gff = len(fields) >= 8 and not fields[2].isdecimal()
        if not (junctions := list(_from_gff(lines) if is_gff else _from_table(lines))):
            raise InvalidFile("there is no intron in this file")
        return junctions


def _from_gff(lines: list[str]) -> Iterator[Junction]:
    """Support is `mult=`, or else a positive score, as GeneMark's hints have it."""
    n_others = 0
    for number, fields, tags in feature_rows(lines):
        if fields[2].lower() != "intron":
            n_others += 1
            continue
        support = tags.get("mult") or (fields[5] if fields[5].isdecimal() and int(fields[5]) else 1)
        yield _checked(f"line {number}", (unquote(fields[0]), int(fields[3]) - 1, fields[4], fields[6], support))
    if n_others:
        warnings.warn(f"{n_others:,} hints are left out: only those of the type 'intron' are used", stacklevel=2)


def _from_table(lines: list[str]) -> Iterator[Junction]:
    for number, line in data_lines(lines):
        fields = tab_fields(line)
        try:
            rows = _star(fields) if len(fields) == 9 and all(map(str.isdecimal, fields[1:])) else _bed(fields)
        except (ValueError, IndexError, OverflowError):
            raise InvalidFile(f"line {number} is {line[:60]!r}, which is not GFF, BED or STAR's SJ.out.tab") from None
        yield from (_checked(f"line {number}", row) for row in rows)


def _star(fields: list[str]) -> list[tuple[Any, ...]]:
    """A read that maps to several places counts a quarter."""
    support = int(fields[6]) + int(fields[7]) / 4
    return [(fields[0], int(fields[1]) - 1, fields[2], _STAR_STRANDS.get(fields[3], fields[3]), support)]


def _bed(fields: list[str]) -> list[tuple[Any, ...]]:
    """A row is an intron or, with blocks as TopHat and regtools write, the reads' ends around introns."""
    record, start, end = fields[0], int(float(fields[1])), int(float(fields[2]))
    _, score, strand = [*fields[3:6], *["."] * 3][:3]
    support = 1 if score == "." else float(score) or 1
    if len(fields) < 12 or int(fields[9]) < 2:
        return [(record, start, end, strand, support)]
    sizes, offsets = ([int(each) for each in column.split(",") if each] for column in fields[10:12])
    gaps = zip(offsets[:-1], sizes[:-1], offsets[1:], strict=True)
    return [(record, start + offset + size, start + following, strand, support) for offset, size, following in gaps]


def _checked(place: str, row: Any) -> Junction:
    try:
        record, start, end, strand, support = Junction(*row)
        junction = Junction(str(record), int(start), int(end), strand.replace("?", "."), float(support))
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise InputError(f"{place} must be a record, a start, an end, a strand and a number of reads") from None
    if not 0 <= junction.start < junction.end or junction.strand not in ("+", "-", "."):
        raise InputError(f"{place} must start before it ends, within the record, on the strand +, - or .")
    if not 0 <= junction.support < math.inf:
        raise InputError(f"{place} has the support {support}, which is not a number of reads")
    return junction
