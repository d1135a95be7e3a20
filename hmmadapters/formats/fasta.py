"""FASTA and FASTQ files, a record at a time."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple, TextIO

from ..core.alphabets import Alphabet
from ..core.errors import InvalidFile
from .files import FilePath, reading

WHITE_SPACE = b" \t\n\r"
_BLOCK_LENGTH = 1 << 16
_CIRCULAR = re.compile(r"\b(circular=(true|yes|y)|topology=circular)\b", re.IGNORECASE)


class Record(NamedTuple):
    """A named sequence."""

    name: str  # the header's first word
    letters: bytes  # in their own case, which may mark repeats, and without white space
    description: str = ""  # the rest of the header
    circular: bool = False


def says_circular(description: str) -> bool:
    """Whether a header has an assembler's `circular=true`, or NCBI's `[topology=circular]`."""
    return "=" in description and _CIRCULAR.search(description) is not None


def read_one_record(path: FilePath, name: str | None) -> tuple[str, bytes]:
    """The name and letters of the record with a name or, with None, of the file's only record."""
    with reading(path) as text:
        records = parse_fasta(text)
        if (found := next((each for each in records if name in (None, each.name)), None)) is None:
            raise InvalidFile(f"it has no record {name!r}")
        if name is None and (other := next(records, None)):
            raise InvalidFile(f"it has more than one record, such as {other.name!r}; choose one")
    return found.name, found.letters


def can_hold(alphabet: Alphabet) -> bool:
    """Whether FASTA can tell these symbols from its own line breaks, spaces and headers."""
    return all(symbol.split() == [symbol] and symbol[0] != ">" for symbol in alphabet.symbols)


def fasta_lines(name: str, sequence: str | list[str]) -> Iterator[str]:
    """A record, of letters or of words between spaces."""
    yield f">{name}\n"
    width, space = (60, "") if isinstance(sequence, str) else (12, " ")
    for start in range(0, len(sequence), width):
        yield space.join(sequence[start : start + width]) + "\n"


def first_line(text: TextIO) -> str:
    """The first that is not blank."""
    if not (line := next(dropwhile(str.isspace, text), "")):
        raise InvalidFile("the file is empty")
    return line


def parse_fasta(
    text: TextIO, first: str | None = None, *, unique: bool = True, keep_spaces: bool = False
) -> Iterator[Record]:
    """The records of an open file. `first` is its first line, if that has been read already."""
    if not (first := (first or first_line(text)).lstrip()).startswith(">"):
        raise InvalidFile(f"this is not FASTA: it starts with {first[:30].rstrip()!r}, not with a '>' header")
    names: set[str] = set()
    has_letters = False
    for number, (header, parts) in enumerate(_split(text, first[1:], b"" if keep_spaces else WHITE_SPACE), 1):
        if not (words := header.split(None, 1)):
            raise InvalidFile(f"record {number} has no name after its '>'")
        if words[0] in names:
            raise InvalidFile(f"two records are named {words[0]!r}; the first word of each header must be unique")
        if unique:
            names.add(words[0])
        if len(parts) > 1 or keep_spaces:
            parts[:] = [b"".join(parts).strip()]
        has_letters = has_letters or bool(parts[0])
        description = words[1].rstrip() if len(words) > 1 else ""
        # The letters are popped so that no frame holds a chromosome meanwhile.
        yield Record(words[0], parts.pop(), description, says_circular(description))
    if not has_letters:
        raise InvalidFile("there are headers, but no sequence")


def _split(text: TextIO, header: str, dropped: bytes) -> Iterator[tuple[str, list[bytes]]]:
    """Each header with the pieces of its letters. Blocks of lines are far quicker than lines or Biopython's records."""
    parts = [b""]
    while block := text.read(_BLOCK_LENGTH) + text.readline():
        letters, *records = f"\n{block}".split("\n>") if ">" in block else [block]
        parts.append(letters.encode(errors="replace").translate(None, dropped))
        for record in records:
            yield header, parts
            header, _, letters = record.partition("\n")
            parts = [letters.encode(errors="replace").translate(None, dropped)]
    yield header, parts


def parse_fastq(text: TextIO, first: str) -> Iterator[tuple[str, bytes, bytes]]:
    """Each record's name, letters and quality characters. `first` is the first line, which has been read.

    Consensus callers write whole chromosomes, on many lines. A line of qualities may start with '@' or '+', so only
    their number tells where a record ends. Knowing it, they are read in blocks, where Biopython takes a line at a time.
    """
    header = first.strip()
    while header:
        if header[0] != "@" or not (words := header[1:].split()):
            raise InvalidFile(f"a FASTQ record starts with '@' and a name, not with {header[:30]!r}")
        parts = []
        for line in text:
            if line[0] == "+":
                break
            parts.append(line)
        letters = _bare("".join(parts))
        del parts
        qualities = bytearray()
        while len(qualities) < len(letters) and (block := text.read(min(len(letters) - len(qualities), _BLOCK_LENGTH))):
            qualities += _bare(block)
        if len(qualities) != len(letters) or (letters and text.readline().strip()):
            raise InvalidFile(f"record {words[0]!r} has {len(letters):,} bases, but not as many qualities")
        yield words[0], letters, bytes(qualities)
        header = next(filter(None, map(str.strip, text)), "")


def _bare(lines: str) -> bytes:
    return lines.encode("ascii", "replace").translate(None, WHITE_SPACE)
