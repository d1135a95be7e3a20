"""Islands as BED, and posteriors as bedGraph."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from ...formats.bed import bed_lines
from .posterior import CERTAIN, Track
from .prediction import Island

_ISLANDS_AT_ONCE = 256


def island_lines(islands: Iterable[Island]) -> Iterator[str]:
    """BED6, then the length, GC fraction, CpG observed/expected and mean posterior."""
    remaining, n_written = iter(islands), 0
    while some := list(islice(remaining, _ISLANDS_AT_ONCE)):
        records, starts, ends, gc, observed_expected, posteriors = zip(*some, strict=True)
        names = [f"CpG_{n_written + number}" for number in range(1, len(some) + 1)]
        lengths = [island.length for island in some]
        extra = [("%d", lengths), ("%.3f", gc), ("%.3f", observed_expected), ("%.3f", posteriors)]
        yield from bed_lines(records, starts, ends, names, posteriors, ".", extra)
        n_written += len(some)


def bedgraph_lines(track: Track) -> Iterator[str]:
    """Each run of one posterior, rounded to two decimals."""
    step = CERTAIN // 100
    records = np.array([contig.record for contig in track.contigs], object)
    offsets = np.array([contig.start for contig in track.contigs])
    for rows in track.runs(lambda levels: (levels + step // 2) // step):
        at, starts, ends, percents = rows.T
        yield from bed_lines(records[at], offsets[at] + starts, offsets[at] + ends, extra=[("%g", percents / 100)])
