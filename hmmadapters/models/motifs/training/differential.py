"""Search for the weight matrix that best tells sequences from their controls.

As in STREME (Bailey 2021), enriched words seed matrices, which are judged by the number of sequences that have a site.
Each step is one of EM with zero or one site a sequence, except that the controls' expected counts are subtracted, so
that what both sets share cancels. The matrix then grows or shrinks to the columns that differ from the background.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ....core.alphabets import NUCLEOTIDE_COMPLEMENTS
from ....core.arrays import Floats, Integers
from ....engine.parallel import map_in_order
from ....engine.windows.scanning import Pattern, WindowSearch
from ....engine.windows.word_kernel import count_sequences
from ....training.markov import words_of
from ..model.background import Background, words_ending
from ..prediction.enrichment import Comparison

MIN_WIDTH, MAX_WIDTH = 5, 30
_ROUNDS = [(60, 2), (16, 3), (5, 6)]  # successive halving: how many matrices take how many steps
_SEED_SHAPES = [(3, gap) for gap in range(9)] + [(4, gap) for gap in (-1, 0, 1, 2, 3, 4, 6, 8)]  # half, and gap
_SEEDS_A_SHAPE, _SEED_SHARE = 12, 0.8
_REACH = 8  # the columns that are looked at on each side
_COLUMN_CHI_SQUARE, _COLUMN_CHI_SQUARE_A_SITE = 7.0, 0.08  # what a column must earn, to be both real and of use
_COLUMN_PENALTY = 1.0  # nats, for what a column gains by fitting noise
_CHANCE_CHI_SQUARE = 8.0  # a column below this is taken to be background when sites are sought
_SEED_PRIOR, _MATRIX_PRIOR = 8, 40  # shapes of the gamma priors of a count in the controls


class Candidate(NamedTuple):
    counts: Floats  # (width, 4)
    matrix: Floats  # the probabilities that find its sites
    threshold: float = np.inf  # in bits, against the Markov background
    merit: float = 0.0


class Sites(NamedTuple):
    places: Integers
    is_reverse: Integers
    scores: Floats  # in bits, against the Markov background
    best: Floats  # of each sequence


class Search:
    """`width` fixes that of the matrices."""

    def __init__(self, data: Comparison, background: Background, both_strands: bool, width: int | None) -> None:
        self.data, self.both_strands, self.width = data, both_strands, width
        self.frequencies = background.of_single_bases().probabilities
        # Running sums of what the Markov background gains over the single bases' frequencies.
        gains = background.log_table[words_ending(data.codes, 0, len(data.codes), background.order)]
        gains -= np.log(np.append(self.frequencies, 1))[data.codes]
        self._gains = np.append(0, gains.cumsum()) / np.log(2)
        self._n_windows = data.lengths * (1 + both_strands)
        self._ratio = data.n_primary / data.n_controls

    def best(self, threads: int | None) -> Candidate | None:
        candidates = list(self._seeds())
        for count, n_steps in _ROUNDS:
            improved = map_in_order(partial(self.refined, n_steps=n_steps), candidates[:count], threads)
            candidates = sorted(improved, key=lambda each: -each.merit)
        return candidates[0] if candidates and candidates[0].threshold < np.inf else None

    def refined(self, candidate: Candidate, n_steps: int) -> Candidate:
        for step in range(n_steps + 1):
            sites = self.sites(candidate.matrix)
            threshold, statistic, n_true = self._best_threshold(sites.best)
            merit = statistic - _COLUMN_PENALTY * len(candidate.matrix)
            if step == n_steps or threshold == np.inf:
                break
            candidate = self._updated(len(candidate.matrix), sites, self._weights(sites, n_true))
        return candidate._replace(threshold=threshold, merit=merit)

    def sites(self, matrix: Floats) -> Sites:
        """Those that are good enough to matter: about one a sequence."""
        terms = np.log2(matrix / self.frequencies)
        lowest = min(np.log2(self._n_windows.mean()) - 1.5, terms.max(1).sum() - 1)
        search = WindowSearch([Pattern(terms, lowest)], self.both_strands)
        places, is_reverse, scores = search.find(self.data.codes, 0, len(self.data.codes))
        scores -= self._gains[places + len(matrix)] - self._gains[places]
        return Sites(places, is_reverse, scores, self.data.best_scores(places, scores))

    def erase(self, candidate: Candidate) -> None:
        sites = self.sites(candidate.matrix)
        places = sites.places[sites.scores >= candidate.threshold - 2]  # or its weaker sites would be the next motif
        self.data.codes[places[:, None] + np.arange(len(candidate.matrix))] = 4

    def _best_threshold(self, best: Floats) -> tuple[float, float, float]:
        """Also its G statistic, and how many more sequences reach it than the controls would lead one to expect."""
        ranked = np.flatnonzero(best > -np.inf)
        ranked = ranked[np.argsort(-best[ranked], kind="stable")]
        last_of_ties = np.flatnonzero(np.diff(best[ranked], append=-np.inf) < -1e-6)
        hits = self.data.is_primary[ranked].cumsum()[last_of_ties]
        control_hits = last_of_ties + 1 - hits
        # The prior favours rare, strong sites over common, weak ones, whose excess a matrix can get by fitting noise.
        statistics = self._statistic(hits, control_hits + _MATRIX_PRIOR, 1 + _MATRIX_PRIOR / (control_hits + 2))
        if not statistics.max(initial=0) > 0:
            return np.inf, 0.0, 0.0
        at = statistics.argmax()
        excess = hits[at] - self._ratio * (last_of_ties[at] + 1 - hits[at])
        return float(best[ranked[last_of_ties[at]]] - 1e-6), float(statistics[at]), float(excess)

    def _statistic(self, hits: Floats, control_hits: Floats, exposure: Floats | int = 1) -> Floats:
        """The log-likelihood ratio of two rates against one; 0 unless the primary sequences have the higher.

        `exposure` multiplies the number of controls, for the made-up ones of a prior.
        """
        n_primary, n_controls = self.data.n_primary, self.data.n_controls * exposure
        control_hits = np.minimum(control_hits, n_controls)
        apart = _binomial(hits, n_primary) + _binomial(control_hits, n_controls)
        is_enriched = hits * n_controls > control_hits * n_primary
        return (apart - _binomial(hits + control_hits, n_primary + n_controls)) * is_enriched

    def _weights(self, sites: Sites, n_true: float) -> Floats:
        """The E step: each site's posterior. A control's is negative, and scaled by the sets' sizes."""
        owners, share = self.data.owners[sites.places], np.clip(1.25 * n_true / self.data.n_primary, 1e-4, 0.95)
        odds = np.exp2(sites.scores) * share / (1 - share) / self._n_windows[owners]
        return odds / (1 + np.bincount(owners, odds)[owners]) * np.where(owners < self.data.n_primary, 1, -self._ratio)

    def _updated(self, width: int, sites: Sites, weights: Floats) -> Candidate:
        """The M step, which counts the flanks too."""
        kept, offsets = np.abs(weights) > 0.01, np.arange(-_REACH, width + _REACH)
        is_reverse, weights = sites.is_reverse[kept, None] > 0, weights[kept]
        bases = self.data.codes[sites.places[kept, None] + np.where(is_reverse, width - 1 - offsets, offsets)]
        cells = np.where(is_reverse, NUCLEOTIDE_COMPLEMENTS[bases], bases) + 5 * np.arange(len(offsets))
        totals: Any = np.bincount(cells.ravel(), weights.repeat(len(offsets)), 5 * len(offsets))
        counts = totals.reshape(-1, 5)[:, :4].clip(0)
        expected, variance = counts.sum(1, keepdims=True) * self.frequencies, max(weights @ weights, 1e-9)
        chi_squares = ((counts - expected) ** 2 / self.frequencies).sum(1) / variance
        cost = _COLUMN_CHI_SQUARE + _COLUMN_CHI_SQUARE_A_SITE * weights.sum() ** 2 / variance
        columns = self._best_columns(chi_squares - cost)
        shrinkage = (_CHANCE_CHI_SQUARE / chi_squares.clip(_CHANCE_CHI_SQUARE))[:, None] ** 2
        matrix = (counts + shrinkage * (expected - counts))[columns] + self.frequencies * max(1, 0.02 * weights.sum())
        return Candidate(counts[columns], matrix / matrix.sum(1, keepdims=True))

    def _best_columns(self, gains: Floats) -> slice:
        totals = np.append(0, gains.cumsum())
        widths = np.arange(len(totals)) - np.arange(len(totals))[:, None]
        wanted = min(self.width or 0, len(gains))  # a wide one takes two steps to reach
        is_allowed = widths == wanted if wanted else (widths >= MIN_WIDTH) & (widths <= MAX_WIDTH)
        return slice(*divmod(int(np.where(is_allowed, totals - totals[:, None], -np.inf).argmax()), len(totals)))

    def _seeds(self) -> Iterator[Candidate]:
        """The most enriched words, with or without a gap in the middle, best first."""
        data, found = self.data, []
        halves = {half: words_of(data.codes, half).astype(np.uint16) for half in (3, 4)}
        for half, gap in _SEED_SHAPES:
            counts, same = np.zeros((2, 16**half), np.int32), _same_words(2 * half, self.both_strands)
            bounds, seen = data.bounds - half, np.full(16**half, -1, np.int32)
            count_sequences(halves[half], 4**half, half + gap, same, bounds, 1 * data.is_primary, seen, counts)
            words = np.flatnonzero(counts[1] > self._ratio * counts[0] + 1)
            # A rare word's count in the controls is noisy, so it gets a gamma prior with a Markov model's mean.
            expected = np.maximum(_markov_counts(counts[0], same)[words], counts[0, words])
            exposure = 1 + _SEED_PRIOR / (expected + 0.05)
            statistics = self._statistic(counts[1, words], counts[0, words] + _SEED_PRIOR, exposure)
            best = np.argsort(-statistics, kind="stable")[:_SEEDS_A_SHAPE]
            found += [(-statistics[at], half, gap, words[at]) for at in best]
        for _, half, gap, word in sorted(found):
            bases = np.array(np.unravel_index(word, (4,) * 2 * half))
            matrix = np.tile(self.frequencies, (2 * half + gap, 1))
            columns = (1 - _SEED_SHARE) * self.frequencies + _SEED_SHARE * np.eye(4)[bases]
            matrix[np.r_[:half, half + gap : len(matrix)]] = columns
            yield Candidate(matrix, matrix)


def _binomial(hits: Floats, total: Floats | int) -> Floats:
    """The log-likelihood at the best rate."""
    return sum(count * np.log(np.maximum(count, 1e-9) / total) for count in (hits, total - hits))  # type: ignore[return-value]


def _markov_counts(counts: Integers, same: Integers) -> Floats:
    """What each word's count would be if its first two and last two bases were independent, given those between."""
    shares = 1 / np.bincount(same)[same]  # a word and its reverse complement have one count
    table = (counts[same] * shares).reshape(16, -1, 16)
    return (table.sum(0) * table.sum(2, keepdims=True) / table.sum((0, 2))[:, None].clip(0.5)).ravel() / shares


@cache
def _same_words(width: int, both_strands: bool) -> Integers:
    words = np.arange(4**width, dtype=np.uint16)
    return np.minimum(words, words[::-1].reshape((4,) * width).T.ravel()) if both_strands else words
