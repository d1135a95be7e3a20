"""Where the domains lie, by the steps and thresholds that HMMER3's user's guide gives.

The posterior probabilities that a domain begins or ends at each place mark out regions. Most hold one domain, and are
its envelope. In the others, the hits of random paths are clustered.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...engine.profile.clusters import clusters_of
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import Boundaries, hit_boundaries
from ...engine.profile.tracebacks import MAX_CELLS, sample_paths

_PRESENT = 0.25  # a region has a residue that is at least this likely to lie in a domain,
_ABSENT = 0.10  # and ends where one is less likely than this to continue
_SEVERAL = 0.20  # the expected number of domains that end before some place in it, and that begin after
_SAMPLES = 200
_OVERLAP, _DRIFT = 0.8, 4  # like hits share this much of the shorter, and have an end within so many diagonals
_RARE_END = 0.02  # an envelope reaches to the outermost ends that this share of its hits has
_CELLS, _DOMAINS = 1 << 22, 8  # a tandem array is cut into regions of about so many cells, or domains if more


class Regions(NamedTuple):
    starts: Integers  # as indices of the places of `Boundaries`
    ends: Integers
    is_crowded: np.ndarray  # whether it seems to hold several domains


def find_regions(boundaries: Boundaries, n_nodes: int) -> Regions:
    begun, ended = boundaries.begins.cumsum(), boundaries.ends.cumsum()
    inside = begun - ended
    continuing = inside - boundaries.begins
    edges = np.flatnonzero(continuing < _ABSENT)
    longest = max(_CELLS // n_nodes, min(_DOMAINS * n_nodes, MAX_CELLS // n_nodes))
    for index in np.flatnonzero(np.diff(edges) > longest)[::-1]:
        edges = np.insert(edges, index + 1, list(_cuts(continuing, edges[index], edges[index + 1], longest)))
    present = np.flatnonzero(np.maximum.reduceat(inside, edges)[:-1] >= _PRESENT)
    starts, ends = edges[present], edges[present + 1]
    # Among the places that enough ends precede, the first has the most begins after it.
    earliest = np.minimum(ended.searchsorted(ended[starts] + _SEVERAL), ends)
    return Regions(starts, ends, begun[ends - 1] - begun[earliest - 1] + boundaries.begins[earliest - 1] >= _SEVERAL)


def _cuts(continuing: Floats, start: int, end: int, longest: int) -> Iterator[int]:
    while end - start > longest:
        start += longest // 2 + int(continuing[start + longest // 2 : start + longest].argmin())
        yield start


def split(nodes: Nodes, codes: Integers, length: int, excess: Floats) -> tuple[list[tuple[int, int]], Floats]:
    """The envelopes of a crowded region, which may overlap, and each residue's odds under the second null model."""
    hits, mean_excess = sample_paths(nodes, codes, length, _SAMPLES, excess)
    clusters = clusters_of(hits, _OVERLAP, _DRIFT, _RARE_END)
    likely = sorted(clusters[clusters[:, 0] >= _PRESENT * _SAMPLES].tolist(), reverse=True)
    envelopes: list[tuple[int, int]] = []
    for _, start, end in likely:  # a likelier one displaces those that lie in much the same place
        if start < end and not any(coincide((start, end), other) for other in envelopes):
            envelopes.append((start, end))
    return sorted(envelopes), 1 + mean_excess


def coincide(one: tuple[int, int], other: tuple[int, int]) -> bool:
    (a, b), (c, d) = one, other
    return min(b, d) - max(a, c) >= _OVERLAP * min(b - a, d - c)


class Envelopes(NamedTuple):
    owners: Integers  # the index of each one's span
    starts: Integers
    sizes: Integers
    corrections: Floats  # the log odds of the second null model; NaN where its region had no other domain


class SpanSummary(NamedTuple):
    """By span."""

    totals: Floats
    corrections: Floats  # of the crowded regions
    expected_domains: Floats
    n_regions: Integers
    n_crowded: Integers


def find_envelopes(nodes: Nodes, excess: Floats, codes: Integers, spans: Integers) -> tuple[Envelopes, SpanSummary]:
    boundaries = hit_boundaries(nodes, codes, spans)
    regions, corrections = find_regions(boundaries, len(nodes)), np.zeros(len(spans))
    owners = boundaries.firsts.searchsorted(regions.starts, "right") - 1
    starts, sizes = regions.starts - boundaries.firsts[owners] + spans[owners, 0], regions.ends - regions.starts
    found = [np.array([owners, starts, sizes, np.full(len(sizes), np.nan)]).T[~regions.is_crowded]]
    for index in np.flatnonzero(regions.is_crowded):
        owner, start = owners[index], starts[index]
        parts, odds = split(nodes, codes[start : start + sizes[index]], int(spans[owner, 2]), excess)
        logs = np.log(np.maximum(odds, 1e-300))
        corrections[owner] += logs.sum()
        found += [np.array([[owner, start + first, last - first, logs[first:last].sum()]]) for first, last in parts]
    table = np.concatenate(found)
    table = table[table[:, 1].argsort()].T
    counts = (np.bincount(each, minlength=len(spans)) for each in (owners, owners[regions.is_crowded]))
    summary = SpanSummary(
        boundaries.totals, corrections, np.add.reduceat(boundaries.begins, boundaries.firsts), *counts
    )
    owners, starts, sizes = table[:3].astype(np.int64)
    return Envelopes(owners, starts, sizes, table[3]), summary
