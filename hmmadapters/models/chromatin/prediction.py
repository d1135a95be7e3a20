"""Give each bin its most probable state, and measure the enrichment of each state in some intervals."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...api.inference import posterior_decode
from ...core.arrays import Floats, Integers, run_bounds
from ...core.errors import InputError, check_count
from ...core.frames import frame_of_columns
from ...core.progress import Progress, reporting
from ...formats.bed import bed_lines
from ...formats.files import FilePath, write_lines
from ...formats.intervals import covered_before, intervals_by_record
from ...spec.results import Segment
from .model import ChromatinModel, Data, as_tracks, naming, observations

BIN_SIZE = 200


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The states along one cell type's chromosomes."""

    cell: str
    state_names: tuple[str, ...]
    paths: dict[str, Integers]  # for each chromosome, the index of each bin's state
    bin_size: int

    def segments(self, chromosome: str) -> list[Segment]:
        """In bases."""
        starts, ends, names = self._runs(chromosome)
        return list(map(Segment, names.tolist(), starts.tolist(), ends.tolist()))

    def to_frame(self) -> Any:
        """A pandas data frame, with the record, start, end and state of each segment."""
        runs = list(map(self._runs, self.paths))
        records = np.repeat(list(self.paths), [len(starts) for starts, _, _ in runs])
        starts, ends, names = map(np.concatenate, zip(*runs, strict=True))
        return frame_of_columns({"record": records, "start": starts, "end": ends, "state": names})

    def bed_lines(self) -> Iterator[str]:
        """Chromosome, start, end and state, as in ChromHMM's segments."""
        for chromosome in self.paths:
            yield from bed_lines(chromosome, *self._runs(chromosome))

    def write_bed(self, path: FilePath) -> None:
        write_lines(path, self.bed_lines())

    def _runs(self, chromosome: str) -> tuple[Integers, Integers, Any]:
        bounds = run_bounds(path := self.paths[chromosome])
        names = np.array(self.state_names, object)[path[bounds[:-1]]]
        return bounds[:-1] * self.bin_size, bounds[1:] * self.bin_size, names


def segment(
    model: ChromatinModel,
    data: Data,
    *,
    bin_size: int = BIN_SIZE,
    threads: int | None = None,
    progress: Progress = False,
    executor: Any = None,
) -> dict[str, Segmentation]:
    """A segmentation for each cell type, by posterior decoding."""
    check_count("bin_size", bin_size)
    tracks, found = as_tracks(data), dict[str, Segmentation]()
    cells = dict.fromkeys(each.cell for each in tracks)
    with reporting(progress) as report:
        for cell in cells:
            own = [each for each in tracks if each.cell == cell]
            with naming(own):
                sequences = [observations(each, model.marks) for each in own]
                decoded = posterior_decode(model.spec, sequences, threads=threads, executor=executor)
            paths = {each.chromosome: states.path for each, states in zip(own, decoded, strict=True)}
            found[cell] = Segmentation(cell, tuple(model.spec.drawn_names), paths, bin_size)
            report("Segmenting cell types", len(found), len(cells))
    return found


class Enrichment(NamedTuple):
    """Each array has a value for each state."""

    state_names: tuple[str, ...]
    genome_share: Floats  # of all the segmented bases, those in the state
    overlap_share: Floats  # of the segmented bases that the intervals cover, those in the state
    fold: Floats  # the second over the first; NaN for a state that is never used

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each state."""
        return frame_of_columns(dict(zip(("state", *self._fields[1:]), self, strict=True)))


def enrichment(
    segmentation: Segmentation, intervals: FilePath | Iterable[Sequence[Any]], *, by_bin: bool = False
) -> Enrichment:
    """Against a BED file, or (chromosome, start, end) in bases. A base counts once, however many intervals cover it.

    Args:
        by_bin: count the bins that an interval touches, and not the bases that it covers.
    """
    by_chromosome = intervals_by_record(intervals, dict.fromkeys(segmentation.paths), subset=True)
    n_states = len(segmentation.state_names)
    everywhere, covered = np.zeros(n_states), np.zeros(n_states)
    for chromosome, path in segmentation.paths.items():
        everywhere += np.bincount(path, minlength=n_states)
        if spans := [(each.start, each.end) for each in by_chromosome[chromosome]]:
            if n_beyond := sum(start >= (len(path) + 1) * segmentation.bin_size for start, _ in spans):
                problem = f"{n_beyond:,} intervals lie past the end of {chromosome!r}"
                warnings.warn(f"{problem}, and are left out; are they from the same assembly?", stacklevel=2)
            bases = np.diff(covered_before(np.array(spans), np.arange(len(path) + 1) * segmentation.bin_size))
            covered += np.bincount(path, bases > 0 if by_bin else bases, n_states)
    if not covered.any():
        raise InputError(f"no interval covers any of the segmentation of {segmentation.cell!r}")
    genome, overlap = everywhere / everywhere.sum(), covered / covered.sum()
    return Enrichment(segmentation.state_names, genome, overlap, overlap / np.where(genome > 0, genome, np.nan))
