"""Find a table's separator and header from its first lines, and read its columns a block of lines at a time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidFile
from .bed import field_text
from .cells import (
    BLANK,
    BOOLEANS,
    MISSING,
    NUMBER,
    SPREADSHEET_ERROR,
    DecimalMarks,
    as_floats,
    separator_of,
    split_rows,
)

_BLOCK_LINES = 512  # few enough for the rows to be freed before the garbage collector walks them
_ONE_COLUMN = "\x1f"  # a separator that no line has
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
# What people write in a column of numbers where they have none: "not detected", "below the detection limit" ...
_STAND_IN = re.compile(r"ND|nd|(?i:n[./] ?[ad]\.?|bdl|[<>] ?[a-z]+|nil|none|null|missing|unknown|not \w+ed|no data)")
_MISSPELT = 0.8  # of difflib's similarity: a letter wrong in five
_NOT_DATA = re.compile("#|sep=")

IsSymbol: TypeAlias = Callable[[str], bool]


class Layout(NamedTuple):
    separator: str
    first_row: int  # the index of the first line of data
    headings: list[str] | None
    width: int


def _tidied(cell: str) -> str:
    """A cell of text, without the escapes that we write to keep it text."""
    cell = cell.replace("\N{NO-BREAK SPACE}", " ").strip()
    return plain if "%" in cell and field_text(plain := unquote(cell)) == cell else cell


def _is_blank(line: str) -> bool:
    """A lone pair of quotes is how a table of one column writes a missing value."""
    return not line.strip(BLANK) and line.strip() != '""'


def _is_comment(line: str, separator: str, width: int) -> bool:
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
        top.refuse_doubt(first, _could_be_header)
        return Layout(top.separator, first, None, top.width)
    if not any(cell in known and not cell.isdecimal() for cell in rows[header]):
        top.refuse_doubt(header, top.could_be_data)
    headings = [""] * (top.width - len(rows[header])) + [rows[header][0].lstrip("#"), *rows[header][1:]]
    below = rows.get(header + 1, [])
    has_units = any(map(_UNIT.fullmatch, below)) and not any(re.match(r"\W*\d", cell) for cell in below)
    return Layout(top.separator, header + 1 + has_units, headings, top.width)


class _Top:
    """A table's first rows, by the index of their lines. The lower half of them shows what data look like."""

    def __init__(self, head: list[str], is_symbol: IsSymbol, n_features: int | None, known: Collection[str]) -> None:
        self.head, self.is_symbol, self.known = head, is_symbol, known
        lines = {at: line.rstrip("\n") for at, line in enumerate(head) if not _is_blank(line)}
        body = {at: line for at, line in lines.items() if not _NOT_DATA.match(line) or SPREADSHEET_ERROR.match(line)}
        if not body or any("\0" in line for line in head):
            raise InvalidFile("this is not plain text; save it as CSV in UTF-8" if body else "the file is empty")
        texts = list(body.values())
        self.separator = _ONE_COLUMN if is_symbol(_tidied(texts[-1].strip(' "'))) else _separator(texts, n_features)
        lower = list(map(self._cells, texts[len(texts) // 2 :]))
        self.width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
        columns = list(zip(*(row for row in lower if len(row) == self.width), strict=True))
        self.is_wide = any(map(any, columns[1:]))
        self.value_columns = [at for at, cells in enumerate(columns) if any(map(self._is_value, filter(None, cells)))]
        first = min(at for at, line in lines.items() if not line.startswith("# "))
        self.rows = {
            at: self._cells(line)
            for at, line in lines.items()
            if at >= first and not _is_comment(line, self.separator, self.width)
        }
        self.below = dict(zip(self.rows, [*list(self.rows.values())[1:], [""]], strict=True))

    def _cells(self, line: str) -> list[str]:
        return list(map(_tidied, next(split_rows([line], self.separator), [""])))

    def _is_value(self, cell: str) -> bool:
        return cell in MISSING or cell in BOOLEANS or bool(NUMBER.fullmatch(cell)) or self.is_symbol(cell)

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
            not self.fills_columns(each) if each in self.rows else _is_blank(self.head[each]) for each in between
        )
        is_phrase = len(re.findall(r" +\S", _UNIT.sub("", self.head[at]).strip())) >= 2 or not all(self.rows[at][1:])
        return (is_apart or is_phrase) and any(re.search("[a-z]{3}|^[a-z]?$", cell) for cell in self.rows[header])

    def could_be_data(self, header: list[str], others: list[list[str]]) -> bool:
        """Whether no word of a header tells it from a first row, in which a value may be misspelt or replaced."""
        if len(header) != self.width or not header[0]:  # as above row names
            return False
        columns = list(zip(*(row for row in others if len(row) == self.width), strict=True))
        return bool(columns) and not any(self._heads(header[at], columns[at]) for at in self.value_columns)

    def _heads(self, word: str, column: Sequence[str]) -> bool:
        if not self.is_word(word) or _STAND_IN.fullmatch(word):
            return False
        if not (symbols := list(filter(self.is_symbol, set(column)))):
            return True
        if any(map(self.is_symbol, (word.lower(), word.upper(), word.title()))):
            return False
        if len(word) == 1:  # it could be one more letter among letters of its case
            return not any(len(each) == 1 and each.isalpha() and each.isupper() == word.isupper() for each in symbols)
        is_stem = len(symbols) > 1 and all(each.startswith(word) for each in symbols)  # as state is of state1, state2
        return is_stem or not get_close_matches(word, symbols, cutoff=_MISSPELT)

    def refuse_doubt(self, at: int, is_doubtful: Callable[[list[str], list[list[str]]], bool]) -> None:
        others = [row for other, row in self.rows.items() if other > at]
        if others and is_doubtful(self.rows[at], others):
            raise InvalidFile(
                f"line {at + 1}, {' '.join(self.rows[at])[:40]!r}, could be a header or a row of data; "
                "give each column a heading that is a word, above that line or in its place, or name one with --column"
            )


def _alike(cell: str, below: str) -> bool:
    """Whether they differ only in their digits, as the names or dates of two rows do."""
    return re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", below)


def _could_be_header(first: list[str], others: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1 ..., and R heads one x, which DNA has a meaning for."""
    columns = list(zip(*others, strict=False))
    has_fractions = any(all("." in cell or cell in MISSING for cell in column) for column in columns)
    is_numbering = first == list(map(str, range(len(first)))) and (has_fractions or len(first) > 2)
    return is_numbering or (first[-1].islower() and all(row[-1].isupper() for row in others))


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


def read_columns(
    lines: Iterator[str], layout: Layout, as_text: Container[int], is_by_hash: bool
) -> tuple[list[NDArray[Any]], Integers, list[int]]:
    """Each column, each row's line number, and those of the empty rows among them.

    A column is floats, with NaN for what is missing. It has objects if it is in `as_text`, or if a cell is no number.
    `is_by_hash` allows rows that start with #.
    """
    marks, words = DecimalMarks(layout.separator), dict[str, str]()  # a repeated word is stored once
    parts: list[list[NDArray[Any]]] = [[] for _ in range(layout.width)]
    line_numbers, gaps = [], list[int]()
    for columns, numbered in _blocks(lines, layout, gaps, is_by_hash):
        line_numbers.append(numbered)
        for index, (cells, part) in enumerate(zip(columns, parts, strict=True)):
            is_text = index in as_text or (part and part[-1].dtype == object)
            if is_text or (values := _floats(cells)) is None:
                texts = {cell: words.setdefault(text := _tidied(cell), text) for cell in set(cells)}
                values = np.array(list(map(texts.__getitem__, cells)), object)
            else:
                marks.add(cells)
            part.append(values)
    if not line_numbers:
        raise InvalidFile("this is neither FASTA, which starts with a '>' header, nor a table with rows of data")
    marks.check()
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
            if _is_blank(line):
                gaps += [number] if width == 1 or line.strip(" \n") else []
            elif not _is_comment(line, separator, width):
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


def _floats(cells: Sequence[str]) -> Floats | None:
    """As `as_floats`, but quicker where every cell is a plain number."""
    try:
        return as_floats(cells) if "_" in "".join(cells) else np.array(cells, np.float64)
    except ValueError:
        return as_floats(cells)
