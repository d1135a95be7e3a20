"""Call islands from posteriors. Every step treats the two strands alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.frames import Rows
from .posterior import CERTAIN, Track
from .settings import Rule

C, G = DNA.encode("CG").tolist()  # ambiguity letters count towards length, and never as C or G


class Island(NamedTuple):
    """A CpG island. Coordinates are 0-based and half-open."""

    record: str
    start: int
    end: int
    gc: float  # the share of bases that are C or G
    observed_expected: float  # CpGs x length / (Cs x Gs)
    posterior: float  # the mean over its bases of P(island)

    @property
    def length(self) -> int:
        return self.end - self.start


class Islands(Rows[Island]):
    """A list of islands."""

    columns = Island._fields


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


def cpg_positions(codes: Integers) -> Integers:
    """Where the C of each CpG is."""
    return np.flatnonzero((codes[:-1] == C) & (codes[1:] == G))


def gc_and_observed_expected(codes: Integers) -> tuple[float, float]:
    """The share of C and G, and CpGs x length / (Cs x Gs)."""
    text = codes.tobytes()
    cs, gs, cpgs = text.count(C), text.count(G), text.count(bytes([C, G]))
    return (cs + gs) / len(text), cpgs * len(text) / (cs * gs) if cpgs else 0.0


def dense_parts(cpgs: Integers, spacing: int, min_length: int) -> Iterator[tuple[int, int]]:
    """The maximal scoring segments (Ruzzo and Tompa 1999) that are long enough, in no particular order.

    `cpgs` holds the position of each CpG's C. A step from one CpG to the next scores `spacing` less its
    length. A segment runs from a C to just after a G, and outscores every part of itself. That definition
    has no direction, so the other strand has the same segments.
    """
    pending = [cpgs]
    while pending:
        cpgs = pending.pop()
        if len(cpgs) < 2 or cpgs[-1] + 2 - cpgs[0] < min_length:
            continue
        totals = spacing * np.arange(len(cpgs)) - cpgs
        gains = totals - np.minimum.accumulate(totals)
        if not gains.any():
            continue
        # No segment crosses a new minimum, so cutting at all of them at once keeps long regions quick.
        cuts = np.flatnonzero(gains == 0)
        stops = np.append(cuts[1:], len(cpgs))
        roomy = (stops - cuts > 1) & (cpgs[stops - 1] + 2 - cpgs[cuts] >= min_length)
        for first, stop in zip(cuts[roomy].tolist(), stops[roomy].tolist(), strict=True):
            last = first + int(gains[first:stop].argmax())
            if cpgs[last] + 2 - cpgs[first] >= min_length:
                yield int(cpgs[first]), int(cpgs[last]) + 2
            pending.append(cpgs[last + 1 : stop])
