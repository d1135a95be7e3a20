"""Paths through the nodes, which need a table of codes times nodes. `kernels/profile/tracing.py` says how they read."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InvalidSequence
from .kernels.clusters import cluster_hits
from .kernels.posteriors import align_spans
from .kernels.tracing import sample_hits, trace_best_path
from .kernels.weights import BEST, LOGS, SCALED
from .nodes import Nodes, matrix
from .scores import SAFELY_SCALED, read_only, sweep

MAX_CELLS = 1 << 27


def check_cells(length: int, n_nodes: int) -> None:
    if length * n_nodes > MAX_CELLS:
        raise InvalidSequence(
            f"aligning {length:,} residues to {n_nodes:,} nodes takes more than the limit of {MAX_CELLS:,} cells"
        )


def full_rows(nodes: Nodes, length: int, count: int) -> tuple[Any, ...]:
    check_cells(length, len(nodes))
    height, width = max(length, 1) + 1, -(-len(nodes) // 8) * 8
    return tuple(matrix(count * height, width, SCALED).reshape(count, height, width))


def best_path(nodes: Nodes, codes: Integers, multihit: bool) -> tuple[float, Integers, Any]:
    """The log weight, the path, and a mark on the first code of each hit."""
    n = len(codes)
    rows, outside = full_rows(nodes, n, 3), np.empty((n + 1, 4))
    (total,) = sweep(nodes, BEST, codes, np.array([[0, n, n]]), multihit=multihit, rows=rows, outside=outside)
    path, opens = np.zeros(n, np.int32), np.zeros(n, bool)
    if total > -np.inf:
        trace_best_path()(nodes.tables(BEST)[1], rows, outside, multihit, path, opens, _seed())
    return float(total), path, opens


def _seed(seed: int = 0) -> Any:
    return np.array([seed + 1, seed, 0], np.uint64)


class Samples(NamedTuple):
    hits: Integers  # each with its sample, start, end, first node and end node
    excess: Floats  # for each code, the mean over samples of its excess in the hit that holds it
    variance: float  # among samples, of the sum of that over codes


def sample(nodes: Nodes, codes: Integers, length: int, n_samples: int, excess: Floats, first: int = 0) -> Samples:
    """Random paths, numbered from `first`, with flanks that expect `length` codes.

    `excess[node, code]` has 24 columns, and nodes from 1. A hit's is the mean over its states.
    """
    n, kind = len(codes), nodes.sum_kind
    rows, outside, count = full_rows(nodes, n, 3), np.empty((n + 1, 4)), (4 + 2 * n // len(nodes)) * n_samples
    sweep(nodes, kind, codes, np.array([[0, n, length]]), rows=rows, outside=outside)
    while True:
        hits, sums, by_sample = out = np.empty((count, 5), np.int64), np.zeros(n), np.zeros(n_samples)
        work = np.empty(n, np.int32), np.empty(n, bool), np.empty((1, 24)), _seed(first)
        count = sample_hits(kind)(nodes.tables(kind)[1], rows, outside, length, read_only(codes), excess, work, out)
        if count <= len(hits):
            return Samples(hits[:count], sums / n_samples, float(by_sample.var()))


def clusters_of(hits: Integers, share: float, drift: int, rare: float) -> Integers:
    """For each cluster of sampled hits: how many samples have it, and its outermost start and end that are not rare."""
    clusters, tally = np.empty((len(hits), 3), np.int64), np.zeros(hits.max(initial=0) + 1, np.int64)
    return clusters[: cluster_hits()(hits, share, drift, rare, hits[:, 1].argsort(kind="stable"), tally, clusters)]


class Aligned(NamedTuple):
    """One hit in each span. The codes of all spans follow each other."""

    totals: Floats  # the log weight of each span; -inf if it has no path
    usage: Floats  # (spans, 2, nodes): the expected number of codes that each match and insert state emits
    paths: Integers  # with the greatest expected number of codes in the right state
    confidence: Floats  # the posterior probability of each code's state


def align(nodes: Nodes, codes: Integers, spans: Integers, *, known_single: bool = False) -> Aligned:
    """`known_single` says that no span holds two strong hits, of which scaled weights could lose the second."""
    aligned = _align(nodes, nodes.sum_kind, codes, spans)
    if nodes.is_local:
        doubtful = np.isnan(aligned.totals) if known_single else ~(aligned.totals < SAFELY_SCALED)
        if doubtful.any():
            again, positions = _align(nodes, LOGS, codes, spans[doubtful]), doubtful.repeat(spans[:, 1] - spans[:, 0])
            aligned.totals[doubtful], aligned.usage[doubtful] = again.totals, again.usage
            aligned.paths[positions], aligned.confidence[positions] = again.paths, again.confidence
    aligned.totals[np.isnan(aligned.totals)] = -np.inf
    return aligned


def _align(nodes: Nodes, kind: int, codes: Integers, spans: Integers) -> Aligned:
    lengths = spans[:, 1] - spans[:, 0]
    rows, size = full_rows(nodes, int(lengths.max()), 5), lengths.sum()
    height, width = rows[0].shape
    totals, usage = np.empty(len(spans)), np.zeros((len(spans), 2, width))
    paths, confidence = np.zeros(size, np.int32), np.zeros(size)
    both_ways = nodes.tables(kind), nodes.tables(kind, mirrored=True)
    scratch = matrix(1, width, kind), (np.empty((height, 4)), np.empty((height, 4))), _seed()
    results = totals, usage, paths, np.empty(size, bool), confidence
    align_spans(kind)(
        both_ways, nodes.inverse_odds(kind), nodes.allowed, read_only(codes), spans, rows, scratch, results
    )
    return Aligned(totals, nodes.in_order(usage), paths, confidence)
