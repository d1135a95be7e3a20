"""TRANSFAC's count matrices: lines that start with a two-letter key, and `//` after each motif."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.errors import InvalidFile
from .entry import Entry, as_counts, base_order, counts_of, numbered_lines, numbers


def parse(text: str) -> list[Entry]:
    records: list[list[tuple[int, list[str]]]] = [[]]
    for number, line in numbered_lines(text):
        if line.startswith("//"):
            records.append([])
        else:
            records[-1].append((number, line.split()))
    if len(records) > 1 and records[-1] and records[-1][-1][1][0].isdecimal():
        raise InvalidFile("the last matrix has no '//' after it, so the file seems to be truncated")
    return [entry for record in records if (entry := _entry(record))]


def _entry(record: list[tuple[int, list[str]]]) -> Entry | None:
    fields: dict[str, list[str]] = {}
    order, rows, first = None, list[list[float]](), 1
    for number, (key, *rest) in record:
        if key in ("P0", "PO"):
            if order:
                raise InvalidFile(f"line {number} starts a second matrix; '//' must end each motif")
            order = base_order(rest, number)
        elif key.isdecimal():
            first = first if rows or key.strip("0") else 0
            if not order or key.lstrip("0") != str(first + len(rows)).lstrip("0"):
                raise InvalidFile(f"line {number} is row {key[:10]}; rows count up from 00 or 01, after a P0 line")
            rows.append(numbers(rest[:-1] if len(rest) == 5 and rest[-1].isalpha() else rest, number, 4))
        elif rest:
            fields.setdefault(key, rest)
    names = [fields[key] for key in ("AC", "ID", "NA") if key in fields]
    if not rows and not names and not order:  # the release's header
        return None
    if not rows:
        raise InvalidFile(f"the motif from line {record[0][0]} has no matrix")
    name, description = (names or [[""]])[0][0], " ".join(names[1]) if len(names) > 1 else ""
    return Entry(name, description, as_counts(np.array(rows)[:, order]))


def lines(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f"AC  {entry.name}\nXX\nID  {entry.description or entry.name}\nXX\nP0      A      C      G      T\n"
        for position, row in enumerate(counts_of(entry, "TRANSFAC"), 1):
            yield f"{position:02d}  {'  '.join(f'{count:5.10g}' for count in row)}\n"
        yield "XX\n//\n"
