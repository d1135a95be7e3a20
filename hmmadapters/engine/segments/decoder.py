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
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Integers, bounds_of
from ...core.errors import InputError, InvalidModel
from .recursion import chain_segments

EDGE = -1  # as a gap's source, the sequence's beginning; as its target, the sequence's end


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


class _Sweep(NamedTuple):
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

    def best_parse(self, scores: ArrayLike, gaps: Sequence[Gap]) -> BestParse:
        """The parse of the greatest weight."""
        sweep = _sweep(True, self._by_start, self._checked(scores, gaps), self._entries, self._exits, gaps)
        log_weight = _possible(sweep.before[-1])
        chosen, segment = [], len(self) + 1
        while (segment := sweep.exit_sources[sweep.entry_sources[self._entries.node_of[segment]]]) != len(self):
            chosen.append(segment)
        return BestParse(np.array(chosen[::-1], np.int64), log_weight)

    def posteriors(self, scores: ArrayLike, gaps: Sequence[Gap]) -> SegmentPosteriors:
        """Each candidate's share of the weight of all parses."""
        padded = self._checked(scores, gaps)
        before = _sweep(False, self._by_start, padded, self._entries, self._exits, gaps).before
        log_weight = _possible(before[-1])
        mirrored = [gap._replace(source=-gap.target, target=-gap.source) for gap in gaps]
        after = _sweep(False, self._by_end, padded, self._exits.mirrored(), self._entries.mirrored(), mirrored).before
        probabilities = np.exp(np.minimum(before + padded + after - log_weight, 0))
        return SegmentPosteriors(probabilities[:-2], log_weight, before[:-2])

    def precedes(self, scores: ArrayLike, gaps: Sequence[Gap], summed: SegmentPosteriors, chain: Integers) -> Floats:
        """For neighbours a and b in a possible chain, P(a comes just before b | b is in the parse).

        `summed` is from `posteriors`. Their product, times the last segment's posterior, is that of the whole chain.
        """
        lefts, rights = chain[:-1], chain[1:]
        lengths = self._entries.positions[self._entries.node_of[rights]]
        lengths -= self._exits.positions[self._exits.node_of[lefts]]
        sources, targets, between = self._exit_ports[lefts], self._entry_ports[rights], np.full(len(lefts), -np.inf)
        for gap in gaps:
            if len(joined := np.flatnonzero((sources == gap.source) & (targets == gap.target))):
                between[joined] = np.logaddexp(between[joined], gap.log_weight(lengths[joined]))
        through = summed.log_before[lefts] + np.asarray(scores)[lefts] + between
        return np.exp(np.minimum(through - summed.log_before[rights], 0))

    def _checked(self, scores: ArrayLike, gaps: Sequence[Gap]) -> Floats:
        scores = np.asarray(scores, np.float64)
        if scores.shape != (len(self),) or not (scores < math.inf).all():
            raise InvalidModel(f"each of the {len(self)} segments needs one score, which is finite or -inf")
        for gap in gaps:
            name, weights = f"the gap from port {gap.source} to port {gap.target}", np.asarray(gap.log_weights)
            if min(gap.source, gap.target) < EDGE or abs(gap.shortest) >= 1 << 40:
                raise InvalidModel(f"{name} has a port or a shortest length that cannot exist")
            if weights.ndim != 1 or not weights.size or not (np.append(weights, gap.log_decay) < math.inf).all():
                raise InvalidModel(f"{name} needs log weights and a decay, which are finite or -inf")
            short = self._lengths <= -gap.shortest if gap.shortest < 0 else None
            if short is not None and (gap.source in self._exit_ports[short] or gap.target in self._entry_ports[short]):
                raise InvalidModel(f"{name} allows an overlap of {-gap.shortest}, so its segments must be longer")
        return np.append(scores, [0.0, 0.0])


def _possible(log_weight: float) -> float:
    if log_weight == -math.inf:
        raise InputError("no chain of the candidate segments leads from the sequence's beginning to its end")
    return float(log_weight)


def _sweep(best: bool, order: Integers, scores: Floats, entries: _Side, exits: _Side, gaps: Sequence[Gap]) -> _Sweep:
    gaps = sorted(gaps, key=lambda gap: gap.target)
    weights = [np.asarray(gap.log_weights, np.float64) for gap in gaps]
    sizes = np.array([len(each) for each in weights], np.int64)
    sources, targets, shortest = (
        np.array([getattr(gap, field) for gap in gaps], np.int64) for field in ("source", "target", "shortest")
    )
    lowest = entries.ports[0]
    entry_values = np.full(len(entries.ports), np.nan)
    entry_sources, exit_sources = np.full(len(entries.ports), -1), np.full(len(exits.ports), -1)
    chain_segments(best)(
        order,
        scores,
        entries.node_of,
        exits.node_of,
        entries.positions,
        entries.ports - lowest,
        exits.positions,
        np.searchsorted(targets, np.arange(lowest, entries.ports[-1] + 2)),
        np.searchsorted(exits.ports, sources),
        np.searchsorted(exits.ports, sources, side="right"),
        shortest,
        shortest + sizes - 1,
        bounds_of(sizes),
        np.concatenate([*weights, []]),
        np.array([gap.log_decay for gap in gaps], np.float64),
        np.full(len(gaps), -np.inf),
        np.full(len(gaps), -1),
        entry_values,
        np.full(len(exits.ports), -np.inf),
        entry_sources,
        exit_sources,
    )
    return _Sweep(entry_values[entries.node_of], entry_sources, exit_sources)
