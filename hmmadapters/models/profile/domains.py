"""Align and score each envelope as one domain, less what its composition explains.

In a protein, the bias is measured against a second null model, which emits what the states of the domain emit on
average, in any order (HMMER3's "null2"). In DNA, the background is moved towards the envelope's own composition.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...engine.profile.forward import reweighted_totals
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import Aligned, hit_boundaries
from .background import frequencies, meanings
from .envelopes import find_regions, split
from .profile import Profile

_OWN_COMPOSITION = 0.75  # the envelope's share in the background of DNA


class Envelopes(NamedTuple):
    owners: Integers  # the index of each one's span
    starts: Integers
    sizes: Integers
    corrections: Floats  # the log odds of the second null model; NaN where its region had no other domain


class Survey(NamedTuple):
    """By span."""

    totals: Floats
    corrections: Floats  # of the crowded regions
    expected_domains: Floats
    n_regions: Integers
    n_crowded: Integers


def find_envelopes(nodes: Nodes, excess: Floats, codes: Integers, spans: Integers) -> tuple[Envelopes, Survey]:
    boundaries = hit_boundaries(nodes, codes, spans)
    regions, corrections = find_regions(boundaries, len(nodes)), np.zeros(len(spans))
    owners = boundaries.firsts.searchsorted(regions.starts, "right") - 1
    starts, sizes = regions.starts - boundaries.firsts[owners] + spans[owners, 0], regions.ends - regions.starts
    found = [np.array([owners, starts, sizes, np.full(len(sizes), np.nan)]).T[~regions.is_crowded]]
    for index in np.flatnonzero(regions.is_crowded):
        owner, start = owners[index], starts[index]
        parts, odds = split(nodes, codes[start : start + sizes[index]], int(spans[owner, 2]), excess)
        logs = np.log(np.maximum(odds, 1e-300))
        corrections[owner] += logs.sum()
        found += [np.array([[owner, start + first, last - first, logs[first:last].sum()]]) for first, last in parts]
    table = np.concatenate(found)
    table = table[table[:, 1].argsort()].T
    counts = (np.bincount(each, minlength=len(spans)) for each in (owners, owners[regions.is_crowded]))
    survey = Survey(boundaries.totals, corrections, np.add.reduceat(boundaries.begins, boundaries.firsts), *counts)
    owners, starts, sizes = table[:3].astype(np.int64)
    return Envelopes(owners, starts, sizes, table[3]), survey


def code_counts(codes: Integers, envelopes: Envelopes, n_codes: int) -> Floats:
    """(envelopes, codes)."""
    sizes = envelopes.sizes
    places = np.arange(sizes.sum()) + (envelopes.starts - sizes.cumsum() + sizes).repeat(sizes)
    keys = np.arange(0, len(sizes) * n_codes, n_codes).repeat(sizes) + codes[places]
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
