"""Call each mark present or absent in each bin, from reads or peaks, as ChromHMM's BinarizeBed and BinarizeBam do.

A read counts in one bin. A mark is present where its count is improbably high under a Poisson background, whose mean is
the genome's average or, with a control, follows the control's reads nearby (Ernst and Kellis 2012).
"""

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, bounds_of
from ...core.errors import InputError, InvalidFile, check_amount, check_count, located
from ...core.progress import Progress, reporting
from ...engine.parallel import map_in_order
from ...formats.chromhmm import MISSING, MarkFile, Tracks, read_chromosome_sizes, read_mark_table
from ...formats.files import FilePath
from ...formats.intervals import match_names
from ...formats.reads import Reads, read_blocks

MAX_BINS = 1 << 31


@dataclass(frozen=True, kw_only=True)
class Binarizing:
    """How reads become marks. The defaults are ChromHMM's, whose options are in brackets.

    Attributes:
        bin_size: in bases (-b).
        peaks: the files hold peaks, and a mark is present in each bin that one touches (-peaks).
        shift: a read counts this many bases downstream of its 5' end, near the middle of its fragment (-n).
        center: it counts at its middle instead, which suits whole fragments (-center).
        paired: a pair of reads in BAM counts once, at the middle of its fragment (-mixed).
        p_value: the Poisson tail probability at which a mark is present (-p).
        fold: the count must also be this many times the background's mean (-f).
        min_count: and at least this (-g).
        control_flank: the control is summed over this many bins on each side (-w).
        control_pseudocount: it is added to the control's count in each bin (-u).
    """

    bin_size: int = 200
    peaks: bool = False
    shift: int = 100
    center: bool = False
    paired: bool = False
    p_value: float = 1e-4
    fold: float = 0.0
    min_count: int = 0
    control_flank: int = 5
    control_pseudocount: int = 1

    def __post_init__(self) -> None:
        check_count("bin_size", self.bin_size)
        for name in ("shift", "min_count", "control_flank", "control_pseudocount"):
            check_count(name, getattr(self, name), minimum=0)
        for name in ("fold", "p_value"):
            check_amount(name, getattr(self, name))
        if not 1e-10 <= self.p_value < 1:
            raise InputError(f"p_value must be at least 1e-10 and below 1, not {self.p_value!r}")
        if self.peaks + self.center + self.paired > 1:
            raise InputError("choose at most one of peaks, center and paired")


def binarize(
    table: FilePath | Iterable[Sequence[Any]],
    chromosome_sizes: FilePath | Mapping[str, int],
    *,
    folder: FilePath | None = None,
    threads: int | None = None,
    progress: Progress = False,
    **settings: Any,
) -> list[Tracks]:
    """Tracks for each cell type and each chromosome that has reads. A mark that a cell type lacks is missing.

    Args:
        table: ChromHMM's cell-mark-file table, or its rows: a cell type, a mark, a BED or BAM file, and perhaps a
            control's file. Files of one cell type and mark are pooled.
        chromosome_sizes: a file of names and lengths, or a dict.
        folder: where those files are. By default, beside the table.
        settings: fields of `Binarizing`, such as `peaks=True`.
    """
    rows, sizes = mark_files(table, folder), chromosome_sizes
    genome = _Genome(sizes if isinstance(sizes, Mapping) else read_chromosome_sizes(sizes), Binarizing(**settings))
    marks, tracks = tuple(sorted({row.mark for row in rows})), list[Tracks]()
    cells = list(dict.fromkeys(row.cell for row in rows))
    with reporting(progress) as report:
        for done, cell in enumerate(cells, 1):
            tracks += _cell_tracks([row for row in rows if row.cell == cell], marks, genome, threads)
            report("Binarizing cell types", done, len(cells))
    return tracks


def mark_files(table: FilePath | Iterable[Sequence[Any]], folder: FilePath | None) -> list[MarkFile]:
    """The table's rows, with the whole path of each file."""
    if isinstance(table, str | os.PathLike):
        return mark_files(read_mark_table(table), folder or Path(table).parent)
    if not (rows := list(table)) or any(isinstance(row, str) or len(row) not in (3, 4) for row in rows):
        raise InputError("give rows of a cell type, a mark, a file of reads, and perhaps a control's file")
    found = [
        MarkFile(cell, mark, *(name and Path(folder or "", name) for name in files)) for cell, mark, *files in rows
    ]
    for path in (path for row in found for path in row[2:] if path and not Path(path).exists()):
        raise InvalidFile(f"{path}: there is no such file")
    return found


class _Genome:
    """The whole bins of all the chromosomes, end to end. Like ChromHMM, it leaves out a last bin that is not whole."""

    def __init__(self, sizes: Mapping[str, int], settings: Binarizing) -> None:
        for name, size in sizes.items():
            check_count(f"the length of {name!r}", size, minimum=0)
        self.sizes, self.settings = sizes, settings
        self.bounds = bounds_of([size // settings.bin_size for size in sizes.values()])
        if self.bounds[-1] > MAX_BINS:
            raise InputError(f"the chromosomes have {self.bounds[-1]:,} bins; the limit is {MAX_BINS:,}")
        self.slices = dict(zip(sizes, map(slice, self.bounds[:-1], self.bounds[1:]), strict=True))

    def counts(self, paths: Iterable[FilePath]) -> Integers:
        """For each bin, the reads in it or the peaks that touch it."""
        counts = np.zeros(self.bounds[-1] + 1, np.int32)
        for path in paths:
            named, n_beyond = Counter[str](), 0
            for reads in read_blocks(path, paired=self.settings.paired):
                named.update(dict(zip(reads.names, np.bincount(reads.records).tolist(), strict=True)))
                with located(str(path)):
                    n_beyond += self._add(reads, counts)
            with located(str(path)):
                if not named and not self.settings.peaks:
                    raise InvalidFile("it has no reads")
                match_names(named, self.sizes, subset=True)
            if n_beyond:
                problem = f"{path}: {n_beyond:,} intervals start past the end of their chromosome"
                warnings.warn(f"{problem}; are they from the same assembly?", stacklevel=2)
        return counts[:-1].cumsum(dtype=np.int32) if self.settings.peaks else counts[:-1]

    def _add(self, reads: Reads, counts: Integers) -> int:
        """Returns how many start past their chromosome's end. A peak adds a step up and a step down."""
        places = [self.slices.get(name, slice(0, 0)) for name in reads.names]
        offsets = np.array([each.start for each in places], np.int64)[reads.records]
        n_bins = np.array([each.stop - each.start for each in places], np.int64)[reads.records]
        if self.settings.peaks:
            firsts, lasts = self._bins(reads.starts), np.minimum(self._bins(reads.ends - 1), n_bins - 1)
            np.add.at(counts, (offsets + firsts)[firsts <= lasts], np.int32(1))
            np.add.at(counts, (offsets + lasts + 1)[firsts <= lasts], np.int32(-1))
        else:
            bins = self._bins(self._positions(reads))
            np.add.at(counts, (offsets + bins)[(bins >= 0) & (bins < n_bins)], np.int32(1))
        lengths = np.array([self.sizes.get(name, math.inf) for name in reads.names])
        return int(np.count_nonzero(reads.starts >= lengths[reads.records]))

    def _positions(self, reads: Reads) -> Integers:
        if self.settings.center:
            return (reads.starts + reads.ends - 1) // 2
        if not reads.strands.all():
            raise InvalidFile(
                "a read has no strand (+ or -) in its sixth column; "
                "if these are peaks or whole fragments, choose the option peaks or center"
            )
        shifts = np.where(
            reads.fragment_lengths,
            _toward_zero(reads.fragment_lengths, 2),
            reads.strands * np.int64(self.settings.shift),
        )
        return np.where(reads.strands > 0, reads.starts, reads.ends - 1) + shifts

    def _bins(self, positions: Integers) -> Integers:
        return _toward_zero(positions, self.settings.bin_size)

    def window_sums(self, counts: Integers) -> Integers:
        """A control's counts, with their pseudocounts, summed around each bin within its chromosome."""
        flank, sums = self.settings.control_flank, np.empty_like(counts)
        for bins in self.slices.values():
            totals = np.pad(counts[bins] + self.settings.control_pseudocount, (flank + 1, flank)).cumsum()
            sums[bins] = totals[2 * flank + 1 :] - totals[: -2 * flank - 1]
        return sums

    def occupied(self, all_counts: Iterable[Integers]) -> set[str]:
        return {name for counts in all_counts for name, bins in self.slices.items() if counts[bins].any()}


def _toward_zero(numbers: Integers, divisor: int) -> Integers:
    """Division as in Java, so that a read shifted to just before a chromosome counts in its first bin."""
    return np.sign(numbers) * (abs(numbers) // divisor)


def _cell_tracks(rows: list[MarkFile], marks: tuple[str, ...], genome: _Genome, threads: int | None) -> list[Tracks]:
    settings, cell = genome.settings, rows[0].cell
    reads = {row.mark: tuple(each.reads for each in rows if each.mark == row.mark) for row in rows}
    controls = {} if settings.peaks else _controls(rows)
    pools = list(dict.fromkeys([*reads.values(), *controls.values()]))
    counts = dict(zip(pools, map_in_order(genome.counts, pools, threads), strict=True))
    kept = genome.occupied(counts[pool] for pool in reads.values())
    if controls and (uncontrolled := kept - genome.occupied(counts[pool] for pool in controls.values())):
        warnings.warn(f"{cell!r} has no control reads on {', '.join(sorted(uncontrolled))}: left out", stacklevel=3)
        kept -= uncontrolled
    if not (places := {name: bins for name, bins in genome.slices.items() if name in kept}):
        raise InputError(f"no read or peak of {cell!r} lies in a whole bin of the chromosomes")

    def on_kept(values: Integers) -> Integers:
        return np.concatenate([values[bins] for bins in places.values()])

    backgrounds = {pool: on_kept(genome.window_sums(counts[pool])) for pool in set(controls.values())}
    bounds = bounds_of([bins.stop - bins.start for bins in places.values()])
    values = np.full((bounds[-1], len(marks)), MISSING, np.uint8)
    for mark, pool in reads.items():
        background = backgrounds[controls[mark]] if controls else None
        values[:, marks.index(mark)] = _are_present(on_kept(counts[pool]), background, settings)
    return [Tracks(cell, name, marks, part) for name, part in zip(places, np.split(values, bounds[1:-1]), strict=True)]


def _controls(rows: list[MarkFile]) -> dict[str, tuple[FilePath, ...]]:
    """Each mark's distinct control files, if the cell type has any. A mark with none has only the pseudocounts."""
    controlled = [row for row in rows if row.control]
    files = {row.mark: {each.control for each in controlled if each.mark == row.mark} for row in rows}
    return {mark: tuple(sorted(map(str, paths))) for mark, paths in files.items()} if controlled else {}


def _are_present(counts: Integers, background: Integers | None, settings: Binarizing) -> Any:
    if settings.peaks:
        return counts > 0
    if background is None:
        return counts >= poisson_thresholds(np.array([counts.sum() / len(counts)]), settings)[0]
    levels = np.flatnonzero(occurs := np.bincount(background))
    thresholds = np.zeros(len(occurs), np.int32)
    thresholds[levels] = poisson_thresholds(levels * (counts.sum() / max(background.sum(), 1)), settings)
    return counts >= thresholds[background]


def poisson_thresholds(means: Floats, settings: Binarizing) -> Integers:
    """For each mean, the least count n with P(a greater count) < p_value, raised to meet the other minimums."""
    from scipy.special import pdtr, pdtrik

    level = 1 - settings.p_value
    quantiles = np.maximum(np.nan_to_num(pdtrik(level, means)) // 1 - 1, 0)  # from the continuous inverse, just below
    while (is_low := pdtr(quantiles, means) <= level).any():
        quantiles += is_low
    least = np.maximum(np.ceil(settings.fold * means), max(settings.min_count, 1))
    return np.maximum(quantiles, least).clip(max=2**31 - 1).astype(np.int32)
