"""BED and bedGraph files. Coordinates are 0-based and half-open."""

from collections.abc import Iterable
from typing import NamedTuple

from ..core.errors import InvalidFile
from .files import FilePath, reading


class Interval(NamedTuple):
    record: str
    start: int
    end: int


def read_bed(path: FilePath) -> list[Interval]:
    """The first three columns of each line. Comments, and track and browser lines, are skipped."""
    intervals = []
    with reading(path) as text:
        for number, line in enumerate(text, 1):
            fields = line.split()
            if not fields or fields[0].startswith("#") or fields[0] in ("track", "browser"):
                continue
            if len(fields) < 3 or not (fields[1].isdecimal() and fields[2].isdecimal()):
                raise InvalidFile(
                    f"line {number} is {line.strip()[:60]!r}; BED needs a name, a start and an end, as whole numbers "
                    "separated by tabs or spaces, and a '#' before any heading"
                )
            interval = Interval(fields[0], int(fields[1]), int(fields[2]))
            if interval.end < interval.start:
                raise InvalidFile(f"line {number} ends at {interval.end}, before its start at {interval.start}")
            intervals.append(interval)
    return intervals


def bed_line(interval: Interval, name: str, score: float, strand: str = ".", extra: Iterable[str] = ()) -> str:
    """The six standard columns, then any others. A score from 0 to 1 is written on BED's scale of 0 to 1000."""
    return "\t".join([*map(str, interval), name, str(round(1000 * score)), strand, *extra]) + "\n"


def bedgraph_line(record: str, start: int, end: int, value: float) -> str:
    return f"{record}\t{start}\t{end}\t{value:g}\n"
