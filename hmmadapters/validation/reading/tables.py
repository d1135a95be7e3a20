"""Split a claim's file into cells, find its numbers among its headings, and put them in the model's order."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, dropwhile, product, zip_longest
from typing import Any

import numpy as np

from ...core.errors import InvalidFile
from ...formats.cells import BLANK, NUMBER, SPREADSHEET_ERROR, DecimalMarks, separator_of, split_rows
from .numbers import Malformed, as_array, parse

_MOST_HEADINGS = 3  # lines on each side, such as an index, a position and a symbol
_PLAIN_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*(e-?[0-9]{1,3})?")  # most cells, which need not be parsed twice
_COMMENT = re.compile(rf"^(?!{SPREADSHEET_ERROR.pattern})(#|>|sep=).*", re.MULTILINE)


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


def _content(text: str) -> str:
    if any(mark in text for mark in ("#", ">", "sep=")):  # the pattern is slow on a chromosome's path
        text = _COMMENT.sub("", text)
    text = text.strip(" \n")
    if not text.strip(BLANK):
        raise InvalidFile("the file is empty")
    return text


def _cells(text: str) -> Cells:
    lines = [line.strip(" ") + "\n" for line in text.split("\n") if line.strip(BLANK)]
    separator = separator_of(lines[-1])
    try:
        rows = [list(map(str.strip, row)) for row in split_rows(lines, separator, strict=False)]
    except csv.Error as error:
        raise InvalidFile(f"this is not a table: {error}") from None
    is_used = list(map(any, zip_longest(*rows)))
    if not any(is_used):
        raise InvalidFile("the file is empty")
    rows = [list(compress(row, is_used)) for row in rows if any(row)]
    if sum(map(bool, rows[-1])) > 1:
        rows = list(dropwhile(_is_title, rows))
    marks = DecimalMarks(separator)
    if "," in text:
        marks.add([cell for row in rows for cell in row if NUMBER.fullmatch(cell)])
        marks.check()
    if marks.comma:
        rows = [[cell.replace(",", ".") if NUMBER.fullmatch(cell) else cell for cell in row] for row in rows]
    return Cells(rows)


def _is_title(row: list[str]) -> bool:
    return bool(row[0]) and not any(row[1:]) and not NUMBER.fullmatch(row[0])


def named_columns(frame: Any, length: int, names: Sequence[str]) -> np.ndarray:
    """A mapping or a data frame, which has a column for each state or, if its index names them, a row."""
    keys, index = list(frame.keys()), getattr(frame, "index", None)
    if (index is None or len(index) == length) and (order := columns_of(list(map(str, keys)), names)) is not None:
        return as_array([as_array(frame[keys[column]]) for column in order]).T
    if index is None:
        raise Malformed(f"its keys should be the states, {', '.join(names[:20])}")
    is_worded = len(index) == len(names) and all(isinstance(each, str) for each in index)
    order = columns_of(list(index), names) if is_worded else None
    return as_array(frame) if order is None else as_array(frame)[order].T


def only_number(table: Cells) -> str:
    """The one number of a file, which may have a heading or a name before it."""
    *above, last = table.rows
    is_indexed = bool(above) and last[0] in ("0", "1") and len(last) > 1
    numbers = [cell for cell in last[is_indexed:] if _is_number(cell)]
    others = [cell for row in above for cell in row if _is_number(cell) and not (is_indexed and cell == "0")]
    if len(numbers) != 1 or others:
        found = ", ".join(map(repr, [*others, *numbers][:4])) or "none"
        raise Malformed(f"it should hold one number, with a decimal point and no other separator, but has {found}")
    return numbers[0]


def body_of(table: Cells, length: int, names: Sequence[str]) -> np.ndarray:
    """(positions, states) if the table can be read so. Headings that name the states decide; then the shape."""
    grid = _rectangle(table.rows)
    is_number = np.frompyfunc(_is_number, 1, 1)(grid).astype(bool)
    shape, headings = (length, len(names)), [cell.lower() for cell in grid[0]]
    absent = [name for name in names if name.lower() not in headings]
    is_by_position = len(grid) == length + 1 != len(names) + 1
    if is_by_position and 0 < len(absent) < len(names) and not _is_number(absent[0]) and not columns_of(grid[0], names):
        raise Malformed(f"its headings name some of the states, but not {absent[0]!r}")
    candidates = _under_names(grid, is_number, length, names) or _without_headings(grid, is_number, shape)
    if not candidates:
        # Headings lie among words, so the cell to blame is the one most surrounded by numbers.
        blame = np.where(is_number, -1, is_number.mean(0) * is_number.mean(1, keepdims=True))
        row, column = np.unravel_index(blame.argmax(), blame.shape)
        what = repr(grid[row, column][:40]) if grid[row, column] else "an empty cell"
        raise Malformed(f"it has {what} where a number should be, in the row {_quoted(grid[row])}")
    return next((body for body in candidates if body.shape == shape), candidates[0])


def _rectangle(rows: list[list[str]]) -> np.ndarray:
    first, *others = rows
    width = max(map(len, rows))
    if len(first) == width - 1:  # R's write.table has no heading over the row names
        first = ["", *first]
    if short := next((row for row in (first, *others) if len(row) < width), None):
        raise Malformed(f"the row {_quoted(short)} has {len(short)} cells, where another has {width}")
    return np.array([first, *others], object)


def _under_names(grid: np.ndarray, is_number: np.ndarray, length: int, names: Sequence[str]) -> list[np.ndarray]:
    if all(map(_is_number, names)):  # such headings look like data, or like positions, unless they fit exactly
        fits = len(grid) == length + 1 and sum(map(_is_number, grid[0])) == len(names)
        columns = columns_of(grid[0], names) if fits else None
        return [grid[1:, columns]] if columns and is_number[1:, columns].all() else []
    for cells, numeric in ((grid, is_number), (grid.T, is_number.T)):
        for line, headings in enumerate(cells[:_MOST_HEADINGS]):
            if numeric[line].all() or (columns := columns_of(headings, names)) is None:
                continue
            for top in range(line + 1, min(line + 1 + _MOST_HEADINGS, len(cells))):
                if numeric[top:, columns].all() and all(map(_is_words, cells[line + 1 : top, columns])):
                    return [cells[top:, columns]]
    return []


def _without_headings(grid: np.ndarray, is_number: np.ndarray, shape: tuple[int, int]) -> list[np.ndarray]:
    """Each way to take headings off, the fewest first."""
    bodies = []
    for top, left in sorted(product(range(_MOST_HEADINGS + 1), repeat=2), key=sum):
        body, headings = grid[top:, left:], [*grid[:top, left:], *grid[top:, :left].T]
        if body.size and is_number[top:, left:].all() and all(_is_words(each) or _is_whole(each) for each in headings):
            bodies.append(body.T if body.shape != shape and body.T.shape == shape else body)
    return bodies


def _is_number(cell: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(cell) is not None or parse(cell) is not None


def _is_words(line: np.ndarray) -> bool:
    return any(line) and not any(map(_is_number, line))


def _is_whole(line: np.ndarray) -> bool:
    """Whether it could be positions, states or symbols, by number."""
    return all(cell.isdecimal() for cell in line)


def _quoted(row: Sequence[str] | np.ndarray) -> str:
    return repr(" ".join(row[:8])[:60])


def columns_of(headings: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Each state's column, if just one is headed by its name, by words with its name in them, or by its initial."""
    tests = (
        lambda name, heading: heading == name,
        lambda name, heading: heading.lower() == name.lower(),
        lambda name, heading: not name.isdecimal() and name.lower() in re.split(r"[\W_]+", heading.lower()),
        lambda name, heading: name[0].isalpha() and heading.lower() == name[0].lower(),
    )
    for heads in tests:
        matches = [[column for column, heading in enumerate(headings) if heads(name, heading)] for name in names]
        if all(len(each) == 1 for each in matches) and len({each[0] for each in matches}) == len(names):
            return [each[0] for each in matches]
    return None
