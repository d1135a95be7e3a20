"""Find the domains of the spans that passed the filters, and score them, less what their composition explains.

The steps and thresholds are those that HMMER3's user's guide gives.
The posterior probabilities that a domain begins or ends at each place mark out regions. Most hold one domain, and are
its envelope. In the others, the hits of random paths are clustered.

In a protein, the bias is measured against a second null model, which emits what the states of the domain emit on
average, in any order (HMMER3's "null2"). In DNA, the background is moved towards the envelope's own composition.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.alphabets import nucleotide_letters
from ...core.arrays import Floats, Integers, run_bounds
from ...engine.parallel import stop_if_abandoned
from ...engine.profile.clusters import clusters_of
from ...engine.profile.forward import reweighted_totals, spans_of
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import Boundaries, align_hits, hit_boundaries
from ...engine.profile.spelling import a2m_rows
from ...engine.profile.tracebacks import MAX_CELLS, sample_paths
from ...formats.alignments import tenths
from .background import BIT, GLOCAL_BOUND, Tail, frequencies, length_log_probability, meanings, serial_product
from .hits import Domain
from .model import Profile

_PRESENT = 0.25  # a region has a residue that is at least this likely to lie in a domain,
_ABSENT = 0.10  # and ends where one is less likely than this to continue
_SEVERAL = 0.20  # the expected number of domains that end before some place in it, and that begin after
_SAMPLES = 200
_OVERLAP, _DRIFT = 0.8, 4  # like hits share this much of the shorter, and have an end within so many diagonals
_RARE_END = 0.02  # an envelope reaches to the outermost ends that this share of its hits has
_CELLS, _DOMAINS = 1 << 22, 8  # a tandem array is cut into regions of about so many cells, or domains if more
_BIASED_PRIOR = np.log(1 / 256)  # the odds of the second null model to the first
_RESIDUES_AT_ONCE = 1 << 15  # so that the arrays with a number for each residue stay in the cache

_OWN_COMPOSITION = 0.75  # the envelope's share in the background of DNA


class Regions(NamedTuple):
    starts: Integers  # as indices of the places of `Boundaries`
    ends: Integers
    is_crowded: np.ndarray  # whether it seems to hold several domains


def find_regions(boundaries: Boundaries, n_nodes: int) -> Regions:
    begun, ended = boundaries.begins.cumsum(), boundaries.ends.cumsum()
    inside = begun - ended
    continuing = inside - boundaries.begins
    edges = (continuing < _ABSENT).nonzero()[0]
    longest = max(_CELLS // n_nodes, min(_DOMAINS * n_nodes, MAX_CELLS // n_nodes))
    for index in (edges[1:] - edges[:-1] > longest).nonzero()[0][::-1]:
        edges = np.insert(edges, index + 1, list(_cuts(continuing, edges[index], edges[index + 1], longest)))
    present = (np.maximum.reduceat(inside, edges)[:-1] >= _PRESENT).nonzero()[0]
    starts, ends = edges[present], edges[present + 1]
    # Among the places that enough ends precede, the first has the most begins after it.
    earliest = np.minimum(ended.searchsorted(ended[starts] + _SEVERAL), ends)
    return Regions(starts, ends, begun[ends - 1] - begun[earliest - 1] + boundaries.begins[earliest - 1] >= _SEVERAL)


def _cuts(continuing: Floats, start: int, end: int, longest: int) -> Iterator[int]:
    while end - start > longest:
        start += longest // 2 + int(continuing[start + longest // 2 : start + longest].argmin())
        yield start


def split(nodes: Nodes, codes: Integers, length: int, excess: Floats) -> tuple[list[tuple[int, int]], Floats]:
    """The envelopes of a crowded region, which may overlap, and each residue's odds under the second null model."""
    hits, mean_excess = sample_paths(nodes, codes, length, _SAMPLES, excess)
    clusters = clusters_of(hits, _OVERLAP, _DRIFT, _RARE_END)
    likely = sorted(clusters[clusters[:, 0] >= _PRESENT * _SAMPLES].tolist(), reverse=True)
    envelopes: list[tuple[int, int]] = []
    for _, start, end in likely:  # a likelier one displaces those that lie in much the same place
        if start < end and not any(coincide((start, end), other) for other in envelopes):
            envelopes.append((start, end))
    return sorted(envelopes), 1 + mean_excess


def coincide(one: tuple[int, int], other: tuple[int, int]) -> bool:
    (a, b), (c, d) = one, other
    return min(b, d) - max(a, c) >= _OVERLAP * min(b - a, d - c)


class Envelopes(NamedTuple):
    owners: Integers  # the index of each one's span
    starts: Integers
    sizes: Integers
    corrections: Floats  # the log odds of the second null model; NaN where its region had no other domain


class SpanSummary(NamedTuple):
    """By span."""

    totals: Floats
    corrections: Floats  # of the crowded regions
    expected_domains: Floats
    n_regions: Integers
    n_crowded: Integers


def find_envelopes(nodes: Nodes, excess: Floats, codes: Integers, spans: Integers) -> tuple[Envelopes, SpanSummary]:
    boundaries = hit_boundaries(nodes, codes, spans)
    regions, corrections = find_regions(boundaries, len(nodes)), np.zeros(len(spans))
    owners = boundaries.firsts.searchsorted(regions.starts, "right") - 1
    starts, sizes = regions.starts - boundaries.firsts[owners] + spans[owners, 0], regions.ends - regions.starts
    found = [np.array([owners, starts, sizes, np.full(len(sizes), np.nan)]).T[~regions.is_crowded]]
    for index in regions.is_crowded.nonzero()[0]:
        owner, start = owners[index], starts[index]
        parts, odds = split(nodes, codes[start : start + sizes[index]], int(spans[owner, 2]), excess)
        logs = np.log(np.maximum(odds, 1e-300))
        corrections[owner] += logs.sum()
        found += [np.array([[owner, start + first, last - first, logs[first:last].sum()]]) for first, last in parts]
    table = np.concatenate(found)
    table = table[table[:, 1].argsort()].T
    counts = (np.bincount(each, minlength=len(spans)) for each in (owners, owners[regions.is_crowded]))
    summary = SpanSummary(
        boundaries.totals, corrections, np.add.reduceat(boundaries.begins, boundaries.firsts), *counts
    )
    owners, starts, sizes = table[:3].astype(np.int64)
    return Envelopes(owners, starts, sizes, table[3]), summary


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
    assert profile.calibration is not None
    nodes, tail = profile.nodes(mode), profile.calibration.forward if mode == "local" else GLOCAL_BOUND
    excess = profile.excess_odds if window is None else np.zeros_like(profile.excess_odds)

    def score_group(first: int, spans: Integers) -> list[Scored]:
        envelopes, summary = find_envelopes(nodes, excess, codes, spans)
        owners, starts, sizes, corrections = envelopes
        if not len(owners):
            return []
        lengths = spans[owners, 2] if window is None else np.maximum(sizes, window)
        alone = spans_of(starts, starts + sizes, lengths)
        aligned = align_hits(nodes, codes, alone, known_single=True)
        firsts = sizes.cumsum() - sizes
        places = np.arange(len(aligned.paths)) + (starts - firsts).repeat(sizes)  # of the envelopes' residues
        counts, is_alone = _code_counts(codes[places], sizes, len(nodes.odds)), np.isnan(corrections)
        corrections[is_alone] = second_null(excess, aligned.usage, counts)[is_alone]
        summary.corrections[:] += np.bincount(owners, corrections * is_alone, len(spans))
        if window is None:
            bits, biases = _corrected(aligned.totals + (lengths - sizes) * _stay(lengths), corrections, lengths)
        else:
            bits, biases = _corrected_dna(profile, nodes, codes, alone, counts, aligned.totals)
        paths, accuracy = (
            (aligned.paths, tenths(aligned.confidence)),
            np.add.reduceat(aligned.confidence, firsts) / sizes,
        )
        if letters is None:  # the reverse strand has none of its own
            text, places = nucleotide_letters(codes[places], profile.alphabet), alone + (firsts - starts)[:, None]
        else:
            text, places = letters, alone
        rows, digits, (begin, end, *on_nodes) = a2m_rows(text, places, *paths, len(nodes), trim=True, pad=False)
        starts = starts - origins[first + owners]
        columns = starts, starts + sizes, starts + begin, starts + end, *on_nodes, bits, biases, accuracy
        values = (column.tolist() for column in (*columns, tail.exponential_p_values(bits)))
        domains = tuple(map(Domain, *values, rows, digits))
        bounds = owners.searchsorted(np.arange(len(spans) + 1)).tolist()
        groups = [domains[a:b] for a, b in pairwise(bounds)]
        if bits.min() == -np.inf:
            groups = [tuple(each for each in group if each.score > -np.inf) for group in groups]
        overall = (column.tolist() for column in _overall(spans[:, 2], envelopes, summary, aligned.totals, tail))
        fields = range(first, first + len(spans)), *overall, groups, *(column.tolist() for column in summary[2:])
        return [scored for scored in map(Scored, *fields) if scored.domains]

    groups = (spans[:, 1] - spans[:, 0]).cumsum() // _RESIDUES_AT_ONCE
    for first, last in pairwise(run_bounds(groups).tolist() if len(spans) else ()):
        stop_if_abandoned()
        yield from score_group(first, spans[first:last])


def _overall(
    lengths: Integers, envelopes: Envelopes, summary: SpanSummary, totals: Floats, tail: Tail
) -> tuple[Floats, ...]:
    """Each span's score, bias and P-value. Lest a biased stretch bury its good domains, they also score alone."""
    is_good = totals > envelopes.corrections
    size, total, correction = (
        np.bincount(envelopes.owners[is_good], values[is_good], len(lengths)).astype(float)
        for values in (envelopes.sizes, totals, envelopes.corrections)
    )
    whole_and_parts = np.array([summary.totals, total + (lengths - size) * _stay(lengths)])
    scores = np.array(_corrected(whole_and_parts, np.array([summary.corrections, correction]), lengths))
    bits, biases = np.where((size > 0) & (scores[0, 1] > scores[0, 0]), scores[:, 1], scores[:, 0])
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
    excess = serial_product(usage[:, 0], excess[1:, : counts.shape[1]])
    return (counts * np.log(np.maximum(1 + excess / counts.sum(1, keepdims=True), 1e-300))).sum(1)


def against_own_composition(profile: Profile, nodes: Nodes, codes: Integers, spans: Integers, counts: Floats) -> Floats:
    """The log weight of each span, when the background is more like it."""
    own = counts @ meanings(profile.alphabet) / counts.sum(1, keepdims=True) / frequencies(profile.alphabet)
    log_factors = -np.log(_OWN_COMPOSITION * own + 1 - _OWN_COMPOSITION) @ meanings(profile.alphabet).T
    return reweighted_totals(nodes, log_factors, codes, spans)
