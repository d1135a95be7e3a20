"""Introns seen in RNA-seq, as evidence. A hint rewards its donor, its acceptor, and the two together.

Nothing is forced, and nothing is penalised for lacking a hint, so a wrong hint must still fit a reading frame to count.
"""

import warnings
from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers
from ....core.errors import InputError, located
from ....engine.segments.decoder import Gap, Gaps
from ....formats.intervals import check_end, match_names
from ....formats.junctions import read_junctions
from ..assembly import Contig
from .grammar import ends_gene
from .lengths import SHORTEST_INTRON
from .signals import ACCEPTOR, DONOR

Hints = dict[str, Floats]  # for each record, (4, introns): starts, ends, 1 on the reverse strand, and support
_SITE, _PAIR = 1.5, 4.0  # the bonuses of a hint with one read
_DOUBLING, _MOST = 0.12, 1.7  # they grow by this share with each doubling of its support, up to this factor
_HINT_PORT = 1000  # added to a splice site's port, for the hinted intron's side of it
_STRAND_OF = {"GTAG": "+", "GCAG": "+", "CTAC": "-", "CTGC": "-"}
_ENDS = {bytes(DNA.encode(letters)): strand for letters, strand in _STRAND_OF.items()}


def read_hints(source: Any, contigs: list[Contig]) -> Hints:
    """The GT-AG and GC-AG introns of a file, or of rows. The support of repeated ones adds up."""
    junctions, records = read_junctions(source), {contig.name: contig.codes for contig in contigs}
    support, n_seen, n_odd = defaultdict[str, dict[tuple[int, int, bool], float]](dict), 0, 0
    with located("the hints"):
        names = match_names([each.record for each in junctions], records, subset=True)
        for record, start, end, strand, count in junctions:
            if (name := names.get(record)) is None:
                continue
            check_end(end, name, len(codes := records[name]))
            own = _ENDS.get(codes[start : start + 2].tobytes() + codes[end - 2 : end].tobytes())
            n_seen += 1
            if own is None or strand not in (own, ".") or end - start < SHORTEST_INTRON:
                n_odd += 1
            elif count > 0:
                key = start, end, own == "-"
                support[name][key] = support[name].get(key, 0) + count
        if n_odd > max(0.9 * n_seen, 9):
            raise InputError(
                f"{n_odd:,} of the {n_seen:,} introns are not GT-AG or GC-AG; are they from this assembly, and do "
                "their coordinates cover the intron alone?"
            )
    if n_odd:
        warnings.warn(f"{n_odd:,} of {n_seen:,} hints are left out: they are not GT-AG or GC-AG introns", stacklevel=3)
    return {name: np.array([(*key, each[key]) for key in sorted(each)], float).T for name, each in support.items()}


def _looked_up(keys: Integers, values: Floats, wanted: Integers) -> Floats:
    """The value of each wanted key, or 0. The keys are sorted, and the first of equal ones counts."""
    places = np.searchsorted(keys, wanted)
    return np.asarray(np.append(values, 0)[places] * (np.append(keys, -1)[places] == wanted))


class IntronBonuses(NamedTuple):
    """Hints along the forward strand of records that lie end to end, sorted."""

    starts: Integers
    ends: Integers
    reverse: Integers
    strengths: Floats  # 1 for one read

    @classmethod
    def laid_out(cls, hints: Hints, names: list[str], offsets: Integers) -> Self:
        shifted = [
            hints[name] + [[at], [at], [0], [0]] for name, at in zip(names, offsets, strict=True) if name in hints
        ]
        *places, support = np.hstack([np.empty((4, 0)), *shifted])
        starts, ends, reverse = (each.astype(np.int64) for each in places)
        return cls(starts, ends, reverse, np.clip(1 + _DOUBLING * np.log2(support), 0.3, _MOST))

    def between(self, starts: Integers, ends: Integers) -> Floats:
        """The bonus of the intron between each start and end, beyond those of its sites."""
        return _PAIR * _looked_up((self.starts << 31) + self.ends, self.strengths, (starts << 31) + ends)


class SiteBonuses(NamedTuple):
    """In a genome's array, where both strands read from left to right: sorted positions, and their bonuses."""

    donors: tuple[Integers, Floats]
    acceptors: tuple[Integers, Floats]

    @classmethod
    def within(cls, introns: IntronBonuses, half: int) -> Self:
        sides = []
        for near, far in (introns.starts, introns.ends), (introns.ends, introns.starts):
            forward = np.where(introns.reverse, far, near)
            inside = (forward >= 0) & (forward < half)
            positions = np.where(introns.reverse, 2 * half - forward, forward)[inside]
            strengths = introns.strengths[inside]
            order = np.lexsort((-strengths, positions))
            sides.append((positions[order], _SITE * strengths[order]))
        return cls(*sides)

    def at(self, donors: bool, positions: Integers) -> Floats:
        return _looked_up(*(self.donors if donors else self.acceptors), positions)

    def of(self, exons: Any) -> Floats:
        accepts, donates = exons.opens == ACCEPTOR, exons.closes == DONOR
        return self.at(False, exons.starts) * accepts + self.at(True, exons.ends) * donates


def hinted_introns(hints: IntronBonuses, exons: Integers, gaps: Gaps) -> tuple[Integers, Floats, Gaps]:
    """A hinted intron is a segment that abuts the exons on both sides, beside the plain gap between them.

    Its score makes the two together weigh the gap's weight times the bonus. `exons` are segments.
    """
    exits, entries = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for ports, (positions, own), wanted in (exits, exons[[1, 3]], hints.starts), (entries, exons[[0, 2]], hints.ends):
        for position, port in np.array([positions, own]).T[np.isin(positions, wanted)].tolist():
            ports[position].add(port)
    rows = [
        (start, end, source, target)
        for start, end in zip(hints.starts.tolist(), hints.ends.tolist(), strict=True)
        for source in exits[start]
        for target in entries[end]
    ]
    starts, ends, sources, targets = np.array(rows, np.int64).reshape(-1, 4).T
    scores = gaps.log_weights(sources, targets, ends - starts) + np.log(np.expm1(hints.between(starts, ends)))
    kept = (scores > -np.inf) & ~ends_gene(sources)
    joins = [Gap(port, _HINT_PORT + port, log_decay=-np.inf) for port in np.unique(sources[kept]).tolist()]
    joins += [Gap(_HINT_PORT + port, port, log_decay=-np.inf) for port in np.unique(targets[kept]).tolist()]
    segments = np.array([starts, ends, _HINT_PORT + sources, _HINT_PORT + targets])
    return segments[:, kept], scores[kept], Gaps([*gaps, *joins])
