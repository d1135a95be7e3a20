"""Hits and motifs as text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...core.alphabets import DNA
from ...formats import bed
from .model.motif import Motif
from .model.p_values import SortedScores, upper_scores
from .prediction.hits import Hits
from .prediction.scanning import HitBlock


def bed_lines(parts: Iterable[Hits]) -> Iterator[str]:
    """BED6, then the score in bits and any posterior. BED's own score is the posterior, or else the relative score."""
    for hits in parts:
        shares = hits.posteriors
        if shares is None:
            shares = np.empty(len(hits))
            for index, chosen in _by_motif(hits):
                shares[chosen] = hits.motifs[index].log_odds.relative(hits.scores[chosen])
        records, starts, ends, names, strands, scores = _columns(hits)
        extra = [("%.3f", scores), ("%.4f", hits.posteriors)]
        yield from bed.bed_lines(records, starts, ends, names, shares, strands, extra)


def tsv_lines(parts: Iterable[HitBlock], motifs: Sequence[Motif], limits: Any) -> Iterator[str]:
    """With a heading. `limits` are the lowest scores of a scan, or None for posterior calls."""

    @cache
    def distribution(index: int) -> SortedScores:
        return upper_scores(motifs[index].log_odds.terms, motifs[index].log_odds.background, limits[index])

    yield f"record\tstart\tend\tmotif\tstrand\tscore\t{'posterior' if limits is None else 'p_value'}\tsite\n"
    for hits, codes, places, _ in parts:
        values, sites = np.empty(len(hits)) if hits.posteriors is None else hits.posteriors, np.empty(len(hits), object)
        for index, chosen in _by_motif(hits):
            words = codes[places[chosen, None] + np.arange(width := motifs[index].width)]
            words = np.where(hits.is_reverse[chosen, None], 3 - words[:, ::-1], words)
            sites[chosen] = np.array(DNA.symbols)[words].view(f"U{width}")[:, 0]
            if limits is not None:
                values[chosen] = distribution(index).p_values(hits.scores[chosen])
        records, starts, ends, names, strands, scores = _columns(hits)
        yield from bed.bed_lines(
            records, starts, ends, names, None, strands, [("%.3f", scores), ("%.3g", values), ("%s", sites)]
        )


def summary_lines(motif: Motif) -> Iterator[str]:
    """Its totals, and a row for each position."""
    measures = {
        "entropy": motif.entropy(by_position=True),
        "information": motif.information_content(by_position=True),
        "relative entropy": motif.relative_entropy(by_position=True),
    }
    yield f"{motif.name} {motif.description}".strip() + f": {motif.consensus}, order {motif.order}, "
    yield f"{motif.n_parameters():,} parameters, a chance hit in about {motif.expected_spacing():,.6g} bases\n"
    yield "position      A      C      G      T  " + "  ".join(measures) + "\n"
    rows = [(str(at + 1), "".join(f"{p:7.3f}" for p in row), at) for at, row in enumerate(motif.probabilities)]
    for name, bases, at in [*rows, ("total", "", slice(None))]:
        yield f"{name:>8}{bases:28}" + "".join(f"{bits[at].sum():{len(key) + 2}.3f}" for key, bits in measures.items())
        yield "\n"


def _by_motif(hits: Hits) -> Iterator[tuple[int, Any]]:
    in_order = np.argsort(hits.motif_indices, kind="stable")
    indices, firsts = np.unique(hits.motif_indices[in_order], return_index=True)
    return zip(indices.tolist(), np.split(in_order, firsts)[1:], strict=True)


def _columns(hits: Hits) -> list[Any]:
    records = np.array(hits.records, object)[hits.record_indices]
    motifs = np.array([motif.name for motif in hits.motifs], object)[hits.motif_indices]
    return [records, hits.starts, hits.ends, motifs, hits.strands, hits.scores]
