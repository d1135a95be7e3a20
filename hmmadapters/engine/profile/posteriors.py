"""Posterior decoding: where hits begin and end, the alignment of maximum expected accuracy, and expected counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from .forward import (
    FINISHED,
    LEAVING,
    LOG_SCALE,
    SAFELY_SCALED,
    WAITING,
    flank_logs,
    forward,
    forward_pass,
    read_only,
)
from .nodes import Nodes, matrix
from .semirings import BEST, DOUBLE_LANES, LOGS, flipped, nothing, of_log, probabilities
from .tracebacks import (
    column_of,
    full_rows,
    random_state,
    trace,
)

_AGREEMENT = 1e-6  # of the forward and backward totals, in nats
_FREE_FLANKS = (0.0, 0.0, -math.inf)

_SOURCES_AND_TARGETS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0), (2, 2)]  # of each link; 0, 1, 2 are M, I, D


class Boundaries(NamedTuple):
    """A span of n codes has n + 1 places before, between and after them. Those of all spans follow each other."""

    totals: Floats  # the log weight of each span
    firsts: Integers  # the index of each span's first place
    begins: Floats  # P(a hit begins at this place)
    ends: Floats


def hit_boundaries(nodes: Nodes, codes: Integers, spans: Integers) -> Boundaries:
    """Over any number of hits."""
    counts, semiring = spans[:, 1] - spans[:, 0] + 1, nodes.sum_semiring
    ahead, behind = both = np.empty((2, counts.sum() + 1, 4))
    totals = forward(nodes, semiring, codes, spans, outside=ahead)
    forward(nodes, semiring, codes, spans, backward=True, outside=behind)
    ahead, behind = both[:, :-1]
    constants = np.log(1.5 / (spans[:, 2] + 3)) - np.where(totals > -np.inf, totals, 0.0)
    shift = ahead[:, LOG_SCALE] + behind[:, LOG_SCALE] + constants.repeat(counts)
    if semiring == LOGS:
        begins = np.exp(ahead[:, WAITING] + behind[:, LEAVING] + shift)
        ends = np.exp(ahead[:, LEAVING] + behind[:, WAITING] + shift)
    else:
        factor = np.exp(shift)
        begins, ends = ahead[:, WAITING] * behind[:, LEAVING] * factor, ahead[:, LEAVING] * behind[:, WAITING] * factor
    return Boundaries(totals, counts.cumsum() - counts, begins, ends)


@inlined
def _write_posteriors(
    zero: Any, inverse_odds: Any, codes: Any, move: float, total: float, rows: Any, outside: Any, usage: Any
) -> None:
    """Over the forward rows, and over WAITING and FINISHED. `usage` gets each match and insert state's sum."""
    matches, inserts, back_matches, back_inserts, _ = rows
    ahead, behind = outside
    n, width, plain = len(codes), inverse_odds.shape[1], v.zeros(DOUBLE_LANES)
    for i in range(1, n + 1):
        back, inside = n + 1 - i, plain
        factor = of_log(ahead[i, LOG_SCALE] + behind[i - 1, LOG_SCALE] - total, zero)
        # Mirrored, an insert state sits with the next node.
        back_insert = v.moved(v.load(back_inserts, back, width - DOUBLE_LANES, zero), 1, zero)
        for mirror in range(0, width, DOUBLE_LANES):
            at = width - DOUBLE_LANES - mirror
            once = v.load(matches, i, at, zero) * v.load(inverse_odds, codes[i - 1], at, zero)  # both passes emitted it
            match = probabilities(once * factor * flipped(v.load(back_matches, back, mirror, zero)))
            insert = probabilities(v.load(inserts, i, at, zero) * factor * flipped(back_insert))
            back_insert, inside = v.load(back_inserts, back, mirror, zero), inside + (match + insert)
            v.store(matches, i, at, v.where(match > 0.0, match, -math.inf))  # so that no path goes there
            v.store(inserts, i, at, v.where(insert > 0.0, insert, -math.inf))
            v.store(usage, 0, at, v.load(usage, 0, at, plain) + match)
            v.store(usage, 1, at, v.load(usage, 1, at, plain) + insert)
        factor = of_log(ahead[i, LOG_SCALE] + behind[i, LOG_SCALE] + move - total, zero)
        both_ways = v.splat(ahead[i, WAITING], zero) * factor * v.splat(behind[i, FINISHED], zero)
        waiting = v.lane(probabilities(both_ways), 0)
        ahead[i, WAITING], ahead[i, FINISHED] = waiting, max(1.0 - waiting - v.lane_sum(inside), 0.0)


@specialised
def align_spans(semiring: int) -> Kernel:
    """One hit in each span. A total is NaN where underflow set the two passes apart, or where there is no path."""

    def loop(
        both_ways: Any, inverse_odds: Any, allowed: Any, codes: Any, spans: Any, rows: Any, scratch: Any, results: Any
    ) -> None:
        deletes, outside, seed = scratch
        totals, usage, paths, opens, confidence = results
        zero, best, end = nothing(semiring), nothing(BEST), 0
        for index in range(len(spans)):
            piece, flanks = codes[spans[index, 0] : spans[index, 1]], flank_logs(spans[index, 2], False)
            start, end, total, other = end, end + len(piece), 0.0, 0.0
            for way in range(2):
                kept = rows[2 * way], rows[2 * way + 1], deletes
                other, total = (
                    total,
                    forward_pass(zero, both_ways[way], piece, way == 1, flanks, kept, outside[way], None),
                )
            if not abs(total - other) < _AGREEMENT:
                totals[index] = math.nan
                continue
            totals[index] = total
            _write_posteriors(zero, inverse_odds, piece, flanks[1], total, rows, outside, usage[index])
            kept, gains = (rows[2], rows[3], rows[4]), (rows[0], rows[1], outside[0])
            forward_pass(best, allowed, piece, False, _FREE_FLANKS, kept, outside[1], gains)
            trace(BEST, allowed[1], kept, outside[1], _FREE_FLANKS, paths[start:end], opens[start:end], seed)
            flank = WAITING
            for i in range(len(piece)):
                node = paths[start + i]
                if node:
                    column, flank = column_of(allowed[1], abs(node) - 1), FINISHED
                    confidence[start + i] = rows[int(node < 0)][i + 1, column]
                else:
                    confidence[start + i] = outside[0][i + 1, flank]

    return loop


class Aligned(NamedTuple):
    """One hit in each span. The codes of all spans follow each other."""

    totals: Floats  # the log weight of each span; -inf if it has no path
    usage: Floats  # (spans, 2, nodes): the expected number of codes that each match and insert state emits
    paths: Integers  # with the greatest expected number of codes in the right state
    confidence: Floats  # the posterior probability of each code's state


def align_hits(nodes: Nodes, codes: Integers, spans: Integers, *, known_single: bool = False) -> Aligned:
    """`known_single` says that no span holds two strong hits, of which scaled weights could lose the second."""
    aligned = _align(nodes, nodes.sum_semiring, codes, spans)
    if nodes.is_local:
        doubtful = np.isnan(aligned.totals) if known_single else ~(aligned.totals < SAFELY_SCALED)
        if doubtful.any():
            again, positions = _align(nodes, LOGS, codes, spans[doubtful]), doubtful.repeat(spans[:, 1] - spans[:, 0])
            aligned.totals[doubtful], aligned.usage[doubtful] = again.totals, again.usage
            aligned.paths[positions], aligned.confidence[positions] = again.paths, again.confidence
    aligned.totals[np.isnan(aligned.totals)] = -np.inf
    return aligned


def _align(nodes: Nodes, semiring: int, codes: Integers, spans: Integers) -> Aligned:
    lengths = spans[:, 1] - spans[:, 0]
    rows, size = full_rows(nodes, int(lengths.max()), 5), lengths.sum()
    height, width = rows[0].shape
    totals, usage = np.empty(len(spans)), np.zeros((len(spans), 2, width))
    paths, confidence = np.zeros(size, np.int32), np.zeros(size)
    both_ways = nodes.tables(semiring), nodes.tables(semiring, mirrored=True)
    scratch = matrix(1, width, semiring), (np.empty((height, 4)), np.empty((height, 4))), random_state()
    results = totals, usage, paths, np.empty(size, bool), confidence
    align_spans(semiring)(
        both_ways, nodes.inverse_odds(semiring), nodes.allowed, read_only(codes), spans, rows, scratch, results
    )
    return Aligned(totals, nodes.in_order(usage), paths, confidence)


class NodeCounts(NamedTuple):
    """The log weight of a sequence with one hit, and how often it uses each of the weights of `Nodes`."""

    total: float
    odds: Floats
    links: Floats
    entries: Floats
    exits: Floats


def expected_counts(nodes: Nodes, codes: Integers) -> NodeCounts:
    n = len(codes)
    spans, rows, outside = np.array([[0, n, n]]), full_rows(nodes, n, 6), np.empty((2, n + 1, 4))
    (total,) = forward(nodes, LOGS, codes, spans, multihit=False, rows=rows[:3], outside=outside[0])
    forward(nodes, LOGS, codes, spans, multihit=False, backward=True, rows=rows[3:], outside=outside[1])
    shift = total if total > -np.inf else 0.0
    # Both include the code of their own row. Behind, an insert or a delete sits with the node after it.
    ahead = [nodes.in_order(each[1:]) - shift for each in rows[:3]]
    behind = [nodes.in_order(each[:0:-1, ::-1]) for each in rows[3:]]
    links = np.empty_like(nodes.links)
    for link, (source, target) in enumerate(_SOURCES_AND_TARGETS):
        links[:, link] = np.exp(ahead[source][:-1, :-1] + behind[target][1:, 1:] + nodes.links[:, link]).sum(0)
    move = np.log(2 / (n + 2))
    entries = np.exp(outside[0, :-1, WAITING, None] + (move - shift) + nodes.entries + behind[0]).sum(0)
    exits = np.exp(ahead[0] + nodes.exits + (outside[1, 1:, WAITING, None] + move)).sum(0)
    matched = np.exp(ahead[0] + behind[0] - np.where(nodes.odds > -np.inf, nodes.odds, 0.0)[codes])
    return NodeCounts(float(total), (np.arange(len(nodes.odds))[:, None] == codes) @ matched, links, entries, exits)
