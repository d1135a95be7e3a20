"""The Forward filter and the composition bias filter, for the targets that pass the SSV filter."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, read_only
from ..compiling import inlined, kernel
from ..simd.vector import lane_count, load, moved, splat, store
from .forward import carried_deletes, clear, move_of
from .nodes import DD, DELETED, ENTRY, EXIT, II, MD, MI, Nodes, matrix
from .semirings import SINGLE, first_lane, joined, nothing

STREAMS = 3
STREAM = np.dtype(
    [(name, np.int64) for name in ("span", "at", "end")]
    + [(name, np.float64) for name in ("move", "waiting", "finished", "goal")]
)
_CERTAIN = 60.0  # nats: a span that gets this far passes, so float32 needs no rescaling


@inlined
def _advance_folded(zero: Any, tables: Any, code: int, entering: Any, rows: Any, row: int) -> Any:
    """As `forward.advance`, for `Nodes.folded`, with half the loads and stores.

    It keeps only the sum of each node's three states, and its insert state for the next code. The deletes that
    cross lanes are added when that sum is read, from the one vector in the last of `rows`.
    """
    (odds, moves), (sums, inserts, crossing) = tables, rows
    lanes, last, carried = lane_count(zero), len(moves) - 2, load(crossing, row, 0, zero)
    before = moved(load(sums, row, last * lanes, zero) + carried * move_of(moves, last, DELETED, zero), 1, zero)
    leaving = delete = zero
    for q in range(last + 1):
        at = q * lanes
        match = (before + entering * move_of(moves, q, ENTRY, zero)) * load(odds, code, at, zero)
        before = load(sums, row, at, zero) + carried * move_of(moves, q, DELETED, zero)
        insert = load(inserts, row, at, zero)
        store(sums, row, at, match + insert + delete)
        store(inserts, row, at, match * move_of(moves, q, MI, zero) + insert * move_of(moves, q, II, zero))
        delete = delete * move_of(moves, q, DD, zero) + match * move_of(moves, q, MD, zero)
        leaving = leaving + match * move_of(moves, q, EXIT, zero)
    store(crossing, row, 0, carried_deletes(moves, delete, zero))
    return joined(leaving)


@kernel
def _forward_filter_kernel(
    tables: Any, codes: Any, spans: Any, thresholds: Any, rows: Any, streams: Any, passed: Any
) -> None:
    """Whether the log weight of each span, over any number of hits, reaches its threshold. It stops once it does.

    A row must wait for the one before it, so several spans take turns, each in its own row of `rows`.
    """
    zero, taken, n_live = nothing(SINGLE), 0, STREAMS
    while n_live:
        n_live = 0
        for row in range(STREAMS):
            stream = streams[row]
            if stream.at == stream.end:
                if taken == len(spans):
                    continue
                stream.span, stream.at, stream.end = taken, spans[taken, 0], spans[taken, 1]
                stream.move, stream.waiting, stream.finished = 3.0 / (spans[taken, 2] + 3), 1.0, 0.0
                # What has finished will still pay a loop for each code left, so the goal falls by one a code.
                loops = (stream.end - stream.at) * math.log1p(-stream.move)
                stream.goal = math.exp(min(thresholds[taken] - loops - math.log(stream.move / 2), _CERTAIN))
                clear(rows, row, tables[0].shape[1], zero)
                taken += 1
            n_live += 1
            entering = splat(stream.waiting * stream.move, zero)
            leaving = first_lane(_advance_folded(zero, tables, codes[stream.at], entering, rows, row))
            stay = 1.0 - stream.move
            stream.waiting, stream.finished = stream.waiting * stay + leaving / 2, stream.finished * stay + leaving
            stream.goal *= stay
            stream.at += 1
            if stream.finished >= stream.goal:
                passed[stream.span], stream.at = True, stream.end


@kernel
def _bias_filter_kernel(
    odds: Any, first_biased: float, stay_biased: float, codes: Any, spans: Any, totals: Any
) -> None:
    """The log odds of a model that mixes stretches of background with stretches that emit with `odds`."""
    for index in range(len(spans)):
        leave_plain = 1.0 / (spans[index, 2] + 1)
        plain, biased, log_scale = 1.0 - first_biased, first_biased, 0.0
        for block in range(spans[index, 0], spans[index, 1], 128):
            for code in codes[block : min(block + 128, spans[index, 1])]:
                plain, biased = (
                    plain * (1.0 - leave_plain) + biased * (odds[code] * (1.0 - stay_biased)),
                    plain * leave_plain + biased * (odds[code] * stay_biased),
                )
            total = plain + biased
            plain, biased, log_scale = plain / total, biased / total, log_scale + math.log(total)
        totals[index] = log_scale


def two_state_odds(odds: Floats, first: float, mean_length: float, codes: Integers, spans: Integers) -> Floats:
    """Log odds that allow for stretches with other emissions. `first` is the chance of starting in one."""
    totals = np.empty(len(spans))
    _bias_filter_kernel(odds, first, mean_length / (mean_length + 1), read_only(codes), spans, totals)
    return totals


def reach_thresholds(nodes: Nodes, codes: Integers, spans: Integers, thresholds: Floats) -> Any:
    """Whether each span, which must not be empty, has a log weight that high over any number of local hits."""
    passed = np.zeros(len(spans), bool)
    if len(spans):
        tables, streams = nodes.folded.tables(SINGLE), np.zeros(STREAMS, STREAM)
        rows = tuple(matrix(3 * STREAMS, tables[0].shape[1], SINGLE).reshape(3, STREAMS, -1))
        _forward_filter_kernel(tables, read_only(codes), spans, thresholds, rows, streams, passed)
    return passed
