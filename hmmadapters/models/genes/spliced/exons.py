"""Candidate exons: a likely site on each side, and no stop codon in frame between them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers, bounds_of
from ..genome import OUTSIDE, Genome
from .lengths import LONGEST_EXON, SHORTEST_EXON
from .model import SplicedModel
from .signals import ACCEPTOR, CUT, DONOR, LAYOUTS, START, STOP, consensus_sites, motif_scores

# Exons are pruned by a rough score, from its two sites and its coding.
_LEFT_WEIGHT, _CODING_WEIGHT = 0.7, 0.35
_MOST_DONORS = 48  # for one left end: the nearest and the furthest, so that time stays linear in any open frame
_SHORTEST_CUT = 30
_BLOCK = 1 << 18


class Pruning(NamedTuple):
    weakest_sites: tuple[float, float, float]  # the log-odds of a start, an acceptor and a donor
    floor: float  # that an exon's rough score must reach
    near_best: float  # how near it must come to the best of the exons with its left end, or of those with its right


# The second pays for the network's time, and loses about two right exons in a thousand.
LENIENT, STRICT = Pruning((-4.5, -4.2, -4.0), 0.0, 5.0), Pruning((-3.5, -3.4, -3.0), 1.0, 4.0)


class Exons(NamedTuple):
    """In the genome's array, where both strands read from left to right."""

    starts: Integers
    ends: Integers
    phases: Integers  # how many bases of its first codon lie before the exon
    opens: Integers  # START, ACCEPTOR or CUT
    closes: Integers  # DONOR, STOP or CUT

    @property
    def kinds(self) -> Integers:
        """As in EXON_KINDS."""
        return np.int8(2) * (self.opens != START) + (self.closes != STOP)

    @property
    def end_phases(self) -> Integers:
        return ((self.ends - self.starts).astype(np.uint16) + self.phases.astype(np.uint16)) % 3  # narrow is quicker

    def take(self, which: Any) -> "Exons":
        return Exons(*(column[which] for column in self))

    @classmethod
    def joined(cls, parts: Iterable["Exons"]) -> "Exons":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class _Sites(NamedTuple):
    positions: Integers
    scores: Floats


def candidate_exons(
    genome: Genome, model: SplicedModel, pruning: Pruning = LENIENT, hints: Any = None
) -> Iterator[Exons]:
    """A block at a time. `hints` are SiteBonuses."""
    for low in range(0, len(genome.codes), _BLOCK):
        high = min(low + _BLOCK, len(genome.codes))
        reach = min(high + LONGEST_EXON, len(genome.codes))
        before = max(low - 3, 0)
        *found, stops = (each + before for each in consensus_sites(genome.codes[before:reach], model.table))
        for kind in START, ACCEPTOR:
            found[kind] = found[kind][(low <= found[kind]) & (found[kind] < high)]
        starts, acceptors, donors = (
            _likely(genome, model, kind, sites, pruning, hints) for kind, sites in enumerate(found)
        )
        inside = genome.codes[before:reach] != OUTSIDE
        edges = np.flatnonzero(inside[1:] != inside[:-1]) + before + 1
        walls = edges[genome.codes[edges] == OUTSIDE]
        resumed = edges[(genome.codes[edges] != OUTSIDE) & (low <= edges) & (edges < high)]
        parts = []
        for frame in range(3):
            in_frame = _Sites(*(column[starts.positions % 3 == frame] for column in starts))
            for kind, lefts in (START, in_frame), (ACCEPTOR, acceptors), (CUT, _Sites(resumed, np.zeros(len(resumed)))):
                parts.append(_extended(kind, lefts, frame, donors, stops[stops % 3 == frame], walls, reach))
        exons = Exons.joined(part for part, _ in parts)
        rough = np.concatenate([scores for _, scores in parts])
        rough += _CODING_WEIGHT * genome.words.overlapping_sums(model.chains[:1], *coding_interval(exons))[0]
        exons, rough = exons.take(kept := np.flatnonzero(rough > pruning.floor)), rough[kept]
        rivals = np.minimum(
            _best_of(3 * (exons.starts - low) + exons.phases, rough),
            _best_of(3 * (exons.ends - low) + exons.end_phases, rough),
        )
        yield exons.take(np.flatnonzero(rough > rivals - pruning.near_best))


def _best_of(groups: Integers, values: Floats) -> Floats:
    """For each value, the greatest of its group."""
    best = np.empty(groups.max(initial=0) + 1, np.float32)
    best[groups] = -np.inf
    np.maximum.at(best, groups, values.astype(np.float32))
    return best[groups].astype(np.float64)


def _likely(genome: Genome, model: SplicedModel, kind: int, sites: Integers, pruning: Pruning, hints: Any) -> _Sites:
    scores = motif_scores(genome.words, sites, model.signals[kind], LAYOUTS[kind])
    if hints is not None and kind != START:
        scores += hints.at(kind == DONOR, sites)
    kept = scores > pruning.weakest_sites[kind]
    return _Sites(sites[kept], scores[kept])


def _extended(
    kind: int, lefts: _Sites, frame: int, donors: _Sites, stops: Integers, walls: Integers, reach: int
) -> tuple[Exons, Floats]:
    """The exons from some left ends whose codons begin at `frame` modulo 3, and the scores of their sites."""
    starts = lefts.positions
    stop = np.append(stops, reach + 1)[np.searchsorted(stops, starts + 3)]
    wall = np.append(walls, reach + 2)[np.searchsorted(walls, starts)]
    limit = np.minimum(np.minimum(stop, wall), np.minimum(starts + LONGEST_EXON, reach))
    lowest = np.searchsorted(donors.positions, starts + SHORTEST_EXON)
    counts = np.maximum(np.searchsorted(donors.positions, limit) - lowest, 0)
    taken = np.minimum(counts, _MOST_DONORS)
    owners = np.repeat(np.arange(len(starts)), taken)
    ranks = np.arange(len(owners)) - bounds_of(taken)[owners]
    chosen = lowest[owners] + ranks + (ranks >= _MOST_DONORS // 2) * (counts - taken)[owners]
    stopped = np.flatnonzero(stop == limit)
    cut = np.flatnonzero((wall == limit) & (wall < stop) & (wall - starts >= _SHORTEST_CUT))
    owners = np.concatenate([owners, stopped, cut])
    ends = np.concatenate([donors.positions[chosen], stop[stopped], wall[cut]])
    closes = np.repeat(np.array([DONOR, STOP, CUT], np.int8), [len(chosen), len(stopped), len(cut)])
    scores = _LEFT_WEIGHT * lefts.scores[owners]
    scores[: len(chosen)] += donors.scores[chosen]
    phases = ((starts - frame) % 3).astype(np.int8)[owners]
    return Exons(starts[owners], ends, phases, np.full(len(ends), kind, np.int8), closes), scores


def coding_interval(exons: Exons) -> tuple[Integers, Integers, Integers]:
    """The starts, ends and phases of what the coding chains cover: all but a start codon and a stop codon."""
    starts = exons.starts + 3 * (exons.opens == START)
    return starts, np.maximum(exons.ends - 3 * (exons.closes == STOP), starts), exons.phases
