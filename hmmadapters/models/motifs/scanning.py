"""Find every window of some DNA that reaches a threshold, for many motifs and on both strands."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InputError, check_count
from ...engine.parallel import map_in_order
from ...engine.windows.scanning import Pattern, WindowSearch
from .hits import Hits
from .log_odds import check_score
from .motif import Motif, as_motifs
from .p_values import TIE
from .texts import Text, texts_of

P_VALUE = 1e-4
_PIECE, _PIECE_WINDOWS = 1 << 20, 1 << 24  # a piece's bases, and its windows: all of them could be hits
_PIECES_AHEAD = 32


class Found(NamedTuple):
    """The hits in a piece of a text. `places` are their starts in `codes`."""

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
    threads: int | None = None,
) -> Hits:
    """All hits, overlapping or not. A window with an ambiguous base is never one.

    Args:
        sequences: text, bytes, a Biopython Seq or record, or an array of 0 to 3; a list of those, or a dict of them
            by name; or the `pathlib.Path` of a FASTA file.
        min_score: in bits; one for all motifs, or one for each.
        min_relative: from 0, a motif's lowest score, to 1, its highest.
        p_value: for one window on one strand. Give at most one threshold; the default is a p-value of 1e-4.
        background: in place of each motif's own.
    """
    chosen = as_motifs(motifs, background)
    limits = thresholds(chosen, min_score, min_relative, p_value)
    return Hits.joined(
        (found.hits for found in scan_texts(chosen, limits, texts_of(sequences), both_strands, threads)), chosen
    )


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


def scan_texts(
    motifs: Sequence[Motif], limits: Floats, texts: Iterable[Text], both_strands: bool, threads: int | None
) -> Iterator[Found]:
    """Stream the hits, a piece at a time."""
    if threads is not None:
        check_count("threads", threads)
    patterns = [Pattern(motif.log_odds.terms, limit) for motif, limit in zip(motifs, limits, strict=True)]
    search = WindowSearch(patterns, mirror=both_strands)
    size = min(_PIECE, max(_PIECE_WINDOWS // search.n_patterns, 1 << 13))

    def in_text(text: Text) -> Iterator[Found]:
        def in_piece(first: int) -> Found:
            codes = text.codes(first, first + size + search.longest - 1)
            places, found, scores = search.find(codes, 0, size)
            records, starts = text.locate(places + first)
            hits = Hits(text.names, motifs, records, found >> both_strands, starts, found & both_strands > 0, scores)
            return Found(hits, codes, places, min(size, len(codes)))

        firsts = range(0, max(len(text), 1), size)
        for at in range(0, len(firsts), _PIECES_AHEAD):  # so that hits do not pile up ahead of a slow reader
            yield from map_in_order(in_piece, firsts[at : at + _PIECES_AHEAD], threads)

    return chain.from_iterable(map(in_text, texts))
