"""FASTA files, a record at a time."""

from collections.abc import Iterator
from io import StringIO
from itertools import chain, dropwhile
from typing import NamedTuple, TextIO

from Bio.SeqIO.FastaIO import FastaIterator

from ..core.alphabets import Alphabet
from ..core.arrays import Integers
from ..core.errors import InvalidFile, located
from .files import FilePath, reading

_BLOCK_LENGTH = 1 << 16


class Record(NamedTuple):
    name: str  # the header's first word
    codes: Integers


def read_fasta(path: FilePath, alphabet: Alphabet) -> Iterator[Record]:
    """Yield encoded records. None is kept, so a caller that drops each one holds one chromosome at a time.

    Raises:
        InputError: naming the file and the record.
    """
    with reading(path) as text:
        names: set[str] = set()
        n_letters = 0
        for entry in FastaIterator(_Lines(text)):
            if not (name := entry.id):
                raise InvalidFile(f"record {len(names) + 1} has no name after its '>'")
            if name in names:
                raise InvalidFile(f"two records are named {name!r}; the first word of each header must be unique")
            names.add(name)
            n_letters += len(entry)
            with located(f"record {name!r}"):
                codes = alphabet.encode(bytes(entry.seq))
            del entry
            yield Record(name, codes)
            del codes
        if not n_letters:
            raise InvalidFile("there are headers, but no sequence")


class _Lines:
    """A stream for Biopython: without leading blank lines, which it refuses, and with sequence lines joined.

    It drops the line breaks inside them, and is quicker and leaner for not holding millions of strings.
    """

    def __init__(self, text: TextIO) -> None:
        first = next(dropwhile(str.isspace, text), "").lstrip()
        if not first:
            raise InvalidFile("the file is empty")
        if not first.startswith(">"):
            raise InvalidFile(f"this is not FASTA: it starts with {first[:30].rstrip()!r}, not with a '>' header")
        self.read = text.read
        self._lines = chain([first], _joined_lines(text))

    def readline(self) -> str:
        return next(self._lines, "")

    def __iter__(self) -> Iterator[str]:
        return self._lines


def _joined_lines(text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK_LENGTH) + text.readline():
        yield from StringIO(block) if ">" in block else [block]
