"""Posterior decoding: where hits begin and end, the alignment of maximum expected accuracy, and expected counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers, read_only
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from .forward import (
    FINISHED,
    LEAVING,
    LOG_SCALE,
    SAFELY_SCALED,
    WAITING,
    advance,
    clear,
    flank_logs,
    forward,
    forward_pass,
    note,
    rescaled,
)
from .nodes import Nodes, matrix
from .semirings import BEST, DOUBLE_LANES, LOGS, SCALED, first_lane, flipped, holds_logs, nothing, of_log, probabilities
from .tracebacks import column_of, full_rows, random_state, trace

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
    zero: Any, inverse_odds: Any, code: int, factor: Any, ahead: Any, behind: Any, row: int, gains: Any, usage: Any
) -> float:
    """Those of one code's match and insert states go to `gains`, and are added to `usage`. Returns their sum."""
    width, plain = inverse_odds.shape[1], v.zeros(DOUBLE_LANES)
    inside = plain
    # Mirrored, an insert state sits with the next node.
    back_insert = v.moved(v.load(behind[1], row, width - DOUBLE_LANES, zero), 1, zero)
    for mirror in range(0, width, DOUBLE_LANES):
        at = width - DOUBLE_LANES - mirror
        once = v.load(ahead[0], 0, at, zero) * v.load(inverse_odds, code, at, zero)  # both passes emitted it
        match = probabilities(once * factor * flipped(v.load(behind[0], row, mirror, zero)))
        insert = probabilities(v.load(ahead[1], 0, at, zero) * factor * flipped(back_insert))
        back_insert, inside = v.load(behind[1], row, mirror, zero), inside + (match + insert)
        v.store(gains, 0, at, v.where(match > 0.0, match, -math.inf))  # so that no path goes there
        v.store(gains, 1, at, v.where(insert > 0.0, insert, -math.inf))
        v.store(usage, 0, at, v.load(usage, 0, at, plain) + match)
        v.store(usage, 1, at, v.load(usage, 1, at, plain) + insert)
    return v.lane_sum(inside)


@inlined
def _most_accurate(
    zero: Any, weights: Any, codes: Any, flanks: Any, total: float, rows: Any, work: Any, usage: Any
) -> float:
    """The forward pass, the posteriors and their Viterbi pass, together a row at a time. Returns the forward total.

    A long alignment waits for memory, so each Viterbi row replaces the backward row that it has just used. They
    therefore lie last first.
    """
    (tables, _, inverse_odds, allowed), (ahead, gains, behind, outside, _) = weights, work
    n, width, best = len(codes), inverse_odds.shape[1], nothing(BEST)
    stay, move = of_log(flanks[0], zero), of_log(flanks[1], zero)
    waiting, finished, log_scale = of_log(0.0, zero), zero, 0.0
    before, after = of_log(0.0, best), best  # the Viterbi pass's flanks
    clear(ahead, 0, width, zero)
    clear(rows, n + 1, width, best)
    note(outside, 0, before, best, best, 0.0)
    for i in range(1, n + 1):
        code, row = codes[i - 1], n + 1 - i
        leaving = advance(zero, tables, code, waiting * move, ahead, (0, 0, 0, 0), None)
        waiting, finished = waiting * stay, finished * stay + leaving
        shift = rescaled(zero, ahead, (0, 0, 0, 0), leaving)
        if shift > 0:
            factor, log_scale = of_log(-shift, zero), log_scale + shift
            waiting, finished = waiting * factor, finished * factor
        factor = of_log(log_scale + behind[i - 1, LOG_SCALE] - total, zero)
        inside = _write_posteriors(zero, inverse_odds, code, factor, ahead, rows, row, gains, usage)
        factor = of_log(log_scale + behind[i, LOG_SCALE] + flanks[1] - total, zero)
        is_before = v.lane(probabilities(waiting * factor * v.splat(behind[i, FINISHED], zero)), 0)
        leaving = advance(best, allowed, code, before, rows, (row + 1, row, row + 1, row), gains)
        before = before * v.splat(is_before, best)
        after = after * v.splat(max(1.0 - is_before - inside, 0.0), best) + leaving
        note(outside, i, before, leaving, after, 0.0)
    own = first_lane(finished * move)
    return (own if holds_logs(zero) else math.log(own)) + log_scale


@specialised
def align_spans(semiring: int) -> Kernel:
    """One hit in each span. A total is NaN where underflow set the two passes apart, or where there is no path."""

    def loop(weights: Any, codes: Any, spans: Any, rows: Any, work: Any, results: Any) -> None:
        (_, mirrored, _, (_, moves)), (ahead, _, behind, outside, seed) = weights, work
        totals, usage, paths, opens, confidence = results
        zero, end = nothing(semiring), 0
        for index in range(len(spans)):
            piece, flanks = codes[spans[index, 0] : spans[index, 1]], flank_logs(spans[index, 2], False)
            start, end, last = end, end + len(piece), len(piece) + 1
            total = forward_pass(zero, mirrored, piece, True, flanks, (rows[0], rows[1], ahead[2]), behind)
            totals[index] = _most_accurate(zero, weights, piece, flanks, total, rows, work, usage[index])
            if not abs(total - totals[index]) < _AGREEMENT:
                totals[index] = math.nan
                continue
            scores = rows[0][last:0:-1], rows[1][last:0:-1], rows[2][last:0:-1]
            trace(BEST, moves, scores, outside, _FREE_FLANKS, paths[start:end], opens[start:end], seed)
            flank, previous = WAITING, 0.0
            for i in range(len(piece)):  # each step of the path has added its posterior to the score
                node = paths[start + i]
                if node:
                    flank, score = FINISHED, scores[int(node < 0)][i + 1, column_of(moves, abs(node) - 1)]
                else:
                    score = outside[i + 1, flank]
                confidence[start + i], previous = score - previous, score

    return loop


class Aligned(NamedTuple):
    """One hit in each span. The codes of all spans follow each other."""

    totals: Floats  # the log weight of each span; -inf if it has no path
    usage: Floats  # (spans, 2, nodes): the expected number of codes that each match and insert state emits
    paths: Integers  # with the greatest expected number of codes in the right state
    confidence: Floats  # the posterior probability of each code's state


def align_hits(nodes: Nodes, codes: Integers, spans: Integers, *, known_single: bool = False) -> Aligned:
    """`known_single` says that no span holds two strong hits, of which scaled weights could lose the second."""
    # Scaling loses a path only once it is 680 nats behind. A short glocal profile could never make that up.
    most_gained = 0.0 if nodes.is_local else nodes.odds.max(0).clip(0).sum()
    if most_gained > SAFELY_SCALED:
        aligned = _align(nodes, LOGS, codes, spans)
    else:
        aligned = _align(nodes, SCALED, codes, spans)
        if nodes.is_local:
            doubtful = np.isnan(aligned.totals) if known_single else ~(aligned.totals < SAFELY_SCALED)
        else:
            doubtful = ~(aligned.totals > most_gained - SAFELY_SCALED)
        if doubtful.any():
            again, positions = _align(nodes, LOGS, codes, spans[doubtful]), doubtful.repeat(spans[:, 1] - spans[:, 0])
            aligned.totals[doubtful], aligned.usage[doubtful] = again.totals, again.usage
            aligned.paths[positions], aligned.confidence[positions] = again.paths, again.confidence
    aligned.totals[np.isnan(aligned.totals)] = -np.inf
    return aligned


def _align(nodes: Nodes, semiring: int, codes: Integers, spans: Integers) -> Aligned:
    lengths = spans[:, 1] - spans[:, 0]
    rows, size = full_rows(nodes, int(lengths.max()), 3), lengths.sum()
    height, width = rows[0].shape
    totals, usage = np.empty(len(spans)), np.zeros((len(spans), 2, width))
    paths, confidence, few = np.zeros(size, np.int32), np.zeros(size), matrix(5, width, semiring)
    weights = nodes.tables(semiring), nodes.tables(semiring, mirrored=True), nodes.inverse_odds(semiring), nodes.allowed
    work = (few[:1], few[1:2], few[2:3]), few[3:], np.empty((height, 4)), np.empty((height, 4)), random_state()
    results = totals, usage, paths, np.empty(size, bool), confidence
    align_spans(semiring)(weights, read_only(codes), spans, rows, work, results)
    usage[np.isnan(totals)] = 0.0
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
    ahead = [nodes.in_order(each[1 : n + 1]) - shift for each in rows[:3]]
    behind = [nodes.in_order(each[n:0:-1, ::-1]) for each in rows[3:]]
    links = np.empty_like(nodes.links)
    for link, (source, target) in enumerate(_SOURCES_AND_TARGETS):
        links[:, link] = np.exp(ahead[source][:-1, :-1] + behind[target][1:, 1:] + nodes.links[:, link]).sum(0)
    move = np.log(2 / (n + 2))
    entries = np.exp(outside[0, :-1, WAITING, None] + (move - shift) + nodes.entries + behind[0]).sum(0)
    exits = np.exp(ahead[0] + nodes.exits + (outside[1, 1:, WAITING, None] + move)).sum(0)
    matched = np.exp(ahead[0] + behind[0] - np.where(nodes.odds > -np.inf, nodes.odds, 0.0)[codes])
    return NodeCounts(float(total), (np.arange(len(nodes.odds))[:, None] == codes) @ matched, links, entries, exits)
