"""Estimate a chain's tables from sequences."""

import numpy as np

from ...core.arrays import Floats
from ...core.probabilities import normalised
from ...spec.sequences import Batch
from .tables import Rows, Tables, without_end


def estimated(rows: Rows, batch: Batch, weights: Floats, pseudocount: float, is_anchored: bool) -> Tables:
    """Counts, normalised. A context that has none borrows from its longest ending that has some."""
    within, opening = rows.counts(batch, weights)
    anywhere = [each + (opening[length] if length < len(opening) else 0.0) for length, each in enumerate(within)]
    for length in reversed(range(rows.order)):
        anywhere[length] = anywhere[length] + anywhere[length + 1].sum(0)
    allowed = np.append(np.ones(rows.n_symbols), float(rows.has_ends))

    def shares(counts: Floats, otherwise: Floats) -> Floats:
        counts = counts + pseudocount * allowed
        return normalised(counts, counts.sum(-1, keepdims=True), np.broadcast_to(otherwise, counts.shape))

    general = [shares(anywhere[0], allowed / allowed.sum())]
    if rows.has_ends:  # a sequence's first symbol was no chance to end, so it says nothing about ending
        ends, goes_on = anywhere[0][-1], anywhere[0][:-1].sum() - opening[0].sum()
        total = ends + goes_on + pseudocount * (rows.n_symbols + 1)
        end = (ends + pseudocount) / total if total > 0 else general[0][-1]
        general = [np.append((1 - end) * without_end(general[0])[:-1], end)]
    for counts in anywhere[1:]:
        general.append(shares(counts, general[-1]))
    openings = general[: rows.n_openings]
    if is_anchored and rows.order:
        openings = [shares(counts, otherwise) for counts, otherwise in zip(opening, openings, strict=True)]
    return Tables(general[-1], [without_end(openings[0]), *openings[1:]])
