"""JASPAR's count matrices: four rows, with or without a '>' header, letters and brackets."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.errors import InvalidFile
from .entry import Entry, as_counts, base_order, matrix_of, numbered_lines, numbers

_ROW = re.compile(r"(?:([A-Za-z])(?=[\s\[:|]))?[\s\[:|]*(.*)")


def parse(text: str) -> list[Entry]:
    blocks: list[tuple[int, str, list[tuple[str, list[float]]]]] = []
    for number, line in numbered_lines(text):
        if line[0] == ">" or not blocks:
            blocks.append((number, line[1:] if line[0] == ">" else "", []))
        if line[0] != ">":
            letter, values = _ROW.findall(line)[0]
            blocks[-1][2].append((letter, numbers(values.replace("]", " ").split(), number)))
    return [_entry(*block) for block in blocks]


def _entry(number: int, header: str, rows: list[tuple[str, list[float]]]) -> Entry:
    lengths = [len(values) for _, values in rows]
    if len(rows) != 4 or len(set(lengths)) > 1:
        raise InvalidFile(
            f"the matrix from line {number} needs four rows of one length, for A, C, G and T; it has {len(rows)}, "
            f"of lengths {lengths[:8]}"
        )
    letters = [letter for letter, _ in rows]
    order = base_order(letters, number) if any(letters) else range(4)
    name, *description = header.split() or [""]
    return Entry(name, " ".join(description), as_counts(np.array([rows[index][1] for index in order]).T))


def lines(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f">{entry.name}\t{entry.description or entry.name}\n"
        for letter, row in zip("ACGT", matrix_of(entry, "JASPAR", needs_counts=True).T, strict=True):
            yield f"{letter}  [ {' '.join(f'{count:6.10g}' for count in row)} ]\n"
