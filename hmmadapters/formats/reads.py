"""Millions of intervals, such as aligned reads or a mask, from BED or BAM, as blocks of columns."""

from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Integers, run_bounds
from ..core.errors import InputError, InvalidFile, located
from .bed import bed_rows
from .files import FilePath, reading

_BLOCK_LENGTH, _BAM_READS_AT_ONCE = 1 << 20, 1 << 16
_LONGEST_FIELD, _MOST_DIGITS = 64, 18
_PROPER_FIRST_MATE, _PAIRED, _UNMAPPED, _REVERSE = 0x42, 0x1, 0x4, 0x10  # SAM's flags


class Reads(NamedTuple):
    """Each array has a value for each interval."""

    names: list[str]  # of the records that occur
    records: Integers  # indices into `names`
    starts: Integers
    ends: Integers
    strands: Integers  # 1, -1, or 0 for none
    fragment_lengths: Any = 0  # of a pair's first mate, signed as in SAM; otherwise 0


def read_blocks(path: FilePath, *, paired: bool = False) -> Iterator[Reads]:
    """A file named .bam is BAM. With `paired`, a proper pair in it gives its first mate, and other pairs nothing."""
    if Path(path).suffix.lower() == ".bam":
        with located(str(path)):
            yield from _bam_blocks(path, paired)
        return
    with reading(path) as text:
        if paired:
            raise InvalidFile("only BAM says which reads are pairs; for a BED of whole fragments, use their centres")
        line = 1
        while block := text.read(_BLOCK_LENGTH) + text.readline():
            if len((reads := _regular(block.rstrip("\n").encode() + b"\n") or _irregular(block, line)).starts):
                yield reads
            line += block.count("\n")


def _irregular(block: str, first_line: int) -> Reads:
    """As in ChromHMM, the strand is in the sixth column, or in the last if there are fewer."""
    names: dict[str, int] = {}
    rows = [
        (names.setdefault(row.record, len(names)), row.start, row.end, {"+": 1, "-": -1}.get(fields[:6][-1], 0))
        for row, fields in bed_rows(StringIO(block), first_line)
    ]
    return Reads(list(names), *np.array(rows, np.int64).reshape(-1, 4).T)


def _regular(block: bytes) -> Reads | None:
    """The same, twenty times as fast, if every line has the same number of tabs and nothing unusual."""
    data = np.frombuffer(bytes(_LONGEST_FIELD) + block + bytes(_LONGEST_FIELD), np.uint8)
    # Each field stops at a tab or a line break.
    stops: Integers = np.flatnonzero(data[_LONGEST_FIELD:-_LONGEST_FIELD] <= ord("\n")) + _LONGEST_FIELD
    n_columns = block.count(b"\t", 0, block.index(b"\n")) + 1
    if n_columns < 3 or data[stops].tobytes() != (b"\t" * (n_columns - 1) + b"\n") * (len(stops) // n_columns):
        return None
    stops = stops.reshape(-1, n_columns)
    firsts = np.append(_LONGEST_FIELD, stops[:-1, -1] + 1)
    starts, ends = (_numbers(data, stops[:, column - 1] + 1, stops[:, column]) for column in (1, 2))
    if starts is None or ends is None or (ends < starts).any() or (stops[:, 0] - firsts).max() > _LONGEST_FIELD:
        return None
    names, records = _names(data, firsts, stops[:, 0])
    if any(not name or name[0] in '#" ' or name[-1] == " " for name in names):
        return None
    last = min(n_columns, 6) - 1
    signs = np.where(stops[:, last] - stops[:, last - 1] == 2, data[stops[:, last] - 1], 0)
    return Reads(names, records, starts, ends, (signs == ord("+")).astype(np.int8) - (signs == ord("-")))


def _numbers(data: Integers, firsts: Integers, stops: Integers) -> Integers | None:
    lengths, values = stops - firsts, np.zeros(len(stops), np.int64)
    if lengths.min() < 1 or (width := int(lengths.max())) > _MOST_DIGITS:
        return None
    digits = np.ascontiguousarray(sliding_window_view(data, width)[stops - width].T) - np.uint8(ord("0"))
    digits *= np.arange(width, 0, -1, dtype=np.uint8)[:, None] <= lengths.astype(np.uint8)
    for place in digits:
        values *= 10
        values += place
    return values if digits.max() <= 9 else None


def _names(data: Integers, firsts: Integers, stops: Integers) -> tuple[list[str], Integers]:
    width = max(int((stops - firsts).max()), 8)
    letters = sliding_window_view(data, width)[firsts] * np.tri(width + 1, width, -1, np.uint8)[stops - firsts]
    keys = letters.view(np.uint64 if width == 8 else f"S{width}").ravel()  # integers sort much faster than text
    bounds = run_bounds(keys)
    distinct, of_run = np.unique(keys[bounds[:-1]], return_inverse=True)
    return [name.decode() for name in distinct.view(f"S{width}").tolist()], of_run.repeat(np.diff(bounds))


def _bam_blocks(path: FilePath, paired: bool) -> Iterator[Reads]:
    try:
        import pysam
    except ModuleNotFoundError as error:
        raise InputError("reading BAM needs pysam: pip install pysam") from error
    try:
        with Path(path).open("rb") as raw, pysam.AlignmentFile(raw, "rb") as file:
            rows = (
                (read.flag, read.reference_id, read.reference_start, read.reference_end or 0, read.template_length)
                for read in file
            )
            while len(block := np.fromiter(islice(rows, _BAM_READS_AT_ONCE), (np.int64, 5))):
                is_pair = (block[:, 0] & _PAIRED > 0) & paired
                block[~is_pair, 4] = 0
                is_wanted = ~is_pair | (block[:, 0] & _PROPER_FIRST_MATE == _PROPER_FIRST_MATE)
                flags, references, starts, ends, lengths = block[is_wanted & (block[:, 0] & _UNMAPPED == 0)].T
                distinct, records = np.unique(references, return_inverse=True)
                names = [file.get_reference_name(each) for each in distinct.tolist()]
                yield Reads(names, records, starts, ends, np.where(flags & _REVERSE, -1, 1), lengths)
    except (OSError, ValueError) as error:
        raise InvalidFile(f"this cannot be read as BAM: {error}") from None
