"""Follow a path back through the rows of a sweep: the best one if they hold maxima, a random one if they hold sums.

A path gives each code a number: k for the match state of node k, from 1, -k for its insert state, and 0 outside.
"""

import math
from typing import Any

import numpy as np

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from .sweep import DD, DM, ENTRY, EXIT, FINISHED, II, IM, LEAVING, MD, MI, MM, WAITING, flank_logs
from .weights import BEST, LANES, LOGS, SCALED

_LANES = LANES[BEST]
_MATCH, _INSERT, _DELETE, _OUTSIDE = range(4)
_SAMPLE, _DRAW = 1, 2  # in `seed`, after the generator's state
_STRIDES = ((math.sqrt(5) - 1) / 2, *(math.sqrt(prime) % 1 for prime in (2, 3, 7, 11, 13)))


@inlined
def column_of(moves: Any, node: int) -> int:
    return node % (len(moves) - 1) * _LANES + node // (len(moves) - 1)


@inlined
def _step(kind: int, weight: float, moves: Any, column: int, which: int) -> float:
    move = moves[np.uint64(column >> 3), np.uint64(which * _LANES + (column & 7))]
    return weight * move if kind == SCALED else weight + move


@inlined
def _uniform(seed: Any) -> float:
    """Knuth's MMIX generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(seed[0] >> np.uint64(11)) * 2.0**-53


@inlined
def _evenly(seed: Any) -> float:
    """For where hits end, which matters most. From sample to sample, each such draw steps evenly round a circle."""
    draw, seed[_DRAW] = seed[_DRAW], seed[_DRAW] + 1
    if draw >= len(_STRIDES):
        return _uniform(seed)
    return (_STRIDES[np.intp(draw)] * (seed[_SAMPLE] + 0.5)) % 1.0


@inlined
def _choose(kind: int, a: float, b: float, c: float, d: float, seed: Any) -> int:
    if kind != SCALED:
        best = max(max(a, b), max(c, d))
        if kind == BEST:
            return 0 if a == best else 1 if b == best else 2 if c == best else 3
        a, b, c, d = math.exp(a - best), math.exp(b - best), math.exp(c - best), math.exp(d - best)
    mark = _uniform(seed) * (a + b + c + d)
    return 0 if mark < a else 1 if mark < a + b else 2 if mark < a + b + c else 3


@inlined
def _last_column(kind: int, moves: Any, matches: Any, i: int, total: float, seed: Any) -> int:
    mark, chosen = 0.0 if kind == BEST else _evenly(seed) * (total if kind == SCALED else 1.0), 0
    for column in range((len(moves) - 1) * _LANES):
        weight = _step(kind, matches[i, column], moves, column, EXIT)
        if kind == BEST:
            if weight == total:
                return column
            continue
        weight = math.exp(weight - total) if kind == LOGS else weight
        mark, chosen = mark - weight, column if weight > 0 else chosen
        if mark < 0:
            break
    return chosen


@inlined
def _trace_hit(kind: int, moves: Any, rows: Any, outside: Any, move: float, i: int, path: Any, seed: Any) -> int:
    """Follow back the hit that ends after i codes, and return how many precede it."""
    matches, inserts, deletes = rows
    here, state = _last_column(kind, moves, matches, i, outside[i, LEAVING], seed), _MATCH
    node, never = here % _LANES * (len(moves) - 1) + here // _LANES, 0.0 if kind == SCALED else -math.inf
    while state != _OUTSIDE and i > 0 and node >= 0:
        before = here - _LANES if here >= _LANES else max(here - 1, 0) + (len(moves) - 2) * _LANES
        if state == _MATCH:
            i -= 1
            path[i] = node + 1
            entering = outside[i, WAITING] * move if kind == SCALED else outside[i, WAITING] + move
            a, b = _step(kind, matches[i, before], moves, here, MM), _step(kind, inserts[i, before], moves, here, IM)
            c, d = _step(kind, deletes[i, before], moves, here, DM), _step(kind, entering, moves, here, ENTRY)
            state, node, here = _choose(kind, a, b, c, d, seed), node - 1, before
        elif state == _INSERT:
            i -= 1
            path[i] = -node - 1
            a, b = _step(kind, matches[i, here], moves, here, MI), _step(kind, inserts[i, here], moves, here, II)
            state = _choose(kind, a, b, never, never, seed)
        else:
            a, c = (
                _step(kind, matches[i, before], moves, before, MD),
                _step(kind, deletes[i, before], moves, before, DD),
            )
            state, node, here = _choose(kind, a, never, c, never, seed), node - 1, before
    return i


@inlined
def trace(kind: int, moves: Any, rows: Any, outside: Any, flanks: Any, path: Any, opens: Any, seed: Any) -> None:
    """The sweep's total must be finite. `path` starts as zeros, and `opens` marks the first code of each hit."""
    move, again = (math.exp(flanks[1]), math.exp(flanks[2])) if kind == SCALED else (flanks[1], flanks[2])
    i, flank, step = len(path), FINISHED, 1.0 if kind == SCALED else 0.0
    while i > 0:
        mark, rest = 0.0 if kind == BEST else _evenly(seed), 1.0
        while i > 0:
            if kind == SCALED:
                share = outside[i, LEAVING] * step / outside[i, flank]
            elif kind == LOGS:
                share = math.exp(outside[i, LEAVING] + step - outside[i, flank])
            else:
                share = 1.0 if outside[i, LEAVING] + step >= outside[i, flank] else 0.0
            if mark < share * rest or share >= 1:
                break
            i, mark, rest = i - 1, mark - share * rest, rest - share * rest
        if i > 0:
            i, flank, step = _trace_hit(kind, moves, rows, outside, move, i, path, seed), WAITING, again
            opens[i] = True


@specialised
def trace_best_path() -> Kernel:
    def loop(moves: Any, rows: Any, outside: Any, is_multihit: bool, path: Any, opens: Any, seed: Any) -> None:
        trace(BEST, moves, rows, outside, flank_logs(len(path), is_multihit), path, opens, seed)

    return loop


@specialised
def sample_hits(kind: int) -> Kernel:
    """Draw paths. Returns the number of their hits, and writes those that fit: sample, start, end, first and last node.

    `excess[node, code]` is averaged over the states of each hit, and added to `sums` and `by_sample` for each of
    its codes but the first. Short domains get HMMER's scores only without the first.
    """

    def loop(moves: Any, rows: Any, outside: Any, length: int, codes: Any, excess: Any, work: Any, out: Any) -> int:
        (path, opens, mean, seed), (hits, sums, by_sample), count = work, out, 0
        for sample in range(len(by_sample)):
            for i in range(len(path)):
                path[i], opens[i] = 0, False
            seed[_SAMPLE], seed[_DRAW] = seed[_SAMPLE] + 1, 0
            trace(kind, moves, rows, outside, flank_logs(length, True), path, opens, seed)
            end = 0
            for start in range(len(path) - 1, -1, -1):
                end = end or (start + 1) * (path[start] != 0)
                if not opens[start]:
                    continue
                a = b = c = v.zeros(8)
                for i in range(start, end):
                    node = abs(path[i])
                    a, b = a + v.load(excess, node, 0, a), b + v.load(excess, node, 8, a)
                    c = c + v.load(excess, node, 16, a)
                for at, part in ((0, a), (8, b), (16, c)):
                    v.store(mean, 0, at, part / (end - start))
                for i in range(start + 1, end):
                    sums[i] += mean[0, codes[i]]
                    by_sample[sample] += mean[0, codes[i]]
                if count < len(hits):
                    hits[count, 0], hits[count, 1], hits[count, 2] = sample, start, end
                    hits[count, 3], hits[count, 4] = path[start] - 1, path[end - 1]
                count, end = count + 1, 0
        return count

    return loop
