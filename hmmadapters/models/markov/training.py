"""Estimate a chain's tables from sequences."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.probabilities import normalised
from ...spec.sequences import Batch
from ...training.markov import count_in, words_of
from .tables import Rows, Tables, without_end


def estimated(rows: Rows, batch: Batch, weights: Floats, pseudocount: float, is_anchored: bool) -> Tables:
    """Counts, normalised. A context that has none borrows from its longest ending that has some."""
    anywhere, opening = _counts(rows, batch, weights, is_anchored or rows.has_ends)
    allowed = np.append(np.ones(rows.n_symbols), float(rows.has_ends))

    def shares(counts: Floats, otherwise: Floats) -> Floats:
        counts = counts + pseudocount * allowed
        totals = counts.sum(-1, keepdims=True)
        return counts / totals if totals.all() else normalised(counts, totals, np.broadcast_to(otherwise, counts.shape))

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


def _counts(rows: Rows, batch: Batch, weights: Floats, with_openings: bool) -> tuple[list[Floats], list[Floats]]:
    """Tables of what follows each length of context: anywhere, and at the sequences' starts. No ambiguity counts."""
    n, width = rows.n_symbols, rows.order + 1
    # Unknown symbols on each side of every sequence keep words from running into the next.
    codes = np.insert(batch.values.astype(np.min_scalar_type(rows.n_codes), copy=False), batch.bounds, n)
    firsts = batch.bounds + np.arange(1, len(batch) + 2)
    by_place = None if (weights == 1).all() else np.append(0, weights.repeat(np.diff(firsts)))
    resumed = np.flatnonzero((codes[:-1] >= n) & (codes[1:] < n)) + 1

    def count_at(starts: Integers, length: int, weights: Floats | None) -> Any:
        words = words_of(codes.take(starts[:, None] + np.arange(length), mode="clip"), length, n)
        return np.bincount(words[:, 0], weights, n**length + 1)[:-1].reshape([n] * length)

    def with_ends(words: Floats, chosen: Any) -> Floats:
        length, table = words.ndim - 1, np.zeros((*words.shape[:-1], n + 1))
        table[..., :n] = words
        if rows.has_ends:
            table[..., n] = count_at(firsts[1:] - 1 - length, length, weights * chosen) if length else weights @ chosen
        return table

    # A shorter word is the end of a longer one, unless it follows an unknown symbol.
    words = [count_in(codes, width, n, by_place).reshape([n] * width)]
    for length in range(rows.order, 0, -1):
        words.insert(0, words[0].sum(0) + count_at(resumed, length, None if by_place is None else by_place[resumed]))
    lengths, widths = np.diff(batch.bounds), range(1, rows.n_openings + 1) if with_openings else ()
    openings = [with_ends(count_at(firsts[:-1], each, weights), lengths == each - 1) for each in widths]
    return [with_ends(each, lengths > 0) for each in words], openings
