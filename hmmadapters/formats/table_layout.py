"""Work out from its first lines how a long table of observations is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, pairwise

from ..core.errors import InvalidFile
from .tables import BLANK, COMMENT, separator_of

MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "?"})
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_UNIT = re.compile(r"-|\(.*\)|\[.*\]")
_ONE_COLUMN = "\x1f"  # a separator that no line has


@dataclass(frozen=True)
class Layout:
    separator: str
    first_row: int  # the index of the first line of data
    headings: list[str | None]  # one for each column; None where the file has no header
    holds_values: list[bool]  # for each column, whether it has numbers or symbols, and not names

    def describe(self, column: int) -> str:
        return repr(self.headings[column]) if self.headings[column] else str(column + 1)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def is_blank(line: str) -> bool:
    """A lone pair of quotes is how a table of one column writes a missing value."""
    return not line.strip(BLANK) and line.strip() != '""'


def is_comment(line: str) -> bool:
    return line[:1] in "#s" and bool(COMMENT.match(line))


def layout_of(head: list[str], n_features: int | None, symbols: Container[str] | None) -> Layout:
    """`symbols` are what values look like, if not like numbers."""

    def is_value(cell: str) -> bool:
        return bool(_NUMBER.fullmatch(cell)) if symbols is None else cell in symbols

    lines = {at: line for at, line in enumerate(head) if not is_blank(line) and not is_comment(line)}
    if not lines:
        raise InvalidFile("the file is empty")
    separator = _separator([line.rstrip("\n") for line in lines.values()], n_features, symbols)
    rows = {at: [cell.strip() for cell in next(split_rows([line], separator))] for at, line in lines.items()}
    with_values = [row for row in rows.values() if any(map(is_value, row))]
    if not with_values:
        wanted = "numbers" if symbols is None else "the model's symbols, one a row"
        raise InvalidFile(f"this is neither FASTA, which starts with a '>' header, nor a table of {wanted}")
    width = Counter(map(len, reversed(with_values))).most_common(1)[0][0]
    columns = zip(*(row for row in with_values if len(row) == width), strict=True)
    holds_values = [2 * sum(is_value(cell) or cell in MISSING for cell in each) > len(each) for each in columns]

    def is_data(row: list[str]) -> bool:
        cells = [cell for cell, has_values in zip(row, holds_values, strict=False) if has_values]
        if len(row) > 1 and not row[0] and (row[1:] == list(map(str, range(len(row) - 1)))):
            return False  # the header of a pandas frame whose columns have no names
        return any(map(is_value, cells)) or ((width == 1 or any(cells)) and bool(cells) and set(cells) <= MISSING)

    for at, after in pairwise(list(rows)):
        if not any(rows[at]) and not is_data(rows[after]):  # an empty row below a title
            del rows[at]
    first_row = next((at for at, row in rows.items() if is_data(row)), None)
    if first_row is None:
        raise InvalidFile("no column holds mostly values that a model could read")
    above = [at for at in rows if at < first_row]
    while above and _lacks_only_values([rows[at] for at in above], rows[first_row], holds_values):
        first_row = above.pop()
    if symbols is None and above and _is_spoilt_data([rows[at] for at in above], holds_values):
        first_row = above.pop()  # so that it is reported, and not passed over as a header
    has_units = len(above) > 1 and any(map(_UNIT.fullmatch, rows[above[-1]]))
    headings = _headings(rows[above[-1 - has_units]] if above else [], width, rows[first_row])
    return Layout(separator, above[-1] + 1 if any(headings) else first_row, headings, holds_values)


def _lacks_only_values(above: list[list[str]], first: list[str], holds_values: list[bool]) -> bool:
    """Whether the last line above the data, a name with empty cells, is a position and not a title."""
    *earlier, last = above
    if len(last) != len(holds_values) or not any(last) or any(compress(last, holds_values)):
        return False
    has_header = any(len(row) == len(last) and all(compress(row, holds_values)) for row in earlier)
    return has_header or last[0] == first[0]


def _is_spoilt_data(above: list[list[str]], holds_values: list[bool]) -> bool:
    """Whether the last line above the data has a spreadsheet's errors or, below a header, text such as "5 mV"."""
    cells = list(compress(above[-1], holds_values))
    has_header = len(above) > 1 and len(above[-2]) == len(above[-1]) and all(above[-2])
    return bool(cells) and all(
        cell.startswith("#") or (has_header and re.search(r"(^|[\s<>~])\d", cell)) for cell in cells
    )


def _headings(header: list[str], width: int, first: list[str]) -> list[str | None]:
    if len(header) == width - 1 and header and first[0] == "1":
        return ["", *header]  # R's write.table gives its row numbers no heading
    is_title = width > 1 and len(header) == width and bool(header[0]) and not any(header[1:]) and any(first[1:])
    return [*header] if len(header) == width and not is_title else [None] * width


def _separator(lines: list[str], n_features: int | None, symbols: Container[str] | None) -> str:
    if symbols is not None and lines[-1].strip(' "') in symbols:
        return _ONE_COLUMN
    body = lines[len(lines) // 2 :]
    separator = min(map(separator_of, body), key="\t;, ".index)
    if separator == " " and not any(" " in line.strip() for line in body):
        return _ONE_COLUMN  # whose heading may have spaces
    if separator != "," or n_features == 2 or symbols is not None:
        return separator
    # Lines such as 1,5 are two columns, or one with decimal commas.
    if not all(_DECIMAL_COMMA.fullmatch(line) or line in MISSING for line in body):
        return separator
    headers = [line for line in lines if not _DECIMAL_COMMA.fullmatch(line) and line not in MISSING]
    if not headers or separator_of(headers[-1]) == ",":
        return separator
    if n_features is None and all("," in line for line in body):
        raise InvalidFile(
            f"{body[0]!r} could be two numbers, or one with a decimal comma; "
            "give each column a heading, or use a decimal point"
        )
    return _ONE_COLUMN
