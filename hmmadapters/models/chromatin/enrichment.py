"""How much more often each state lies in some intervals than in the genome as a whole."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InputError, located
from ...formats.bed import read_bed
from ...formats.files import FilePath, display_name
from .segmentation import Segmentation


class Enrichment(NamedTuple):
    """Each array has a value for each state."""

    state_names: tuple[str, ...]
    genome_share: Floats  # of all the segmented bases, those in the state
    overlap_share: Floats  # of the segmented bases that the intervals cover, those in the state
    fold: Floats  # the second over the first; NaN for a state that is never used


def enrichment(
    segmentation: Segmentation, intervals: FilePath | Iterable[tuple[str, int, int]], *, by_bin: bool = False
) -> Enrichment:
    """Against a BED file, or (chromosome, start, end) in bases. A base counts once, however many intervals cover it.

    Args:
        by_bin: count the bins that an interval touches, and not the bases that it covers.
    """
    if isinstance(intervals, str | os.PathLike):
        rows = read_bed(intervals)
        with located(display_name(intervals)):
            return enrichment(segmentation, rows, by_bin=by_bin)
    by_chromosome = defaultdict(list)
    for chromosome, start, end, *_ in intervals:
        if not 0 <= start <= end < 2**62:
            raise InputError(f"an interval on {chromosome!r} cannot run from {start} to {end}")
        by_chromosome[chromosome].append((start, end))
    n_states = len(segmentation.state_names)
    everywhere, covered = np.zeros(n_states), np.zeros(n_states)
    for chromosome, path in segmentation.paths.items():
        everywhere += np.bincount(path, minlength=n_states)
        if chromosome in by_chromosome:
            bases = _covered(np.array(sorted(by_chromosome[chromosome])), len(path), segmentation.bin_size)
            covered += np.bincount(path, bases > 0 if by_bin else bases, n_states)
    if not covered.any():
        raise InputError(
            f"no interval covers any of the segmentation: they are on {list(by_chromosome)[:5]}, "
            f"and {segmentation.cell!r} has {list(segmentation.paths)[:5]}"
        )
    genome, overlap = everywhere / everywhere.sum(), covered / covered.sum()
    return Enrichment(segmentation.state_names, genome, overlap, overlap / np.where(genome > 0, genome, np.nan))


def _covered(intervals: Integers, n_bins: int, bin_size: int) -> Integers:
    """How many bases of each bin lie in any of some intervals, which are sorted by start."""
    starts, ends = intervals[:, 0], np.maximum.accumulate(intervals[:, 1])
    starts = np.maximum(starts, np.concatenate([starts[:1], ends[:-1]]))  # without what an earlier one covers
    lengths, edges = np.maximum(ends - starts, 0), np.arange(n_bins + 1) * bin_size
    last = np.maximum(starts.searchsorted(edges, "right") - 1, 0)
    return np.diff((lengths.cumsum() - lengths)[last] + np.clip(edges - starts[last], 0, lengths[last]))
