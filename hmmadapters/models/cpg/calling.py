"""Call islands from posteriors. Every step treats the two strands alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Integers
from .composition import cpg_positions, gc_and_observed_expected
from .dense import dense_parts
from .posterior import CERTAIN
from .settings import Rule
from .track import Track


class Island(NamedTuple):
    """Coordinates are 0-based and half-open."""

    record: str
    start: int
    end: int
    gc: float  # the share of bases that are C or G
    observed_expected: float  # CpGs x length / (Cs x Gs)
    posterior: float  # the mean over its bases of P(island)

    @property
    def length(self) -> int:
        return self.end - self.start


def call_islands(track: Track, rule: Rule) -> Iterator[Island]:
    """Yield a track's islands, in order."""
    codes, level = track.batch.values, int(rule.threshold * CERTAIN)
    for starts, ends, is_above in track.runs(lambda levels: levels > level):
        kept = is_above & (ends - starts >= rule.min_length)
        starts, ends = starts[kept], ends[kept]
        records, offsets, _ = track.in_records(starts, ends)
        for record, offset, region in zip(records, offsets, map(slice, starts, ends), strict=True):
            bases, levels = codes[region], track.levels[region]
            for start, end in _parts(bases, rule):
                gc, observed_expected = gc_and_observed_expected(bases[start:end])
                posterior = int(levels[start:end].sum(dtype=np.int64)) / (CERTAIN * (end - start))
                if rule.accepts(gc, observed_expected, posterior):
                    yield Island(record, offset + start, offset + end, gc, observed_expected, posterior)


def _parts(bases: Integers, rule: Rule) -> list[tuple[int, int]]:
    if not rule.cpg_spacing:
        return [(0, len(bases))]
    return sorted(dense_parts(cpg_positions(bases), rule.cpg_spacing, rule.min_length))
