"""The p-values and q-values of a scan's hits. Twin: `hmmreference.motifs.q_values`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....core.arrays import Floats, Integers
from ..model.motif import Motif
from ..model.p_values import SortedScores, upper_scores


class Significance:
    """Count every block's windows and hits, and then ask for the values of any of those hits.

    A q-value is Benjamini and Hochberg's, for each motif apart, among all its windows. Windows below the threshold are
    taken to have a p-value of 1, which can only raise it.
    """

    def __init__(self, motifs: Sequence[Motif], limits: Floats, both_strands: bool) -> None:
        self._motifs, self._limits, self._n_strands = motifs, limits, 1 + both_strands
        self._widths, self._width_indices = np.unique([motif.width for motif in motifs], return_inverse=True)
        self._n_windows = np.zeros(len(self._widths), np.int64)
        self._tallies: dict[int, tuple[SortedScores, Integers]] = {}  # by motif: its scores, and the hits at each

    def count_windows(self, codes: Integers, n_starts: int) -> None:
        edges = np.flatnonzero(np.diff(codes < 4, prepend=False, append=False))
        ends = np.minimum(edges[1::2] - self._widths[:, None] + 1, n_starts)
        self._n_windows += self._n_strands * (ends - edges[::2]).clip(0).sum(1)

    def count_hits(self, motif_indices: Integers, scores: Floats) -> None:
        for index, chosen in _by_motif(motif_indices):
            if index not in self._tallies:
                log_odds = self._motifs[index].log_odds
                listed = upper_scores(log_odds.terms, log_odds.background, self._limits[index])
                self._tallies[index] = listed, np.zeros(len(listed.scores), np.int64)
            listed, counts = self._tallies[index]
            np.add.at(counts, listed.ranks(scores[chosen]), 1)

    def values(self, motif_indices: Integers, scores: Floats) -> tuple[Floats, Floats]:
        p_values, q_values = np.empty((2, len(scores)))
        for index, chosen in _by_motif(motif_indices):
            listed, counts = self._tallies[index]
            expected, found = listed.tails * self._n_windows[self._width_indices[index]], counts[::-1].cumsum()[::-1]
            rates = np.where(counts > 0, expected / found.clip(1), 1)
            ranks = listed.ranks(scores[chosen])
            p_values[chosen], q_values[chosen] = listed.tails[ranks], np.minimum.accumulate(rates)[ranks]
        return p_values.clip(max=1), q_values.clip(max=1)


def _by_motif(motif_indices: Integers) -> Iterator[tuple[int, Any]]:
    in_order = np.argsort(motif_indices, kind="stable")
    indices, firsts = np.unique(motif_indices[in_order], return_index=True)
    return zip(indices.tolist(), np.split(in_order, firsts)[1:], strict=True)
