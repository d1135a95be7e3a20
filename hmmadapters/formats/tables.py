"""CSV and TSV files, as spreadsheets and R write them."""

import csv
import re
from dataclasses import dataclass
from itertools import dropwhile

from ..core.errors import InvalidFile

BLANK = ' \t\n,;"'
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z][A-Z/0]+[!?])")  # such as #VALUE!, which is a cell and not a comment
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?%?|inf|infinity)", re.IGNORECASE)
_COMMENT = re.compile(rf"^(?!{SPREADSHEET_ERROR.pattern})(#|>|sep=).*", re.MULTILINE)
THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Cells:
    """A table's text, headings included, without titles, comments, empty rows or empty columns."""

    rows: list[list[str]]


class Words(str):
    """A file's text, where it has no columns."""


def table_of(text: str) -> Cells:
    """Rows may be in brackets, as JSON and NumPy print them."""
    if re.match(r"\s*\[\s*\[", text):
        text = "\n".join("\t".join(re.findall(r'[^\s,"]+', row)) for row in re.split(r"[][]", text))
    return _cells(_content(text))


def words_or_table(text: str) -> Words | Cells:
    """A single line or column stays as text, which for a chromosome is far smaller than cells."""
    text = _content(text)
    return _cells(text) if "\n" in text and any(each in text for each in "\t;, ") else Words(text)


def separator_of(line: str) -> str:
    """The first of tab, semicolon and comma that a line has outside quotes, or else a space."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((each for each in "\t;," if each in unquoted), " ")


def ambiguous_comma(cell: str) -> InvalidFile:
    return InvalidFile(f"the comma in {cell!r} could mark decimals or thousands; use only a decimal point")


def _content(text: str) -> str:
    text = _COMMENT.sub("", text).strip(" \n")
    if not text.strip(BLANK):
        raise InvalidFile("the file is empty")
    return text


def _cells(text: str) -> Cells:
    lines = [line.strip(" ") + "\n" for line in text.split("\n") if line.strip(BLANK)]
    separator = separator_of(lines[-1])
    try:
        rows = [list(map(str.strip, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error as error:
        raise InvalidFile(f"this is not a table: {error}") from None
    used = {index for row in rows for index, cell in enumerate(row) if cell}
    if not used:
        raise InvalidFile("the file is empty")
    rows = [[cell for index, cell in enumerate(row) if index in used] for row in rows if any(row)]
    if sum(map(bool, rows[-1])) > 1:
        rows = list(dropwhile(_is_title, rows))
    return Cells(_with_decimal_points(rows))


def _is_title(row: list[str]) -> bool:
    return bool(row[0]) and not any(row[1:]) and not NUMBER.fullmatch(row[0])


def _with_decimal_points(rows: list[list[str]]) -> list[list[str]]:
    numbers = [cell for row in rows for cell in row if NUMBER.fullmatch(cell)]
    if not (commas := [cell for cell in numbers if "," in cell]):
        return rows
    if any("." in cell for cell in numbers) or all(map(THOUSANDS.fullmatch, commas)):
        raise ambiguous_comma(commas[0])
    return [[cell.replace(",", ".") if NUMBER.fullmatch(cell) else cell for cell in row] for row in rows]
