"""Motifs at a varying distance before a site: ribosome-binding sites, promoter boxes and branch points.

Each is a first-order chain of six bases. A site has at most one of them.
"""

from typing import NamedTuple

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Floats, Integers
from ...core.errors import InvalidModel
from ...engine.segments.periodic import Words
from ...training.em import EM
from ...training.markov import shortened
from .genome import WORD_WIDTH
from .parameters import check_shapes

_ITERATIONS = 8
_BASES = np.indices([4] * WORD_WIDTH).reshape(WORD_WIDTH, -1)  # of each word
_PAIRS = 4 * _BASES[:-1] + _BASES[1:]


class UpstreamMotifs(NamedTuple):
    motifs: Floats  # (motifs, 4096): log-odds of a word, against noncoding DNA
    places: Floats  # (motifs, reach): P(motif, where it ends); the rest is P(none)

    def check(self, n_motifs: int, reach: int) -> None:
        check_shapes(self, motifs=(n_motifs, 4**WORD_WIDTH), places=(n_motifs, reach))
        if self.places.min() < 0 or self.places.sum() >= 1:
            raise InvalidModel("'places' are probabilities, whose sum must be below 1")

    def log_odds(self, words: Words, sites: Integers) -> Floats:
        """Of what lies before each site, summed over the motifs and their places."""
        excess = self.places.T @ np.exp(self.motifs) - self.places.sum(axis=0)[:, None]
        return np.log1p(words.window_sums(excess, sites - len(excess)))


def windows_before(words: Words, sites: Integers, reach: int) -> Integers:
    """A row of words for each site, unless one of them is unknown."""
    windows = np.lib.stride_tricks.sliding_window_view(words.values, reach)[sites - reach]
    return np.asarray(windows[windows.max(axis=1) < words.n_words])


def learn_motifs(windows: Integers, seeds: tuple[str, ...], places: Floats, noncoding: Floats) -> UpstreamMotifs:
    """By EM, from a word like each motif and a guess at its places. `noncoding` are counts of words."""
    windows = windows.astype(np.intp)
    null = _chain(np.tile(shortened(noncoding, 2) + 1, (WORD_WIDTH - 1, 1)))
    seeded = np.array([np.where(DNA.encode(seed)[:, None] == _BASES, 0.7, 0.1).prod(axis=0) for seed in seeds])

    def e_step(model: tuple[Floats, Floats]) -> tuple[Floats, float]:
        odds, places = model
        shares = odds.take(windows, axis=1) * places[:, None]
        totals = shares.sum(axis=0) @ np.ones(windows.shape[1]) + 1 - places.sum()
        shares /= totals[:, None]
        return shares, float(np.log(totals).sum())

    def m_step(_: object, shares: Floats) -> tuple[Floats, Floats]:
        counts = np.array([np.bincount(windows.ravel(), each.ravel(), len(null)) for each in shares]) + 10 * seeded
        chains = [_chain(np.array([np.bincount(pairs, each) for pairs in _PAIRS])) for each in counts]
        return np.array(chains) / null, (np.ones(len(windows)) @ shares + 0.01) / (len(windows) + 2)

    odds, places = EM((seeded / null, places), e_step, m_step).run(_ITERATIONS, tol=0).model
    return UpstreamMotifs(np.log(odds), places)


def _chain(pair_counts: Floats) -> Floats:
    """P(each word), from counts of the pairs of bases at each of its places."""
    pairs = pair_counts.reshape(-1, 4, 4)
    probabilities = pairs[0] / pairs[0].sum()
    for step in pairs[1:]:
        probabilities = probabilities[..., None] * (step / step.sum(axis=1, keepdims=True))
    return np.asarray(probabilities.ravel())
