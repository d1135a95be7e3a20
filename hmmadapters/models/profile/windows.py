"""Search DNA of any length, on both strands. Each match is a hit of its own (Wheeler and Eddy 2013).

The SSV filter finds the best diagonal of each short tile. Those that pass grow into windows that can hold a
whole match, and the windows go on through the pipeline as proteins do.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import reverse_complement
from ...core.arrays import Integers
from ...engine.profile.forward import spans_of
from ...engine.profile.nodes import DD, DM, II, IM, MD, MI, MM
from . import filters
from .hits import Domain, Hit
from .model import Profile
from .scoring import coincide, score_spans
from .targets import BATCH, Targets

_LONGER = 1e-7  # the share of matches that may be longer than `longest_hit`
_LONGEST, _MOST_STRETCH = 1_000_000, 20  # in bases, and in lengths of the profile
_TILE = 128
_SLACK = 40  # the Forward filter looks this far, and a quarter of the profile's length, beyond each end of a diagonal
_SEED_LENGTH, _FORWARD_P = 110, 3e-5  # as in nhmmer: the stretch whose bias counts against a seed, and a threshold


class Piece(NamedTuple):
    """Whole records, or a part of one. It reports the matches that start in `owned`, counted along the record.

    Neighbours own a stretch in common, since they may not agree on where a match starts.
    """

    targets: Targets
    offset: int
    lengths: Integers  # of the whole records
    owned: range


def longest_hit(profile: Profile) -> int:
    """A file's MAXL, or else Chernoff's bound on the length of what the nodes emit."""
    if (stated := profile.notes.get("MAXL", "")).isdecimal() and len(profile) <= float(stated) <= _LONGEST:
        return int(stated)
    steps = profile.transitions[1:-1]
    if steps[:, II].max(initial=0) > 1 - 1e-9:  # inserts that hardly ever end have no bound
        return _MOST_STRETCH * len(profile)
    z = max(steps[:, II].max(initial=0), 0.1) ** -np.geomspace(0.001, 0.98, 24)
    match, delete, log_scale = z, np.zeros_like(z), np.zeros_like(z)  # the generating function of the length so far
    for row in steps:
        on = row[MM] + row[MI] * z * row[IM] / (1 - row[II] * z)
        match, delete = (match * on + delete * row[DM]) * z, match * row[MD] + delete * row[DD]
        total = match + delete
        match, delete, log_scale = match / total, delete / total, log_scale + np.log(total)
    bound = ((log_scale + np.log(match + delete) - np.log(_LONGER)) / np.log(z)).min()
    return int(np.clip(bound, len(profile), _MOST_STRETCH * len(profile)))


def pieces_of(targets: Targets, longest: int) -> Iterator[Piece]:
    lengths, first, size = np.diff(targets.bounds), 0, max(BATCH, 20 * longest)
    for index in [*np.flatnonzero(lengths > size).tolist(), len(targets)]:
        if first < index:
            yield Piece(targets.part(first, index), 0, lengths[first:index], range(size))
        whole, first = targets.part(index, index + 1), index + 1
        for start in range(0, len(whole.codes), size):
            offset = max(start - 2 * longest, 0)
            end = start + size + 2 * longest
            codes, letters = whole.codes[offset:end], whole.letters[offset:end]
            part = replace(whole, codes=codes, letters=letters, bounds=np.array([0, len(codes)]))
            yield Piece(part, offset, lengths[index:first], range(start - longest // 2, start + size))


def search_piece(profile: Profile, index: int, longest: int, piece: Piece, mode: str, use_filters: bool) -> list[Hit]:
    targets, hits = piece.targets, []
    # The reverse strands follow as further records, last first.
    codes = np.append(targets.codes, reverse_complement(targets.codes))
    bounds = np.append(targets.bounds, len(codes) - targets.bounds[-2::-1])
    spans, records = _windows(profile, longest, codes, bounds, use_filters)
    for scored in score_spans(profile, mode, codes, spans, bounds[records], None, longest):
        record = int(records[scored.span])
        strand, record = ("+", record) if record < len(targets) else ("-", 2 * len(targets) - 1 - record)
        about = targets.names[record], targets.descriptions[record], int(piece.lengths[record]), strand
        for domain in scored.domains:
            placed = _placed(domain, piece.offset, int(bounds[record + 1] - bounds[record]) if strand == "-" else None)
            if placed.start in piece.owned:
                scores = domain.score, domain.bias, domain.p_value
                hits.append(Hit(profile.name, *about, *scores, (placed,), 1.0, 1, 0, index, targets.first + record))
    return hits


def without_repeats(hits: list[Hit]) -> Iterator[Hit]:
    """Drop the second report of a match that two pieces found."""
    in_order = sorted(hits, key=attrgetter("target_index", "strand", "domains"))
    for _, group in groupby(in_order, attrgetter("target_index", "strand")):
        last = None
        for hit in group:
            if last is None or not coincide(last, hit.domains[0][:2]):
                last = hit.domains[0][:2]
                yield hit


def _windows(
    profile: Profile, longest: int, codes: Integers, bounds: Integers, use_filters: bool
) -> tuple[Integers, Integers]:
    """The spans that pass the filters, and the record of each."""
    if not use_filters:
        records = np.flatnonzero(np.diff(bounds))
        return spans_of(bounds[records], bounds[records + 1], longest), records
    tiles = np.sort(np.append(np.arange(0, len(codes), _TILE), bounds), kind="stable")
    passed, margin, origins = filters.ssv_survivors(profile, codes, tiles, np.full(len(tiles) - 1, longest), True)
    records = bounds.searchsorted(tiles[passed], "right") - 1
    is_new = (np.diff(origins, prepend=-len(profile)) != 0) | (np.diff(records, prepend=-1) != 0)
    margin, origins, records = np.maximum.reduceat(margin, is_new.nonzero()[0]), origins[is_new], records[is_new]

    def around(chosen: Any, slack: int) -> tuple[Integers, Integers]:
        first, record = origins[chosen], records[chosen]
        return np.maximum(first - slack, bounds[record]), np.minimum(first + len(profile) + slack, bounds[record + 1])

    spans = spans_of(*around(slice(None), len(profile) // 4 + _SLACK), longest)
    bias = filters.composition_bias(profile, codes, spans)
    kept = np.flatnonzero(margin >= bias * np.minimum(_SEED_LENGTH / (spans[:, 1] - spans[:, 0]), 1))
    kept = kept[filters.forward_survivors(profile, codes, spans[kept], bias[kept], _FORWARD_P)]
    kept = kept[np.lexsort([origins[kept], records[kept]])]
    starts, ends = around(kept, longest - len(profile) // 2)
    opens = starts >= np.append(0, ends[:-1])
    return spans_of(starts[opens], ends[np.roll(opens, -1)], longest), records[kept[opens]]


def _placed(domain: Domain, offset: int, mirrored_size: int | None) -> Domain:
    start, end, first, last = domain[:4]
    if mirrored_size is not None:
        start, end, first, last = (mirrored_size - place for place in (end, start, last, first))
    return domain._replace(
        start=start + offset, end=end + offset, aligned_start=first + offset, aligned_end=last + offset
    )
