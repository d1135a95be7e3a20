"""DNA laid out for scanning: short records joined, and text coded a piece at a time, while it is in the cache."""

import ctypes
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers, bounds_of
from ...core.errors import InvalidSequence
from ...engine.windows.scan_kernel import LANES, translate_letters
from ...formats.dna_records import encode_record, named_sequences, records_of

_LONG = 1 << 20
# These letters differ in their low four bits. Elsewhere stands 0, which is no letter's lower case.
_LETTERS, _CODES = np.zeros((2, 16), np.uint8)
for _letter in b"acgtun":
    _LETTERS[_letter & 15], _CODES[_letter & 15] = _letter, DNA.encode(chr(_letter))[0]
_utf8_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyUnicode_AsUTF8", ctypes.pythonapi))


@dataclass(frozen=True, eq=False)
class Text:
    """Records end to end, with an unknown base between them so that no hit spans two."""

    names: list[str]
    firsts: Integers
    content: Integers
    is_coded: bool  # or else it is ASCII

    def __len__(self) -> int:
        return len(self.content)

    def codes(self, first: int, last: int) -> Integers:
        piece = self.content[first:last]
        if self.is_coded:
            return piece
        codes, piece.flags.writeable = np.empty(len(piece), np.uint8), False
        if len(piece) >= LANES and translate_letters()(piece, _LETTERS, _CODES, codes):
            return codes
        try:
            return DNA.encode(piece.tobytes())
        except InvalidSequence:  # record by record, the error can name the record and the position in it
            for name, letters in zip(self.names, np.split(self.content, self.firsts[1:]), strict=True):
                encode_record(name, letters.tobytes().decode())
            raise

    def locate(self, places: Integers) -> tuple[Integers, Integers]:
        """The record of each place, and the position in it."""
        if len(self.names) == 1:
            return np.zeros(len(places), np.int64), places
        records = np.searchsorted(self.firsts, places, "right") - 1
        return records, places - self.firsts[records]


def texts_of(sequences: Any) -> Iterator[Text]:
    is_file, group, size = isinstance(sequences, os.PathLike), list[tuple[str, Integers]](), 0
    for record in records_of(sequences) if is_file else map(_as_letters, named_sequences(sequences)):
        if group and size + len(record[1]) > _LONG:
            yield as_one(group, is_file)
            group, size = [], 0
        group.append(record)
        size += len(record[1]) + 1
        del record  # so that no chromosome is held while the next is read
        if size > _LONG:
            yield as_one(group, is_file)
            group, size = [], 0
    if group:
        yield as_one(group, is_file)


def as_one(records: list[tuple[str, Integers]], is_coded: bool = True) -> Text:
    gap = np.array([len(DNA) if is_coded else ord("N")], np.uint8)
    parts = [part for _, content in records for part in (gap, content)][1:]
    firsts = bounds_of([len(content) + 1 for _, content in records])[:-1]
    return Text([name for name, _ in records], firsts, parts[0] if len(parts) == 1 else np.concatenate(parts), is_coded)


def _as_letters(record: tuple[str, Any]) -> tuple[str, Integers]:
    name, sequence = record
    if not isinstance(sequence, str | bytes) or not sequence.isascii():
        return name, np.frombuffer(b"ACGTN", np.uint8)[encode_record(name, sequence)]
    if isinstance(sequence, str) and len(sequence) > _LONG:  # to copy it would take as long as to scan it
        view: Any = (ctypes.c_char * len(sequence)).from_address(_utf8_address(sequence))
        view.owner = sequence
        return name, np.frombuffer(view, np.uint8)
    return name, np.frombuffer(sequence.encode() if isinstance(sequence, str) else sequence, np.uint8)
