"""FASTQ whose records may be whole chromosomes on many lines, as consensus callers write it."""

from collections.abc import Iterator
from typing import TextIO

from ..core.errors import InvalidFile
from .fasta import WHITE_SPACE

_BLOCK_LENGTH = 1 << 16


def parse_fastq(text: TextIO, first: str) -> Iterator[tuple[str, bytes, bytes]]:
    """Each record's name, letters and quality characters. `first` is the first line, which has been read.

    A line of qualities may start with '@' or '+', so only their number tells where a record ends. Knowing it, they
    are read in blocks, where Biopython takes a line at a time.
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
