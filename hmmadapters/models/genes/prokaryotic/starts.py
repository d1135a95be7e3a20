"""What marks a gene's start: its codon, the bases at fixed places around it, and motifs at varying distances.

One motif is seeded as a ribosome-binding site and one as a promoter box, which leaderless genes have instead.
Both are then learnt freely, with their distances and the share of genes that have neither.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....engine.segments.periodic import Spans, Words
from ....training.markov import conditionals, shortened
from ..parameters import check_shapes
from ..upstream import UpstreamMotifs, learn_motifs, windows_before

UPSTREAM, DOWNSTREAM = 45, 33  # bases before the start codon, and after it
REACH = 36  # a motif ends within this many bases before the start codon
_SEEDS = ("AGGAGG", "TATAAT")


class StartModel(NamedTuple):
    upstream: Floats  # (UPSTREAM, 16): log-odds of a base given the one before, against noncoding DNA
    downstream: Floats  # (DOWNSTREAM, 16): the same, against coding DNA
    motifs: Floats  # (2, 4096): log-odds of a word, against noncoding DNA
    places: Floats  # (2, REACH): P(motif, where it ends); the rest is P(none)

    def check(self) -> None:
        check_shapes(self, upstream=(UPSTREAM, 16), downstream=(DOWNSTREAM, 16))
        UpstreamMotifs(self.motifs, self.places).check(len(_SEEDS), REACH)

    def log_odds(self, words: Words, starts: Integers) -> list[Floats]:
        """Of the upstream bases, the downstream bases and the motifs."""
        return [
            words.window_sums(self.upstream, starts - UPSTREAM),
            words.window_sums(self.downstream, starts + 3),
            UpstreamMotifs(self.motifs, self.places).log_odds(words, starts),
        ]


def estimate_codons(words: Words, genes: Spans, noncoding: Floats) -> Floats:
    lasts = genes.starts[genes.opened] + 2, genes.ends[genes.closed] - 1
    counts = np.array([*(words.column_counts(each, 1, 3)[0] for each in lasts), shortened(noncoding, 3)]) + 0.5
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.log(shares[:2] / shares[2])


def estimate_starts(words: Words, starts: Integers, coding: Floats, noncoding: Floats) -> StartModel:
    """From the starts of genes, and word counts in and between genes."""
    places = np.full((len(_SEEDS), REACH), 0.4 / REACH)
    places[0] = 0.04 * (abs(np.arange(REACH, 0, -1) - 8.5) < 5)  # ribosomes bind 3 to 12 bases before the start
    return StartModel(
        _position_log_odds(words.column_counts(starts - UPSTREAM, UPSTREAM, 2), noncoding),
        _position_log_odds(words.column_counts(starts + 3, DOWNSTREAM, 2), np.tile(coding, (DOWNSTREAM // 3, 1))),
        *learn_motifs(windows_before(words, starts, REACH), _SEEDS, places, noncoding),
    )


def _position_log_odds(counts: Floats, null_counts: Floats) -> Floats:
    return np.log(conditionals(counts + 1, 100) / conditionals(shortened(null_counts, 2), 100))
