"""Read and write BED and bedGraph. Coordinates are 0-based and half-open."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InvalidFile
from .cells import data_lines
from .files import FilePath, reading

# What would end a field, or start a comment, a quotation or a spreadsheet's formula.
_SPECIAL = re.compile(r'^[#"=@]|^[+-](?=.*[^\w .+-])|[\x00-\x1f\x7f\x85\u2028\u2029]')
# R writes 100000 as 1e+05, and pandas as 100000.0. Both are exact, unlike a spreadsheet's 1.23E+08.
_COORDINATE = re.compile(r"\d{1,18}(\.\d{1,18})?(e\+?\d\d?)?")
_ROWS_AT_ONCE = 1 << 15


class Interval(NamedTuple):
    record: str
    start: int
    end: int
    name: str = ""  # BED's fourth column


def read_bed(path: FilePath) -> list[Interval]:
    with reading(path) as text:
        return list(parse_bed(text))


def parse_bed(lines: Iterable[str]) -> Iterator[Interval]:
    """The first four columns of each line. Comments, and track and browser lines, are skipped."""
    return (interval for interval, _ in bed_rows(lines))


def bed_rows(lines: Iterable[str], first_line: int = 1) -> Iterator[tuple[Interval, list[str]]]:
    """Each interval, with all its line's fields."""
    for number, line in data_lines(lines, first_line):
        fields = line.split("\t")  # between tabs, a name may have spaces
        if (place := _place(fields)) is None:
            fields = line.split()
            place = _place(fields)
        if place is None:
            if fields[0] in ("track", "browser"):
                continue
            raise InvalidFile(
                f"line {number} is {line[:60]!r}; BED needs a name, a start and an end, as whole numbers "
                "separated by tabs or spaces, and a '#' before any heading"
            )
        start, end = place
        if end < start:
            raise InvalidFile(f"line {number} ends at {end}, before its start at {start}")
        yield Interval(fields[0].strip(' "'), start, end, fields[3].strip(' "') if len(fields) > 3 else ""), fields


def _place(fields: list[str]) -> tuple[int, int] | None:
    if len(fields) < 3 or (start := _coordinate(fields[1])) is None or (end := _coordinate(fields[2])) is None:
        return None
    return start, end


def _coordinate(field: str) -> int | None:
    if field.isdecimal() and len(field) < 19:
        return int(field)
    if not _COORDINATE.fullmatch(field := field.strip()):
        return None
    return int(value) if (value := Decimal(field)) < 10**18 and value % 1 == 0 else None


@lru_cache(1024)
def field_text(name: str) -> str:
    """A name as one field of a line between tabs. A character that would not stay text there becomes %XX."""
    return _SPECIAL.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)


def bed_lines(
    records: Any,
    starts: Any,
    ends: Any,
    names: Any = None,
    scores: Any = None,
    strands: Any = None,
    extra: Sequence[tuple[str, Any]] = (),
) -> Iterator[str]:
    """BED, many lines at a time. Each column is a list or an array, one value for all rows, or None to leave it out.

    Args:
        scores: from 0 to 1. They are written on BED's scale of 0 to 1000.
        extra: further columns, each with its format, such as `("%.3f", values)`. A bedGraph is one, and no names.
    """
    levels = None if scores is None else np.rint(np.multiply(scores, 1000)).astype(np.int64)
    standard = [("%s", as_fields(records)), ("%d", starts), ("%d", ends), ("%s", as_fields(names)), ("%d", levels)]
    given = [(form, column) for form, column in (*standard, ("%s", strands), *extra) if column is not None]
    line = "\t".join(form for form, _ in given) + "\n"
    for first in range(0, len(starts), _ROWS_AT_ONCE):
        block = [_part(column, slice(first, first + _ROWS_AT_ONCE)) for _, column in given]
        yield "".join(map(line.__mod__, zip(*block, strict=False)))


def as_fields(names: Any) -> Any:
    if names is None or isinstance(names, str):
        return names and field_text(names)
    if all(field_text(name) == name for name in set(names)):
        return names
    return list(map(field_text, names))


def _part(column: Any, rows: slice) -> Iterable[Any]:
    if np.isscalar(column):
        return repeat(column)
    return column[rows].tolist() if isinstance(column, np.ndarray) else column[rows]
