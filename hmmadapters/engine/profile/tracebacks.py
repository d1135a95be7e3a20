"""Tracebacks through the rows of a forward pass: the best path if they hold maxima, a random one if they hold sums.

A path gives each code a number: k for the match state of node k, from 1, -k for its insert state, and 0 outside.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InvalidSequence
from ..compiling import Kernel, inlined, kernel, specialised
from ..simd import vector as v
from .forward import FINISHED, LEAVING, WAITING, flank_logs, forward
from .nodes import DD, DM, ENTRY, EXIT, II, IM, MD, MI, MM, Nodes, matrix
from .semirings import BEST, DOUBLE_LANES, LOGS, SCALED

_MATCH, _INSERT, _DELETE, _OUTSIDE = range(4)
_SAMPLE, _DRAW = 1, 2  # in `seed`, after the generator's state
_STRIDES = ((math.sqrt(5) - 1) / 2, *(math.sqrt(prime) % 1 for prime in (2, 3, 7, 11, 13)))

MAX_CELLS = 1 << 27


@inlined
def column_of(moves: Any, node: int) -> int:
    return node % (len(moves) - 1) * DOUBLE_LANES + node // (len(moves) - 1)


@inlined
def _cell(rows: Any, i: int, column: int) -> float:
    return rows[np.uint64(i), np.uint64(column)]  # unsigned, Numba does not test for an index from the end


@inlined
def _step(semiring: int, weight: float, moves: Any, column: int, which: int) -> float:
    move = moves[np.uint64(column >> 3), np.uint64(which * DOUBLE_LANES + (column & 7))]
    return weight * move if semiring == SCALED else weight + move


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
def _choose(semiring: int, a: float, b: float, c: float, d: float, seed: Any) -> int:
    if semiring != SCALED:
        best = max(max(a, b), max(c, d))
        if semiring == BEST:
            return 0 if a == best else 1 if b == best else 2 if c == best else 3
        a, b, c, d = math.exp(a - best), math.exp(b - best), math.exp(c - best), math.exp(d - best)
    mark = _uniform(seed) * (a + b + c + d)
    return 0 if mark < a else 1 if mark < a + b else 2 if mark < a + b + c else 3


@inlined
def _last_column(semiring: int, moves: Any, matches: Any, i: int, total: float, seed: Any) -> int:
    mark, chosen = 0.0 if semiring == BEST else _evenly(seed) * (total if semiring == SCALED else 1.0), 0
    for column in range((len(moves) - 1) * DOUBLE_LANES):
        weight = _step(semiring, _cell(matches, i, column), moves, column, EXIT)
        if semiring == BEST:
            if weight == total:
                return column
            continue
        weight = math.exp(weight - total) if semiring == LOGS else weight
        mark, chosen = mark - weight, column if weight > 0 else chosen
        if mark < 0:
            break
    return chosen


@inlined
def _trace_hit(semiring: int, moves: Any, rows: Any, outside: Any, move: float, i: int, path: Any, seed: Any) -> int:
    """Follow back the hit that ends after i codes, and return how many precede it."""
    matches, inserts, deletes = rows
    here, state = _last_column(semiring, moves, matches, i, outside[np.uint64(i), LEAVING], seed), _MATCH
    node = here % DOUBLE_LANES * (len(moves) - 1) + here // DOUBLE_LANES
    never = 0.0 if semiring == SCALED else -math.inf
    while state != _OUTSIDE and i > 0 and node >= 0:
        before = here - DOUBLE_LANES if here >= DOUBLE_LANES else max(here - 1, 0) + (len(moves) - 2) * DOUBLE_LANES
        if state == _MATCH:
            i -= 1
            path[np.uint64(i)] = node + 1
            waiting = outside[np.uint64(i), WAITING]
            entering = waiting * move if semiring == SCALED else waiting + move
            a = _step(semiring, _cell(matches, i, before), moves, here, MM)
            b = _step(semiring, _cell(inserts, i, before), moves, here, IM)
            c = _step(semiring, _cell(deletes, i, before), moves, here, DM)
            d = _step(semiring, entering, moves, here, ENTRY)
            state, node, here = _choose(semiring, a, b, c, d, seed), node - 1, before
        elif state == _INSERT:
            i -= 1
            path[np.uint64(i)] = -node - 1
            a = _step(semiring, _cell(matches, i, here), moves, here, MI)
            b = _step(semiring, _cell(inserts, i, here), moves, here, II)
            state = _choose(semiring, a, b, never, never, seed)
        else:
            a = _step(semiring, _cell(matches, i, before), moves, before, MD)
            c = _step(semiring, _cell(deletes, i, before), moves, before, DD)
            state, node, here = _choose(semiring, a, never, c, never, seed), node - 1, before
    return i


@inlined
def trace(semiring: int, moves: Any, rows: Any, outside: Any, flanks: Any, path: Any, opens: Any, seed: Any) -> None:
    """The forward pass's total must be finite. `path` starts as zeros, and `opens` marks the first code of each hit."""
    move, again = (math.exp(flanks[1]), math.exp(flanks[2])) if semiring == SCALED else (flanks[1], flanks[2])
    i, flank, step = len(path), FINISHED, 1.0 if semiring == SCALED else 0.0
    while i > 0:
        mark, rest = 0.0 if semiring == BEST else _evenly(seed), 1.0
        while i > 0:
            if semiring == SCALED:
                share = outside[np.uint64(i), LEAVING] * step / outside[np.uint64(i), flank]
            elif semiring == LOGS:
                share = math.exp(outside[np.uint64(i), LEAVING] + step - outside[np.uint64(i), flank])
            else:
                share = 1.0 if outside[np.uint64(i), LEAVING] + step >= outside[np.uint64(i), flank] else 0.0
            if mark < share * rest or share >= 1:
                break
            i, mark, rest = i - 1, mark - share * rest, rest - share * rest
        if i > 0:
            i, flank, step = _trace_hit(semiring, moves, rows, outside, move, i, path, seed), WAITING, again
            opens[i] = True


@inlined
def _strided(rows: Any) -> Any:
    """Of the same type as the reversed rows of an alignment, so that one compiled `trace` serves both."""
    return rows[0][::1], rows[1][::1], rows[2][::1]


@kernel
def trace_best_path(moves: Any, rows: Any, outside: Any, is_multihit: bool, path: Any, opens: Any, seed: Any) -> None:
    trace(BEST, moves, rows, outside, flank_logs(len(path), is_multihit), path, opens, seed)


@specialised
def sample_hits(semiring: int) -> Kernel:
    """Draw paths. Returns the number of their hits, and writes those that fit: sample, start, end, first and last node.

    `excess[node, code]` is averaged over the states of each hit. That row holds for each of its codes but the first,
    since short domains get HMMER's scores only so. It is added to `changes` where it starts, and taken off at its end.
    """

    def loop(moves: Any, rows: Any, outside: Any, length: int, n_samples: int, excess: Any, work: Any, out: Any) -> int:
        (path, opens, seed), (hits, changes), count = work, out, 0
        flanks = flank_logs(length, True)
        for sample in range(n_samples):
            for i in range(len(path)):
                path[i], opens[i] = 0, False
            seed[_SAMPLE], seed[_DRAW] = seed[_SAMPLE] + 1, 0
            trace(semiring, moves, _strided(rows), outside, flanks, path, opens, seed)
            end = len(path)
            while end > 0:
                if not path[end - 1]:
                    end -= 1
                    continue
                start, a, b, c = end, v.zeros(8), v.zeros(8), v.zeros(8)
                while start == end or not opens[start]:
                    start -= 1
                    node = abs(path[start])
                    a, b = a + v.load(excess, node, 0, a), b + v.load(excess, node, 8, a)
                    c = c + v.load(excess, node, 16, a)
                for at, part in ((0, a), (8, b), (16, c)):
                    mean = part / (end - start)
                    v.store(changes, start + 1, at, v.load(changes, start + 1, at, a) + mean)
                    v.store(changes, end, at, v.load(changes, end, at, a) - mean)
                if count < len(hits):
                    hits[count, 0], hits[count, 1], hits[count, 2] = sample, start, end
                    hits[count, 3], hits[count, 4] = path[start] - 1, path[end - 1]
                count, end = count + 1, start
        return count

    return loop


def check_cells(length: int, n_nodes: int) -> None:
    if length * n_nodes > MAX_CELLS:
        raise InvalidSequence(
            f"aligning {length:,} residues to {n_nodes:,} nodes takes more than the limit of {MAX_CELLS:,} cells"
        )


def full_rows(nodes: Nodes, length: int, count: int) -> tuple[Any, ...]:
    check_cells(length, len(nodes))
    height, width = length + 2, -(-len(nodes) // 8) * 8
    return tuple(matrix(count * height, width, SCALED).reshape(count, height, width))


def best_path(nodes: Nodes, codes: Integers, multihit: bool) -> tuple[float, Integers, Any]:
    """The log weight, the path, and a mark on the first code of each hit."""
    n = len(codes)
    rows, outside = full_rows(nodes, n, 3), np.empty((n + 1, 4))
    (total,) = forward(nodes, BEST, codes, np.array([[0, n, n]]), multihit=multihit, rows=rows, outside=outside)
    path, opens = np.zeros(n, np.int32), np.zeros(n, bool)
    if total > -np.inf:
        trace_best_path(nodes.tables(BEST)[1], rows, outside, multihit, path, opens, random_state())
    return float(total), path, opens


def random_state() -> Any:
    return np.array([1, 0, 0], np.uint64)


class Samples(NamedTuple):
    hits: Integers  # each with its sample, start, end, first node and end node
    excess: Floats  # for each code, the mean over samples of its excess in the hit that holds it


def sample_paths(nodes: Nodes, codes: Integers, length: int, n_samples: int, excess: Floats) -> Samples:
    """Random paths, from a fixed seed, with flanks that expect `length` codes.

    `excess[node, code]` has 24 columns, and nodes from 1. A hit's is the mean over its states.
    """
    n, semiring = len(codes), nodes.sum_semiring
    rows, outside, count = full_rows(nodes, n, 3), np.empty((n + 1, 4)), (4 + 2 * n // len(nodes)) * n_samples
    forward(nodes, semiring, codes, np.array([[0, n, length]]), rows=rows, outside=outside)
    while True:
        hits, changes = out = np.empty((count, 5), np.int64), np.zeros((n + 1, 24))
        work = np.empty(n, np.int32), np.empty(n, bool), random_state()
        count = sample_hits(semiring)(nodes.tables(semiring)[1], rows, outside, length, n_samples, excess, work, out)
        if count <= len(hits):
            return Samples(hits[:count], changes.cumsum(0)[np.arange(n), codes] / n_samples)
