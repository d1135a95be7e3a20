"""CSV and TSV files, as spreadsheets and R write them."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

from ..core.errors import InvalidFile
from .files import FilePath, reading

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Cells:
    """A table's text, headings included, without titles, comments, empty rows or empty columns."""

    rows: list[list[Any]]


def read_table(path: FilePath) -> Cells:
    """The separator is the first of tab, semicolon and comma that the last line has, or else white space."""
    with reading(path) as text:
        lines = [line for line in text if line.strip(' \t\r\n,;"') and not line.startswith("#")]
        if not lines:
            raise InvalidFile("the file is empty")
        unquoted = re.sub(r'"[^"]*"', "", lines[-1]).strip(" \r\n")
        separator = next((each for each in "\t;," if each in unquoted), " ")
        try:
            content = io.StringIO("".join(line.strip(" \r\n") + "\n" for line in lines))
            rows = [
                [cell.strip() for cell in row]
                for row in csv.reader(content, delimiter=separator, skipinitialspace=True)
            ]
        except csv.Error as error:
            raise InvalidFile(f"this is not a table: {error}") from None
    if sum(map(bool, rows[-1])) > 2:
        rows = list(dropwhile(lambda row: sum(map(bool, row)) == 1, rows))  # titles
    elif len(rows[-1]) == 2:
        rows = list(dropwhile(lambda row: bool(row[0]) and not any(row[1:]) and " " in row[0], rows))
    used = {index for row in rows for index, cell in enumerate(row) if cell}
    rows = [[cell for index, cell in enumerate(row) if index in used] for row in rows]
    return Cells([[cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in row] for row in rows])
