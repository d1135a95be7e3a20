"""A path of states, given as BED."""

from collections.abc import Iterable
from io import StringIO
from itertools import islice, pairwise

from ..core.errors import InvalidFile
from ..spec.results import Segment
from .bed import field_text, parse_bed


class Segments(list[Segment]):
    """One record's intervals, labelled by BED's name column. Unlike a plain list, it is recognisable when empty."""


def segments_of(lines: Iterable[str], record: str | None) -> Segments:
    """The intervals of one record, which need not be named if the lines have no other."""
    rows = list(parse_bed(lines))
    records = list(dict.fromkeys(row.record for row in rows))
    wanted = records if record is None else [each for each in (record, field_text(record)) if each in records]
    if len(wanted) > 1 if record is None else records and not wanted:
        advice = "choose one" if record is None else f"none is {record!r}"
        raise InvalidFile(f"it has the records {', '.join(records[:10])}; {advice}")
    return Segments(Segment(row.name, row.start, row.end) for row in rows if row.record in wanted)


def is_bed(text: str) -> bool:
    """Whether it starts with intervals in order, unlike a table of records, positions and states."""
    try:
        rows = list(parse_bed(islice(StringIO(text[:100_000]), 50)))
    except InvalidFile:
        return False
    neighbours = [(one, other) for one, other in pairwise(rows) if one.record == other.record]
    is_named = bool(neighbours) or any(not row.record.isdecimal() for row in rows)
    return is_named and all(row.start < row.end for row in rows) and all(a.end <= b.start for a, b in neighbours)
