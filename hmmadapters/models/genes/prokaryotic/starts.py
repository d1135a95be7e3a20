"""What marks a gene's start: its codon, the bases at fixed places around it, and motifs at varying distances.

One motif is seeded as a ribosome-binding site and one as a promoter box, which leaderless genes have instead.
Both are then learnt freely, with their distances and the share of genes that have neither.
"""

from typing import NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers
from ....core.errors import InvalidModel
from ....engine.segments.periodic import Spans, Words
from ....training.em import EM
from ....training.markov import conditionals, shortened
from ..genome import WORD_WIDTH
from ..parameters import check_shapes

UPSTREAM, DOWNSTREAM = 45, 33  # bases before the start codon, and after it
REACH = 36  # a motif ends within this many bases before the start codon
_SEEDS = ("AGGAGG", "TATAAT")
_ITERATIONS = 8
_BASES = np.indices([4] * WORD_WIDTH).reshape(WORD_WIDTH, -1)  # of each word
_PAIRS = 4 * _BASES[:-1] + _BASES[1:]


class StartModel(NamedTuple):
    upstream: Floats  # (UPSTREAM, 16): log-odds of a base given the one before, against noncoding DNA
    downstream: Floats  # (DOWNSTREAM, 16): the same, against coding DNA
    motifs: Floats  # (2, 4096): log-odds of a word, against noncoding DNA
    places: Floats  # (2, REACH): P(motif, where it ends); the rest is P(none)

    def check(self) -> None:
        check_shapes(self, upstream=(UPSTREAM, 16), downstream=(DOWNSTREAM, 16))
        check_shapes(self, motifs=(len(_SEEDS), 4**WORD_WIDTH), places=(len(_SEEDS), REACH))
        if self.places.min() < 0 or self.places.sum() >= 1:
            raise InvalidModel("'places' are probabilities, whose sum must be below 1")

    def log_odds(self, words: Words, starts: Integers) -> list[Floats]:
        """Of the upstream bases, the downstream bases and the motifs."""
        odds = self.places.T @ np.exp(self.motifs)
        return [
            words.window_sums(self.upstream, starts - UPSTREAM),
            words.window_sums(self.downstream, starts + 3),
            np.log1p(words.window_sums(odds - self.places.sum(axis=0)[:, None], starts - REACH)),
        ]


def estimate_codons(words: Words, genes: Spans, noncoding: Floats) -> Floats:
    lasts = genes.starts[genes.opened] + 2, genes.ends[genes.closed] - 1
    counts = np.array([*(words.column_counts(each, 1, 3)[0] for each in lasts), shortened(noncoding, 3)]) + 0.5
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.log(shares[:2] / shares[2])


def estimate_starts(words: Words, starts: Integers, coding: Floats, noncoding: Floats) -> StartModel:
    """From the starts of genes, and word counts in and between genes."""
    return StartModel(
        _position_log_odds(words.column_counts(starts - UPSTREAM, UPSTREAM, 2), noncoding),
        _position_log_odds(words.column_counts(starts + 3, DOWNSTREAM, 2), np.tile(coding, (DOWNSTREAM // 3, 1))),
        *_learn_motifs(words, starts, noncoding),
    )


def _windows(words: Words, starts: Integers, width: int) -> Integers:
    """A row of words for each start, unless one of them is unknown."""
    windows = np.lib.stride_tricks.sliding_window_view(words.values, width)[starts]
    return windows[windows.max(axis=1) < words.n_words].astype(np.intp)


def _position_log_odds(counts: Floats, null_counts: Floats) -> Floats:
    return np.log(conditionals(counts + 1, 100) / conditionals(shortened(null_counts, 2), 100))


def _learn_motifs(words: Words, starts: Integers, noncoding: Floats) -> tuple[Floats, Floats]:
    """EM, with at most one motif before each start. A motif is a first-order chain."""
    windows = _windows(words, starts - REACH, REACH)
    null = _chain(np.tile(shortened(noncoding, 2) + 1, (WORD_WIDTH - 1, 1)))
    seeds = np.array([np.where(DNA.encode(seed)[:, None] == _BASES, 0.7, 0.1).prod(axis=0) for seed in _SEEDS])
    places = np.full((len(_SEEDS), REACH), 0.4 / REACH)
    places[0] = 0.04 * (abs(np.arange(REACH, 0, -1) - 8.5) < 5)  # ribosomes bind 3 to 12 bases before the start

    def e_step(model: tuple[Floats, Floats]) -> tuple[Floats, float]:
        odds, places = model
        shares = odds.take(windows, axis=1) * places[:, None]
        totals = shares.sum(axis=0) @ np.ones(REACH) + 1 - places.sum()
        shares /= totals[:, None]
        return shares, float(np.log(totals).sum())

    def m_step(_: object, shares: Floats) -> tuple[Floats, Floats]:
        counts = np.array([np.bincount(windows.ravel(), each.ravel(), words.n_words) for each in shares]) + 10 * seeds
        chains = [_chain(np.array([np.bincount(pairs, each) for pairs in _PAIRS])) for each in counts]
        return np.array(chains) / null, (np.ones(len(windows)) @ shares + 0.01) / (len(windows) + 2)

    odds, places = EM((seeds / null, places), e_step, m_step).run(_ITERATIONS, tol=0).model
    return np.log(odds), places


def _chain(pair_counts: Floats) -> Floats:
    """P(each word), from counts of the pairs of bases at each of its places."""
    pairs = pair_counts.reshape(-1, 4, 4)
    probabilities = pairs[0] / pairs[0].sum()
    for step in pairs[1:]:
        probabilities = probabilities[..., None] * (step / step.sum(axis=1, keepdims=True))
    return probabilities.ravel()
