"""The lines and cells of text tables, as spreadsheets, R and pandas write them. All the formats share these."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InvalidFile

BLANK = ' \t\n,;"'
MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "NAN", "nan", "NULL", "null", "None", ".", "?"})
BOOLEANS = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z][A-Z/0]+[!?])")  # such as #VALUE!, which is a cell and not a comment
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?%?|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}(,\d{3})+")
_AS_NAN = dict.fromkeys(MISSING, "nan")


def separator_of(line: str) -> str:
    """The first of tab, semicolon and comma that a line has outside quotes, or else a space."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((each for each in "\t;," if each in unquoted), " ")


def split_rows(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def tab_fields(line: str) -> list[str]:
    """A line of a format that has tabs. Typed by hand, it may have spaces in their place."""
    return [field.strip() for field in line.strip().split("\t" if "\t" in line.strip() else None)]


def as_floats(cells: Sequence[str]) -> Floats | None:
    """With NaN for what is missing. None if any other cell is not a number."""
    tidy = list(map(str.strip, cells))
    text = "\n".join(map(_AS_NAN.get, tidy, tidy)).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return None if "_" in text else np.array(text.split("\n"), np.float64)  # Python would read 1_0 as 10
    except ValueError:
        return None


class DecimalMarks:
    """How a table marks its decimals. A comma does so only if no number has a point, and it cannot mark thousands."""

    def __init__(self, separator: str) -> None:
        self.comma: str | None = None  # the first number that has one
        self.has_points = False
        self.could_be_thousands = separator != ";"

    def add(self, numbers: Sequence[str]) -> None:
        text = "\n".join(numbers)
        self.has_points = self.has_points or text.count(".") > numbers.count(".")
        if "," in text and (self.comma is None or self.could_be_thousands):
            commas = [cell.strip() for cell in numbers if "," in cell]
            self.comma = self.comma or commas[0]
            self.could_be_thousands &= all(map(_THOUSANDS.fullmatch, commas))

    def check(self) -> None:
        if self.comma is not None and (self.has_points or self.could_be_thousands):
            raise InvalidFile(f"the comma in {self.comma!r} could mark decimals or thousands; use only a decimal point")


def data_lines(lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, stripped, with its number."""
    return ((number, line) for number, line in enumerate(map(str.strip, lines), first) if line and line[0] != "#")
