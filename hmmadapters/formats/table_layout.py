"""Find a table's separator, header and first row of data, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

from ..core.errors import InvalidFile
from .bed import field_text
from .tables import BLANK, NUMBER, SPREADSHEET_ERROR, separator_of

MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "NAN", "nan", "NULL", "null", "None", ".", "?"})
_ONE_COLUMN = "\x1f"  # a separator that no line has
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_NOT_DATA = re.compile("#|sep=")

IsSymbol: TypeAlias = Callable[[str], bool]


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


def layout_of(head: list[str], is_symbol: IsSymbol, n_features: int | None, known: Collection[str]) -> Layout:
    """The header is the first row of words that is no title, or has a `known` heading. All below it is data."""
    top, header = _Top(head, is_symbol, n_features, known), None
    rows = top.rows
    for at in rows:
        if top.is_header(at):
            header = at if all(top.is_title(each, at) for each in rows if each < at) else header
        elif top.fills_columns(at) and not top.has_words(at):
            break
    if header is None:
        first = next((at for at in rows if top.fills_columns(at) or not top.is_word(rows[at][0])), min(rows))
        _refuse_doubtful_header(rows[first], [row for at, row in rows.items() if at > first], first + 1)
        return Layout(top.separator, first, None, top.width)
    headings = [""] * (top.width - len(rows[header])) + [rows[header][0].lstrip("#"), *rows[header][1:]]
    below = rows.get(header + 1, [])
    has_units = any(map(_UNIT.fullmatch, below)) and not any(re.match(r"\W*\d", cell) for cell in below)
    return Layout(top.separator, header + 1 + has_units, headings, top.width)


class _Top:
    """A table's first rows, by the index of their lines. The lower half of them shows what data look like."""

    def __init__(self, head: list[str], is_symbol: IsSymbol, n_features: int | None, known: Collection[str]) -> None:
        self.head, self.is_symbol, self.known = head, is_symbol, known
        lines = {at: line.rstrip("\n") for at, line in enumerate(head) if not is_blank(line)}
        body = {at: line for at, line in lines.items() if not _NOT_DATA.match(line) or SPREADSHEET_ERROR.match(line)}
        if not body or any("\0" in line for line in head):
            raise InvalidFile("this is not plain text; save it as CSV in UTF-8" if body else "the file is empty")
        texts = list(body.values())
        self.separator = _ONE_COLUMN if is_symbol(tidied(texts[-1].strip(' "'))) else _separator(texts, n_features)
        lower = list(map(self._cells, texts[len(texts) // 2 :]))
        self.width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
        columns = list(zip(*(row for row in lower if len(row) == self.width), strict=True))
        self.is_wide = any(map(any, columns[1:]))
        self.value_columns = [at for at, cells in enumerate(columns) if any(map(self._is_value, filter(None, cells)))]
        first = min(at for at, line in lines.items() if not line.startswith("# "))
        self.rows = {
            at: self._cells(line)
            for at, line in lines.items()
            if at >= first and not is_comment(line, self.separator, self.width)
        }
        self.below = dict(zip(self.rows, [*list(self.rows.values())[1:], [""]], strict=True))

    def _cells(self, line: str) -> list[str]:
        return list(map(tidied, next(split_rows([line], self.separator), [""])))

    def _is_value(self, cell: str) -> bool:
        return cell in MISSING or bool(NUMBER.fullmatch(cell)) or self.is_symbol(cell)

    def is_word(self, cell: str) -> bool:
        return not self._is_value(cell) and not SPREADSHEET_ERROR.match(cell)

    def has_words(self, at: int) -> bool:
        """Whether a row has a word where the rows below have values."""
        return any(self.is_word(self.rows[at][column]) for column in self.value_columns or range(self.width))

    def fills_columns(self, at: int) -> bool:
        """A title has one cell, though a spreadsheet may pad it with empty ones."""
        first, *others = row = self.rows[at]
        is_alone = self.is_wide and not any(others) and self.is_word(first) and not _alike(first, self.below[at][0])
        return len(row) == self.width and any(row) and not is_alone

    def is_header(self, at: int) -> bool:
        row, below = self.rows[at], self.below[at]
        if len(row) == self.width - 1 and all(map(self.is_word, row)):  # R's write.table heads no row names
            return len(below) == self.width and (self.head[at][0] == '"' or below[0] == "1")
        if not self.fills_columns(at):
            return False
        if any(cell in self.known and self.is_word(cell) for cell in row):
            return True
        numbers = list(filter(NUMBER.fullmatch, row))
        if numbers != list(map(str, range(len(numbers)))):  # pandas numbers the columns that have no names
            return False
        texts = [(cell, under) for cell, under in zip(row, below, strict=False) if cell and cell not in numbers]
        if any(cell in MISSING or not re.search(r"[^\W\d]|%", cell) or _alike(cell, under) for cell, under in texts):
            return False
        has_row_names = not row[0] and below[0] != "" and (bool(texts) or numbers == row[1:])
        return has_row_names or self.has_words(at)

    def is_title(self, at: int, header: int) -> bool:
        """If it could be the header itself, the later one must read as words, which a value such as ND does not."""
        if not self.fills_columns(at) or any(cell in self.known for cell in self.rows[header]):
            return True
        between = range(at, header)
        is_apart = any(
            not self.fills_columns(each) if each in self.rows else is_blank(self.head[each]) for each in between
        )
        is_phrase = len(re.findall(r" +\S", _UNIT.sub("", self.head[at]).strip())) >= 2 or not all(self.rows[at][1:])
        return (is_apart or is_phrase) and any(re.search("[a-z]{3}|^[a-z]?$", cell) for cell in self.rows[header])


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
