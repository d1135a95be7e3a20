"""Score the spans that passed the filters: in all, and domain by domain, less what their composition explains.

In a protein, the bias is measured against a second null model, which emits what the states of the domain emit on
average, in any order (HMMER3's "null2"). In DNA, the background is moved towards the envelope's own composition.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.alphabets import nucleotide_letters
from ...core.arrays import Floats, Integers, bounds_of
from ...engine.parallel import stop_if_abandoned
from ...engine.profile.forward import reweighted_totals
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import Aligned, align_hits
from .aligning import a2m_rows
from .background import BIT, GLOCAL_BOUND, Tail, frequencies, length_log_probability, meanings
from .envelopes import Envelopes, SpanSummary, find_envelopes
from .hits import Domain
from .model import Profile

_BIASED_PRIOR = np.log(1 / 256)  # the odds of the second null model to the first
_RESIDUES_AT_ONCE = 1 << 15  # so that the arrays with a number for each residue stay in the cache

_OWN_COMPOSITION = 0.75  # the envelope's share in the background of DNA


class Scored(NamedTuple):
    """A span with at least one domain."""

    span: int
    score: float
    bias: float
    p_value: float
    domains: tuple[Domain, ...]
    expected_domains: float
    n_regions: int
    n_split: int


def score_spans(
    profile: Profile,
    mode: str,
    codes: Integers,
    spans: Integers,
    origins: Integers,
    letters: bytes | None,
    window: int | None = None,
) -> Iterator[Scored]:
    """Positions count from each span's `origins`. A domain scores as alone in its span or, for DNA, in a `window`.

    Alignments are spelled with the `letters` of the codes, if they are known.
    """
    groups = (spans[:, 1] - spans[:, 0]).cumsum() // _RESIDUES_AT_ONCE
    for first, last in pairwise([*np.flatnonzero(np.diff(groups, prepend=-1)).tolist(), len(spans)]):
        stop_if_abandoned()
        yield from _score_group(profile, mode, codes, spans[first:last], origins[first:last], letters, window, first)


def _score_group(
    profile: Profile,
    mode: str,
    codes: Integers,
    spans: Integers,
    origins: Integers,
    letters: bytes | None,
    window: int | None,
    first: int,
) -> list[Scored]:
    assert profile.calibration is not None
    nodes, tail = profile.nodes(mode), profile.calibration.forward if mode == "local" else GLOCAL_BOUND
    excess = profile.excess_odds if window is None else np.zeros_like(profile.excess_odds)
    envelopes, summary = find_envelopes(nodes, excess, codes, spans)
    owners, starts, sizes, corrections = envelopes
    if not len(owners):
        return []
    lengths = spans[owners, 2] if window is None else np.maximum(sizes, window)
    alone = np.column_stack([starts, starts + sizes, lengths])
    aligned = align_hits(nodes, codes, alone, known_single=True)
    places = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)  # of the envelopes' residues
    counts, is_alone = _code_counts(codes[places], sizes, len(nodes.odds)), np.isnan(corrections)
    corrections[is_alone] = second_null(excess, aligned.usage, counts)[is_alone]
    summary.corrections[:] += np.bincount(owners, corrections * is_alone, len(spans))
    if window is None:
        bits, biases = _corrected(aligned.totals + (lengths - sizes) * _stay(lengths), corrections, lengths)
    else:
        bits, biases = _corrected_dna(profile, nodes, codes, alone, counts, aligned.totals)
    begin, end, first_node, end_node, accuracy = extents(aligned, sizes)
    starts = starts - origins[owners]
    columns = starts, starts + sizes, starts + begin, starts + end, first_node, end_node, bits, biases, accuracy
    text = np.frombuffer(letters or nucleotide_letters(codes[places], profile.alphabet), np.uint8)
    spelled = text[places] if letters else text
    rows, digits = a2m_rows(spelled, bounds_of(sizes), aligned.paths, aligned.confidence, len(nodes), trim=True)
    texts = [row.strip("-") for row in rows], [row.strip(".") for row in digits]
    domains = list(map(Domain, *(column.tolist() for column in (*columns, tail.exponential_p_values(bits))), *texts))
    bounds = owners.searchsorted(np.arange(len(spans) + 1)).tolist()
    groups = (tuple(each for each in domains[a:b] if each.score > -np.inf) for a, b in pairwise(bounds))
    overall = (column.tolist() for column in _overall(spans[:, 2], envelopes, summary, aligned.totals, tail))
    fields = range(first, first + len(spans)), *overall, groups, *(column.tolist() for column in summary[2:])
    return [scored for scored in map(Scored, *fields) if scored.domains]


def _overall(
    lengths: Integers, envelopes: Envelopes, summary: SpanSummary, totals: Floats, tail: Tail
) -> tuple[Floats, ...]:
    """Each span's score, bias and P-value. Lest a biased stretch bury its good domains, they also score alone."""
    is_good = totals > envelopes.corrections
    size, total, correction = (
        np.bincount(envelopes.owners[is_good], values[is_good], len(lengths)).astype(float)
        for values in (envelopes.sizes, totals, envelopes.corrections)
    )
    whole = _corrected(summary.totals, summary.corrections, lengths)
    parts = _corrected(total + (lengths - size) * _stay(lengths), correction, lengths)
    bits, biases = np.where((size > 0) & (parts[0] > whole[0]), parts, whole)
    return bits, biases, tail.exponential_p_values(bits)


def _stay(lengths: Integers) -> Floats:
    return -np.log1p(3 / lengths)


def _corrected(totals: Floats, corrections: Floats, lengths: Integers) -> tuple[Floats, Floats]:
    """The score and the bias, in bits."""
    bias = np.logaddexp(0.0, corrections + _BIASED_PRIOR)
    return (totals - length_log_probability(lengths) - bias) / BIT, bias / BIT


def _corrected_dna(
    profile: Profile, nodes: Nodes, codes: Integers, spans: Integers, counts: Floats, totals: Floats
) -> tuple[Floats, Floats]:
    """The same for a match that is the only one in its window, as nhmmer scores it."""
    own = np.minimum(against_own_composition(profile, nodes, codes, spans, counts), totals)
    starts, ends, lengths = spans.T
    rest = -(lengths - (ends - starts)) * np.log1p(2 / lengths) - length_log_probability(lengths)
    return (own + rest) / BIT, np.subtract(totals, own, out=np.zeros(len(own)), where=own > -np.inf) / BIT


def _code_counts(codes: Integers, sizes: Integers, n_codes: int) -> Floats:
    """(envelopes, codes)."""
    keys = np.arange(0, len(sizes) * n_codes, n_codes).repeat(sizes) + codes
    return np.bincount(keys, minlength=len(sizes) * n_codes).reshape(-1, n_codes).astype(float)


def second_null(excess: Floats, usage: Floats, counts: Floats) -> Floats:
    """Its log odds to the background, which the flanks and inserts emit."""
    excess = usage[:, 0] @ excess[1:, : counts.shape[1]]
    return (counts * np.log(np.maximum(1 + excess / counts.sum(1, keepdims=True), 1e-300))).sum(1)


def against_own_composition(profile: Profile, nodes: Nodes, codes: Integers, spans: Integers, counts: Floats) -> Floats:
    """The log weight of each span, when the background is more like it."""
    own = counts @ meanings(profile.alphabet) / counts.sum(1, keepdims=True) / frequencies(profile.alphabet)
    log_factors = -np.log(_OWN_COMPOSITION * own + 1 - _OWN_COMPOSITION) @ meanings(profile.alphabet).T
    return reweighted_totals(nodes, log_factors, codes, spans)


def extents(aligned: Aligned, sizes: Integers) -> tuple[Integers, Integers, Integers, Integers, Floats]:
    """Each alignment's start and end within its envelope, its first and end node, and its accuracy."""
    firsts = sizes.cumsum() - sizes
    matched = np.append(np.flatnonzero(aligned.paths > 0), len(aligned.paths) - 1)  # a stop, for one with no path
    first, last = matched[matched.searchsorted(firsts)], matched[matched[:-1].searchsorted(firsts + sizes) - 1]
    accuracy = np.add.reduceat(aligned.confidence, firsts) / sizes
    return first - firsts, last + 1 - firsts, aligned.paths[first] - 1, aligned.paths[last], accuracy
