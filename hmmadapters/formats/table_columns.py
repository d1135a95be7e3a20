"""Read a long table into one array a column, a block of lines at a time."""

import csv
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers
from ..core.errors import InvalidFile
from .table_layout import MISSING, Layout, is_blank, is_comment, split_rows, tidied
from .tables import SPREADSHEET_ERROR, THOUSANDS, ambiguous_comma

_BLOCK_LINES = 512  # few enough for the rows to be freed before the garbage collector walks them
_AS_NAN = dict.fromkeys(MISSING, "nan")


def read_columns(
    lines: Iterator[str], layout: Layout, as_text: Container[int], is_by_hash: bool
) -> tuple[list[NDArray[Any]], Integers, list[int]]:
    """Each column, each row's line number, and those of the empty rows among them.

    A column is floats, with NaN for what is missing. It has objects if it is in `as_text`, or if a cell is no number.
    `is_by_hash` allows rows that start with #.
    """
    numbers, words = _Numbers(layout.separator), dict[str, str]()  # a repeated word is stored once
    parts: list[list[NDArray[Any]]] = [[] for _ in range(layout.width)]
    line_numbers, gaps = [], list[int]()
    for columns, numbered in _blocks(lines, layout, gaps, is_by_hash):
        line_numbers.append(numbered)
        for index, (cells, part) in enumerate(zip(columns, parts, strict=True)):
            is_text = index in as_text or (part and part[-1].dtype == object)
            if is_text or (values := numbers.parse(cells)) is None:
                texts = {cell: words.setdefault(text := tidied(cell), text) for cell in set(cells)}
                values = np.array(list(map(texts.__getitem__, cells)), object)
            part.append(values)
    if not line_numbers:
        raise InvalidFile("this is neither FASTA, which starts with a '>' header, nor a table with rows of data")
    if numbers.comma is not None and (numbers.has_points or numbers.could_be_thousands):
        raise ambiguous_comma(numbers.comma)
    gaps = [each for each in gaps if each < line_numbers[-1][-1]]
    return [np.concatenate(part) for part in parts], np.concatenate(line_numbers), gaps


def _blocks(lines: Iterator[str], layout: Layout, gaps: list[int], is_by_hash: bool) -> Iterator[tuple[Any, Integers]]:
    """The cells of each column, and the rows' line numbers."""
    separator, width, start = layout.separator, layout.width, layout.first_row + 1
    while block := list(islice(lines, _BLOCK_LINES)):
        numbers = np.arange(start, start := start + len(block))
        text = "".join(block)
        if not ('"' in text or "#" in text or separator == " "):  # most blocks need only a split, at twice the speed
            cells = text.replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
            if cells[width :: width + 1] == ["\n"] * len(block) and all(map(str.strip, cells[:: width + 1])):
                yield [cells[column :: width + 1] for column in range(width)], numbers
                continue
        kept = {}
        for number, line in zip(numbers.tolist(), block, strict=True):
            if is_blank(line):
                gaps += [number] if width == 1 or line.strip(" \n") else []
            elif not is_comment(line, separator, width):
                if line[0] == "#" and width > 1 and not is_by_hash and not SPREADSHEET_ERROR.match(line):
                    raise InvalidFile(f"line {number} could be a comment or a row; delete it, or its '#'")
                kept[number] = line
        try:
            rows = list(split_rows(kept.values(), separator))
        except csv.Error as error:
            raise InvalidFile(f"lines {numbers[0]} to {numbers[-1]} are not those of a table: {error}") from None
        if len(rows) < len(kept):
            raise InvalidFile(f"a quoted cell between lines {numbers[0]} and {numbers[-1]} has a line break")
        for number, row in zip(kept, rows, strict=True):
            if len(row) != width:
                raise InvalidFile(f"line {number} has {len(row)} cells, where the others have {width}")
        if rows:
            yield zip(*rows, strict=True), np.array(list(kept))


def as_floats(cells: Sequence[str]) -> NDArray[np.float64] | None:
    """None if any cell is neither a number nor missing."""
    tidy = list(map(str.strip, cells))
    text = "\n".join(map(_AS_NAN.get, tidy, tidy)).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return None if "_" in text else np.array(text.split("\n"), np.float64)  # Python would read 1_0 as 10
    except ValueError:
        return None


class _Numbers:
    """Converts cells, and remembers how they mark their decimals."""

    def __init__(self, separator: str) -> None:
        self.comma: str | None = None
        self.has_points = False
        self.could_be_thousands = separator != ";"

    def parse(self, cells: Sequence[str]) -> NDArray[np.float64] | None:
        text = "\n".join(cells)
        try:
            values = as_floats(cells) if "_" in text else np.array(cells, np.float64)
        except ValueError:
            values = as_floats(cells)
        if values is not None:
            self.has_points = self.has_points or text.count(".") > cells.count(".")
            if "," in text and (self.comma is None or self.could_be_thousands):
                commas = [cell.strip() for cell in cells if "," in cell]
                self.comma = self.comma or commas[0]
                self.could_be_thousands &= all(map(THOUSANDS.fullmatch, commas))
        return values
