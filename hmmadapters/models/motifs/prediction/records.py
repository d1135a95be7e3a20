"""DNA laid out for scanning: short records are joined, and letters are coded a block at a time, while in the cache."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Integers, bounds_of
from ....core.errors import InvalidSequence, located
from ....engine.windows.scanning import LANES, translate_letters
from ....formats.records import as_record, named_items, read_records, record_place
from ...streaming import batches

_LONG = 1 << 20
_PIECE = 1 << 18  # text must be copied twice to be read, which is quicker within the cache
# These letters differ in their low four bits. Elsewhere stands 0, which is no letter's lower case.
_LETTERS, _CODES = np.zeros((2, 16), np.uint8)
for _letter in b"acgtun":
    _LETTERS[_letter & 15], _CODES[_letter & 15] = _letter, DNA.encode(chr(_letter))[0]


@dataclass(frozen=True, eq=False)
class JoinedRecords:
    """Records end to end, with an N between them so that no site spans two."""

    names: list[str]
    firsts: Integers  # where each starts
    letters: bytes | str
    source: Any = None  # to name its file in errors

    @staticmethod
    def of(records: Iterable[tuple[str, Any]], source: Any = None) -> "JoinedRecords":
        names, parts = map(list, zip(*records, strict=True))
        firsts = bounds_of([len(letters) + 1 for letters in parts])[:-1]
        return JoinedRecords(names, firsts, parts[0] if len(parts) == 1 else b"N".join(parts), source)

    def __len__(self) -> int:
        return len(self.letters)

    def codes(self, first: int = 0, last: int | None = None) -> Integers:
        places = range(len(self))[first:last]
        codes = np.empty(len(places), np.uint8)
        for start in places[::_PIECE]:
            end = min(start + _PIECE, places.stop)
            self._encode(start, end, codes[start - first : end - first])
        return codes

    def _encode(self, start: int, end: int, codes: Integers) -> None:
        text = (
            self.letters[start:end].encode() if isinstance(self.letters, str) else memoryview(self.letters)[start:end]
        )
        if len(text) >= LANES and translate_letters()(np.frombuffer(text, np.uint8), _LETTERS, _CODES, codes):
            return
        try:
            codes[:] = DNA.encode(bytes(text))
        except InvalidSequence:  # record by record, the error can name the record and the position in it
            for name, first, last in zip(self.names, self.firsts, [*self.firsts[1:], None], strict=True):
                with located(record_place(self.source, name)):
                    DNA.encode(self.letters[first:last])
            raise

    def locate(self, places: Integers) -> tuple[Integers, Integers]:
        """The record of each place, and the position in it."""
        if len(self.names) == 1:
            return np.zeros(len(places), np.int64), places
        records = np.searchsorted(self.firsts, places, "right") - 1
        return records, places - self.firsts[records]


def joined_records(sequences: Any) -> Iterator[JoinedRecords]:
    """Groups of about a megabase, or one longer record."""
    groups = batches(_letters_of(sequences), lambda record: len(record[1]) + 1, _LONG)
    return map(partial(JoinedRecords.of, source=sequences), groups)


def _letters_of(sequences: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(sequences, os.PathLike):
        return map(itemgetter(0, 1), read_records(sequences))
    return (
        (name, item if _is_long_text(item) else as_record(name, item, DNA).letters)
        for name, item in named_items(sequences)
    )


def _is_long_text(item: Any) -> bool:
    """Such text is left as it is, since to copy it whole would take as long as to scan it."""
    return (
        isinstance(item, str) and len(item) > _LONG and item.isascii() and item[:1000].isalpha() and item[-1].isalpha()
    )
