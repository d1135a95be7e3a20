"""FASTA files, a record at a time."""

from collections.abc import Iterator
from io import StringIO
from itertools import chain, dropwhile
from typing import Any, NamedTuple, TextIO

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


def read_described(path: FilePath) -> Iterator[tuple[str, str, bytes]]:
    """The name, the rest of the header and the letters of each record.

    It is for databases of many short records, where making Biopython's objects takes longer than a search.
    """
    with reading(path) as text:
        yield from _checked(map(_described, _record_texts(text, first_line(text))))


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


def can_hold(alphabet: Alphabet) -> bool:
    """Whether FASTA can tell these symbols from its own line breaks, spaces and headers."""
    return all(symbol.split() == [symbol] and symbol[0] != ">" for symbol in alphabet.symbols)


def fasta_lines(name: str, sequence: str | list[str]) -> Iterator[str]:
    """A record, of letters or of words between spaces."""
    yield f">{name}\n"
    width, space = (60, "") if isinstance(sequence, str) else (12, " ")
    for start in range(0, len(sequence), width):
        yield space.join(sequence[start : start + width]) + "\n"


def _entries(path: FilePath) -> Iterator[tuple[str, bytes]]:
    with reading(path) as text:
        yield from entries_of(text, first_line(text))


def first_line(text: TextIO) -> str:
    """The first that is not blank."""
    if not (line := next(dropwhile(str.isspace, text), "")):
        raise InvalidFile("the file is empty")
    return line


def entries_of(text: TextIO, first: str, keep_spaces: bool = False) -> Iterator[tuple[str, bytes]]:
    """The name and letters of each record of an open file, whose first line has been read."""
    if keep_spaces:
        return _checked(map(_spaced, _record_texts(text, first)))
    return _checked(map(_letters, FastaIterator(_Lines(text, first))))


def _checked(entries: Iterator[list[Any]]) -> Iterator[Any]:
    """An entry starts with its name, and ends with its letters."""
    names: set[str] = set()
    n_letters = 0
    # Popped, and mapped, so that no frame holds a chromosome meanwhile.
    for handed_over in entries:
        if not (name := handed_over[0][0]):
            raise InvalidFile(f"record {len(names) + 1} has no name after its '>'")
        if name in names:
            raise InvalidFile(f"two records are named {name!r}; the first word of each header must be unique")
        names.add(name)
        n_letters += len(handed_over[0][-1])
        yield handed_over.pop()
    if not n_letters:
        raise InvalidFile("there are headers, but no sequence")


def _letters(entry: Any) -> list[tuple[str, bytes]]:
    return [(entry.id, bytes(entry.seq))]


def _spaced(record: str) -> list[tuple[str, bytes]]:
    """Biopython drops the spaces that tell words apart."""
    header, _, words = record.partition("\n")
    return [("".join(header.split()[:1]), words.strip().encode())]


def _described(record: str) -> list[tuple[str, str, bytes]]:
    header, _, lines = record.partition("\n")
    name, _, description = header.strip().replace("\t", " ").partition(" ")
    letters = lines.encode().replace(b"\n", b"")
    return [(name, description.lstrip(), letters if letters.isalpha() else letters.translate(None, b" \t\r"))]


def _record_texts(text: TextIO, first: str) -> Iterator[str]:
    """Each record, after its '>'."""
    pieces = [_header(first)[1:]]
    while block := text.read(_BLOCK_LENGTH) + text.readline():
        rest, *started = f"\n{block}".split("\n>")
        pieces.append(rest[1:])
        if started:
            yield "".join(pieces)
            pieces = [started.pop()]
            yield from started
    yield "".join(pieces)


def _header(first: str) -> str:
    if not (first := first.lstrip()).startswith(">"):
        raise InvalidFile(f"this is not FASTA: it starts with {first[:30].rstrip()!r}, not with a '>' header")
    return first


class _Lines:
    """A stream for Biopython: without leading blank lines, which it refuses, and with sequence lines joined.

    It drops the line breaks inside them, and is quicker and leaner for not holding millions of strings.
    """

    def __init__(self, text: TextIO, first: str) -> None:
        self.read = text.read
        self._lines = chain([_header(first)], _joined_lines(text))

    def readline(self) -> str:
        return next(self._lines, "")

    def __iter__(self) -> Iterator[str]:
        return self._lines


def _joined_lines(text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK_LENGTH) + text.readline():
        yield from StringIO(block) if ">" in block else [block]
