"""Search DNA of any length, on both strands. Each match is a hit of its own (Wheeler and Eddy 2013).

The ungapped filter runs on short tiles. Those that pass grow into windows that can hold a whole match, and the
windows go on through the pipeline as proteins do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.alphabets import NUCLEOTIDE_COMPLEMENTS
from ...core.arrays import Integers
from ...engine.profile.nodes import DD, DM, II, IM, MD, MI, MM
from ...engine.profile.scores import spans_of
from . import filters
from .hits import Domain, Hit
from .profile import Profile
from .scoring import score_spans
from .targets import BATCH, Targets

_LONGER = 1e-7  # the share of matches that may be longer than `longest_hit`
_COMPLEMENTS = NUCLEOTIDE_COMPLEMENTS.tobytes().ljust(256, b"\0")


class Piece(NamedTuple):
    """Whole records, or a part of one. It reports the matches that start in `owned`, counted along the record."""

    targets: Targets
    offset: int
    lengths: Integers  # of the whole records
    owned: range


def longest_hit(profile: Profile) -> int:
    """A file's MAXL, or else Chernoff's bound on the length of what the nodes emit."""
    if profile.notes.get("MAXL", "").isdecimal() and int(profile.notes["MAXL"]) >= len(profile):
        return int(profile.notes["MAXL"])
    steps = profile.transitions[1:-1]
    z = max(steps[:, II].max(initial=0), 0.1) ** -np.geomspace(0.001, 0.98, 24)
    match, delete, log_scale = z, np.zeros_like(z), np.zeros_like(z)  # the generating function of the length so far
    for row in steps:
        on = row[MM] + row[MI] * z * row[IM] / (1 - row[II] * z)
        match, delete = (match * on + delete * row[DM]) * z, match * row[MD] + delete * row[DD]
        total = match + delete
        match, delete, log_scale = match / total, delete / total, log_scale + np.log(total)
    bound = ((log_scale + np.log(match + delete) - np.log(_LONGER)) / np.log(z)).min()
    return int(np.clip(bound, len(profile), 20 * len(profile)))


def pieces_of(targets: Targets, longest: int) -> Iterator[Piece]:
    lengths, first, size = np.diff(targets.bounds), 0, max(BATCH, 20 * longest)
    for index in [*np.flatnonzero(lengths > size).tolist(), len(targets)]:
        if first < index:
            yield Piece(targets.part(first, index), 0, lengths[first:index], range(size))
        whole, first = targets.part(index, index + 1), index + 1
        for start in range(0, len(whole.codes), size):
            offset = max(start - 2 * longest, 0)
            codes = whole.codes[offset : start + size + 2 * longest]
            part = Targets(whole.alphabet, whole.names, whole.descriptions, codes, np.array([0, len(codes)]))
            yield Piece(part, offset, lengths[index:first], range(start, start + size))


def search_piece(profile: Profile, longest: int, piece: Piece, mode: str, use_filters: bool) -> list[Hit]:
    targets, hits = piece.targets, []
    mirrored = np.frombuffer(targets.codes[::-1].tobytes().translate(_COMPLEMENTS), np.uint8)
    for strand, codes, bounds in (
        ("+", targets.codes, targets.bounds),
        ("-", mirrored, targets.bounds[-1] - targets.bounds[::-1]),
    ):
        spans, records = _windows(profile, longest, codes, bounds, use_filters)
        for scored in score_spans(profile, mode, codes, spans, bounds[records], longest):
            record = records[scored.span] if strand == "+" else len(targets) - 1 - records[scored.span]
            size = int(targets.bounds[record + 1] - targets.bounds[record])
            about = targets.names[record], targets.descriptions[record], int(piece.lengths[record]), strand
            for domain in scored.domains:
                placed = _placed(domain, piece.offset, size if strand == "-" else None)
                if placed.start in piece.owned:
                    hits.append(
                        Hit(profile.name, *about, domain.score, domain.bias, domain.p_value, (placed,), 1.0, 1, 0)
                    )
    return hits


def _windows(
    profile: Profile, longest: int, codes: Integers, bounds: Integers, use_filters: bool
) -> tuple[Integers, Integers]:
    """The spans that pass the filters, and the record of each."""
    counts = -(-np.diff(bounds) // longest)
    records = np.arange(len(counts)).repeat(counts)
    starts = bounds[records] + longest * (np.arange(len(records)) - (counts.cumsum() - counts)[records])
    tiles, ends = np.append(starts, bounds[-1]), np.minimum(starts + longest, bounds[records + 1])
    if use_filters:
        passed, margin = filters.ungapped_survivors(profile, codes, tiles, np.full(len(starts), longest), runs_on=True)
        passed = passed[
            margin >= filters.composition_bias(profile, codes, spans_of(starts[passed], ends[passed], longest))
        ]
        starts, ends, records = starts[passed], ends[passed], records[passed]
    starts, ends = np.maximum(starts - longest, bounds[records]), np.minimum(ends + longest, bounds[records + 1])
    if use_filters:
        spans = spans_of(starts, ends, longest)
        passed = filters.forward_survivors(profile, codes, spans, filters.composition_bias(profile, codes, spans))
        starts, ends, records = starts[passed], ends[passed], records[passed]
    is_first = starts >= np.append(0, ends[:-1])
    return spans_of(starts[is_first], ends[np.roll(is_first, -1)], longest), records[is_first]


def _placed(domain: Domain, offset: int, mirrored_size: int | None) -> Domain:
    start, end, first, last = domain[:4]
    if mirrored_size is not None:
        start, end, first, last = (mirrored_size - place for place in (end, start, last, first))
    return domain._replace(
        start=start + offset, end=end + offset, aligned_start=first + offset, aligned_end=last + offset
    )
