"""Tables of observations: which columns are features, and which rows make a sequence. Doubt is refused."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers, run_bounds
from ..core.errors import InvalidFile
from ..display.text import counted
from .cells import BOOLEANS, MISSING, NUMBER, DecimalMarks, as_floats
from .tables import layout_of, read_columns

ONLY_NAME = "sequence"  # of the sequence of a table that names none
NO_COLUMN = "none"  # as in `--by none`
_NAME_HEADINGS = ("sequence", "sequence_id", "seq", "seq_id", "chrom", "chr", "chromosome")
_ID_HEADINGS = ("record", "name", "id")  # which may label each row instead
_NOTE_HEADING = re.compile(r"(label|state|class|note|comment|unit)s?", re.IGNORECASE)
_TIME_HEADING = re.compile(r"(|t|pos|position|index|unnamed|time\w*|date\w*|frame|year|day|hour)s?([\W_].*)?", re.I)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d|\d+:\d\d|\d{4}-\d\d$")
_MEASUREMENT = re.compile(r"\W*\d[\d.,' ]*\D*")  # a number, though it may be spoilt, as in <0.5, 40% or 5 mV
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|median)\W*", re.IGNORECASE)
_HEAD_LINES = 200
_DIGITS = frozenset("0123456789")


class Table:
    """A table's columns, and its sequences: number i is `names[i]`, and has the rows `bounds[i]` to `bounds[i + 1]`.

    Args:
        is_symbol: tells the model's symbols, if it reads text.
        known: the headings that the model or the user has named.
        by: the column that names the sequences.
        words: by heading, what each column of text may hold. It stays text even if it looks like numbers.
    """

    def __init__(
        self,
        lines: Iterator[str],
        is_symbol: Callable[[str], bool] | None,
        n_features: int | None,
        known: Sequence[str],
        by: str | None,
        words: Mapping[str, Sequence[str]],
    ) -> None:
        head, levels = list(islice(lines, _HEAD_LINES)), set(chain.from_iterable(words.values()))
        try:
            layout = layout_of(head, is_symbol or levels.__contains__, n_features, [*known, *filter(None, [by])])
        except csv.Error as error:
            raise InvalidFile(f"this is neither FASTA nor a table: {error}") from None
        self.is_symbol, self.by, self.headings, self.width = is_symbol, by, layout.headings, layout.width
        self._separator = layout.separator
        naming = self._headed(_NAME_HEADINGS + _ID_HEADINGS, known) if by in (None, NO_COLUMN) else [self.find(by)]
        self.words = list(map(self.find, words))
        as_text = range(self.width) if is_symbol else naming + self.words
        rest = chain(head[layout.first_row :], lines)
        self.columns, self.lines, gaps = read_columns(rest, layout, as_text, is_by_hash=0 in naming)
        self.naming: int | None = None  # the column of names
        self.names, self.bounds = [ONLY_NAME], np.array([0, len(self.lines)])
        if by != NO_COLUMN:
            self._split(naming)
        self.others = [each for each in range(self.width) if each != self.naming and not self._is_padding(each)]
        self.values = [each for each in self.others if each not in naming and self._holds_values(each)]
        if gaps and self.naming is None and not any(map(self._is_time, self.others)):
            raise InvalidFile(f"line {gaps[0]} is empty; write NA for a missing value, or delete the line")

    def describe(self, columns: Iterable[int]) -> str:
        names = [repr(self._heading(each)) if self._heading(each) else str(each + 1) for each in columns]
        return ", ".join(names[:20]) + ", ..." * (len(names) > 20)

    def find(self, column: str) -> int:
        """A column by its heading, or by its number from 1."""
        if self.headings and self.headings.count(column) == 1:
            return self.headings.index(column)
        if column in map(str, range(1, self.width + 1)):
            return int(column) - 1
        raise InvalidFile(f"there is no one column {column!r}; the table has {self.describe(range(self.width))}")

    def only_features(self, n_features: int | None, taken: Sequence[int] = ()) -> list[int]:
        """The columns of values, beside those that are `taken`, if there is no other reading."""
        others = [each for each in self.others if each not in taken and (self.width == 1 or not self._is_time(each))]
        found = [each for each in others if each in self.values]
        if not found:
            found = others[-1:]
            for column in found:
                self.cells(column)  # which names the first cell that is no value
        # If the last column is text, the numbers before it may be only its times.
        has_text = others[-1:] != found[-1:] and not _NOTE_HEADING.fullmatch(self._heading(others[-1]))
        if n_features is not None and len(found) != n_features:
            doubt = f"the model reads {counted(n_features, 'value')} a position"
        elif not found:
            doubt = "no column holds values"
        elif n_features is None and len(set(map(self._has_fractions, found))) > 1:
            doubt = "the columns of whole numbers may not be features"
        elif (has_text or (n_features is None and len(found) > 1)) and (rising := list(filter(self._is_index, found))):
            doubt = f"column {self.describe(rising)} may count or group the rows"
        else:
            return found
        raise InvalidFile(f"{doubt}, and the table has {self.describe(range(self.width))}; choose with --column")

    def cells(self, column: int) -> NDArray[Any]:
        """A feature's symbols, or else its numbers."""
        if self.is_symbol is None:
            return self.numbers(column)
        self._require(column, self.is_symbol, "one of the model's symbols")
        return self.columns[column]

    def numbers(self, column: int) -> NDArray[Any]:
        if (cells := self.columns[column]).dtype != object:
            return cells
        if (truths := self._truths(column)) is not None:
            return truths.astype(np.float64)
        self._require(column, lambda cell: as_floats([cell]) is not None, "a number")
        marks = DecimalMarks(self._separator)
        marks.add(texts := list(map(str, cells)))
        marks.check()
        return np.array(as_floats(texts))

    def numbers_or_words(self, column: int) -> NDArray[Any]:
        """For a data frame. Words or truth values, with None for what is missing, if no cell is a number."""
        if (cells := self.columns[column]).dtype != object:
            return cells
        if column not in self.words:
            if (truths := self._truths(column)) is not None:
                return truths if None in truths else truths.astype(bool)
            distinct = set(cells) - MISSING
            if not distinct or not all(isinstance(cell, str) and not NUMBER.fullmatch(cell) for cell in distinct):
                return self.numbers(column)
        return np.array([None if cell in MISSING else cell for cell in cells], object)

    def _truths(self, column: int) -> NDArray[Any] | None:
        """True, False and None, if a column of text has nothing else."""
        cells = self.columns[column]
        seen = {cell for cell in cells if cell == cell} - MISSING  # blocks before the first word are NaN
        return np.array(list(map(BOOLEANS.get, cells)), object) if seen and seen <= BOOLEANS.keys() else None

    def _require(self, column: int, accepts: Callable[[str], bool], kind: str) -> None:
        for cell in dict.fromkeys(cells := self.columns[column]):
            if isinstance(cell, str) and cell not in MISSING and not accepts(cell):
                raise self._fault(column, cells == cell, f"which is not {kind}; write NA for a missing value")

    def check_unread(self, read: Sequence[int]) -> None:
        """Refuse what the other columns give away: a row that sums up, or sequences that would be run together."""
        for column in (each for each in range(self.width) if each not in read and not self._is_padding(each)):
            cells, could_split = self.columns[column], self.by is None and self.naming is None
            if column > max(read) and _NOTE_HEADING.fullmatch(self._heading(column)):
                continue
            for row in range(max(len(cells) - 5, 0), len(cells)):
                if _SUMMARY.fullmatch(str(cells[row])) and (is_at := cells == cells[row]).sum() == 1:
                    raise self._fault(column, is_at, "which looks like a summary, not a position; delete the row")
            if self._is_time(column):
                for cell in cells if cells.dtype == object else ():
                    if isinstance(cell, str) and _DIGITS.isdisjoint(cell) and cell not in MISSING:
                        raise self._fault(column, cells == cell, "which is no time; delete the row, or give it one")
                if str(cells[-1]) in MISSING:
                    raise InvalidFile(f"the last row, line {self.lines[-1]}, has no time; if it is a total, delete it")
            elif self.by is None and self._is_headed_as_time(column) and self._restarts(column):
                raise self._unsplit(column, "starts again, as if with a new sequence")
            elif could_split and cells.dtype == object and column not in self.values:
                n_names = len(set(cells))
                if n_names == 1 and column < min(read) and cells[0]:
                    self.naming, self.names = column, [cells[0]]
                elif 1 < n_names < len(cells) and (column < min(read) or len(run_bounds(cells)) == n_names + 1):
                    raise self._unsplit(column, "could name several sequences")

    def _split(self, naming: list[int]) -> None:
        if self.by is None:  # ids that mostly differ label rows, and not sequences
            naming = [
                each
                for each in naming
                if self._heading(each).lower() in _NAME_HEADINGS
                or len(set(self.columns[each])) <= 0.75 * len(self.lines)
            ]
        if len(naming) > 1:
            raise InvalidFile(f"each of {self.describe(naming)} could name the sequences; choose with --by")
        for column in naming:
            cells = self.columns[column]
            if not cells.all():
                raise self._fault(column, cells == "", "where a sequence's name should be")
            ranks = {name: rank for rank, name in enumerate(dict.fromkeys(cells))}
            if len(run_bounds(cells)) > len(ranks) + 1:
                if self.by is None:
                    raise self._unsplit(column, "could name sequences, though their rows are not together")
                order = np.argsort(list(map(ranks.get, cells)), kind="stable")  # type: ignore[arg-type]
                self.columns, self.lines = [each[order] for each in self.columns], self.lines[order]
            self.naming, self.names, self.bounds = column, list(ranks), run_bounds(self.columns[column])

    def _heading(self, column: int) -> str:
        return self.headings[column] if self.headings else ""

    def _headed(self, headings: Sequence[str], known: Sequence[str]) -> list[int]:
        free = [each for each in range(self.width) if not {self._heading(each), str(each + 1)} & set(known)]
        return [each for each in free if self._heading(each).lower() in headings and self.width > 1]

    def _is_padding(self, column: int) -> bool:
        cells = self.columns[column]
        return not self._heading(column) and not (cells.any() if cells.dtype == object else (cells == cells).any())

    def _holds_values(self, column: int) -> bool:
        if (cells := self.columns[column]).dtype != object:
            return True
        is_value = self.is_symbol or _MEASUREMENT.fullmatch
        return any(not isinstance(cell, str) or is_value(cell) for cell in dict.fromkeys(cells))

    def _has_fractions(self, column: int) -> bool:
        values = self.cells(column)
        return bool((np.floor(values) < values).any())

    def _steps(self, column: int) -> NDArray[Any]:
        """The changes from row to row within sequences; NaN for text."""
        cells = self.columns[column]
        numbers = as_floats(list(map(str, cells))) if cells.dtype == object else cells
        with np.errstate(invalid="ignore"):
            return np.full(1, np.nan) if numbers is None else np.delete(np.diff(numbers), self.bounds[1:-1] - 1)

    def _is_headed_as_time(self, column: int) -> bool:
        return bool(self.headings and _TIME_HEADING.fullmatch(self._heading(column)))

    def _is_time(self, column: int) -> bool:
        """Dates, or numbers that never fall under a heading such as time or position."""
        first = self.columns[column][0]
        if isinstance(first, str) and _DATE.match(first):
            return True
        if not self._is_headed_as_time(column):
            return False
        steps = self._steps(column)
        return not (isinstance(first, str) and _DIGITS.isdisjoint(first)) and not (steps < 0).any()

    def _restarts(self, column: int) -> bool:
        """Whether it mostly rises, but somewhere falls by a usual step or more, unlike neighbours that are swapped."""
        steps = self._steps(column)
        is_rising = len(steps) > 0 and (steps >= 0).mean() > 0.6
        return bool(is_rising and (steps[steps < 0] <= -np.median(steps[steps >= 0])).any())

    def _is_index(self, column: int) -> bool:
        """Whether it mostly rises, never falls, or numbers blocks of rows."""
        cells, steps = self.columns[column], self._steps(column)
        if self.is_symbol or len(steps) < 2:
            return False
        n_runs = len(run_bounds(cells)) - 1
        is_in_blocks = 1 < n_runs <= len(cells) / 2 and n_runs == len(set(cells))
        return bool(steps.any() and (steps >= 0).all()) or (steps > 0).mean() >= 0.9 or is_in_blocks

    def _fault(self, column: int, is_wrong: Integers, cause: str) -> InvalidFile:
        row = int(is_wrong.argmax())
        cell = str(self.columns[column][row])[:40]
        return InvalidFile(f"line {self.lines[row]} has {cell!r} in column {self.describe([column])}, {cause}")

    def _unsplit(self, column: int, cause: str) -> InvalidFile:
        return InvalidFile(
            f"column {self.describe([column])} {cause}; give --by with the column of the sequences' names, "
            f"or --by {NO_COLUMN} for one sequence"
        )
