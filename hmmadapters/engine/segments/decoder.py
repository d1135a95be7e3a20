"""The generalized (semi-Markov) decoder: choose a chain among scored candidate segments.

A parse of a sequence is gap, segment, gap, ..., segment, gap. Each segment is entered through a numbered port and
left through another, and a `Gap` says which ports may face each other, and weighs the distance between them.
A parse's log weight is the sum of its segments' scores and its gaps' log weights.

A gap emits nothing itself, so scores are log-odds against whatever fills gaps. To give one kind of gap emissions of
its own, with running sum C, add C[start] to each segment that follows it, and take C[end] from each that precedes it.

Memory is linear in the segments. So is time, but for sorting and for the pairs of distinct ends and starts that lie
within a gap's explicit lengths of each other.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Integers, bounds_of
from ...core.errors import InputError, InvalidModel
from ..compiling import Kernel, inlined, specialised

EDGE = -1  # as a gap's source, the sequence's beginning; as its target, the sequence's end
_NEGLIGIBLE = -40.0  # exp of this is below the rounding of a sum that holds a 1


class Gap(NamedTuple):
    """What may lie between a segment left through port `source` and the next, entered through port `target`.

    `log_weights[i]` is for the length `shortest + i`, and each further position adds `log_decay` to the last of them.
    A negative length is an overlap. Two gaps between the same ports are alternatives, as in a mixture.
    """

    source: int
    target: int
    log_weights: ArrayLike = (0.0,)
    shortest: int = 0
    log_decay: float = 0.0  # -inf for no tail

    def log_weight(self, lengths: Integers) -> Floats:
        weights, index = np.asarray(self.log_weights, np.float64), lengths - self.shortest
        beyond = np.where(index >= len(weights), self.log_decay, 0) * (index - len(weights) + 1)
        return np.where(index < 0, -np.inf, weights.take(index, mode="clip") + beyond)


class Gaps(tuple[Gap, ...]):
    """A model's gaps. They are checked and laid out for the kernel once, however many lattices they serve."""

    @cached_property
    def mirrored(self) -> "Gaps":
        """For the backward pass, where ports are negated."""
        return Gaps(gap._replace(source=-gap.target, target=-gap.source) for gap in self)

    @cached_property
    def overlapping(self) -> list[Gap]:
        """Those that allow an overlap. All are checked on the way."""
        for gap in self:
            weights = np.asarray(gap.log_weights)
            if min(gap.source, gap.target) < EDGE or abs(gap.shortest) >= 1 << 40:
                raise InvalidModel(f"{_name(gap)} has a port or a shortest length that cannot exist")
            if weights.ndim != 1 or not weights.size or not (weights.max() < math.inf and gap.log_decay < math.inf):
                raise InvalidModel(f"{_name(gap)} needs log weights and a decay, which are finite or -inf")
        return [gap for gap in self if gap.shortest < 0]

    @cached_property
    def columns(self) -> tuple[Integers, Integers, Integers, Integers, Floats, Floats]:
        """By target: the sources, targets, shortest lengths, numbers of explicit lengths, their weights, and decays."""
        gaps = sorted(self, key=lambda gap: gap.target)
        rows = [(gap.source, gap.target, gap.shortest, np.size(gap.log_weights)) for gap in gaps]
        sources, targets, shortest, sizes = np.array(rows, np.int64).reshape(-1, 4).T.copy()
        weights = np.concatenate([[], *(np.asarray(gap.log_weights) for gap in gaps)])
        return sources, targets, shortest, sizes, weights, np.array([gap.log_decay for gap in gaps], np.float64)

    def scaled(self, factor: float) -> "Gaps":
        """With every log weight multiplied by a positive factor."""
        return Gaps(
            gap._replace(log_weights=np.multiply(gap.log_weights, factor), log_decay=gap.log_decay * factor)
            for gap in self
        )

    def log_weights(self, sources: Integers, targets: Integers, lengths: Integers) -> Floats:
        """Of gaps of these lengths between these ports, with alternatives summed."""
        total, pairs = np.full(len(lengths), -np.inf), set(zip(sources.tolist(), targets.tolist(), strict=True))
        for gap in self:
            if gap[:2] in pairs:
                joined = np.flatnonzero((sources == gap.source) & (targets == gap.target))
                total[joined] = np.logaddexp(total[joined], gap.log_weight(lengths[joined]))
        return total


def _name(gap: Gap) -> str:
    return f"the gap from port {gap.source} to port {gap.target}"


class BestParse(NamedTuple):
    segments: Integers  # indices of candidates, from left to right
    log_weight: float


class SegmentPosteriors(NamedTuple):
    probabilities: Floats  # that each candidate is in the parse
    log_weight: float  # of all parses together
    log_before: Floats  # for each candidate, the log weight of all that can precede it


class _Side(NamedTuple):
    """The distinct (port, position) pairs at one side of the segments, sorted."""

    node_of: Integers
    ports: Integers
    positions: Integers

    @classmethod
    def of(cls, ports: Integers, positions: Integers) -> "_Side":
        span = int(positions.max()) + 1
        keys, node_of = np.unique(ports * span + positions, return_inverse=True)
        return cls(node_of, *np.divmod(keys, span))

    def mirrored(self) -> "_Side":
        return _Side(len(self.ports) - 1 - self.node_of, -self.ports[::-1], -self.positions[::-1])


class _Pass(NamedTuple):
    before: Floats  # for each segment, the log weight of all that precedes it
    entry_sources: Integers
    exit_sources: Integers


class Lattice:
    """Candidate segments, in any order, on a sequence of `length` positions. It can be decoded under many scores.

    Coordinates are half-open. A segment must be longer than any overlap that its ports allow, so none is nested.
    """

    def __init__(self, length: int, starts: ArrayLike, ends: ArrayLike, entries: ArrayLike, exits: ArrayLike) -> None:
        starts, ends, entries, exits = (np.asarray(each, np.int64) for each in (starts, ends, entries, exits))
        if starts.ndim != 1 or not starts.shape == ends.shape == entries.shape == exits.shape:
            raise InputError("each segment needs one start, one end, one entry port and one exit port")
        if not 0 <= length < 1 << 40 or ((starts < 0) | (ends <= starts) | (ends > length)).any():
            raise InputError(f"segments must be non-empty, and lie within the sequence's {length} positions")
        if ((np.minimum(entries, exits) < 0) | (np.maximum(entries, exits) >= 1 << 16)).any():
            raise InputError("ports are numbered from 0 to 65535")
        self._lengths, self._entry_ports, self._exit_ports = ends - starts, entries, exits
        # Two more segments, the last but one and the last, stand for the sequence's beginning and its end.
        starts, ends = np.append(starts, [0, length]), np.append(ends, [0, length])
        self._entries = _Side.of(np.append(entries, [EDGE - 1, EDGE]), starts)
        self._exits = _Side.of(np.append(exits, [EDGE, EDGE - 1]), ends)
        n = len(self)
        self._by_start = np.concatenate([[n], np.argsort(starts[:n], kind="stable"), [n + 1]])
        self._by_end = np.concatenate([[n + 1], np.argsort(-ends[:n], kind="stable"), [n]])

    def __len__(self) -> int:
        return len(self._lengths)

    def best_parse(self, scores: ArrayLike, gaps: Gaps) -> BestParse:
        """The parse of the greatest weight."""
        best = _forward(True, self._by_start, self._checked(scores, gaps), self._entries, self._exits, gaps)
        log_weight = _possible(best.before[-1])
        chosen, segment = [], len(self) + 1
        while (segment := best.exit_sources[best.entry_sources[self._entries.node_of[segment]]]) != len(self):
            chosen.append(segment)
        return BestParse(np.array(chosen[::-1], np.int64), log_weight)

    def posteriors(self, scores: ArrayLike, gaps: Gaps) -> SegmentPosteriors:
        """Each candidate's share of the weight of all parses."""
        padded = self._checked(scores, gaps)
        before = _forward(False, self._by_start, padded, self._entries, self._exits, gaps).before
        log_weight = _possible(before[-1])
        after = _forward(
            False, self._by_end, padded, self._exits.mirrored(), self._entries.mirrored(), gaps.mirrored
        ).before
        probabilities = np.exp(np.minimum(before + padded + after - log_weight, 0))
        return SegmentPosteriors(probabilities[:-2], log_weight, before[:-2])

    def precedes(self, scores: ArrayLike, gaps: Gaps, summed: SegmentPosteriors, chain: Integers) -> Floats:
        """For neighbours a and b in a possible chain, P(a comes just before b | b is in the parse).

        `summed` is from `posteriors`. Their product, times the last segment's posterior, is that of the whole chain.
        """
        lefts, rights = chain[:-1], chain[1:]
        lengths = self._entries.positions[self._entries.node_of[rights]]
        lengths -= self._exits.positions[self._exits.node_of[lefts]]
        between = gaps.log_weights(self._exit_ports[lefts], self._entry_ports[rights], lengths)
        through = summed.log_before[lefts] + np.asarray(scores)[lefts] + between
        return np.exp(np.minimum(through - summed.log_before[rights], 0))

    def _checked(self, scores: ArrayLike, gaps: Gaps) -> Floats:
        scores = np.asarray(scores, np.float64)
        if scores.shape != (len(self),) or not (scores < math.inf).all():
            raise InvalidModel(f"each of the {len(self)} segments needs one score, which is finite or -inf")
        for gap in gaps.overlapping:
            short = self._lengths <= -gap.shortest
            if gap.source in self._exit_ports[short] or gap.target in self._entry_ports[short]:
                raise InvalidModel(f"{_name(gap)} allows an overlap of {-gap.shortest}, so its segments must be longer")
        return np.append(scores, [0.0, 0.0])


def _possible(log_weight: float) -> float:
    if log_weight == -math.inf:
        raise InputError("no chain of the candidate segments leads from the sequence's beginning to its end")
    return float(log_weight)


def _forward(best: bool, order: Integers, scores: Floats, entries: _Side, exits: _Side, gaps: Gaps) -> _Pass:
    sources, targets, shortest, sizes, weights, decays = gaps.columns
    lowest = entries.ports[0]
    entry_values = np.full(len(entries.ports), np.nan)
    entry_sources, exit_sources = np.full(len(entries.ports), -1), np.full(len(exits.ports), -1)
    cursors, limits = exits.ports.searchsorted(sources), exits.ports.searchsorted(sources, "right")
    first_link = np.searchsorted(targets, np.arange(lowest, entries.ports[-1] + 2))
    chain_segments(best)(
        order,
        scores,
        (entries.node_of, entries.ports - lowest, entries.positions, entry_values, entry_sources),
        (exits.node_of, exits.positions, np.full(len(exits.ports), -np.inf), exit_sources),
        (first_link, limits, shortest, shortest + sizes - 1, bounds_of(sizes), weights, decays),
        (cursors, np.full(len(gaps), -np.inf), np.full(len(gaps), -1)),
    )
    return _Pass(entry_values[entries.node_of], entry_sources, exit_sources)


@inlined
def _add(best: bool, top: float, total: float, term: float) -> tuple[float, float]:
    """Add exp(term) to a sum kept as total * exp(top). With `best`, the total stays 1 and only the top counts."""
    if best:
        return max(top, term), total
    if term > top:
        return term, 1.0 + (total * math.exp(top - term) if top - term > _NEGLIGIBLE else 0.0)
    if term - top > _NEGLIGIBLE:
        return top, total + math.exp(term - top)
    return top, total


@inlined
def _add_logs(best: bool, first: float, second: float) -> float:
    top, total = _add(best, first, 1.0, second)
    return top if total == 1.0 else top + math.log(total)


@specialised
def chain_segments(best: bool) -> Kernel:
    """Compile a pass that sums over parses or, with `best`, keeps the best and its back-pointers.

    The backward pass is the same, on the mirrored problem.
    Segments that share a position and a port share a node, so a gap is weighed once for all of them. `order` has the
    segments by start, and the first stands for the sequence's beginning. Exit nodes are sorted by port and position.
    A link is a gap. Entry port p owns the links from first_link[p] to first_link[p + 1], and `limits` has the end of
    each one's exit nodes. Its cursor is the first of those that has not yet passed into its tail, whose sum is kept
    as seen from position 0. A source is the best exit node before an entry node, or segment before an exit node.
    """

    def loop(order: Any, scores: Any, entries: Any, exits: Any, links: Any, work: Any) -> None:
        entry_of, entry_ports, entry_positions, entry_values, entry_sources = entries
        exit_of, exit_positions, exit_values, exit_sources = exits
        first_link, limits, shortest, longest, first_weight, log_weights, log_decays = links
        cursors, tails, tail_sources = work
        entry_values[entry_of[order[0]]] = 0.0
        for segment in order:
            node = entry_of[segment]
            if math.isnan(entry_values[node]):
                position, port = entry_positions[node], entry_ports[node]
                top, total, source = -math.inf, 1.0, -1
                for link in range(first_link[port], first_link[port + 1]):
                    decay, weights = log_decays[link], first_weight[link] - shortest[link]
                    before = cursors[link]
                    while before < limits[link] and position - exit_positions[before] > longest[link]:
                        if decay > -math.inf:
                            term = exit_values[before] - decay * exit_positions[before]
                            if best and term > tails[link]:
                                tail_sources[link] = before
                            tails[link] = _add_logs(best, tails[link], term)
                        before += 1
                    cursors[link] = before
                    if tails[link] > -math.inf:
                        term = tails[link] + decay * (position - longest[link]) + log_weights[weights + longest[link]]
                        if term > top:
                            source = tail_sources[link]
                        top, total = _add(best, top, total, term)
                    while before < limits[link] and position - exit_positions[before] >= shortest[link]:
                        term = exit_values[before] + log_weights[weights + position - exit_positions[before]]
                        if term > top:
                            source = before
                        top, total = _add(best, top, total, term)
                        before += 1
                entry_values[node] = top if total == 1.0 else top + math.log(total)
                entry_sources[node] = source
            term, after = entry_values[node] + scores[segment], exit_of[segment]
            if best and term > exit_values[after]:
                exit_sources[after] = segment
            exit_values[after] = _add_logs(best, exit_values[after], term)

    return loop
