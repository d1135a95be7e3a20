"""ChromHMM's segments, which are each bin's likeliest state, and its tables of posteriors."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Integers
from ...core.errors import InvalidFile, check_count, located
from ...formats.bed import Interval, read_bed
from ...formats.chromhmm import fields_of
from ...formats.files import FilePath, display_name, reading
from ...models.chromatin import ChromatinModel, Tracks, load, read_binarized
from ...models.chromatin.model import observations
from ..report import Report
from ..validator import validate

_DECIMALS = 4  # of its posteriors
_AS_SPACES = str.maketrans(',;"', "   ")


def judge(output: FilePath, model_file: FilePath, binarized: FilePath, bin_size: int = 200) -> Report:
    check_count("bin_size", bin_size)
    model, tracks, files = load(model_file), read_binarized(binarized), [Path(output)]
    if files[0].is_dir():
        files = sorted(
            each for ending in ("_segments.bed*", "_posterior.txt*") for each in files[0].rglob(f"*{ending}")
        )
    if not files:
        raise InvalidFile(f"{output}: this folder has no segments or posteriors")
    findings, judges = [], set()
    for file in files:
        is_bed = ".bed" in map(str.lower, file.suffixes)
        for each, claim in _segments(file, model, tracks, bin_size) if is_bed else _posteriors(file, model, tracks):
            report = validate(model.spec, observations(each, model.marks), precision="float64", **claim)
            judges.add(report.judge)
            findings += [
                replace(one, message=f"{each.cell} {each.chromosome}: {one.message}") for one in report.findings
            ]
    return Report(tuple(findings), min(judges), "Positions are bins.")


def _segments(file: Path, model: ChromatinModel, tracks: list[Tracks], bin_size: int) -> Iterator[tuple[Tracks, Any]]:
    by_chromosome: dict[str, list[Interval]] = {}
    for interval in read_bed(file):
        by_chromosome.setdefault(interval.record, []).append(interval)
    cells = {each.cell for each in tracks}
    named = cells if len(cells) == 1 else [cell for cell in cells if file.name.startswith(f"{cell}_")]
    with located(display_name(file)):
        if not named or not by_chromosome:
            raise InvalidFile(f"its name should begin with one of {sorted(cells)}" if by_chromosome else "it is empty")
        chosen = [_tracks_of(tracks, max(named, key=len), chromosome) for chromosome in by_chromosome]
        paths = [_path(by_chromosome[each.chromosome], len(each.values), model, bin_size) for each in chosen]
    return zip(chosen, ({"posterior_path": path} for path in paths), strict=True)


def _path(intervals: list[Interval], n_bins: int, model: ChromatinModel, bin_size: int) -> Integers:
    path = np.full(n_bins, -1)
    for chromosome, start, end, name in intervals:
        stop = -(-end // bin_size)  # the last bin may be cut short at the chromosome's end
        if start % bin_size or stop > n_bins or (path[start // bin_size : stop] >= 0).any():
            raise InvalidFile(
                f"{chromosome}:{start}-{end} does not fit {n_bins:,} bins of {bin_size}; see the bin size"
            )
        path[start // bin_size : stop] = _state(name, model)
    if path.min() < 0:
        raise InvalidFile(f"no segment covers bin {path.argmin():,} of {intervals[0].record}; see the bin size")
    return path


def _posteriors(file: Path, model: ChromatinModel, tracks: list[Tracks]) -> Iterator[tuple[Tracks, Any]]:
    with reading(file) as text:
        title, headings = fields_of(text.readline()), fields_of(text.readline())
        if len(title) != 2:
            raise InvalidFile(
                "this is neither a .bed file nor a table of posteriors, which starts with a cell and a chromosome"
            )
        chosen, order = _tracks_of(tracks, *title), np.argsort([_state(name, model) for name in headings])
        try:
            table = np.loadtxt((line.translate(_AS_SPACES) for line in text), ndmin=2)
            table = table.reshape(len(table), len(order))[:, order]
        except ValueError as error:
            raise InvalidFile(f"this is not a table of posteriors: {error}") from None
    yield chosen, {"posteriors": table, "decimals": _DECIMALS}


def _tracks_of(tracks: list[Tracks], cell: str, chromosome: str) -> Tracks:
    if (found := next((each for each in tracks if each[:2] == (cell, chromosome)), None)) is None:
        raise InvalidFile(f"the binarized data have no {chromosome!r} of {cell!r}")
    return found


def _state(name: str, model: ChromatinModel) -> int:
    """Its letter says how the states were ordered, and its number counts from 1."""
    number = name.lstrip("ETUF")
    if not number.isdecimal() or not 1 <= int(number) <= model.spec.n_states:
        raise InvalidFile(f"{name!r} is not one of the model's {model.spec.n_states} states")
    return int(number) - 1
