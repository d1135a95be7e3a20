"""DNA laid out for scanning: short records joined, and long text coded a piece at a time, while it is in the cache."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers, bounds_of
from ...core.errors import InvalidSequence
from ...engine.kernels.windows.scan import LANES, translate_letters
from ..cpg.records import records_of

_LONG = 1 << 20
_GAP = np.array([len(DNA)], np.uint8)
# These letters differ in their low four bits. Elsewhere stands 0, which is no letter's lower case.
_LETTERS, _CODES = np.zeros((2, 16), np.uint8)
for _letter in b"acgtun":
    _LETTERS[_letter & 15], _CODES[_letter & 15] = _letter, DNA.encode(chr(_letter))[0]


@dataclass(frozen=True, eq=False)
class Text:
    """Records end to end, with an unknown base between them so that no hit spans two."""

    names: list[str]
    firsts: Integers
    content: Integers | str | bytes

    def __len__(self) -> int:
        return len(self.content)

    def codes(self, first: int, last: int) -> Integers:
        piece = self.content[first:last]
        if isinstance(piece, np.ndarray):
            return piece
        letters = np.frombuffer(piece.encode() if isinstance(piece, str) else piece, np.uint8)
        codes = np.empty(len(letters), np.uint8)
        if len(letters) >= LANES and translate_letters()(letters, _LETTERS, _CODES, codes):
            return codes
        try:
            return DNA.encode(piece)
        except InvalidSequence:
            next(records_of({self.names[0]: self.content}))  # fails again, but with the position in the record
            raise

    def locate(self, places: Integers) -> tuple[Integers, Integers]:
        """The record of each place, and the position in it."""
        if len(self.names) == 1:
            return np.zeros(len(places), np.int64), places
        records = np.searchsorted(self.firsts, places, "right") - 1
        return records, places - self.firsts[records]


def texts_of(sequences: Any) -> Iterator[Text]:
    if isinstance(sequences, bytes) or (isinstance(sequences, str) and sequences.isascii()):
        return iter([Text(["sequence"], np.zeros(1, np.int64), sequences)])
    return joined(records_of(sequences))


def joined(records: Iterable[tuple[str, Integers]]) -> Iterator[Text]:
    group, size = [], 0
    for record in records:
        group.append(record)
        size += len(record[1]) + 1
        del record  # so that no chromosome is held while the next is read
        if size >= _LONG:
            yield as_one(group)
            group, size = [], 0
    if group:
        yield as_one(group)


def as_one(records: list[tuple[str, Integers]]) -> Text:
    parts = [part for _, codes in records for part in (_GAP, codes)][1:]
    firsts = bounds_of([len(codes) + 1 for _, codes in records])[:-1]
    return Text([name for name, _ in records], firsts, parts[0] if len(parts) == 1 else np.concatenate(parts))
