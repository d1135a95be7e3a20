"""DNA motifs, a word at a time. Bases are 0 to 3 for A, C, G and T; any larger code is ambiguous.

A motif or a background is a list with a table for each position: `tables[i][oldest, ..., latest, base]` is
P(base at i | as many of the bases before it as the table has axes for). Scores are in bits.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

Tables = Sequence[Any]
Word = Sequence[int]
TIE = 1e-9  # scores this close differ only by rounding


def words(width: int) -> Iterator[Word]:
    return product(range(4), repeat=width)


def reverse_complement(word: Word) -> Word:
    return [3 - base for base in reversed(word)]


def estimate(sites: Sequence[Word], order: int, pseudocount: float) -> Tables:
    """(count + pseudocount) / its total over the four bases, for each position and context."""
    tables = []
    for i in range(len(sites[0])):
        first = max(i - order, 0)
        counts = np.full((4,) * (i + 1 - first), pseudocount, np.float64)
        for site in sites:
            if max(site[first : i + 1]) < 4:
                counts[tuple(site[first : i + 1])] += 1
        tables.append(counts / counts.sum(-1, keepdims=True))
    return tables


def probability(tables: Tables, word: Word) -> float:
    return math.prod(float(table[tuple(word[i + 1 - table.ndim : i + 1])]) for i, table in enumerate(tables))


def score(motif: Tables, background: Tables, word: Word) -> float:
    """log2 P(word | motif) / P(word | background)."""
    ours = probability(motif, word)
    return math.log2(ours / probability(background, word)) if ours else -math.inf


def entropy(motif: Tables) -> float:
    return -sum(p * math.log2(p) for word in words(len(motif)) if (p := probability(motif, word)))


def relative_entropy(motif: Tables, background: Tables) -> float:
    return sum(p * score(motif, background, word) for word in words(len(motif)) if (p := probability(motif, word)))


def p_value(motif: Tables, background: Tables, threshold: float) -> float:
    """The probability that a word of the background scores at least `threshold`."""
    reaching = (word for word in words(len(motif)) if score(motif, background, word) >= threshold - TIE)
    return math.fsum(probability(background, word) for word in reaching)


def windows(sequence: Word, width: int, both_strands: bool) -> Iterator[tuple[int, str, Word]]:
    """The start, strand and word of each window that has no ambiguous base."""
    for start in range(len(sequence) - width + 1):
        if max(word := sequence[start : start + width]) < 4:
            yield start, "+", word
            if both_strands:
                yield start, "-", reverse_complement(word)


def scan(
    motif: Tables, background: Tables, sequence: Word, threshold: float, both_strands: bool = True
) -> list[tuple[int, str, float]]:
    """The start, strand and score of each possible site that reaches the threshold."""
    hits = []
    for start, strand, word in windows(sequence, len(motif), both_strands):
        if (bits := score(motif, background, word)) >= threshold and bits > -math.inf:
            hits.append((start, strand, bits))
    return hits


def q_values(p_values: Sequence[float], n_tests: int) -> list[float]:
    """Benjamini and Hochberg's, when the tests that are not listed have a p-value of 1."""
    rates = [p * n_tests / sum(other <= p * (1 + TIE) for other in p_values) for p in p_values]
    return [
        min([1.0] + [r for r, other in zip(rates, p_values, strict=True) if other >= p * (1 - TIE)]) for p in p_values
    ]


def best_site(motif: Tables, background: Tables, sequence: Word, start: int, end: int) -> float:
    """The highest score of a window that overlaps an interval, or that has bases on both sides of an empty one."""
    hits = scan(motif, background, sequence, -math.inf)
    return max((bits for at, _, bits in hits if at < end and at + len(motif) > start), default=-math.inf)


def fisher_p_value(hits: int, n_sequences: int, control_hits: int, n_controls: int) -> float:
    """Fisher's exact test, one-sided: the chance that so many of all the hits, or more, fall among the sequences."""
    total = hits + control_hits
    ways = sum(math.comb(n_sequences, k) * math.comb(n_controls, total - k) for k in range(hits, total + 1))
    return ways / math.comb(n_sequences + n_controls, total)


def site_odds(motif: Tables, chain: Any, sequence: Word, both_strands: bool) -> Any:
    """P(window | motif) / P(window | the background `chain`, the bases before it), as (strands, positions).

    A context restarts after an ambiguous base; while it is short, the chain is averaged over what is missing.
    """
    by_base, known = [], 0
    for i, base in enumerate(sequence):
        known = min(known + 1, chain.ndim) if base < 4 else 0
        by_base.append(chain[(..., *sequence[i + 1 - known : i + 1])].mean())
    odds = np.zeros((1 + both_strands, len(sequence)))
    for start, strand, word in windows(sequence, len(motif), both_strands):
        odds[int(strand == "-"), start] = probability(motif, word) / math.prod(by_base[start : start + len(motif)])
    return odds


def site_posteriors(odds: Any, width: int, rate: float) -> tuple[Any, float]:
    """P(a site starts here), and the log-likelihood ratio, when sites may not overlap. It lists every set of them.

    `odds` are weighted by each strand's share. A site starts with probability `rate`, else a background base follows.
    """

    def paths(position: int) -> Iterator[tuple[list[tuple[int, int]], float]]:
        if position == odds.shape[1]:
            yield [], 1.0
            return
        for rest, weight in paths(position + 1):
            yield rest, (1 - rate) * weight
        for strand in np.flatnonzero(odds[:, position]).tolist():
            for rest, weight in paths(position + width):
                yield [(strand, position), *rest], rate * odds[strand, position] * weight

    weights, total = np.zeros(odds.shape), 0.0
    for sites, weight in paths(0):
        total += weight
        for site in sites:
            weights[site] += weight
    return weights / total, math.log(total)


def discovery_step(
    motif: Tables, chain: Any, sequences: Sequence[Word], rate: float, shares: Sequence[float], any_number: bool
) -> tuple[Any, float]:
    """The expected counts of a weight matrix, and the log-likelihood ratio. `shares` has an entry for each strand.

    Unless `any_number`, a sequence has one site, with probability `rate`, at any of its windows alike.
    """
    counts, log_ratio = np.zeros((len(motif), 4)), 0.0
    for sequence in sequences:
        if not (places := list(windows(sequence, len(motif), len(shares) == 2))) and not any_number:
            continue
        odds = site_odds(motif, chain, sequence, len(shares) == 2) * np.array(shares)[:, None]
        if any_number:
            posteriors, own = site_posteriors(odds, len(motif), rate)
        else:
            joint = rate * odds * len(shares) / len(places)
            posteriors, own = joint / (joint.sum() + 1 - rate), math.log(joint.sum() + 1 - rate)
        log_ratio += own
        for start, strand, word in places:
            counts[range(len(motif)), word] += posteriors[int(strand == "-"), start]
    return counts, log_ratio
