"""How much more often each state lies in some intervals than in the genome as a whole."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.frames import frame_of_columns
from ...formats.files import FilePath
from ...formats.intervals import covered_before, intervals_by_record
from .prediction import Segmentation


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
