"""Proteins as users hold them, checked and encoded."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord

from ...core.alphabets import PROTEIN
from ...core.arrays import Integers
from ...core.errors import InvalidSequence, located
from ...formats.fasta import entries_of, first_line
from ...formats.files import reading

MAX_RESIDUES = 200_000  # over four times the longest protein known
_NUCLEOTIDES, _MIN_TELLING = b"ACGTUNacgtun", 30  # a shorter peptide may well be spelt in these letters


def encoded(name: str, text: str) -> Integers:
    """A final stop, `*` or `.`, is dropped. One within the protein is an unknown residue, so that positions hold."""
    letters = text.encode(errors="replace").rstrip(b"*.")
    with located(f"record {name!r}"):
        if not letters:
            raise InvalidSequence("it has no residues")
        others = len(letters.translate(None, _NUCLEOTIDES))
        if len(letters) >= _MIN_TELLING and others <= 0.02 * len(letters) and _has_all_bases(letters):
            raise InvalidSequence("this is DNA or RNA, not a protein; translate it first")
        if len(letters) > MAX_RESIDUES:
            raise InvalidSequence(f"it has {len(letters):,} residues; the limit is {MAX_RESIDUES:,}")
        if b"-" in letters:
            raise InvalidSequence("it has gaps ('-'); give the sequences unaligned")
        if b"." in letters or b"/" in letters or letters.startswith(b">"):
            hint = "a protein is residues alone; in Python, give a file as a pathlib.Path"
            raise InvalidSequence(f"it starts {text[:30]!r} and has '.', '/' or '>', but {hint}")
        return PROTEIN.encode(letters.replace(b"*", b"X"))


def _has_all_bases(letters: bytes) -> bool:
    """Repeats such as poly-alanine or (GA)n are proteins."""
    return len(set(letters.upper().replace(b"U", b"T")) & set(b"ACGT")) == 4


class Protein(NamedTuple):
    name: str
    sequence: str
    codes: Integers


def read_proteins(proteins: Any) -> Iterator[Protein]:
    """From a FASTA file's `Path`, a mapping of names, or a collection of texts or Biopython records."""
    if isinstance(proteins, os.PathLike):
        with reading(proteins) as text:
            yield from (_protein(name, letters) for name, letters in entries_of(text, first_line(text)))
    elif hasattr(proteins, "items"):  # a mapping, or a pandas series
        yield from (_protein(str(name), each) for name, each in proteins.items())
    else:
        given = [proteins] if is_one(proteins) or not isinstance(proteins, Iterable) else proteins
        yield from (_protein(str(getattr(each, "id", index)), each) for index, each in enumerate(given))


def is_one(protein: Any) -> bool:
    return isinstance(protein, str | bytes | Seq | MutableSeq | SeqRecord)


def _protein(name: str, given: Any) -> Protein:
    if not is_one(given):
        raise InvalidSequence(f"record {name!r} must be text or a Biopython sequence, not {type(given).__name__}")
    text = given.decode(errors="replace") if isinstance(given, bytes) else str(getattr(given, "seq", given))
    codes = encoded(name, text := "".join(text.split()))
    return Protein(name, text[: len(codes)].upper(), codes)
