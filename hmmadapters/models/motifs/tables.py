"""Hits and motifs as text."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from ...formats import bed
from ..streaming import batches
from .model.motif import Motif
from .prediction.hits import Hits, Significance
from .prediction.scanning import HitBlock, counted
from .prediction.variants import VariantEffects

_HEADING = "record\tstart\tend\tmotif\tstrand\tscore\t{}\tsite\t{}factor\n"
_BATCH = 1 << 18  # hits that are handled together, since a library's blocks are small
_LETTERS = np.frombuffer(b"ACGTTGCA\0", np.uint8)


def bed_lines(parts: Iterable[Hits], motifs: Sequence[Motif]) -> Iterator[str]:
    """BED6, then the score in bits, any posterior, and the factor if motifs name theirs.

    BED's own score is the posterior, or else the relative score.
    """
    ranges = [(motif.log_odds.min_score, motif.log_odds.max_score) for motif in motifs]
    lowest, highest = np.reshape(ranges, (-1, 2)).T
    names, factors = _names(motifs)
    has_factors = (names != factors).any()
    for hits in parts:
        indices, shares = hits.motif_indices, hits.posteriors
        if shares is None:
            spans = (highest - lowest)[indices]
            shares = np.divide(hits.scores - lowest[indices], spans, out=np.ones(len(hits)), where=spans > 0)
        extra = [("%.3f", hits.scores), ("%.4f", hits.posteriors), ("%s", factors[indices] if has_factors else None)]
        yield from bed.bed_lines(hits.record_names, hits.starts, hits.ends, names[indices], shares, hits.strands, extra)


def call_table(blocks: Iterable[HitBlock], motifs: Sequence[Motif]) -> Iterator[str]:
    yield _HEADING.format("posterior", "")
    for hits, sites in _batches(blocks, motifs):
        yield from _rows(hits, [("%.3g", hits.posteriors), ("%s", sites.astype(str))])


def scan_table(blocks: Iterable[HitBlock], motifs: Sequence[Motif], significance: Significance) -> Iterator[str]:
    """A q-value depends on all the hits, so they wait in a temporary file until the scan is over."""
    with tempfile.TemporaryFile() as file:
        n_batches = 0
        for hits, sites in _batches(counted(blocks, significance), motifs):
            significance.count_hits(hits.motif_indices, hits.scores)
            pickle.dump((replace(hits, motifs=()), sites), file)
            n_batches += 1
        file.seek(0)
        yield _HEADING.format("p_value", "q_value\t")
        for hits, sites in (pickle.load(file) for _ in range(n_batches)):
            p_values, q_values = significance.values(hits.motif_indices, hits.scores)
            extra = [("%.3g", p_values), ("%s", sites.astype(str)), ("%.3g", q_values)]
            yield from _rows(replace(hits, motifs=motifs), extra)


def _batches(blocks: Iterable[HitBlock], motifs: Sequence[Motif]) -> Iterator[tuple[Hits, Any]]:
    """Hits with their sites, as bytes."""
    widths = np.array([motif.width for motif in motifs], np.int32)
    spelled = ((block.hits, _sites(block, widths)) for block in blocks)
    for batch in batches(spelled, lambda pair: len(pair[0]) + len(pair[0].records), _BATCH):
        parts, sites = zip(*batch, strict=True)
        yield Hits.joined(parts, motifs), np.concatenate(sites)


def _sites(block: HitBlock, motif_widths: Any) -> Any:
    widths, is_reverse = motif_widths[block.hits.motif_indices, None], block.hits.is_reverse[:, None]
    offsets = np.arange(widths.max(initial=1), dtype=np.int32)
    codes = block.codes.take(block.places[:, None] + np.where(is_reverse, widths - 1 - offsets, offsets), mode="clip")
    letters = _LETTERS.take(np.where(offsets < widths, codes + 4 * is_reverse.view(np.uint8), np.uint8(8)))
    return letters.view(f"S{len(offsets)}")[:, 0]


def _rows(hits: Hits, extra: list[tuple[str, Any]]) -> Iterator[str]:
    names, factors = (each[hits.motif_indices] for each in _names(hits.motifs))
    extra = [("%.3f", hits.scores), *extra, ("%s", factors)]
    return bed.bed_lines(hits.record_names, hits.starts, hits.ends, names, None, hits.strands, extra)


def _names(motifs: Sequence[Motif]) -> tuple[Any, Any]:
    """`bed_lines` escapes names, but not further columns."""
    factors = [motif.factor for motif in motifs]
    return np.array([motif.name for motif in motifs], object), np.array(list(map(bed.field_text, factors)), object)


def variant_table(blocks: Iterable[VariantEffects]) -> Iterator[str]:
    for index, block in enumerate(blocks):
        columns = block.columns()
        yield "\t".join(columns) + "\n" if index == 0 else ""
        line = "\t".join({"f": "%.3f"}.get(column.dtype.kind, "%s") for column in columns.values()) + "\n"
        cells = [bed.as_fields(each.tolist()) if each.dtype == object else each.tolist() for each in columns.values()]
        yield "".join(map(line.__mod__, zip(*cells, strict=True)))


def row_table(rows: Any) -> Iterator[str]:
    """Of any `Rows`. A p-value is written from its log, since it may be too small for a float."""
    names = [name for name in rows.columns if name != "log_p_value"]
    yield "\t".join(names) + "\n"
    for row in rows:
        cells = (p_value_text(row.log_p_value) if name == "p_value" else getattr(row, name) for name in names)
        texts = (f"{cell:.4g}" if isinstance(cell, float) else bed.field_text(str(cell)) for cell in cells)
        yield "\t".join(texts) + "\n"


def p_value_text(log_p_value: float) -> str:
    return f"{Decimal(log_p_value).exp():.2g}"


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
