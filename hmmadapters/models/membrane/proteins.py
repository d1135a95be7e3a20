"""Proteins as users hold them, checked and encoded; and annotated ones, as partial labels for the grammar."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.alphabets import PROTEIN, is_surely_nucleic
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidSequence, located
from ...formats.records import read_records, record_place
from ...formats.three_line import LabelledProtein
from .grammar import HELIX, LETTERS, SIGNAL

MAX_RESIDUES = 200_000  # over four times the longest protein known
_LABEL_OF = {letter: label for label, letter in LETTERS.items()}
_TRUSTED_HELIX = range(11, 31)  # the lengths that the grammar has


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


class Example(NamedTuple):
    codes: Integers
    labels: list[tuple[Any, int, int]]
    is_plain: bool  # it has neither a helix nor a signal peptide


def runs(labels: str) -> list[tuple[str, int, int]]:
    return [(run[1], *run.span()) for run in re.finditer(r"(.)\1*", labels)]


def example(protein: LabelledProtein, slack: int) -> Example:
    """Within `slack` of a helix's end either label will do, but the middle of each segment keeps its own."""
    found = [
        (None if letter == "H" and end - start not in _TRUSTED_HELIX else _LABEL_OF.get(letter), start, end)
        for letter, start, end in runs(protein.labels)
    ]
    names, segments = [None, *(label for label, _, _ in found), None], []
    for (label, start, end), before, after in zip(found, names, names[2:], strict=False):
        room = min(slack, (end - start - 1) // 2)
        left, right = (room * (HELIX in (label, other) and other is not None) for other in (before, after))
        segments += [
            (frozenset([before, label]), start, start + left),
            (label, start + left, end - right),
            (frozenset([label, after]), end - right, end),
        ]
    labels = [(label, start, end) for label, start, end in segments if start < end]
    with located(f"record {protein.name!r}"):
        codes = encoded(protein.sequence.encode(errors="replace"))
    return Example(codes, labels, not {HELIX, SIGNAL} & set(names))
