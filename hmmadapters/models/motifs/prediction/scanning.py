"""Find every window of some DNA that reaches a threshold, for many motifs and on both strands.

Short records are joined, and letters are coded a block at a time.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, bounds_of
from ....core.errors import InputError, InvalidSequence, located
from ....core.progress import Progress, Report, reporting
from ....engine.windows.scanning import LANES, Pattern, WindowSearch, translate_letters
from ....formats.records import as_record, named_items, read_records, record_place
from ...streaming import batches, check_threads, map_stream, reported
from ..model.log_odds import TIE, check_score
from ..model.motif import Motif, as_motifs
from .hits import Hits, Significance

_LONG = 1 << 20
# These letters differ in their low four bits. Elsewhere stands 0, which is no letter's lower case.
_LETTERS, _CODES = np.zeros((2, 16), np.uint8)
P_VALUE = 1e-4
_BLOCK, _BLOCK_WINDOWS = 1 << 21, 1 << 24  # a block's bases, and its windows: all of them could be hits
_BLOCKS_AHEAD = 32
_PIECE = 1 << 19  # letters. Text must be copied twice to become bytes, and the copies stay in the cache


for _letter in b"acgtun":
    _LETTERS[_letter & 15], _CODES[_letter & 15] = _letter, DNA.encode(chr(_letter))[0]


@dataclass(frozen=True, eq=False)
class JoinedRecords:
    """Records end to end, with an N between them so that no site spans two."""

    names: list[str]
    firsts: Integers  # where each starts
    letters: bytes | str
    source: Any = None  # to name its file in errors

    @staticmethod
    def of(records: Iterable[tuple[str, Any]], source: Any = None) -> "JoinedRecords":
        names, parts = map(list, zip(*records, strict=True))
        firsts = bounds_of([len(letters) + 1 for letters in parts])[:-1]
        return JoinedRecords(names, firsts, parts[0] if len(parts) == 1 else b"N".join(parts), source)

    def __len__(self) -> int:
        return len(self.letters)

    def codes(self, first: int = 0, last: int | None = None) -> Integers:
        codes = np.empty(len(range(len(self))[first:last]), np.uint8)
        if len(codes) >= LANES and all(self._translate(first, at, codes) for at in range(0, len(codes), _PIECE)):
            return codes
        try:
            return DNA.encode(self.letters[first:last])
        except InvalidSequence:  # record by record, the error can name the record and the position in it
            for name, start, end in zip(self.names, self.firsts, [*self.firsts[1:], None], strict=True):
                with located(record_place(self.source, name)):
                    DNA.encode(self.letters[start:end])
            raise

    def _translate(self, origin: int, at: int, codes: Integers) -> bool:
        """Code one piece, if its letters are all common ones."""
        first, end = min(at, len(codes) - LANES), min(at + _PIECE, len(codes))
        part = slice(origin + first, origin + end)
        text = self.letters[part].encode() if isinstance(self.letters, str) else memoryview(self.letters)[part]
        return bool(translate_letters(np.frombuffer(text, np.uint8), _LETTERS, _CODES, codes[first:end]))

    def locate(self, places: Integers) -> tuple[Integers, Integers]:
        """The record of each place, and the position in it."""
        if len(self.names) == 1:
            return np.zeros(len(places), np.int64), places
        records = np.searchsorted(self.firsts, places, "right") - 1
        return records, places - self.firsts[records]


def joined_records(sequences: Any) -> Iterator[JoinedRecords]:
    """Groups of about a megabase, or one longer record."""
    groups = batches(_letters_of(sequences), lambda record: len(record[1]) + 1, _LONG)
    return map(partial(JoinedRecords.of, source=sequences), groups)


def _letters_of(sequences: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(sequences, os.PathLike):
        return map(itemgetter(0, 1), read_records(sequences))
    return (
        (name, item if _is_long_text(item) else as_record(name, item, DNA).letters)
        for name, item in named_items(sequences)
    )


def _is_long_text(item: Any) -> bool:
    """Such text is left as it is, since to copy it whole would take as long as to scan it."""
    is_long = isinstance(item, str) and len(item) > _LONG
    return is_long and item.isascii() and item[:1000].isalpha() and item[-1].isalpha() and "\n" not in item


class HitBlock(NamedTuple):
    """The hits in a block of DNA. `places` are their starts in `codes`."""

    hits: Hits
    codes: Integers
    places: Integers
    n_bases: int


def scan(
    motifs: Motif | Iterable[Motif],
    sequences: Any,
    *,
    min_score: float | Sequence[float] | None = None,
    min_relative: float | None = None,
    p_value: float | None = None,
    background: Any = None,
    both_strands: bool = True,
    q_values: bool = False,
    threads: int | None = None,
    progress: Progress = False,
) -> Hits:
    """All hits, overlapping or not. A window with an ambiguous base is never one.

    Args:
        sequences: text, bytes, a Biopython Seq or record, or an array of 0 to 3; a list of those, or a dict of them
            by name; or the `pathlib.Path` of a FASTA file.
        min_score: in bits; one for all motifs, or one for each.
        min_relative: from 0, a motif's lowest score, to 1, its highest.
        p_value: for one window on one strand. Give at most one threshold; the default is a p-value of 1e-4.
        background: in place of each motif's own.
        q_values: also give each hit's p-value and q-value.
    """
    chosen = as_motifs(motifs, background)
    limits = thresholds(chosen, min_score, min_relative, p_value)
    blocks = scan_blocks(chosen, limits, joined_records(sequences), both_strands, threads)
    if not q_values:
        return collected(blocks, chosen, progress)
    significance = Significance(chosen, limits, both_strands)
    hits = collected(counted(blocks, significance), chosen, progress)
    significance.count_hits(hits.motif_indices, hits.scores)
    p_values, rates = significance.values(hits.motif_indices, hits.scores)
    return replace(hits, p_values=p_values, q_values=rates)


def counted(blocks: Iterable[HitBlock], significance: Significance) -> Iterator[HitBlock]:
    for block in blocks:
        significance.count_windows(block.codes, block.n_bases)
        yield block


def reporting_bases(blocks: Iterable[HitBlock], report: Report) -> Iterator[HitBlock]:
    return reported(blocks, report, "Bases", size_of=lambda block: block.n_bases)


def collected(blocks: Iterable[HitBlock], motifs: Sequence[Motif], progress: Progress) -> Hits:
    with reporting(progress) as report:
        return Hits.joined((block.hits for block in reporting_bases(blocks, report)), motifs)


def thresholds(motifs: Sequence[Motif], min_score: Any, min_relative: float | None, p_value: float | None) -> Floats:
    if sum(each is not None for each in (min_score, min_relative, p_value)) > 1:
        raise InputError("give one threshold: a score, a relative score or a p-value")
    if min_relative is not None:
        return np.array([motif.log_odds.score_at(min_relative) for motif in motifs])
    if min_score is None:
        return np.array([motif.threshold(P_VALUE if p_value is None else p_value) - TIE for motif in motifs])
    scores = list(min_score) if np.iterable(min_score) else [min_score] * len(motifs)
    for score in scores:
        check_score(score)
    if len(scores) != len(motifs):
        raise InputError(f"there are {len(scores)} scores for {len(motifs)} motifs")
    return np.array(scores, np.float64)


def scan_blocks(
    motifs: Sequence[Motif], limits: Floats, groups: Iterable[JoinedRecords], both_strands: bool, threads: int | None
) -> Iterator[HitBlock]:
    """Stream the hits, a block at a time."""
    check_threads(threads)
    patterns = [Pattern(motif.log_odds.terms, limit) for motif, limit in zip(motifs, limits, strict=True)]
    search = WindowSearch(patterns, mirror=both_strands)
    size = min(_BLOCK, max(_BLOCK_WINDOWS // search.n_patterns, 1 << 13))

    def in_group(group: JoinedRecords) -> Iterator[HitBlock]:
        def in_block(first: int) -> HitBlock:
            codes = group.codes(first, first + size + search.longest - 1)
            places, found, scores = search.find(codes, 0, size)
            records, starts = group.locate(places + first)
            hits = Hits(group.names, motifs, records, found >> both_strands, starts, found & both_strands > 0, scores)
            return HitBlock(hits, codes, places, min(size, len(codes)))

        return map_stream(in_block, range(0, max(len(group), 1), size), threads, _BLOCKS_AHEAD)

    return chain.from_iterable(map(in_group, groups))
