"""The pair HMM of Durbin, Eddy, Krogh and Mitchison, Biological Sequence Analysis (1998), chapter 4."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import check_count
from ...engine.pair.forward import Forward, WideWeights, sum_by_pair
from ...engine.pair.stripes import Weights
from ...engine.pair.viterbi import best_paths, heaviest_matches
from .alignment import M, PairAlignment, X, positions_of, read_rows
from .pairs import MAX_CELLS, MAX_KEPT_CELLS, Pairs
from .parameters import Parameters


@dataclass(frozen=True, eq=False, repr=False)
class PairHMM(Parameters):
    """M emits two aligned letters by `match`; X and Y emit a letter of x or of y alone, by `background`.

    A path starts as if from M. M opens each kind of gap with probability `delta`, a gap extends with `epsilon`,
    and every state ends with `tau`. X and Y never adjoin. The random model emits x and then y from
    `background`, ending each with probability `eta`.
    """

    def viterbi(self, x: Any, y: Any) -> PairAlignment:
        """The most probable alignment."""
        return self.viterbi_batch([(x, y)], threads=1)[0]

    def viterbi_batch(self, pairs: Iterable[Any], *, threads: int | None = None) -> list[PairAlignment]:
        """The most probable alignment of each (x, y)."""
        if not len(batch := Pairs(pairs, self.alphabet, MAX_CELLS)):
            return []
        scores, paths = best_paths(self._weights, batch.codes, batch.bounds, threads)
        batch.require_possible(int(scores.argmin()), scores.min())
        log_odds = scores + self._offset(batch.lengths.sum(axis=1))
        joint = log_odds + self._log_random(batch)
        columns = batch.texts[::2], batch.texts[1::2], paths, log_odds.tolist(), joint.tolist()
        return list(map(PairAlignment, *columns, repeat(None), repeat(self.alphabet)))

    def log_likelihood(self, x: Any, y: Any) -> float:
        """log P(x, y), summed over all alignments."""
        return self.log_odds(x, y) + self.random_log_likelihood(x, y)

    def random_log_likelihood(self, x: Any, y: Any) -> float:
        """log P(x, y | random model)."""
        return float(self._log_random(Pairs([(x, y)], self.alphabet, MAX_CELLS))[0])

    def log_odds(self, x: Any, y: Any) -> float:
        """log P(x, y) - log P(x, y | random model): the evidence that the two are related, however they align."""
        pair = Pairs([(x, y)], self.alphabet, MAX_CELLS)
        return Forward(self._wide_weights, *pair[0], keep=False).log_total + self._offset(len(pair.codes))

    def posteriors(self, x: Any, y: Any) -> Floats:
        """(len(x), len(y)): the probability that x[i] is aligned to y[j]."""
        return self._forward(Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS), 0).smooth().matches()

    def score(self, alignment: Any) -> PairAlignment:
        """An alignment, or two gapped rows, with its scores under this model: -inf if X and Y adjoin."""
        x, y, path = read_rows(alignment)
        return self._scored(Pairs([(x, y)], self.alphabet, MAX_CELLS), path)

    def alignment_log_posterior(self, alignment: Any) -> float:
        """log P(alignment | x, y)."""
        scored = self.score(alignment)
        total = self.log_odds(scored.x, scored.y)
        Pairs([(scored.x, scored.y)], self.alphabet, MAX_CELLS).require_possible(0, total)
        return min(scored.log_odds - total, 0.0)

    def sample_alignments(self, x: Any, y: Any, n: int = 1, *, seed: Any = None) -> list[PairAlignment]:
        """Independent draws from P(alignment | x, y)."""
        check_count("n", n)
        pair, random = Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS), np.random.default_rng(seed)
        forward = self._forward(pair, 0)
        return [self._scored(pair, forward.sample(random)) for _ in range(n)]

    def max_accuracy(self, x: Any, y: Any) -> PairAlignment:
        """The alignment with the most correctly aligned pairs of letters, in expectation."""
        pair = Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS)
        gains = cells = self._forward(pair, 0).smooth().matches()
        if not self.match.all():
            gains = np.where((self.code_scores > -np.inf)[np.ix_(*pair[0])], cells, -np.inf)
        alignment = self._scored(pair, path := heaviest_matches(gains))
        i, j = positions_of(path).T
        unmatched = 1 - np.where(path == X, cells.sum(axis=1)[i], cells.sum(axis=0)[j])
        alignment.confidence = np.where(path == M, cells[i, j], np.maximum(unmatched, 0.0))
        return alignment

    @cached_property
    def _weights(self) -> Weights:
        """Charging every letter for an extension, and refunding matches, makes extensions free."""
        scores = self.to_scores()
        return Weights(
            self.code_scores + 2 * scores.gap_extend, scores.gap_extend - scores.gap_open, scores.final_gap_bonus
        )

    @cached_property
    def _wide_weights(self) -> WideWeights:
        return WideWeights.of(self._weights)

    def _offset(self, n_letters: Any) -> Any:
        """From the engine's weight to log-odds."""
        scores = self.to_scores()
        return scores.constant - scores.gap_extend * n_letters

    def _log_random(self, pairs: Pairs) -> Floats:
        letters = np.log(self.members @ self.background) + math.log1p(-self.eta)
        return sum_by_pair(letters, pairs.codes, pairs.bounds) + 2 * math.log(self.eta)

    def _forward(self, pairs: Pairs, index: int) -> Forward:
        forward = Forward(self._wide_weights, *pairs[index], keep=True)
        pairs.require_possible(index, forward.log_total)
        return forward

    def _scored(self, pair: Pairs, path: Integers) -> PairAlignment:
        (x, y), (table, opening, closing) = pair[0], self._weights
        i, j = positions_of(path)[path == M].T
        before = np.append(M, path[:-1])
        opens = (path != M) & (path != before)
        weight = table[x[i], y[j]].sum() + opening * opens.sum() + closing * (path[-1] != M)
        log_odds = -math.inf if (before[opens] != M).any() else float(weight + self._offset(len(pair.codes)))
        joint = log_odds + float(self._log_random(pair)[0])
        return PairAlignment(pair.texts[0], pair.texts[1], path, log_odds, joint, alphabet=self.alphabet)
