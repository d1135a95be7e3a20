"""BED and bedGraph files. Coordinates are 0-based and half-open."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import StringIO
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import quote

from ..core.errors import InvalidFile
from ..spec.results import Segment
from .files import FilePath, reading

_SPECIAL = re.compile(r'^[#"]|[\x00-\x1f\x7f\x85\u2028\u2029]')


class Interval(NamedTuple):
    record: str
    start: int
    end: int


class Segments(list[Segment]):
    """One record's intervals, labelled by BED's name column. Unlike a plain list, it is recognisable when empty."""


def read_bed(path: FilePath) -> list[Interval]:
    """The first three columns of each line. Comments, and track and browser lines, are skipped."""
    return [interval for interval, _ in _named_intervals(path)]


def segments_of(lines: Iterable[str], record: str | None) -> Segments:
    """The intervals of one record, which need not be named if the lines have no other."""
    rows = list(_parsed(lines))
    records = list(dict.fromkeys(interval.record for interval, _ in rows))
    wanted = records if record is None else [each for each in (record, field_text(record)) if each in records]
    if len(wanted) > 1 if record is None else records and not wanted:
        advice = "choose one" if record is None else f"none is {record!r}"
        raise InvalidFile(f"it has the records {', '.join(records[:10])}; {advice}")
    return Segments(Segment(name, *interval[1:]) for interval, name in rows if interval.record in wanted)


def is_bed(text: str) -> bool:
    """Whether it starts with intervals in order, unlike a table of records, positions and states."""
    try:
        rows = [interval for interval, _ in _parsed(islice(StringIO(text[:100_000]), 50))]
    except InvalidFile:
        return False
    neighbours = [(one, other) for one, other in pairwise(rows) if one.record == other.record]
    is_named = bool(neighbours) or any(not row.record.isdecimal() for row in rows)
    return is_named and all(row.start < row.end for row in rows) and all(a.end <= b.start for a, b in neighbours)


def _named_intervals(path: FilePath) -> Iterator[tuple[Interval, str]]:
    with reading(path) as text:
        yield from _parsed(text)


def _parsed(lines: Iterable[str]) -> Iterator[tuple[Interval, str]]:
    for number, line in enumerate(lines, 1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        columns = line.strip().split("\t")  # between tabs, a name may have spaces
        if len(columns) > 2 and columns[1].isdecimal() and columns[2].isdecimal():
            fields = [columns[0].strip(), *columns[1:]]
        if len(fields) < 3 or not all(each.isdecimal() and len(each) < 19 for each in fields[1:3]):
            if fields[0] in ("track", "browser"):
                continue
            raise InvalidFile(
                f"line {number} is {line.strip()[:60]!r}; BED needs a name, a start and an end, as whole numbers "
                "separated by tabs or spaces, and a '#' before any heading"
            )
        interval = Interval(fields[0], int(fields[1]), int(fields[2]))
        if interval.end < interval.start:
            raise InvalidFile(f"line {number} ends at {interval.end}, before its start at {interval.start}")
        yield interval, "".join((columns if len(columns) > 3 else fields)[3:4]).strip(' "')


@lru_cache(1024)  # a bedGraph asks for one name on every line
def field_text(name: str) -> str:
    """A name as one field of a line. What would end the field, or start a comment or a quotation, becomes %XX."""
    return _SPECIAL.sub(lambda match: quote(match[0]), name)


def bed_line(interval: Interval, name: str, score: float, strand: str = ".", extra: Iterable[str] = ()) -> str:
    """The six standard columns, then any others. A score from 0 to 1 is written on BED's scale of 0 to 1000."""
    columns = field_text(interval.record), interval.start, interval.end, field_text(name), round(1000 * score), strand
    return "\t".join([*map(str, columns), *extra]) + "\n"


def bedgraph_line(record: str, start: int, end: int, value: float) -> str:
    return f"{field_text(record)}\t{start}\t{end}\t{value:g}\n"
