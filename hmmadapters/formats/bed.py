"""BED and bedGraph files. Coordinates are 0-based and half-open."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from ..core.errors import InvalidFile
from ..core.results import Segment
from .files import FilePath, display_name, reading


class Interval(NamedTuple):
    record: str
    start: int
    end: int


class Segments(list[Segment]):
    """One record's intervals, labelled by BED's name column. Unlike a plain list, it is recognisable when empty."""


def read_bed(path: FilePath) -> list[Interval]:
    """The first three columns of each line. Comments, and track and browser lines, are skipped."""
    return [interval for interval, _ in _named_intervals(path)]


def read_segments(path: FilePath, record: str | None) -> Segments:
    """The intervals of one record, which need not be named if the file has no other."""
    rows = list(_named_intervals(path))
    records = list(dict.fromkeys(interval.record for interval, _ in rows))
    if len(records) > 1 if record is None else records and record not in records:
        wanted = "choose one" if record is None else f"none is {record!r}"
        raise InvalidFile(f"{display_name(path)}: it has the records {', '.join(records[:10])}; {wanted}")
    return Segments(Segment(name, *interval[1:]) for interval, name in rows if record in (None, interval.record))


def _named_intervals(path: FilePath) -> Iterator[tuple[Interval, str]]:
    with reading(path) as text:
        for number, line in enumerate(text, 1):
            fields = line.split()
            if not fields or fields[0].startswith("#") or fields[0] in ("track", "browser"):
                continue
            columns = line.strip().split("\t")  # between tabs, a name may have spaces
            if len(columns) > 2 and columns[1].isdecimal() and columns[2].isdecimal():
                fields = [columns[0].strip(), *columns[1:]]
            if len(fields) < 3 or not all(each.isdecimal() and len(each) < 19 for each in fields[1:3]):
                raise InvalidFile(
                    f"line {number} is {line.strip()[:60]!r}; BED needs a name, a start and an end, as whole numbers "
                    "separated by tabs or spaces, and a '#' before any heading"
                )
            interval = Interval(fields[0], int(fields[1]), int(fields[2]))
            if interval.end < interval.start:
                raise InvalidFile(f"line {number} ends at {interval.end}, before its start at {interval.start}")
            yield interval, "".join((columns if len(columns) > 3 else fields)[3:4]).strip(' "')


def field_text(name: str) -> str:
    """A name as one field of a line. What would end the field, or start a comment or a quotation, becomes %XX."""
    return re.sub(r'^[#"]|[\x00-\x1f\x7f\x85\u2028\u2029]', lambda match: quote(match[0]), name)


def bed_line(interval: Interval, name: str, score: float, strand: str = ".", extra: Iterable[str] = ()) -> str:
    """The six standard columns, then any others. A score from 0 to 1 is written on BED's scale of 0 to 1000."""
    return "\t".join([*map(str, interval), name, str(round(1000 * score)), strand, *extra]) + "\n"


def bedgraph_line(record: str, start: int, end: int, value: float) -> str:
    return f"{record}\t{start}\t{end}\t{value:g}\n"
