"""The forward recursion, stated once for every semiring. On mirrored tables and reversed codes it is the backward one.

Nodes are striped (Farrar 2007): with Q vectors to a row, node k lies in lane k // Q of vector k % Q. So a node's
neighbour is in the vector before, and only the chain of deletes crosses lanes. That chain is a linear recurrence,
which a prefix scan solves exactly.

Outside the nodes there are two states. `waiting` has a hit still to come, and `finished` has had its last.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, read_only
from ..compiling import Kernel, inlined, specialised
from ..simd.vector import lane_count, load, moved, store
from .nodes import DD, DELETED, DM, ENTRY, EXIT, II, IM, MD, MI, MM, Nodes, Tables, matrix
from .semirings import LOGS, first_lane, holds_logs, joined, nothing, of_log

WAITING, LEAVING, FINISHED, LOG_SCALE = range(4)  # the columns of `outside`, which has a row between any two codes

# With one hit, scaled weights hold every path that matters for as long as the total stays below this, in nats.
SAFELY_SCALED = 550.0


@inlined
def flank_logs(expected_length: int, is_multihit: bool) -> tuple[float, float, float]:
    """To stay outside for a code, to move on, and to come back after a hit."""
    flanks = 3.0 if is_multihit else 2.0
    stay = math.log(expected_length / (expected_length + flanks))
    return stay, math.log(flanks / (expected_length + flanks)), -math.log(2.0) if is_multihit else -math.inf


@inlined
def move_of(moves: Any, vector: int, which: int, zero: Any) -> Any:
    return load(moves, vector, which * lane_count(zero), zero)


@inlined
def carried_deletes(moves: Any, overflow: Any, zero: Any) -> Any:
    """The runs of deletes that come into each lane, given what leaves each lane by itself."""
    last, carried = len(moves) - 1, moved(overflow, 1, zero)
    carried = carried + moved(carried, 1, zero) * move_of(moves, last, 0, zero)
    carried = carried + moved(carried, 2, zero) * move_of(moves, last, 1, zero)
    carried = carried + moved(carried, 4, zero) * move_of(moves, last, 2, zero)
    if lane_count(zero) > 8:
        carried = carried + moved(carried, 8, zero) * move_of(moves, last, 3, zero)
    return carried


@inlined
def _multiply(matrix: Any, row: int, width: int, factor: Any) -> None:
    for at in range(0, width, lane_count(factor)):
        store(matrix, row, at, load(matrix, row, at, factor) * factor)


@inlined
def note(outside: Any, row: int, waiting: Any, leaving: Any, finished: Any, log_scale: float) -> None:
    outside[row, WAITING], outside[row, LEAVING] = first_lane(waiting), first_lane(leaving)
    outside[row, FINISHED], outside[row, LOG_SCALE] = first_lane(finished), log_scale


@inlined
def clear(rows: Any, row: int, width: int, zero: Any) -> None:
    for at in range(0, width, lane_count(zero)):
        store(rows[0], row, at, zero)
        store(rows[1], row, at, zero)
        store(rows[2], row, at, zero)


@inlined
def advance(zero: Any, tables: Any, code: int, entering: Any, rows: Any, places: Any, gains: Any) -> Any:
    """Emit a code, and return the weight of the hits that end with it.

    `places` are the old and new row of the matches and inserts, then those of the deletes. They may be the same.
    `gains`, unless None, has a row of weights for the matches and one for the inserts, in place of their emissions.
    """
    (odds, moves), (matches, inserts, deletes), (old, new, old_deletes, new_deletes) = tables, rows, places
    lanes, n_vectors = lane_count(zero), len(moves) - 1
    match = moved(load(matches, old, (n_vectors - 1) * lanes, zero), 1, zero)
    insert = moved(load(inserts, old, (n_vectors - 1) * lanes, zero), 1, zero)
    delete = moved(load(deletes, old_deletes, (n_vectors - 1) * lanes, zero), 1, zero)
    leaving = deleting = zero
    for q in range(n_vectors):
        at = q * lanes
        arrived = match * move_of(moves, q, MM, zero) + insert * move_of(moves, q, IM, zero)
        arrived = arrived + delete * move_of(moves, q, DM, zero) + entering * move_of(moves, q, ENTRY, zero)
        match, insert = load(matches, old, at, zero), load(inserts, old, at, zero)
        delete = load(deletes, old_deletes, at, zero)
        inserted = match * move_of(moves, q, MI, zero) + insert * move_of(moves, q, II, zero)
        if gains is None:
            matched = arrived * load(odds, code, at, zero)
        else:
            matched, inserted = arrived * load(gains, 0, at, zero), inserted * load(gains, 1, at, zero)
        store(matches, new, at, matched)
        store(inserts, new, at, inserted)
        store(deletes, new_deletes, at, deleting)
        deleting = deleting * move_of(moves, q, DD, zero) + matched * move_of(moves, q, MD, zero)
        leaving = leaving + matched * move_of(moves, q, EXIT, zero)
    carried = carried_deletes(moves, deleting, zero)
    for q in range(n_vectors):
        own = load(deletes, new_deletes, q * lanes, zero)
        store(deletes, new_deletes, q * lanes, own + carried * move_of(moves, q, DELETED, zero))
    return joined(leaving)


@inlined
def rescaled(zero: Any, rows: Any, places: Any, leaving: Any) -> float:
    """Scale the new rows down if they have grown too large, and return the log of what they were divided by."""
    log_ceiling = 16.0 if lane_count(zero) > 8 else 64.0
    if holds_logs(zero) or not first_lane(leaving) > math.exp(log_ceiling):
        return 0.0
    factor, width = of_log(-log_ceiling, zero), rows[0].shape[1]
    _multiply(rows[0], places[1], width, factor)
    _multiply(rows[1], places[1], width, factor)
    _multiply(rows[2], places[3], width, factor)
    return log_ceiling


@inlined
def forward_pass(zero: Any, tables: Any, codes: Any, is_reversed: bool, flanks: Any, rows: Any, outside: Any) -> Any:
    """The log of the total weight. `outside`, and each of `rows`, is kept for every code unless it has one row."""
    n, keeps, keeps_deletes, notes = len(codes), len(rows[0]) > 1, len(rows[2]) > 1, len(outside) > 1
    stay, move, again = of_log(flanks[0], zero), of_log(flanks[1], zero), of_log(flanks[2], zero)
    waiting, finished, log_scale = of_log(0.0, zero), zero, 0.0
    clear(rows, 0, tables[0].shape[1], zero)
    note(outside, n * is_reversed * notes, waiting, zero, zero, 0.0)
    for i in range(n):
        places = i * keeps, (i + 1) * keeps, i * keeps_deletes, (i + 1) * keeps_deletes
        leaving = advance(zero, tables, codes[n - 1 - i if is_reversed else i], waiting * move, rows, places, None)
        waiting, finished = leaving * again + waiting * stay, finished * stay + leaving
        shift = rescaled(zero, rows, places, leaving)
        if shift > 0:
            factor, log_scale = of_log(-shift, zero), log_scale + shift
            waiting, leaving, finished = waiting * factor, leaving * factor, finished * factor
        if notes:
            note(outside, n - 1 - i if is_reversed else i + 1, waiting, leaving, finished, log_scale)
    total = first_lane(finished * move)
    return (total if holds_logs(zero) else math.log(total)) + log_scale + math.log1p(-math.exp(flanks[2]))


@specialised
def _forward_kernel(semiring: int) -> Kernel:
    """A span is a start, an end and the length that its flanks expect. Spans follow each other in `outside`."""

    def loop(
        tables: Any, codes: Any, spans: Any, is_reversed: bool, is_multihit: bool, rows: Any, outside: Any, totals: Any
    ) -> None:
        zero, done = nothing(semiring), 0
        for index in range(len(spans)):
            piece, flanks = codes[spans[index, 0] : spans[index, 1]], flank_logs(spans[index, 2], is_multihit)
            totals[index] = forward_pass(zero, tables, piece, is_reversed, flanks, rows, outside[done:])
            done += (len(piece) + 1) * (len(outside) > 1)

    return loop


def spans_of(starts: Integers, ends: Integers, shortest: int | Integers = 0) -> Integers:
    """Their flanks expect their own length, or `shortest` if that is more."""
    spans = np.empty((len(starts), 3), np.int64)
    spans[:, 0], spans[:, 1], spans[:, 2] = starts, ends, np.maximum(ends - starts, shortest)
    return spans


def forward(
    nodes: Nodes,
    semiring: int,
    codes: Integers,
    spans: Integers,
    *,
    multihit: bool = True,
    backward: bool = False,
    tables: Tables | None = None,
    rows: Any = None,
    outside: Floats | None = None,
) -> Floats:
    """The log weight of each span. `rows` and `outside` are filled if given."""
    tables, totals = tables or nodes.tables(semiring, backward), np.empty(len(spans))
    if rows is None:
        three = matrix(3, tables[0].shape[1], semiring)
        rows = three[:1], three[1:2], three[2:]
    outside = np.empty((1, 4)) if outside is None else outside
    _forward_kernel(semiring)(tables, read_only(codes), spans, backward, multihit, rows, outside, totals)
    return totals


def total_weight(nodes: Nodes, codes: Integers, multihit: bool) -> float:
    """The log weight of a whole sequence."""
    spans = np.array([[0, len(codes), len(codes)]])
    (weight,) = forward(nodes, nodes.sum_semiring, codes, spans, multihit=multihit)
    if nodes.is_local and not multihit and weight >= SAFELY_SCALED:
        (weight,) = forward(nodes, LOGS, codes, spans, multihit=False)
    return float(weight)


def reweighted_totals(nodes: Nodes, log_factors: Floats, codes: Integers, spans: Integers) -> Floats:
    """The log weight of one hit in each span, with the odds of each code changed by that span's row of factors."""
    semiring, totals = nodes.sum_semiring, np.empty(len(spans))
    odds, moves = nodes.tables(semiring)
    for index, logs in enumerate(log_factors[:, :, None]):
        tables = odds + logs if semiring == LOGS else odds * np.exp(logs), moves
        (totals[index],) = forward(nodes, semiring, codes, spans[index : index + 1], multihit=False, tables=tables)
    return totals
