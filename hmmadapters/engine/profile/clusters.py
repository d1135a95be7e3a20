"""Group the hits of random paths. A hit is a row: its sample, start, end, first node and end node."""

from typing import Any

import numpy as np

from ...core.arrays import Integers
from ..compiling import inlined, kernel

_SAMPLE, _START, _END, _FIRST_NODE, _END_NODE = range(5)


@inlined
def _overlap(hits: Any, one: int, other: int, column: int, share: float) -> bool:
    a, b, c, d = hits[one, column], hits[one, column + 1], hits[other, column], hits[other, column + 1]
    return min(b, d) - max(a, c) >= share * min(b - a, d - c)


@inlined
def _are_alike(hits: Any, one: int, other: int, share: float, drift: int) -> bool:
    at_start = abs(hits[one, _START] - hits[one, _FIRST_NODE] - hits[other, _START] + hits[other, _FIRST_NODE])
    at_end = abs(hits[one, _END] - hits[one, _END_NODE] - hits[other, _END] + hits[other, _END_NODE])
    if min(at_start, at_end) > drift:
        return False
    return _overlap(hits, one, other, _START, share) and _overlap(hits, one, other, _FIRST_NODE, share)


@inlined
def _outermost(hits: Any, members: Any, column: int, enough: float, counts: Any) -> int:
    """The lowest start, or highest end, that enough members have; failing that, the commonest. `counts` is zeros."""
    best, most, sign = 0, 0.0, 1 if column == _END else -1
    for member in members:
        counts[hits[member, column]] += 1
    for member in members:
        place = hits[member, column]
        count = min(counts[place], enough)
        if count > most or (count == most and sign * place > sign * best):
            best, most = place, count
    for member in members:
        counts[hits[member, column]] = 0
    return best


@kernel
def cluster_hits(hits: Any, share: float, drift: int, rare: float, order: Any, counts: Any, clusters: Any) -> int:
    """Single linkage of hits that overlap in codes and in nodes, and share a diagonal at one end.

    Writes each cluster's number of samples, start and end, and returns the number of clusters. `order` starts as
    the hits' indices, by start. The hits of a cluster are moved together in it as they are found.
    """
    count = first = 0
    while first < len(hits):
        done, end = first, first + 1
        while done < end:
            for at in range(end, len(hits)):
                other = order[at]
                if hits[other, _START] >= hits[order[done], _END]:
                    break
                if _are_alike(hits, order[done], other, share, drift):
                    for place in range(at, end, -1):
                        order[place] = order[place - 1]
                    order[end], end = other, end + 1
            done += 1
        members, n_samples = order[first:end], 0
        for member in members:
            n_samples, counts[hits[member, _SAMPLE]] = n_samples + 1 - counts[hits[member, _SAMPLE]], 1
        for member in members:
            counts[hits[member, _SAMPLE]] = 0
        clusters[count, 0] = n_samples
        for column in range(_START, _END + 1):
            clusters[count, column] = _outermost(hits, members, column, rare * n_samples, counts)
        count, first = count + 1, end
    return count


def clusters_of(hits: Integers, share: float, drift: int, rare: float) -> Integers:
    """For each cluster of sampled hits: how many samples have it, and its outermost start and end that are not rare."""
    clusters, counts = np.empty((len(hits), 3), np.int64), np.zeros(hits.max(initial=0) + 1, np.int64)
    return clusters[: cluster_hits(hits, share, drift, rare, hits[:, 1].argsort(kind="stable"), counts, clusters)]
