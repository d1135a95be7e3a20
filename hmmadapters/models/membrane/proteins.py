"""Proteins as users hold them, checked and encoded."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.alphabets import PROTEIN, is_surely_nucleic
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidSequence, located
from ...formats.records import read_records, record_place

MAX_RESIDUES = 200_000  # over four times the longest protein known


class Protein(NamedTuple):
    name: str
    sequence: str
    codes: Integers


def read_proteins(proteins: Any) -> Iterator[Protein]:
    """From anything that `read_records` takes."""
    for name, letters, _, _ in read_records(proteins, unique=isinstance(proteins, os.PathLike)):
        try:
            codes = encoded(letters)
        except InputError:  # to name each record beforehand would take longer than to encode it
            with located(record_place(proteins, name)):
                raise
        yield Protein(name, letters[: len(codes)].upper().decode(), codes)


def encoded(letters: bytes) -> Integers:
    """A final stop, `*` or `.`, is dropped. One within the protein is an unknown residue, so that positions hold."""
    if not (letters := letters.rstrip(b"*.")):
        raise InvalidSequence("it has no residues")
    if is_surely_nucleic(letters):
        raise InvalidSequence("this is DNA or RNA, not a protein; translate it first")
    if len(letters) > MAX_RESIDUES:
        raise InvalidSequence(f"it has {len(letters):,} residues; the limit is {MAX_RESIDUES:,}")
    if b"-" in letters or b"." in letters:
        raise InvalidSequence("it has gaps ('-' or '.'); give the sequences unaligned")
    return PROTEIN.encode(letters.replace(b"*", b"X"))
