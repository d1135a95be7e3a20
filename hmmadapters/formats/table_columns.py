"""Read a long table into one array a column, a block of lines at a time."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InvalidFile
from .table_layout import MISSING, Layout, is_blank, is_comment, split_rows
from .tables import BLANK, THOUSANDS, ambiguous_comma

_BLOCK_LINES = 512  # few enough for the rows to be freed before the garbage collector walks them
_AS_NAN = dict.fromkeys(MISSING, "nan")


def read_columns(lines: Iterator[str], layout: Layout, numeric: dict[int, bool]) -> dict[int, NDArray[Any]]:
    """The columns that are keys of `numeric`: floats, with NaN for what is missing, or else text."""
    numbers, words = _Numbers(layout), dict[str, str]()  # a repeated word is stored once
    parts: dict[int, list[NDArray[Any]]] = {column: [] for column in numeric}
    for rows, line_numbers in _blocks(lines, layout):
        columns = list(zip(*rows, strict=True))
        for column, is_numeric in numeric.items():
            if is_numeric:
                parts[column].append(numbers.parse(columns[column], line_numbers, column))
            else:
                cells = list(map(str.strip, columns[column]))
                parts[column].append(np.array(list(map(words.setdefault, cells, cells)), object))
    numbers.check_commas()
    return {column: np.concatenate(arrays) for column, arrays in parts.items()}


def _blocks(lines: Iterator[str], layout: Layout) -> Iterator[tuple[list[list[str]], Sequence[int]]]:
    """Rows of the right width with their line numbers. A gap matters, since a row's place is its position."""
    width, start, gap = len(layout.headings), layout.first_row + 1, None
    while block := list(islice(lines, _BLOCK_LINES)):
        numbers: Sequence[int] = range(start, start := start + len(block))
        if gap or "#" in "".join(block) or not all([line.strip(BLANK) for line in block]):  # noqa: C419
            kept = {}
            for number, line in zip(numbers, block, strict=True):
                if is_comment(line):
                    continue
                if not is_blank(line):
                    if gap:
                        raise InvalidFile(f"line {gap} is empty; write NA for a missing value, or delete the line")
                    kept[number] = line
                elif all(layout.holds_values) and (width == 1 or line.strip(" \n")):
                    gap = gap or number
            numbers, block = list(kept), list(kept.values())
        try:
            rows = list(split_rows(block, layout.separator))
        except csv.Error as error:
            raise InvalidFile(f"lines {numbers[0]} to {numbers[-1]} are not those of a table: {error}") from None
        if len(rows) < len(block):
            raise InvalidFile(f"a quoted cell between lines {numbers[0]} and {numbers[-1]} has a line break")
        if set(map(len, rows)) - {width}:
            number, row = next(each for each in zip(numbers, rows, strict=True) if len(each[1]) != width)
            raise InvalidFile(f"line {number} has {len(row)} cells, where the others have {width}")
        if rows:
            yield rows, numbers


class _Numbers:
    """Converts cells, and remembers how they mark their decimals."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.comma: str | None = None
        self.has_points = False
        self.could_be_thousands = layout.separator != ";"

    def parse(self, cells: Sequence[str], line_numbers: Sequence[int], column: int) -> NDArray[np.float64]:
        text = "\n".join(cells)
        if "," not in text and "_" not in text:
            try:
                values = np.array(cells, np.float64)
                self.has_points |= "." in text
                return values
            except ValueError:
                pass
        tidy = list(map(str.strip, cells))
        text = "\n".join(map(_AS_NAN.get, tidy, tidy))
        self.has_points |= "." in text
        if "," in text and (self.comma is None or self.could_be_thousands):
            commas = [cell for cell in tidy if "," in cell]
            self.comma = self.comma or commas[0]
            self.could_be_thousands &= all(map(THOUSANDS.fullmatch, commas))
        tidy = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?").split("\n")
        try:
            return np.array(tidy, np.float64)
        except ValueError:
            at = next(at for at, cell in enumerate(tidy) if not _is_float(cell))
            raise InvalidFile(
                f"line {line_numbers[at]} has {cells[at][:40]!r} in column {self.layout.describe(column)}, "
                "which is not a number; write NA for a missing value"
            ) from None

    def check_commas(self) -> None:
        if self.comma is not None and (self.has_points or self.could_be_thousands):
            raise ambiguous_comma(self.comma)


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
