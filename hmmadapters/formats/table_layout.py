"""Find a table's separator, header and first row of data, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ..core.errors import InvalidFile
from .bed import field_text
from .tables import BLANK, NUMBER, SPREADSHEET_ERROR, separator_of

MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "NAN", "nan", "NULL", "null", "None", ".", "?"})
_ONE_COLUMN = "\x1f"  # a separator that no line has
_UNIT = r"\(.*?\)|\[.*?\]"


class Layout(NamedTuple):
    separator: str
    first_row: int  # the index of the first line of data
    headings: list[str] | None
    width: int


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def tidied(cell: str) -> str:
    """A cell of text, without the escapes that we write to keep it text."""
    cell = cell.replace("\N{NO-BREAK SPACE}", " ").strip()
    return plain if "%" in cell and field_text(plain := unquote(cell)) == cell else cell


def is_blank(line: str) -> bool:
    """A lone pair of quotes is how a table of one column writes a missing value."""
    return not line.strip(BLANK) and line.strip() != '""'


def is_comment(line: str, separator: str, width: int) -> bool:
    """A line that starts with #, unless it could be a row."""
    if not line.startswith("#") or SPREADSHEET_ERROR.match(line):
        return line.startswith("sep=")  # which tells Excel the separator
    others = line.rstrip("\n").split(None if separator == " " else separator)[1:]
    is_note = line[1:2] in ("", " ", "\n") and not (others and all(map(NUMBER.fullmatch, others)))
    return is_note or len(others) != width - 1


def layout_of(
    head: list[str], is_symbol: Callable[[str], bool], n_features: int | None, known: Collection[str]
) -> Layout:
    """The header is the first row of words that is no title, or has a `known` heading. All below it is data."""
    lines = {at: line.rstrip("\n") for at, line in enumerate(head) if not is_blank(line)}
    if not (body := [line for line in lines.values() if line[0] != "#" or SPREADSHEET_ERROR.match(line)]):
        raise InvalidFile("the file is empty")
    if any("\0" in line for line in body):
        raise InvalidFile("this is not plain text; save it as CSV in UTF-8")
    separator = _ONE_COLUMN if is_symbol(tidied(body[-1].strip(' "'))) else _separator(body, n_features)
    lower = [list(map(tidied, row)) for row in split_rows(body[len(body) // 2 :], separator)]
    width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
    columns = list(zip(*(row for row in lower if len(row) == width), strict=True))
    first = min(at for at, line in lines.items() if not line.startswith("# "))
    rows = {
        at: list(map(tidied, next(split_rows([line], separator))))
        for at, line in lines.items()
        if at >= first and not is_comment(line, separator, width)
    }
    below = dict(zip(rows, [*list(rows.values())[1:], [""]], strict=True))

    def is_word(cell: str) -> bool:
        return cell not in MISSING and not NUMBER.fullmatch(cell) and not is_symbol(cell)

    holds_values = [any(cell and not is_word(cell) for cell in column) for column in columns]
    holds_values = holds_values if any(holds_values) else [True] * width

    def values_of(at: int) -> list[str]:
        return [cell for cell, holds in zip(rows[at], holds_values, strict=True) if holds]

    def fills_columns(at: int) -> bool:
        """A title has one cell, though a spreadsheet may pad it with empty ones."""
        row = rows[at]
        is_alone = not any(row[1:]) and any(map(any, columns[1:]))
        return (
            len(row) == width and any(row) and not (is_alone and is_word(row[0]) and not _alike(row[0], below[at][0]))
        )

    def is_header(at: int) -> bool:
        row = rows[at]
        if len(row) == width - 1 and all(map(is_word, row)):  # R's write.table gives its row names no heading
            return len(below[at]) == width and (lines[at][0] == '"' or below[at][0] == "1")
        if not fills_columns(at):
            return False
        if any(cell in known and is_word(cell) for cell in row):
            return True
        numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
        if numbers != list(map(str, range(len(numbers)))):  # pandas numbers the columns that have no names
            return False
        texts = [(cell, under) for cell, under in zip(row, below[at], strict=False) if cell and cell not in numbers]
        if any(cell in MISSING or not re.search(r"[^\W\d]|%", cell) or _alike(cell, under) for cell, under in texts):
            return False
        has_row_names = not row[0] and below[at][0] != "" and (bool(texts) or numbers == row[1:])
        return has_row_names or any(is_word(cell) and not SPREADSHEET_ERROR.match(cell) for cell in values_of(at))

    def is_title(at: int, header: int) -> bool:
        if not fills_columns(at) or any(cell in known for cell in rows[header]):
            return True
        is_apart = any(
            is_blank(head[each]) or not fills_columns(each) for each in range(at, header) if each not in comments
        )
        is_phrase = len(re.sub(_UNIT, "", lines[at]).split(" ")) >= 3 or not all(rows[at][1:])
        return (is_apart or is_phrase) and any(re.search("[a-z]{3}|^[a-z]?$", cell) for cell in rows[header])

    comments = lines.keys() - rows.keys()
    header = None
    for at in rows:
        if is_header(at):
            header = at if all(is_title(each, at) for each in rows if each < at) else header
        elif fills_columns(at) and not any(map(is_word, values_of(at))):
            break
    if header is None:
        first = next((at for at in rows if fills_columns(at) or not is_word(rows[at][0])), first)
        _refuse_doubtful_header(rows[first], [row for at, row in rows.items() if at > first], first + 1)
        return Layout(separator, first, None, width)
    headings = [""] * (width - len(rows[header])) + [rows[header][0].lstrip("#"), *rows[header][1:]]
    units = rows.get(header + 1, [])
    has_units = any(re.fullmatch(_UNIT, cell) for cell in units) and not any(
        re.search(r"^\W*\d", cell) for cell in units
    )
    return Layout(separator, header + 1 + has_units, headings, width)


def _alike(cell: str, below: str) -> bool:
    """Whether they differ only in their digits, as the names or dates of two rows do."""
    return re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", below)


def _refuse_doubtful_header(first: list[str], others: list[list[str]], line: int) -> None:
    """pandas heads unnamed columns 0, 1 ..., and R heads one x, which DNA has a meaning for."""
    columns = list(zip(*others, strict=False))
    has_fractions = any(all("." in cell or cell in MISSING for cell in column) for column in columns)
    is_numbering = first == list(map(str, range(len(first)))) and (has_fractions or len(first) > 2)
    if others and (is_numbering or (first[-1].islower() and all(row[-1].isupper() for row in others))):
        raise InvalidFile(
            f"line {line}, {' '.join(first)[:40]!r}, could be a header or a row of data; "
            "give each column a heading that is a word, above that line or in its place"
        )


def _separator(lines: list[str], n_features: int | None) -> str:
    body = lines[len(lines) // 2 :]
    separator = min(map(separator_of, body), key="\t;, ".index)
    if separator == " " and not any(" " in line.strip() for line in body):
        return _ONE_COLUMN  # whose heading may have spaces
    words = [
        line for line in lines if not re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", line) and line not in MISSING
    ]
    if separator != "," or n_features == 2 or not words or words[-1] in body or separator_of(words[-1]) == ",":
        return separator
    # Under a heading without a comma, lines such as 1,5 are two columns, or one with decimal commas.
    if n_features is None and all("," in line for line in body):
        raise InvalidFile(
            f"{body[0]!r} could be two numbers, or one with a decimal comma; "
            "give each column a heading, or use a decimal point"
        )
    return _ONE_COLUMN
