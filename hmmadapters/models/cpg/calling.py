"""Call islands from posteriors. Every step treats the two strands alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers
from .dense import dense_parts
from .posterior import CERTAIN
from .settings import Rule
from .track import Track

_C, _G = DNA.encode("CG").tolist()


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
                gc, observed_expected = _composition(bases[start:end])
                if gc >= rule.min_gc and observed_expected >= rule.min_observed_expected:
                    posterior = int(levels[start:end].sum(dtype=np.int64)) / (CERTAIN * (end - start))
                    yield Island(record, offset + start, offset + end, gc, observed_expected, posterior)


def _parts(bases: Integers, rule: Rule) -> list[tuple[int, int]]:
    if not rule.cpg_spacing:
        return [(0, len(bases))]
    return sorted(dense_parts(_cpgs(bases), rule.cpg_spacing, rule.min_length))


def _cpgs(bases: Integers) -> Integers:
    cs = np.flatnonzero(bases[:-1] == _C)
    return cs[bases[1:][cs] == _G]


def _composition(bases: Integers) -> tuple[float, float]:
    text = bases.tobytes()
    cs, gs, cpgs = text.count(_C), text.count(_G), text.count(bytes([_C, _G]))
    return (cs + gs) / len(text), cpgs * len(text) / (cs * gs) if cpgs else 0.0
