"""Intervals as users hold them, matched with the sequences that they lie on."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Integers
from ..core.errors import InputError, located
from .bed import Interval, field_text, read_bed
from .files import display_name


def read_intervals(source: Any) -> list[Interval]:
    """From a BED file's path, or from rows that start with a record, a start and an end, as tuples or a data frame."""
    if isinstance(source, str | os.PathLike):
        return read_bed(source)
    rows = source.itertuples(index=False) if hasattr(source, "itertuples") else source
    return list(map(_interval, rows))


def _interval(row: Any) -> Interval:
    if isinstance(row, str | bytes) or not isinstance(row, Collection) or len(row) < 3:
        raise InputError(f"an interval is (record, start, end), not {row!r:.80}")
    record, start, end, *rest = row
    are_whole = all(isinstance(each, Real) and each % 1 == 0 for each in (start, end))
    if not are_whole or not 0 <= start <= end < 2**62:
        raise InputError(f"an interval on {record!r} cannot run from {start} to {end}")
    return Interval(str(record), int(start), int(end), rest[0] if rest and isinstance(rest[0], str) else "")


def intervals_by_record(
    source: Any, lengths: Mapping[str, int | None], *, subset: bool = False
) -> dict[str, list[Interval]]:
    """The intervals on each of these sequences. None may pass a known length. `subset` is as for `match_names`."""
    rows = read_intervals(source)
    found: dict[str, list[Interval]] = {name: [] for name in lengths}
    with located(display_name(source)) if isinstance(source, str | os.PathLike) else nullcontext():
        names = match_names([row.record for row in rows], lengths, subset=subset)
        for row in rows:
            if (name := names.get(row.record)) is not None:
                check_end(row.end, name, lengths[name])
                found[name].append(row)
    return found


def check_end(end: int, record: str, length: int | None) -> None:
    if length is not None and end > length:
        raise InputError(
            f"an interval ends at {end:,}, but record {record!r} has a length of {length:,}; "
            "are they from the same assembly?"
        )


def covered_before(spans: Integers, positions: Integers) -> Integers:
    """How many bases before each position lie in any of some (start, end) rows, which may overlap."""
    starts, ends = spans[np.argsort(spans[:, 0], kind="stable")].T
    ends = np.maximum.accumulate(ends)
    starts = np.maximum(starts, np.concatenate([starts[:1], ends[:-1]]))  # without what an earlier one covers
    lengths = np.maximum(ends - starts, 0)
    last = np.maximum(starts.searchsorted(positions, "right") - 1, 0)
    return (lengths.cumsum() - lengths)[last] + np.clip(positions - starts[last], 0, lengths[last])


def match_names(named: Collection[str], sequences: Collection[str], *, subset: bool = False) -> dict[str, str]:
    """The sequence for each record that some intervals name. `named` has an entry for each interval, or their counts.

    A name that matches no sequence is refused. With `subset`, as for a genome's BED and one of its chromosomes, it is
    left out with a warning, unless nothing matches or it is another spelling of a sequence's name, as 2 is of chr2.
    """
    known = {field_text(name): name for name in sequences} | {name: name for name in sequences}
    distinct = Counter(named)
    if others := [name for name in distinct if name not in known]:
        spellings = {_bare(name): name for name in sequences}
        for name in others:
            if (same := spellings.get(_bare(name))) is not None:
                raise InputError(f"intervals are on {name!r}, but the sequence is named {same!r}; rename one to match")
        problem = f"on {_some(others)}, not among the sequences ({_some(sequences)})"
        if not subset or len(others) == len(distinct):
            raise InputError(f"intervals are {problem}")
        n_left_out = sum(distinct[name] for name in others)
        warnings.warn(
            f"{n_left_out:,} of {distinct.total():,} intervals are left out, as they are {problem}", stacklevel=2
        )
    return {name: known[name] for name in distinct if name in known}


def _bare(name: str) -> str:
    """What UCSC's, Ensembl's and NCBI's spellings of a name share: no "chr", leading zero, case or version."""
    bare = re.sub(r"^(chromosome|chr)_?0*|^0+", "", name.lower())
    return "m" if bare == "mt" else re.sub(r"(?<=\d{5})\.\d+$", "", bare)


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:3])) + (", ..." if len(names) > 3 else "") or "none"
