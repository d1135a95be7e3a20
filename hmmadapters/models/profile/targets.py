"""Sequences as users hold them, encoded and laid end to end."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.alphabets import DNA, PROTEIN, RNA, Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InvalidModel, InvalidSequence, located
from ...engine.profile.forward import spans_of
from ...engine.profile.tracebacks import check_cells
from ...formats.alignments import GAPS
from ...formats.fasta import read_described
from ...formats.files import display_name
from ...spec.sequences import plain

BATCH = 1 << 20  # residues
_FILE_NAME = re.compile(r"\.(fa|faa|fna|fasta|afa|aln|sto|txt|gz)$")  # which could pass for a protein with a gap
_SAMPLE, _FEWEST_TO_TELL = 5000, 12

Record = tuple[str, str, bytes]  # a name, a description and letters


@dataclass(frozen=True, eq=False, repr=False)
class Targets:
    """Encoded sequences, to search many times. Sequence i is `codes[bounds[i]:bounds[i + 1]]`."""

    alphabet: Alphabet
    names: list[str]
    descriptions: list[str]
    codes: Integers
    bounds: Integers
    letters: bytes | None = None  # as they were given, since several can share a code

    @staticmethod
    def of(sequences: Any, alphabet: Alphabet = PROTEIN) -> "Targets":
        """From a `pathlib.Path` to FASTA, a mapping from names, a list, or one sequence.

        Gap characters are dropped. In a protein so is a final `*`, and any other reads as X.
        """
        check_alphabet(alphabet)
        (targets,) = batches(sequences, alphabet, size=np.inf)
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
        bounds, names, descriptions = (
            self.bounds[first : last + 1],
            self.names[first:last],
            self.descriptions[first:last],
        )
        return Targets(self.alphabet, names, descriptions, self.codes[bounds[0] : bounds[-1]], bounds - bounds[0])


def check_alphabet(alphabet: Any) -> None:
    if alphabet not in (PROTEIN, DNA, RNA):
        raise InvalidModel(f"a profile's alphabet must be ha.PROTEIN, ha.DNA or ha.RNA, not {alphabet!r}")


def one_sequence(sequence: Any, alphabet: Alphabet) -> Integers:
    if not isinstance(text := plain(sequence), str | bytes) or not len(codes := Targets.of(text, alphabet).codes):
        raise InvalidSequence("give one sequence, as text that is not empty")
    return codes


def batches(sequences: Any, alphabet: Alphabet, size: float = BATCH) -> Iterator[Targets]:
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
    place = f"{display_name(sequences)}: " if isinstance(sequences, os.PathLike) else ""
    for index, group in enumerate(_groups(records_of(sequences), size)):
        targets = _encoded(group, alphabet, place, keep_letters=size == np.inf)
        if index == 0 and alphabet == PROTEIN and _are_nucleotides(group):
            raise InvalidSequence(f"{place}these sequences are DNA or RNA, but the profile is for proteins")
        yield targets


def _are_nucleotides(records: list[Record]) -> bool:
    """Their letters are amino acids too. But no protein is made of just those, unless it is a short or plain repeat."""
    sample = b"".join(letters[:_SAMPLE] for _, _, letters in records[:100]).upper().translate(None, GAPS.encode())
    counts = [sample.count(letter) for letter in b"ACGTUN"]
    is_telling = len(sample) >= _SAMPLE or (len(sample) >= _FEWEST_TO_TELL and np.count_nonzero(counts) >= 3)
    return bool(is_telling) and sum(counts) >= 0.95 * len(sample)


def alphabet_of(letters: str) -> Alphabet:
    """Nucleotides if no letter is only an amino acid, and nine in ten are plain, or seven if every base is common."""
    upper = letters.upper()
    a, c, g, t, u, n = map(upper.count, "ACGTUN")
    enough = 0.7 if min(a, c, g, t + u) >= max(0.05 * len(upper), 3) else 0.9
    if a + c + g + t + u + n < enough * len(upper) or any(letter in upper for letter in "EFILPQ"):
        return PROTEIN
    return RNA if u > t else DNA


def records_of(sequences: Any) -> Iterator[Record]:
    if isinstance(sequences, os.PathLike):
        return read_described(sequences)
    if isinstance(sequences, Mapping):
        return _checked((str(name), item) for name, item in sequences.items())
    if isinstance(sequences, Iterator | list | tuple) or isinstance(plain(sequences), list):
        return _checked((getattr(item, "id", str(index)), item) for index, item in enumerate(sequences))
    return _checked([(getattr(sequences, "id", "sequence"), sequences)])


def _checked(named: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    names = set()
    for name, item in named:
        if not isinstance(text := plain(item), str | bytes):
            raise InvalidSequence(f"record {name!r} is not text")
        if name in names:
            raise InvalidSequence(f"two records are named {name!r}")
        if isinstance(text, str) and _FILE_NAME.search(text[-12:]):
            raise InvalidSequence(f"{text!r} is a file's name; to read it, pass a pathlib.Path")
        names.add(name)
        description = getattr(item, "description", "").removeprefix(name).strip()
        yield name, description, text.encode() if isinstance(text, str) else text
    if not names:
        raise InvalidSequence("there are no sequences")


def _groups(records: Iterator[Record], size: float) -> Iterator[list[Record]]:
    group, n_letters = [], 0
    for record in records:
        group.append(record)
        if (n_letters := n_letters + len(record[2])) >= size:
            yield group
            group, n_letters = [], 0
    if group:
        yield group


def _cleaned(letters: bytes, alphabet: Alphabet) -> bytes:
    bare = letters.translate(None, GAPS.encode())
    return bare.rstrip(b"*").replace(b"*", b"X") if alphabet == PROTEIN else bare


def _encoded(group: list[Record], alphabet: Alphabet, place: str, keep_letters: bool) -> Targets:
    names, descriptions, texts = map(list, zip(*group, strict=True))
    try:
        codes = alphabet.encode(letters := b"".join(texts))
    except InvalidSequence:
        texts = [_cleaned(text, alphabet) for text in texts]
        codes = _encoded_or_blamed(letters := b"".join(texts), zip(names, texts, strict=True), alphabet, place)
    return Targets(
        alphabet, names, descriptions, codes, bounds_of(list(map(len, texts))), letters if keep_letters else None
    )


def _encoded_or_blamed(
    letters: bytes, records: Iterable[tuple[str, bytes]], alphabet: Alphabet, place: str
) -> Integers:
    try:
        return alphabet.encode(letters)
    except InvalidSequence:
        for name, text in records:
            with located(f"{place}record {name!r}"):
                alphabet.encode(text)
        raise
