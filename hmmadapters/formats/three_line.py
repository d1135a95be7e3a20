"""Proteins with a label for each residue: a header line, a sequence line and a line of labels."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from ..core.errors import InvalidFile
from .files import FilePath, reading

# Inside, outside, helix, signal peptide and unknown, as TMbed and DeepTMHMM spell them too.
_SPELLINGS = {"i": "iI1", "o": "oO2", "H": "HhMm", "S": "Ss", "U": "Uu.?"}
_STANDARD = {ord(letter): label for label, letters in _SPELLINGS.items() for letter in letters}


class LabelledProtein(NamedTuple):
    name: str  # the header's first word
    sequence: str
    labels: str  # i inside, o outside, H membrane helix, S signal peptide, U unknown


def read_three_line(path: FilePath) -> list[LabelledProtein]:
    proteins: dict[str, LabelledProtein] = {}
    with reading(path) as text:
        lines = filter(None, map(str.strip, text))
        for header, sequence, labels in zip_longest(lines, lines, lines, fillvalue=">"):
            if not header.startswith(">"):
                place = f"after record {next(reversed(proteins))!r} comes" if proteins else "it starts with"
                raise InvalidFile(f"{place} {header[:30]!r}, not a '>' header; a record is three unwrapped lines")
            if not (name := "".join(header[1:].split()[:1])):
                raise InvalidFile(f"record {len(proteins) + 1} has no name after its '>'")
            if name in proteins:
                raise InvalidFile(f"two records are named {name!r}; the first word of each header must be unique")
            if ">" in (sequence[0], labels[0]):
                raise InvalidFile(f"record {name!r} needs a line of residues and then a line of labels")
            proteins[name] = standardised(name, sequence, labels)
        if not proteins:
            raise InvalidFile("the file is empty")
    return list(proteins.values())


def standardised(name: str, sequence: str, labels: str) -> LabelledProtein:
    """With one spelling of each label, and without a final stop."""
    sequence, labels = sequence.rstrip("*"), labels.translate(_STANDARD)
    if strange := sorted(set(labels) - set(_SPELLINGS)):
        raise InvalidFile(
            f"record {name!r} has the label {strange[0]!r}; the labels are i or 1 (inside), o or 2 (outside), "
            "H or M (membrane helix), S (signal peptide) and U (unknown), on one line below one line of residues"
        )
    if len(labels) != len(sequence):
        raise InvalidFile(f"record {name!r} has {len(sequence)} residues but {len(labels)} labels")
    return LabelledProtein(name, sequence, labels)


def three_lines(protein: LabelledProtein) -> Iterator[str]:
    yield from (f">{protein.name}\n", f"{protein.sequence}\n", f"{protein.labels}\n")
