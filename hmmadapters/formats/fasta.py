"""FASTA files, a record at a time."""

from collections.abc import Iterator
from io import StringIO
from itertools import chain, dropwhile
from typing import NamedTuple, TextIO

from Bio.SeqIO.FastaIO import FastaIterator

from ..core.alphabets import Alphabet
from ..core.arrays import Integers
from ..core.errors import InvalidFile, located
from .files import FilePath, display_name, reading

_BLOCK_LENGTH = 1 << 16


class Record(NamedTuple):
    name: str  # the header's first word
    codes: Integers


def read_fasta(path: FilePath, alphabet: Alphabet) -> Iterator[Record]:
    """Yield encoded records. None is kept, so a caller that drops each one holds one chromosome at a time.

    Raises:
        InputError: naming the file and the record.
    """
    for name, letters in _entries(path):
        with located(f"{display_name(path)}: record {name!r}"):
            codes = alphabet.encode(letters)
        del letters
        yield Record(name, codes)
        del codes


def read_one_record(path: FilePath, name: str | None) -> bytes:
    """The letters of the record with a name or, with None, of the file's only record."""
    found = None
    for record, letters in _entries(path):
        if record == name:
            return letters
        if name is None and found is not None:
            raise InvalidFile(f"{display_name(path)}: it has more than one record, such as {record!r}; choose one")
        found = letters if name is None else None
    if found is None:
        raise InvalidFile(f"{display_name(path)}: it has no record {name!r}")
    return found


def _entries(path: FilePath) -> Iterator[tuple[str, bytes]]:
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
            handed_over = [(name, bytes(entry.seq))]  # popped, so that this frame holds no chromosome meanwhile
            del entry
            yield handed_over.pop()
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
