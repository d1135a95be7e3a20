"""The data of `decode` and `train`: named sequences from FASTA or from a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.errors import InputError, InvalidFile, InvalidSequence, located
from ..display.text import counted
from ..emissions.base import Emissions
from ..spec.sequences import Batch, encode
from .bed import field_text
from .data_table import Table
from .fasta import Record, parse_fasta
from .files import FilePath, display_name, reading
from .table_layout import MISSING


@dataclass
class DataFile:
    """A file of sequences, for some emissions to read. Errors name the file, and the record or line.

    Args:
        emissions: with None, FASTA gives its letters as written, and a table gives floats.
        columns: a table's features, by heading or by number from 1.
        by: the column that names its sequences.
    """

    path: FilePath
    emissions: Emissions | None = None
    columns: Sequence[str] | None = None
    by: str | None = None
    # These are known once it has been read.
    feature_names: tuple[str, ...] | None = field(default=None, init=False)
    summary: str = field(default="", init=False)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each name and sequence, but for empty records. Of FASTA, only one record is held at a time."""
        with reading(self.path) as text:
            head = [text.readline()]
            while head[-1].isspace():
                head.append(text.readline())
            is_fasta = head[-1].lstrip().startswith(">")
            yield from self._records(text, head[-1]) if is_fasta else self._rows(chain(head, text))

    def encoded(self) -> Iterator[tuple[str, Batch]]:
        for name, sequence in self:
            try:
                batch = encode(sequence, self.emissions)  # type: ignore[arg-type]
            except InputError:  # naming each record beforehand would take longer than encoding a short one
                with located(f"{display_name(self.path)}: record {name!r}"):
                    raise
            del sequence
            yield name, batch
            del batch

    def _records(self, text: TextIO, first: str) -> Iterator[tuple[str, bytes]]:
        alphabet = self.emissions and self.emissions.alphabet
        if self.columns or self.by or (self.emissions and not alphabet):
            cause = "only a table has columns" if self.columns or self.by else "this model reads a table of numbers"
            raise InvalidSequence(f"this is FASTA, but {cause}")
        count, empty = 0, []

        def has_letters(record: Record) -> bool:
            nonlocal count
            count += bool(record.letters)
            empty.extend([] if record.letters else [record.name])
            return bool(record.letters)

        records = parse_fasta(text, first, keep_spaces=bool(alphabet and alphabet.has_words))
        yield from map(itemgetter(0, 1), filter(has_letters, records))  # a loop here would hold each chromosome
        self.summary = f"Read {counted(count, 'sequence')}"
        if empty:
            self.summary += f"; left out {counted(len(empty), 'empty record')}: {', '.join(map(repr, empty[:5]))}"

    def _rows(self, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
        emissions, wanted = self.emissions, list(self.columns or ())
        names, n_features = (emissions.feature_names or (), emissions.n_features) if emissions else ((), None)
        symbols = _Symbols(emissions.alphabet) if emissions and emissions.alphabet else None
        table = Table(lines, symbols.has if symbols else None, n_features, wanted or names, self.by)
        if names and table.headings and (not wanted or set(wanted) == set(names)):
            try:
                features = list(map(table.find, names))
            except InvalidFile as error:
                raise InvalidFile(f"{error}; --column can name others for the model's {list(names)}") from None
        else:
            features = list(map(table.find, wanted)) or table.only_features(n_features)
        if n_features and n_features != len(features):
            raise InvalidFile(f"the model reads {counted(n_features, 'value')} a position, not {len(features)}")
        values = np.stack(list(map(table.cells, features)), 1)
        table.check_unread(features)
        headings = [table.headings[each] for each in features] if table.headings else [""]
        self.feature_names = tuple(headings) if all(headings) and len(set(headings)) == len(headings) else None
        self.summary = _summary(table, features)
        for name, rows in table.sequences(symbols.codes(values[:, 0]) if symbols else _masked(values)):
            yield name, rows.tobytes() if rows.dtype.kind == "S" else rows


def _masked(values: NDArray[Any]) -> NDArray[Any]:
    return np.ma.masked_array(values, is_missing) if (is_missing := np.isnan(values)).any() else values


def _summary(table: Table, features: list[int]) -> str:
    by = "" if table.naming is None else f" by {table.describe([table.naming])}"
    unread = [each for each in table.others if each not in features and each != table.naming]
    return (
        f"Read {counted(len(table.names), 'sequence')}{by}, {counted(len(table.lines), 'row')} from line "
        f"{table.lines.min()}, column{'s' * (len(features) > 1)} {table.describe(features)}"
    ) + (f"; left out {table.describe(unread)}" if unread else "")


class _Symbols:
    """The cells that an alphabet reads: its symbols, also as we escape them, its lower case and ambiguity letters."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.unescaped = {field_text(symbol): symbol for symbol in alphabet.symbols}
        self.has = lru_cache(None)(self._has)

    def _has(self, cell: str) -> bool:
        try:
            self.alphabet.encode([self.unescaped.get(cell, cell)])
        except InvalidSequence:
            return False
        return True

    def codes(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Letters for a built-in alphabet, which has one for what is missing. The others need codes and a mask."""
        missing = {cell for cell in MISSING if not self.has(cell)}
        stand_in = "X" if self.alphabet.name else self.alphabet.symbols[0]
        known = [stand_in if cell in missing else self.unescaped.get(cell) or cell for cell in cells]
        if self.alphabet.name:
            return np.array(known, "S1")
        return np.ma.masked_array(self.alphabet.encode(known), [cell in missing for cell in cells])
