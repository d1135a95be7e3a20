"""The data of ChromHMM (Ernst and Kellis, 2012): binarized marks, and the two tables that describe a set of reads.

A binarized file has a line with the cell type and chromosome, one of marks, and a row for each bin.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InvalidFile
from .cells import data_lines, tab_fields
from .files import FilePath, display_name, reading, write_lines

MISSING = 2
_BLOCK_LENGTH = 1 << 22
_SEPARATORS = "\t ,;"


class Tracks(NamedTuple):
    """One chromosome of one cell type."""

    cell: str
    chromosome: str
    marks: tuple[str, ...]
    values: NDArray[Any]  # (bins, marks): 0 for absent, 1 for present and 2 for missing


class MarkFile(NamedTuple):
    cell: str
    mark: str
    reads: FilePath
    control: FilePath | None = None


def binarized_files(paths: FilePath | Iterable[FilePath]) -> list[FilePath]:
    """A folder stands for its files with "_binary" in their names, as it does for ChromHMM."""
    files: list[FilePath] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        found: Sequence[FilePath] = sorted(Path(path).glob("[!.]*_binary*")) if Path(path).is_dir() else [path]
        if not found:
            raise InvalidFile(f"{path}: no file in this folder has '_binary' in its name")
        files += found
    return files


def read_binarized(paths: FilePath | Iterable[FilePath]) -> list[Tracks]:
    """Files, or folders of them. All must have the same marks, in any order."""
    tracks: list[Tracks] = []
    sources: dict[tuple[str, str], str] = {}
    for path in binarized_files(paths):
        with reading(path) as text:
            tracks.append(new := _read(text))
            if (key := new[:2]) in sources:
                raise InvalidFile(f"{new.chromosome!r} of {new.cell!r} is in {sources[key]} too")
            sources[key] = display_name(path)
            if set(new.marks) != set(tracks[0].marks):
                odd = sorted({*new.marks} ^ {*tracks[0].marks})
                raise InvalidFile(f"its marks differ from those of {sources[tracks[0][:2]]}: only one has {odd[0]!r}")
    return tracks


def binarized_name(tracks: Tracks) -> str:
    """ChromHMM's name for the file."""
    return quote(f"{tracks.cell}_{tracks.chromosome}_binary.txt", safe=" +")


def write_binarized(tracks: Iterable[Tracks], folder: FilePath) -> None:
    """A file for each cell type and chromosome, as ChromHMM writes them. The folder is made if need be."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for each in tracks:
        cells = np.full((len(each.values), 2 * len(each.marks)), ord("\t"), np.uint8)
        cells[:, ::2], cells[:, -1] = np.asarray(each.values) + ord("0"), ord("\n")
        heading = f"{each.cell}\t{each.chromosome}\n" + "\t".join(each.marks) + "\n"
        write_lines(Path(folder, binarized_name(each)), [heading, cells.tobytes().decode()])


def _read(text: TextIO) -> Tracks:
    lines = ((number, line) for number, line in enumerate(iter(text.readline, ""), 1) if line.strip())
    (_, title), (number, heading) = next(lines, (0, "")), next(lines, (0, ""))
    names = fields_of(title)
    if len(names) != 2 or not heading:
        raise InvalidFile(
            f"it starts with {title[:40].strip()!r}; binarized marks start with a line of the cell type and the "
            "chromosome, then a line of the marks' names, between tabs"
        )
    marks = fields_of(heading)
    if set(marks) <= {"0", "1", "2"}:
        raise InvalidFile(f"line {number} has values, where the marks' names should be")
    if (commonest := Counter(marks).most_common(1)[0])[1] > 1:
        raise InvalidFile(f"two marks are named {commonest[0]!r}")
    blocks = []
    while block := text.read(_BLOCK_LENGTH) + text.readline():
        blocks.append(_rows(block, len(marks), number + 1))
        number += block.count("\n")
    if not sum(map(len, blocks)):
        raise InvalidFile("there are marks' names, but no bins")
    return Tracks(names[0], names[1], tuple(marks), np.concatenate(blocks))


def fields_of(line: str) -> list[str]:
    separator = next((each for each in "\t,;" if each in line.strip()), None)
    return [name for field in line.split(separator) if (name := field.strip().strip('"'))]


def _rows(block: str, n_marks: int, first_line: int) -> NDArray[np.uint8]:
    """Rows as ChromHMM writes them are all of one length, and are read where they lie. Others are tidied first."""
    if (values := _regular_rows(block.rstrip().encode() + b"\n", n_marks)) is not None:
        return values
    tidy = []
    for number, line in enumerate(block.split("\n"), first_line):
        if not (line := line.strip(_SEPARATORS)):
            continue
        fields = re.split(" *[\t,;] *| +", line)
        if len(fields) != n_marks:
            raise InvalidFile(
                f"line {number} has {len(fields)} values, but there are {n_marks} marks on the second line; "
                "the first has only the cell type and the chromosome"
            )
        if odd := set(fields) - {"0", "1", "2"}:
            raise InvalidFile(f"line {number} has {min(odd)[:20]!r}; a value is 0, 1, or 2 for missing")
        tidy.append("".join(fields))
    return np.frombuffer("".join(tidy).encode(), np.uint8).reshape(-1, n_marks) - np.uint8(ord("0"))


def _regular_rows(block: bytes, n_marks: int) -> NDArray[np.uint8] | None:
    n_rows, rest = divmod(len(block), 2 * n_marks)
    if rest or block[1::2] != (b"\t" * (n_marks - 1) + b"\n") * n_rows:
        return None
    values = np.frombuffer(block, np.uint8)[::2].reshape(n_rows, n_marks) - np.uint8(ord("0"))
    return values if values.max() <= MISSING else None


def read_mark_table(path: FilePath) -> list[MarkFile]:
    """ChromHMM's cell-mark-file table."""
    with reading(path) as text:
        rows = []
        for number, line in data_lines(text):
            if len(fields := list(filter(None, tab_fields(line)))) not in (3, 4):
                raise InvalidFile(
                    f"line {number} is {line[:60]!r}; a row has a cell type, a mark, a file of reads "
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
        for number, line in data_lines(text):
            name, length, *_ = *line.split(), ""
            if not length.isdecimal() or len(length) > 12:
                raise InvalidFile(f"line {number} is {line[:60]!r}, not a chromosome and its length")
            if name in sizes:
                raise InvalidFile(f"line {number} repeats {name!r}")
            sizes[name] = int(length)
        if not sizes:
            raise InvalidFile("the file is empty")
        return sizes
