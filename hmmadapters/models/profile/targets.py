"""Sequences as users hold them, encoded and laid end to end."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.alphabets import DNA, PROTEIN, RNA, Alphabet, is_surely_nucleic, likely_alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InvalidModel, InvalidSequence, located
from ...engine.profile.forward import spans_of
from ...engine.profile.tracebacks import check_cells
from ...formats.alignments import GAPS
from ...formats.files import display_name
from ...formats.records import Record, is_one, read_records, record_place
from ..streaming import batches

BATCH = 1 << 20  # residues


@dataclass(frozen=True, eq=False, repr=False)
class Targets:
    """Encoded sequences, to search many times. Sequence i is `codes[bounds[i]:bounds[i + 1]]`."""

    alphabet: Alphabet
    names: list[str]
    descriptions: list[str]
    codes: Integers
    bounds: Integers
    letters: bytes  # as they were given, since several can share a code
    first: int = 0  # in a batch, the number of sequences before it

    @staticmethod
    def of(sequences: Any, alphabet: Alphabet | None = PROTEIN) -> "Targets":
        """From a `pathlib.Path` to FASTA, a mapping from names, a list, or one sequence. Names may repeat.

        Gap characters are dropped. In a protein so is a final `*`, and any other reads as X. With None for the
        alphabet, it is told from the letters.
        """
        if alphabet is None and not isinstance(sequences, Targets):
            records = next(_groups(sequences, np.inf))
            return _encoded(sequences, records, likely_alphabet(b"".join(record.letters for record in records)), 0)
        check_alphabet(alphabet := alphabet or sequences.alphabet)
        (targets,) = target_batches(sequences, alphabet, size=np.inf)
        return targets

    def alignable(self, n_nodes: int) -> "Targets":
        """Itself, if every sequence has a residue and none is too long."""
        if not (lengths := np.diff(self.bounds)).all():
            raise InvalidSequence(f"record {self.names[lengths.argmin()]!r} is empty")
        with located(f"record {self.names[lengths.argmax()]!r}"):
            check_cells(int(lengths.max()), n_nodes)
        return self

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Targets: {len(self):,} sequences, {len(self.codes):,} residues of {self.alphabet!r}>"

    @property
    def spans(self) -> Integers:
        return spans_of(self.bounds[:-1], self.bounds[1:])

    def part(self, first: int, last: int) -> "Targets":
        bounds, rows = self.bounds[first : last + 1], slice(first, last)
        residues = slice(bounds[0], bounds[-1])
        about = self.alphabet, self.names[rows], self.descriptions[rows]
        return Targets(*about, self.codes[residues], bounds - bounds[0], self.letters[residues], self.first + first)

    def taken(self, indices: Integers) -> "Targets":
        parts = [self.part(index, index + 1) for index in indices.tolist()]
        records = [Record(part.names[0], part.letters, part.descriptions[0]) for part in parts]
        return _encoded(self, records, self.alphabet, 0)


def check_alphabet(alphabet: Any) -> None:
    if alphabet not in (PROTEIN, DNA, RNA):
        raise InvalidModel(f"a profile's alphabet must be ha.PROTEIN, ha.DNA or ha.RNA, not {alphabet!r}")


def one_sequence(sequence: Any, alphabet: Alphabet) -> Integers:
    if not is_one(sequence) or not len(codes := Targets.of(sequence, alphabet).codes):
        raise InvalidSequence("give one sequence, as text that is not empty")
    return codes


def target_batches(sequences: Any, alphabet: Alphabet, size: float = BATCH) -> Iterator[Targets]:
    """Whole sequences, about `size` residues at a time. A file is read only as far as needed."""
    if isinstance(sequences, Targets):
        if len(sequences.alphabet) != len(alphabet):
            raise InvalidSequence(f"the targets are {sequences.alphabet!r}, but the profile is for {alphabet!r}")
        if (count := round(len(sequences.codes) / size)) <= 1:
            yield sequences
            return
        even = np.linspace(0, len(sequences.codes), count + 1)[1:-1]
        cuts = sorted({0, *sequences.bounds.searchsorted(even).tolist(), len(sequences)})
        yield from map(sequences.part, cuts, cuts[1:])
        return
    first = n_residues = 0
    for records in _groups(sequences, size):
        targets = _encoded(sequences, records, alphabet, first)
        if n_residues < BATCH and alphabet == PROTEIN and is_surely_nucleic(targets.letters):
            place = f"{display_name(sequences)}: " if isinstance(sequences, os.PathLike) else ""
            raise InvalidSequence(f"{place}these sequences are DNA or RNA, but the profile is for proteins")
        first, n_residues = first + len(targets), n_residues + len(targets.codes)
        yield targets


def _groups(sequences: Any, size: float) -> Iterator[list[Record]]:
    group = None
    for group in batches(read_records(sequences, unique=False), lambda record: len(record.letters), size):
        yield group
    if group is None:
        raise InvalidSequence("there are no sequences")


def _cleaned(letters: bytes, alphabet: Alphabet) -> bytes:
    bare = letters.translate(None, GAPS.encode())
    return bare.rstrip(b"*").replace(b"*", b"X") if alphabet == PROTEIN else bare


def _encoded(source: Any, records: list[Record], alphabet: Alphabet, first: int) -> Targets:
    names, texts, descriptions, _ = map(list, zip(*records, strict=True))
    letters = b"".join(texts)
    if any(map(letters.__contains__, f"{GAPS}*".encode())):
        letters = b"".join(texts := [_cleaned(text, alphabet) for text in texts])
    try:
        codes = alphabet.encode(letters)
    except InvalidSequence:  # one by one, the error can name its record
        for name, text in zip(names, texts, strict=True):
            with located(record_place(source, name)):
                alphabet.encode(text)
        raise
    return Targets(alphabet, names, descriptions, codes, bounds_of(list(map(len, texts))), letters, first)
