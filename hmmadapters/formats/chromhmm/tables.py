"""The two tables that describe a set of reads: the chromosomes' lengths, and the files of each cell type and mark."""

from typing import NamedTuple

from ...core.errors import InvalidFile
from ..cells import tab_fields
from ..files import FilePath, reading


class MarkFile(NamedTuple):
    cell: str
    mark: str
    reads: FilePath
    control: FilePath | None = None


def read_mark_table(path: FilePath) -> list[MarkFile]:
    """ChromHMM's cell-mark-file table."""
    with reading(path) as text:
        rows = []
        for number, line in enumerate(text, 1):
            fields = list(filter(None, tab_fields(line)))
            if fields and not fields[0].startswith("#"):
                if len(fields) not in (3, 4):
                    raise InvalidFile(
                        f"line {number} is {line.strip()[:60]!r}; a row has a cell type, a mark, a file of reads "
                        "and perhaps a control's, between tabs"
                    )
                rows.append(MarkFile(*fields))
        if not rows:
            raise InvalidFile("the file is empty")
        return rows


def read_chromosome_sizes(path: FilePath) -> dict[str, int]:
    """The first two columns, as in UCSC's chrom.sizes or samtools' .fai."""
    with reading(path) as text:
        sizes: dict[str, int] = {}
        for number, line in enumerate(text, 1):
            if (fields := line.split()) and not fields[0].startswith("#"):
                if len(fields) < 2 or not fields[1].isdecimal() or len(fields[1]) > 12:
                    raise InvalidFile(f"line {number} is {line.strip()[:60]!r}, not a chromosome and its length")
                if fields[0] in sizes:
                    raise InvalidFile(f"line {number} repeats {fields[0]!r}")
                sizes[fields[0]] = int(fields[1])
        if not sizes:
            raise InvalidFile("the file is empty")
        return sizes
