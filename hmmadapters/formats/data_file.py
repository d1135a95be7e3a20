"""The data of the commands that take any model: named sequences from FASTA or a table, and their labels from BED."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.errors import InvalidFile, InvalidSequence
from ..core.frames import frame_of_columns
from ..display.text import counted
from ..emissions.base import Emissions
from ..spec.containers import encode_words
from ..spec.groups import Groups
from ..spec.model import ModelSpec
from ..spec.results import Segment, feature_headings
from .bed import field_text
from .data_table import Table
from .fasta import parse_fasta
from .files import FilePath, display_name, reading
from .intervals import intervals_by_record


@dataclass
class DataFile:
    """A file of sequences, for some emissions to read. Errors name the file, and the line.

    Args:
        emissions: with None, FASTA gives its letters as written, and a table gives floats.
        columns: a table's features, by heading or by number from 1.
        by: the column that names its sequences.
        given: the headings of other columns that are needed, such as times and covariates.
        as_frame: whether to give a data frame, whose columns may hold words, even if no column is `given`.
        factors: the levels of those `given` columns that are text to the model.
    """

    path: FilePath
    emissions: Emissions | None = None
    columns: Sequence[str] | None = None
    by: str | None = None
    given: Sequence[str] = ()
    as_frame: bool = False
    factors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # These are known once it has been read.
    feature_names: tuple[str, ...] | None = field(default=None, init=False)
    summary: str = field(default="", init=False)

    @staticmethod
    def of_model(path: FilePath, spec: ModelSpec, columns: Sequence[str] | None, by: str | None) -> "DataFile":
        return DataFile(path, spec.emissions, columns, by, spec.chain_columns, factors=_factors(spec))

    def read(self) -> Groups:
        """All the sequences, but for empty records."""
        [whole] = self.parts(math.inf)
        return whole

    def parts(self, most_letters: float) -> Iterator[Groups]:
        """A table whole, or FASTA a few records at a time. A long record is alone, and is not held once yielded."""
        with reading(self.path) as text:
            head = [text.readline()]
            while head[-1].isspace():
                head.append(text.readline())
            if head[-1].lstrip().startswith(">"):
                yield from self._records(text, head[-1], most_letters)
            else:
                yield self._rows(chain(head, text))

    def _records(self, text: TextIO, first: str, most_letters: float) -> Iterator[Groups]:
        alphabet = self.emissions.alphabet if self.emissions else None
        if self.columns or self.by or self.given or (self.emissions and not alphabet):
            cause = "only a table has columns" if self.columns or self.by else "this model reads a table"
            raise InvalidSequence(f"this is FASTA, but {cause}")
        held: dict[str, bytes] = {}
        size, count, empty = 0, 0, []
        for name, letters, *_ in parse_fasta(text, first, keep_spaces=bool(alphabet and alphabet.has_words)):
            if held and size + len(letters) > most_letters:
                yield _drained(held)
                size = 0
            if letters:
                held[name], size, count = letters, size + len(letters), count + 1
            else:
                empty.append(name)
            del letters
            if size >= most_letters:
                yield _drained(held)
                size = 0
        self.summary = f"Read {counted(count, 'sequence')}"
        if empty:
            self.summary += f"; left out {counted(len(empty), 'empty record')}: {', '.join(map(repr, empty[:5]))}"
        if held:
            yield _drained(held)

    def _rows(self, lines: Iterator[str]) -> Groups:
        emissions, wanted = self.emissions, list(self.columns or ())
        names, n_features = (emissions.response_names or (), emissions.n_responses) if emissions else ((), None)
        given = list(dict.fromkeys([*(emissions.covariates if emissions else ()), *self.given]))
        alphabet = emissions.alphabet if emissions else None
        is_symbol = _symbol_test(alphabet) if alphabet else None
        is_renamed = bool(wanted) and set(wanted) != set(names)
        headings = dict(zip(names, wanted if is_renamed else names, strict=False)) | {name: name for name in given}
        levels = {heading: emissions and emissions.column_words(name) for name, heading in headings.items()}
        words = {heading: each for heading, each in levels.items() if each} | dict(self.factors)
        known = [*(wanted or names), *given]
        table = Table(lines, is_symbol, None if given else n_features, known, self.by, words)
        others = list(map(table.find, given))
        if names and table.headings and not is_renamed:
            try:
                features = list(map(table.find, names))
            except InvalidFile as error:
                raise InvalidFile(f"{error}; --column can name others for the model's {list(names)}") from None
        else:
            features = list(map(table.find, wanted)) or table.only_features(n_features, others)
        if n_features and n_features != len(features):
            raise InvalidFile(f"the model reads {counted(n_features, 'value')} a position, not {len(features)}")
        values = [
            table.numbers_or_words(at) if self.as_frame or at in table.words else table.cells(at) for at in features
        ]
        table.check_unread(features + others)
        found = [table.headings[each] for each in features] if table.headings else [""]
        self.feature_names = tuple(found) if all(found) and len(set(found)) == len(found) else None
        self.summary = _summary(table, features + [each for each in others if each not in features])
        if is_symbol:
            is_missing = ~np.fromiter(map(is_symbol, values[0]), bool)
            values = [np.where(is_missing, np.array(None), values[0])]
        if not (given or words or self.as_frame):
            rows = encode_words(alphabet, values[0], is_missing) if alphabet else _masked(np.stack(values, 1))
            return Groups(rows, table.bounds, table.names)
        columns = dict(zip(given, map(table.numbers_or_words, others), strict=True))
        columns = dict(zip(names or self.feature_names or feature_headings(len(values)), values, strict=True)) | columns
        return Groups(frame_of_columns(columns), table.bounds, table.names)


def read_covariates(path: FilePath, spec: ModelSpec, by: str | None) -> tuple[Groups, str]:
    """The columns of a table that a model reads beside its observations, as a frame; and what was read."""
    names = list(spec.covariate_columns)
    words = {name: levels for name in names if (levels := spec.emissions.column_words(name))}
    with reading(path) as text:
        table = Table(text, None, None, names, by, words | _factors(spec))
        columns = list(map(table.find, names))
        frame = frame_of_columns(dict(zip(names, map(table.numbers_or_words, columns), strict=True)))
        table.check_unread(columns)
    return Groups(frame, table.bounds, table.names), _summary(table, columns)


def _factors(spec: ModelSpec) -> dict[str, Sequence[str]]:
    """The levels of each column that the start or the transitions take as text."""
    formulas = (getattr(form, "formula", None) for form in (spec.start_model, spec.transition_model))
    levels = {column: each for formula in formulas if formula for column, each in formula.levels.items()}
    return {column: each for column, each in levels.items() if all(isinstance(level, str) for level in each)}


def read_labels(path: FilePath, names: Iterable[str], known: Sequence[str] = ()) -> list[list[Segment]]:
    """The segments of each named sequence. Labels that we wrote from `known` are read back as those."""
    labels = {field_text(name): name for name in known} | {name: name for name in known}
    found = intervals_by_record(path, dict.fromkeys(names)).values()
    if not any(found):
        raise InvalidFile(f"{display_name(path)}: it has no intervals")
    for record, start, end, _ in (row for rows in found for row in rows if not row.name):
        raise InvalidFile(f"{display_name(path)}: {record!r} {start}-{end} has no label in the fourth column")
    return [[Segment(labels.get(row.name, row.name), row.start, row.end) for row in rows] for rows in found]


def _drained(records: dict[str, bytes]) -> Groups:
    groups = Groups(list(records.values()), None, list(records))
    records.clear()
    return groups


def _masked(values: NDArray[Any]) -> NDArray[Any]:
    return np.ma.masked_array(values, is_missing) if (is_missing := np.isnan(values)).any() else values


def _summary(table: Table, read: list[int]) -> str:
    def listed(columns: list[int], is_plain: bool = False) -> str:
        text = table.describe(columns)
        return text if is_plain and not text[0].isdigit() else f"column{'s' * (len(columns) > 1)} {text}"

    by = "" if table.naming is None else f" by {listed([table.naming], is_plain=True)}"
    unread = [each for each in table.others if each not in read and each != table.naming]
    rows = f"{counted(len(table.lines), 'row')} from line {table.lines.min()}"
    left_out = f"; left out {listed(unread, is_plain=True)}" if unread else ""
    return f"Read {counted(len(table.names), 'sequence')}{by}, {rows}, {listed(read)}{left_out}"


def _symbol_test(alphabet: Alphabet) -> Callable[[str], bool]:
    """Tells the cells that an alphabet reads: its symbols, its lower case and its ambiguity letters."""

    @cache
    def is_symbol(cell: str) -> bool:
        try:
            alphabet.encode([cell])
        except InvalidSequence:
            return False
        return True

    return is_symbol
